"""Hashes the files inside zip, tar and gzip files, without unpacking them to disk."""

from __future__ import annotations

import gzip
import hashlib
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

TARS = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)
# We look no further into one archive than this many entries and unpacked bytes.
_MAX_ENTRIES, _MAX_BYTES = 100_000, 4 * 2**30


def packed_files(path: Path, sizes: Container[int] | None = None) -> dict[str, int]:
    """The size of each packed file, by its hash. With `sizes`, other sizes are left out.

    A file that is not an archive has none, and a damaged one has those that could be read.
    """
    found, room = {}, _MAX_BYTES
    with suppress(*DAMAGED, OSError, RuntimeError, ValueError):
        for stated, open_entry in islice(_entries(path), _MAX_ENTRIES):
            digest, size = hashlib.sha256(), 0
            if sizes is None or stated is None or stated in sizes:
                with open_entry() as file:
                    while size < room and (chunk := file.read(2**20)):
                        digest.update(chunk)
                        size += len(chunk)
                if sizes is None or size in sizes:
                    found[digest.hexdigest()] = size
            if (room := room - (stated or size)) <= 0:
                break
    return found


def _entries(path: Path) -> Iterator[tuple[int | None, Callable[[], Any]]]:
    """Each packed file's size, if the archive states it, and a function that opens it."""
    name = path.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            yield from ((e.file_size, partial(zipped.open, e)) for e in zipped.infolist())
    elif name.endswith(TARS):
        with tarfile.open(path) as tarred:
            yield from ((m.size, partial(tarred.extractfile, m)) for m in tarred if m.isreg())
    elif name.endswith(".gz"):
        yield None, partial(gzip.open, path)
