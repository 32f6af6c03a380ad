"""Looks for known files inside gzip and zip files, without unpacking them to disk."""

from __future__ import annotations

import gzip
import hashlib
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

_MAX_ENTRIES = 1_000


def packed_hashes(path: Path, sizes: Collection[int]) -> set[str]:
    """The hashes of the packed files that have one of these sizes. Other files give an empty set."""
    with suppress(OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        if path.suffix.lower() == ".gz":
            return _hash(gzip.open(path), sizes)
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entries = [entry for entry in archive.infolist() if entry.file_size in sizes]
                return {h for e in entries[:_MAX_ENTRIES] for h in _hash(archive.open(e), sizes)}
    return set()


def _hash(file: IO[bytes] | gzip.GzipFile, sizes: Collection[int]) -> set[str]:
    digest, size, largest = hashlib.sha256(), 0, max(sizes, default=0)
    with file:
        while size <= largest and (chunk := file.read(2**20)):
            digest.update(chunk)
            size += len(chunk)
    return {digest.hexdigest()} if size in sizes else set()
