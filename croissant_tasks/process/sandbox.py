"""Wraps a stage's command in bubblewrap, so that it sees the system, its interpreter and its inputs."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..base import resources
from ..base.paths import PathLike

WORK = "/ct/work"

_CONFINED = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
_SYSTEM = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system/cpu",
]
_SYSTEM += [
    f"/etc/{name}"
    for name in (
        "alternatives",
        "ld.so.cache",
        "localtime",
        "passwd",
        "group",
        "hosts",
        "fonts",
        "R",
    )
]
_NETWORK = [
    f"/etc/{name}" for name in ("resolv.conf", "nsswitch.conf", "ssl", "pki", "ca-certificates")
]


def _visible(paths: Iterable[PathLike]) -> list[str]:
    return [word for path in paths for word in ("--ro-bind-try", str(path), str(path))]


@cache
def available() -> bool:
    """Many containers have bwrap but forbid the namespaces that it needs, so we try it."""
    program = shutil.which("bwrap")
    trial = [
        program or "",
        *_CONFINED,
        *_visible(_SYSTEM),
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "true",
    ]
    return bool(program) and subprocess.run(trial, capture_output=True).returncode == 0


def wrapped(
    command: tuple[str, ...],
    *,
    work: Path,
    scratch: Path,
    mounts: dict[str, Path],
    interpreter: Iterable[Path],
    concealed: Iterable[Path],
    network: bool,
    gpus: bool,
) -> list[str]:
    """`mounts` are shown read-only within the working folder. `concealed` may lie in the interpreter's."""
    shown = list(interpreter)
    words = [shutil.which("bwrap") or "bwrap", *_CONFINED, "--proc", "/proc", "--dev", "/dev"]
    words += ["--bind", str(scratch), "/tmp", *_visible([*_SYSTEM, *shown])]
    for path in (resources.CATALOG, *concealed):
        if any(path.resolve().is_relative_to(root) for root in [*map(Path, _SYSTEM), *shown]):
            words += ["--tmpfs", str(path.resolve())]
    words += ["--bind", str(work), WORK]
    for name, path in mounts.items():
        words += ["--ro-bind", str(path), f"{WORK}/{name}"]
    if network:
        words += ["--share-net", *_visible(_NETWORK)]
    if gpus:
        words += _visible(["/sys"])
        for device in [*Path("/dev").glob("nvidia*"), Path("/dev/dri"), Path("/dev/kfd")]:
            words += ["--dev-bind-try", str(device), str(device)]
    return [*words, "--remount-ro", "/", "--chdir", WORK, "--", *command]
