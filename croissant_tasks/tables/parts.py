"""A column in parts, each of which is a list or an Arrow array of text, and is loaded when needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa

from . import arrow
from .spool import Spool

Part: TypeAlias = "list[Any] | pa.Array"
# How many rows to handle at a time.
STEP = 2**16


class Parts:
    """`is_text` marks a column that a file holds as text alone: one of CSV, or Parquet's strings."""

    def __init__(self, spool: Spool | None = None, *, is_text: bool = False) -> None:
        self.is_text, self._spool = is_text, spool or Spool()
        self.loaders: list[Callable[[], Part]] = []
        # The first row of each part, and then the number of rows.
        self.edges = [0]

    @classmethod
    def of(cls, values: list[Any] | range) -> Parts:
        """A list is in memory already, and a range takes none."""
        parts = cls()
        if isinstance(values, range):
            for piece in (values[start : start + STEP] for start in range(0, len(values), STEP)):
                parts._add(partial(list, piece), len(piece))
        elif values:
            parts._add(lambda: values, len(values))
        return parts

    def append(self, part: Part) -> None:
        if isinstance(part, list):
            # In Arrow, text takes a fifth of the room.
            with suppress(TypeError, UnicodeError):
                part = arrow.from_texts(part)
        size = 32 * len(part) if isinstance(part, list) else part.get_total_buffer_size()
        if len(part):
            self._add(self._spool.put(part, size), len(part))

    def _add(self, loader: Callable[[], Part], rows: int) -> None:
        self.loaders.append(loader)
        self.edges.append(len(self) + rows)

    def __len__(self) -> int:
        return self.edges[-1]

    def __iter__(self) -> Iterator[Part]:
        return (load() for load in self.loaders)


def as_list(part: Part) -> list[Any]:
    return part if isinstance(part, list) else list(part.to_pylist())
