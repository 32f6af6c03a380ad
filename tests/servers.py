"""Starts servers on loopback for a test."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from projects import CT


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """Runs a server until the block ends."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **{**quiet, **options}) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, f"{command[0]} ended"
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def served(folder, *options):
    port = free_port()
    return listening([*CT, "catalog", "serve", "--catalog", folder, "--port", port, *options], port)
