"""Enforces the limits on one command, and kills all of its processes at the end.

This is a separate program, so that it can clean up even if the runner is killed. It reads a
`supervisor.Process` as one line of JSON, and stops the command when its standard input closes.
The command's output goes to standard error, and the measurements to standard output.
"""

from __future__ import annotations

import ctypes
import json
import os
import random
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"
_POLL = 0.02


def disk_use(folder: str) -> int:
    total, pending = 0, [folder]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        total += entry.stat(follow_symlinks=False).st_size
    return total


def memory_use(processes: list[psutil.Process], limit: int | None) -> int:
    """Sums resident sizes. That counts shared pages many times, so over the limit we use PSS."""
    sizes = {}
    for process in processes:
        with suppress(psutil.Error):
            sizes[process] = process.memory_info().rss
    if _LINUX and len(sizes) > 1 and limit is not None and sum(sizes.values()) > limit:
        for process in sizes:
            try:
                sizes[process] = process.memory_full_info().pss
            except psutil.NoSuchProcess:
                sizes[process] = 0
            except psutil.Error:
                continue
    return sum(sizes.values())


class Watchdog:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.seen: set[psutil.Process] = set()
        self.peak_memory = self.peak_storage = 0
        self.storage_before = disk_use(job["watched"])
        self.cpus: list[int] | None = None
        if job["cpus"] and _LINUX:
            # Pick at random, so that parallel runs do not all get the first cores.
            allowed = sorted(os.sched_getaffinity(0))
            self.cpus = random.sample(allowed, min(job["cpus"], len(allowed)))

    def _confine(self) -> None:
        if _LINUX:
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if self.cpus:
            os.sched_setaffinity(0, self.cpus)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if self.job["storage"] is not None:
            # Cap each file, since polling is too slow for a fast writer. Shared memory counts as a file.
            largest = self.storage_before + max(self.job["storage"], self.job["memory"] or 0) + 1
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))

    def _descendants(self) -> list[psutil.Process]:
        """On Linux we adopt orphans as a subreaper. Elsewhere we remember every process seen."""
        self.seen = {p for p in self.seen if not _LINUX and p.is_running()}
        self.seen.update(psutil.Process().children(recursive=True))
        return list(self.seen)

    def _measure(self) -> None:
        memory = memory_use(self._descendants(), self.job["memory"])
        self.peak_memory = max(self.peak_memory, memory)
        self.peak_storage = max(
            self.peak_storage, disk_use(self.job["watched"]) - self.storage_before
        )

    def _exceeded(self, seconds: float) -> str | None:
        limits = {
            "wallTime": (seconds, self.job["wall_time"]),
            "memory": (self.peak_memory, self.job["memory"]),
            "storage": (self.peak_storage, self.job["storage"]),
        }
        return next(
            (k for k, (used, cap) in limits.items() if cap is not None and used > cap), None
        )

    def run(self) -> dict[str, Any]:
        if _LINUX:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        started, out = time.monotonic(), self.job["stdout"]
        try:
            child = subprocess.Popen(
                self.job["command"],
                cwd=self.job["folder"],
                env=self.job["environment"],
                stdin=os.open(self.job["stdin"], os.O_RDONLY),
                stdout=os.open(out, os.O_WRONLY | os.O_CREAT, 0o600) if out else sys.stderr,
                start_new_session=True,
                preexec_fn=self._confine,
            )
        except OSError as error:
            print(f"{self.job['command'][0]}: {error.strerror}", file=sys.stderr)
            return self._report(127, 0.0)
        try:
            next_look = 0.0
            while child.poll() is None and not self._exceeded(time.monotonic() - started):
                if time.monotonic() >= next_look:
                    before = time.monotonic()
                    self._measure()
                    # Spend at most a twentieth of the time on measuring.
                    next_look = time.monotonic() + 20 * (time.monotonic() - before)
                if select.select([sys.stdin], [], [], _POLL)[0]:
                    break
            seconds = time.monotonic() - started
        finally:
            self._end_all(child)
        self._measure()
        return self._report(child.returncode, seconds)

    def _end_all(self, child: subprocess.Popen[bytes]) -> None:
        child.kill()
        child.wait()
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        while processes := self._descendants():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            time.sleep(0.005)

    def _report(self, exit_code: int, seconds: float) -> dict[str, Any]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        # The kernel's high-water mark catches a spike between two measurements.
        self.peak_memory = max(self.peak_memory, usage.ru_maxrss * (1024 if _LINUX else 1))
        return {
            "exit_code": exit_code,
            "seconds": round(seconds, 3),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 3),
            "peak_memory": self.peak_memory,
            "peak_storage": self.peak_storage,
            "cpus": len(self.cpus) if self.cpus else None,
            "stopped_by": self._exceeded(seconds),
        }


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(1))
    measured = Watchdog(json.loads(sys.stdin.readline())).run()
    with suppress(BrokenPipeError):
        print(json.dumps(measured), flush=True)
