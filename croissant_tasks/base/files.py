"""Writes and copies files."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import CroissantTasksError
from .paths import host_of

# The file that marks a run, pipeline or artifact as holding a hidden reference.
PRIVATE = "PRIVATE.txt"
# Text that we made, or a file to copy.
Files = dict[str, bytes | Path]

_ADVICE: dict[int | None, str] = {
    errno.ENOENT: "Check the path.",
    errno.EISDIR: "Name a file.",
    errno.EACCES: "Change its permissions, or name another path.",
    errno.EROFS: "Name a path that can be written to.",
    errno.ENOSPC: "Free some space, and repeat the command.",
    errno.EDQUOT: "Free some space, and repeat the command.",
}


def write_text(path: Path, text: str) -> None:
    """Replaces a file in one step, so that an interruption leaves the old text or the new."""
    if host := host_of(path):
        raise CroissantTasksError(
            f'{path} is embedded in {host.name}. Write it to a file of its own, then "ct embed" that.'
        )
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        # The user knows this name, and not the draft's.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_files(files: Mapping[str, bytes | Path], folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, Path):
            copy_file(content, folder / name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if content.startswith(b"#!") else 0o644)


def require_empty(folder: Path, advice: str = "Name another folder.") -> None:
    """Also refuses a folder that cannot be written, so that a long job fails at its start."""
    nearest = _nearest(folder)
    if not nearest.is_dir():
        raise CroissantTasksError(_not_a_folder(nearest))
    if nearest == folder and any(folder.iterdir()):
        raise CroissantTasksError(f"{folder} is not empty. {advice}")
    if not os.access(nearest, os.W_OK):
        raise CroissantTasksError(f"{nearest} cannot be written to. Name another folder.")


def explained(error: OSError) -> str:
    """The system's error with its path, and what to do about it."""
    if not isinstance(error.filename, str | os.PathLike):
        return f"{error.strerror or error}. {_ADVICE.get(error.errno, '')}".strip()
    nearest = _nearest(Path(error.filename))
    if error.errno in (errno.EEXIST, errno.ENOTDIR) and not nearest.is_dir():
        return _not_a_folder(nearest)
    return f"{error.filename}: {error.strerror}. {_ADVICE.get(error.errno, '')}".strip()


def _nearest(path: Path) -> Path:
    """The path, or else the first folder above it that exists."""
    return next(filter(os.path.lexists, (path, *path.parents)), path)


def _not_a_folder(path: Path) -> str:
    return f"{path} is a file, and a folder is needed there. Name another path."


def copy_file(source: Path, target: Path, *, executable: bool = False) -> None:
    """Copies a file, and makes the folders that it needs."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if executable or source.stat().st_mode & 0o100 else 0o644)
