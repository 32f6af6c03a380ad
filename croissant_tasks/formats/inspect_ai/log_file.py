"""The two forms of a log: an .eval file, which is a zip with an entry for each sample, and JSON."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import CroissantTasksError, InputError
from ...scoring.harnesses.samples import decode
from ..json_yaml import Part
from .json_log import members
from .results import DAMAGED, HEADER, START, unpacked

_NEEDED = {"status", "eval", "plan", "results"}


class _Header(Part):
    """Errors name a key and no line, since an .eval file has none."""

    @property
    def place(self) -> str:
        return str(self.path)

    def _at(self, step: str | int, data: Any) -> Part:
        return _Header(data, self.path, (*self.pointer, step), self.line_of)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".eval"


def header(path: Path) -> Part:
    """Everything in the log but its samples."""
    data: Any = {}
    with _explained(path):
        if is_zip(path):
            with zipfile.ZipFile(path) as archive:
                name = HEADER if HEADER in archive.namelist() else START
                data = decode(unpacked(archive, archive.getinfo(name)))
        else:
            for key, value in members(path):
                if key != "samples":
                    data[key] = value
                elif data.keys() >= _NEEDED:
                    break
    return _Header(data, path, (), lambda _: 1)


def samples(path: Path) -> Iterator[Any]:
    """Each epoch of each sample."""
    with _explained(path):
        if not is_zip(path):
            yield from (value for key, value in members(path) if key == "samples")
            return
        with zipfile.ZipFile(path) as archive:
            # A sample that was tried again is written again, and the later entry counts.
            entries = {entry.filename: entry for entry in archive.infolist()}
            if any(name.endswith("/sample.json") for name in entries):
                raise InputError(f"{path}: its samples are in chunks. Give the original log.")
            for name, entry in entries.items():
                if name.startswith("samples/") and name.endswith(".json"):
                    yield decode(unpacked(archive, entry))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        raise CroissantTasksError(f"{path}: cannot be read: {error.strerror}.") from None
    except DAMAGED:
        kind = "it is cut off or damaged" if is_zip(path) else "it is not saved as UTF-8"
        raise InputError(f"{path}: this is no Inspect log, or {kind}.") from None
