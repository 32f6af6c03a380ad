"""Keeps the parts of a large table in a temporary file, so that memory holds one at a time."""

from __future__ import annotations

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from io import BufferedIOBase
from typing import IO, Any, TypeVar

from ..errors import CroissantTasksError

T = TypeVar("T")
_BYTES_IN_MEMORY = 2**22


class Spool:
    """The first few megabytes stay in memory, so a small table needs no file.

    The file has no name, so nothing else can change it, and it cannot outlive the process.
    """

    def __init__(self) -> None:
        self._size, self._lock = 0, threading.Lock()

    def put(self, value: T, size: int) -> Callable[[], T]:
        """Stores a value of about `size` bytes. Returns a function that gives it back."""
        self._size += size
        if self._size > _BYTES_IN_MEMORY:
            with suppress(RecursionError):  # JSON may be nested more deeply than pickle allows.
                return partial(self._read, self._write(pickle.dumps(value, protocol=5)))
        return lambda: value

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="ct-table-")  # noqa: SIM115
        weakref.finalize(self, file.raw.close)
        return file

    def _write(self, data: bytes) -> int:
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise CroissantTasksError(
                f"A large table needs room in the temporary folder: {error.strerror or error}. "
                "Free some, or set TMPDIR to another folder."
            ) from None
        return start

    def _read(self, start: int) -> Any:
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)


class Blocks:
    """A file's bytes in blocks of whole lines. They can be read again, even if it is gone."""

    def __init__(self, file: BufferedIOBase, size: int) -> None:
        spool = Spool()
        blocks = iter(lambda: file.read(size) + file.readline(), b"")
        self._blocks = [spool.put(block, len(block)) for block in blocks]

    def __iter__(self) -> Iterator[bytes]:
        return (load() for load in self._blocks)
