"""Runs a command under the watchdog, and logs its output without secrets."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..base.progress import Log
from ..errors import CroissantTasksError

MAX_LOG_BYTES = 64 * 2**20
_CHUNK = 2**16


def supervise(job: dict[str, Any], log_path: Path, secrets: list[str], log: Log) -> dict[str, Any]:
    log_path.parent.mkdir(exist_ok=True)
    program = [sys.executable, "-P", str(Path(__file__).with_name("watchdog.py"))]
    pipe = subprocess.PIPE
    # In a session of its own it does not get our Ctrl-C: it sees our end of the pipe close.
    process = subprocess.Popen(
        program, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert process.stdin and process.stdout and process.stderr
    with process, log_path.open("wb") as file:
        process.stdin.write(json.dumps(job).encode() + b"\n")
        process.stdin.flush()
        for line in _redacted_lines(process.stderr, [s.encode() for s in secrets if s]):
            if file.tell() < MAX_LOG_BYTES:
                file.write(line)
                if file.tell() >= MAX_LOG_BYTES:
                    file.write(b"\n[The log is cut off here.]\n")
                file.flush()
                log("  " + line.decode(errors="replace").rstrip())
        report = process.stdout.read()
    if not report:
        raise CroissantTasksError(f"The stage's supervisor was stopped. See {log_path}.")
    measured: dict[str, Any] = json.loads(report)
    return measured


def _redacted_lines(stream: IO[bytes], secrets: list[bytes]) -> Iterator[bytes]:
    """Lines as they come. A secret with line breaks is blanked line by line."""
    parts = sorted({part for secret in secrets for part in secret.splitlines() if part}, key=len)
    held = b""
    while chunk := os.read(stream.fileno(), _CHUNK):
        held += chunk
        end = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        ready, held = (held[:end], held[end:]) if end else (b"", held)
        if len(held) > _CHUNK:
            # An endless line is let through, but for a tail that may hold the start of a secret.
            held, keep = _blanked(held, parts), len(parts[-1]) if parts else 1
            ready, held = ready + held[:-keep], held[-keep:]
        yield from _blanked(ready, parts).splitlines(keepends=True)
    if held:
        yield _blanked(held, parts)


def _blanked(text: bytes, secrets: list[bytes]) -> bytes:
    for secret in reversed(secrets):
        text = text.replace(secret, b"[secret]")
    return text
