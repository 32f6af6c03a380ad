"""Unpacks an .eval file: a zip with an entry for each sample, and a header once the run has ended."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import CroissantTasksError, InputError
from ..json_yaml import MAX_BYTES

_HEADER, _START, _ZSTANDARD = "header.json", "_journal/start.json", 93
_DAMAGED = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


def is_eval(path: Path) -> bool:
    return path.suffix.lower() == ".eval"


def header(path: Path) -> tuple[str, bool]:
    """The log's JSON without its samples, and whether the run has ended."""
    with explained(path), zipfile.ZipFile(path) as archive:
        has_ended = _HEADER in archive.namelist()
        entry = archive.getinfo(_HEADER if has_ended else _START)
        return _unpacked(archive, entry).decode(), has_ended


def samples(path: Path) -> Iterator[bytes]:
    with explained(path), zipfile.ZipFile(path) as archive:
        # A sample that was tried again is written again, and the later entry counts.
        entries = {entry.filename: entry for entry in archive.infolist()}
        if any(name.endswith("/sample.json") for name in entries):
            raise InputError(f"{path}: its samples are in chunks. Give the original log.")
        for name, entry in entries.items():
            if name.startswith("samples/") and name.endswith(".json"):
                yield _unpacked(archive, entry)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns whatever reading a broken log can raise, in either form, into a message."""
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        raise CroissantTasksError(f"{path}: cannot be read: {error.strerror}.") from None
    except _DAMAGED:
        cause = "it is not saved as UTF-8"
        if is_eval(path):
            cause = 'it is cut off or damaged. If Inspect opens it, try "inspect log convert"'
        raise InputError(f"{path}: this is no Inspect log, or {cause}.") from None


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.file_size > MAX_BYTES:
        raise InputError(
            f"{archive.filename}: {entry.filename} is larger than {MAX_BYTES // 2**20} MiB."
        )
    return _zstandard(archive, entry) if entry.compress_type == _ZSTANDARD else archive.read(entry)


def _zstandard(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Before Python 3.14, zipfile cannot unpack this method, so it is asked for the packed bytes."""
    import pyarrow as pa

    packed = zipfile.ZipInfo(entry.filename)
    packed.header_offset = entry.header_offset
    packed.file_size = packed.compress_size = entry.compress_size
    data: bytes = pa.decompress(archive.read(packed), entry.file_size, "zstd", asbytes=True)
    if zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile
    return data
