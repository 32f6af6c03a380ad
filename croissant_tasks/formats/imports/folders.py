"""Finds a format's files in folders, and names the other files there that may hold results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

from ...base.paths import PathLike
from ...errors import CroissantTasksError

_DATA = ".json .jsonl .ndjson .eval .yaml .yml .xml .csv .tsv .parquet .xls .xlsx .ods".split()
_ARCHIVES = ".zip .tar .tgz .gz .bz2 .xz .zst".split()
# These may hold a table, but are more often prose.
_TEXT = (".md", ".txt")
_MAX_NAMED = 100


def find_files(
    paths: Iterable[PathLike], patterns: tuple[str, ...]
) -> tuple[list[Path], list[str]]:
    """The files to read, and notes on those passed over. Without patterns, a folder is read whole."""
    files: list[Path] = []
    passed: dict[str, list[Path]] = {}
    suffixes = (*_DATA, *_ARCHIVES, *(_TEXT if "*.csv" in patterns else ()))
    for path in map(Path, paths):
        if not os.path.exists(path):
            raise CroissantTasksError(f"{path}: there is no such file or folder.")
        if not patterns or not path.is_dir():
            files.append(path)
            continue
        before = len(files)
        for found in sorted(_entries(path)):
            name = found.name.lower()
            # macOS keeps a file's attributes in a binary twin whose name starts with "._".
            is_wanted = any(fnmatchcase(name, p) for p in patterns) and not name.startswith("._")
            if is_wanted and found.is_file():
                files.append(found)
            elif found.is_dir():
                passed.setdefault("links to folders", []).append(found)
            elif is_wanted or name.endswith(suffixes):
                passed.setdefault(f"{found.suffix.lower()} files", []).append(found)
        if len(files) == before:
            message = f"{path}: contains no file like {' or '.join(patterns)}."
            raise CroissantTasksError("\n".join([message, *_notes(passed, files)]))
    return files, list(_notes(passed, files))


def _entries(folder: Path) -> Iterator[Path]:
    """Every file, and every link to a folder, since links are not followed."""
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = (name for name in folders if name != ".git")
        yield from (Path(parent, name) for name in names)
        yield from filter(Path.is_symlink, (Path(parent, name) for name in folders))


def _refuse(error: OSError) -> NoReturn:
    raise CroissantTasksError(f"{error.filename}: cannot be read: {error.strerror}.")


def _notes(passed: dict[str, list[Path]], files: list[Path]) -> Iterator[str]:
    read = set(files)
    for kind, paths in passed.items():
        if names := [str(path) for path in paths if path not in read]:
            more = f", and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
            yield f"Not read: {kind} ({', '.join(names[:_MAX_NAMED])}{more})."
