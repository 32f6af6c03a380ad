"""One column's values, or a selection of them.

Only `values` holds them all in memory. The other methods go through the column part by part, and
keep at most one number for each row.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import chain, compress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from . import arrow
from .parts import STEP, Part, Parts, as_list

# Numbers of rows, or `EVERY`, which spares an array of them all.
Selection: TypeAlias = NDArray[np.signedinteger[Any]] | slice
EVERY = slice(None)


class Cells:
    def __init__(self, values: list[Any] | range | Parts) -> None:
        self._parts = values if isinstance(values, Parts) else Parts.of(values)
        self._rows: NDArray[np.signedinteger[Any]] | None = None

    def take(self, rows: Selection) -> Cells:
        """A negative row gives None."""
        if isinstance(rows, slice) or (len(rows) == len(self) and _counts_up(rows)):
            return self
        taken = Cells(self._parts)
        rows = rows.clip(-1) if rows.min(initial=0) < -1 else rows
        taken._rows = rows if self._rows is None else np.append(self._rows, -1)[rows]
        return taken

    @property
    def is_text(self) -> bool:
        return self._parts.is_text

    def __len__(self) -> int:
        return len(self._parts if self._rows is None else self._rows)

    def __getitem__(self, row: int) -> Any:
        """Loads a whole part, so a loop over many rows should use `values`."""
        row = range(len(self))[row] if self._rows is None else int(self._rows[row])
        if row < 0:
            return None
        at = bisect_right(self._parts.edges, row) - 1
        value = self._parts.loaders[at]()[row - self._parts.edges[at]]
        return value.as_py() if isinstance(value, pa.Scalar) else value

    def first(self) -> Any:
        """The first value that is not None, if there is one."""
        if len(self) and (value := self[0]) is not None:
            return value
        are_given = self._each(lambda part: [v is not None for v in as_list(part)], np.bool_, False)
        return self[int(are_given.argmax())] if are_given.any() else None

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(as_list, self.parts()))

    def parts(self) -> Iterator[Part]:
        """The values in their order."""
        is_in_order = self._rows is None or _rises(self._rows)
        return (part for _, part in self._used()) if is_in_order else iter([self.values])

    @cached_property
    def values(self) -> list[Any]:
        if self._rows is None:
            return list(chain.from_iterable(map(as_list, self._parts)))
        found = self._each(lambda part: np.fromiter(as_list(part), object, len(part)), object, None)
        return list(found.tolist())

    @cached_property
    def types(self) -> set[type]:
        """The types of the values, other than None's."""
        if self.is_text:
            return {str}
        each = (set(map(type, p)) if isinstance(p, list) else {str} for _, p in self._used())
        return set[type]().union(*each) - {type(None)}

    def among(self, words: Collection[str]) -> set[str]:
        """The given words that occur in the column."""
        found: set[str] = set()
        for _, part in self._used() if str in self.types else ():
            if not isinstance(part, list):
                rows = np.flatnonzero(arrow.are_null_or(part, words))
                part = part.take(arrow.from_numbers(rows)).unique().to_pylist()
            found.update(value for value in part if type(value) is str and value in words)
        return found

    def empty_or(self, words: Collection[str]) -> NDArray[np.bool_]:
        """Where the value is None, NaN or one of the words."""

        def find(part: Part) -> Any:
            if not isinstance(part, list):
                texts = part if self.is_text else pc.utf8_trim_whitespace(part)
                return arrow.are_null_or(texts, words)
            if set(map(type, part)) <= {int, bool}:
                return False
            return [v is None or v != v or (type(v) is str and v.strip() in words) for v in part]

        return self._each(find, np.bool_, True)

    def floats(self) -> NDArray[np.float64] | None:
        """The values as floats, with NaN for None. None if any value is not a plain number."""

        def convert(part: Part) -> Any:
            if self.is_text:
                return arrow.to_numbers(part, np.float64, np.nan)
            return np.fromiter(as_list(part), np.float64, len(part))

        try:
            return self._each(convert, np.float64, np.nan)
        except (ValueError, TypeError, OverflowError):
            return None

    def distinct(self, key: Callable[[Any], Any] | None = None) -> tuple[list[Any], NDArray[Any]]:
        """The distinct values in the order in which they first occur, and which one each row holds.

        `key` replaces each value first, and must leave None and text as they are.
        """
        index: dict[Any, int] = {None: 0}

        def number(part: Part) -> Any:
            if isinstance(part, list):
                values = list(map(key, part)) if key else part
                for value in dict.fromkeys(values):
                    index.setdefault(value, len(index))
                return np.fromiter(map(index.__getitem__, values), np.int32, len(values))
            coded = part.dictionary_encode(null_encoding="encode")
            return number(as_list(coded.dictionary))[arrow.to_numbers(coded.indices, np.int32)]

        codes = self._each(number, np.int32, 0)
        firsts = np.full(len(index), len(codes))
        for start in range(0, len(codes), STEP):
            some = codes[start : start + STEP]
            np.minimum.at(firsts, some, np.arange(start, start + len(some)))
        order, values = np.argsort(firsts), list(index)
        found = [values[at] for at in order[: np.count_nonzero(firsts < len(codes))].tolist()]
        return found, np.argsort(order).astype(index_type(len(index)))[codes]

    def _used(self) -> Iterator[tuple[Any, Part]]:
        """The selected values of each part, in the column's own order, and their rows in it."""
        edges, is_used = self._parts.edges, None
        if self._rows is not None:
            is_used = np.zeros(len(self._parts) + 1, bool)
            is_used[self._rows] = True
        for start, end, load in zip(edges, edges[1:], self._parts.loaders, strict=False):
            if is_used is None or is_used[start:end].all():
                yield slice(start, end), load()
            elif (rows := np.flatnonzero(is_used[start:end])).size:
                if isinstance(part := load(), list):
                    yield start + rows, list(compress(part, is_used[start:end].tolist()))
                else:
                    yield start + rows, part.take(arrow.from_numbers(rows))

    def _each(self, convert: Callable[[Part], Any], kind: type[Any], absent: Any) -> NDArray[Any]:
        """An entry for each row: what `convert` makes of its value, or `absent` if it has none."""
        found = np.empty(len(self._parts) + 1, kind)
        found[-1] = absent
        for rows, part in self._used():
            found[rows] = convert(part)
        return found[:-1] if self._rows is None else found[self._rows]


def index_type(size: int) -> np.dtype[Any]:
    """The smallest type of integer that holds the numbers from -`size` to `size`."""
    return np.min_scalar_type(-size - 1)


def _rises(rows: NDArray[Any]) -> bool:
    """Whether no row is negative, and each comes after the one before."""
    return bool((rows[:1] >= 0).all() and (rows[1:] > rows[:-1]).all())


def _counts_up(rows: NDArray[Any]) -> bool:
    return bool((rows[-1:] == len(rows) - 1).all()) and _rises(rows)
