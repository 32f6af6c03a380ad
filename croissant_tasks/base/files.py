"""Writes and copies files."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..errors import CroissantTasksError
from .paths import host_of


def write_text(path: Path, text: str) -> None:
    """Replaces a file in one step, so that an interruption leaves the old text or the new."""
    if host := host_of(path):
        raise CroissantTasksError(
            f'{path} is embedded in {host.name}. Write it to a file of its own, then "ct embed" that.'
        )
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


# The file that marks a run, pipeline or artifact as holding a hidden reference.
PRIVATE = "PRIVATE.txt"
# Text that we made, or a file to copy.
Files = dict[str, bytes | Path]


def write_files(files: Mapping[str, bytes | Path], folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, Path):
            copy_file(content, folder / name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if content.startswith(b"#!") else 0o644)


def require_empty(folder: Path, advice: str = "Name another folder.") -> None:
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise CroissantTasksError(f"{folder} is not empty. {advice}")


def copy_file(source: Path, target: Path, *, executable: bool = False) -> None:
    """Copies a file, and makes the folders that it needs."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if executable or source.stat().st_mode & 0o100 else 0o644)
