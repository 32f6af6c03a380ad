"""Finds the ids of one column in another, and the ids that either repeats.

One hash table of all ids would be several times their size, and too large for the CPU's cache. So
they are put in buckets by a hash, and only those in work are in memory. A short column is one
bucket. No result depends on the number of buckets.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from . import arrow
from .cells import Cells
from .spool import Spool

_IDS_IN_BUCKET = 30_000
_MAX_BUCKETS = 251
# How many ids are sorted into buckets at a time.
_IDS_IN_STEP = 2**18

RowNumbers = NDArray[np.int32]
# Some ids of one bucket, and their rows.
_Piece = Callable[[], tuple[pa.Array, RowNumbers]]


class Repeats(NamedTuple):
    """The rows whose id is on an earlier row too, in no order, and the first row with that id."""

    rows: RowNumbers
    firsts: RowNumbers


class Lookup(NamedTuple):
    # For each wanted id, the first row that offers it, or -1.
    found: RowNumbers
    # The first row of each offered id that is not wanted, in order.
    unknown: RowNumbers
    wanted_repeats: Repeats
    offered_repeats: Repeats


def look_up(wanted: Cells, offered: Cells) -> Lookup:
    """Both columns must be Arrow's text, with no id empty or null."""
    count = min((len(wanted) + len(offered)) // _IDS_IN_BUCKET + 1, _MAX_BUCKETS)
    found = np.empty(len(wanted), np.int32)

    def match(*sides: list[_Piece]) -> tuple[RowNumbers, ...]:
        (asked, asked_rows), (given, given_rows) = map(_loaded, sides)
        coded = pa.concat_arrays([*asked, *given]).dictionary_encode()
        codes = np.split(arrow.to_numbers(coded.indices, np.int32), [len(asked_rows)])
        first_asked, asked_again = _firsts(codes[0], asked_rows, len(coded.dictionary))
        first_given, given_again = _firsts(codes[1], given_rows, len(coded.dictionary))
        found[asked_rows] = first_given[codes[0]]
        return first_given[first_asked < 0], *asked_again, *given_again

    with ThreadPoolExecutor(2) as threads:
        buckets = threads.map(_buckets, (wanted, offered), (count, count))
        unknown, *repeats = map(np.concatenate, zip(*threads.map(match, *buckets), strict=True))
    # Each thread would keep what it has freed.
    pa.default_memory_pool().release_unused()
    return Lookup(found, np.sort(unknown), Repeats(*repeats[:2]), Repeats(*repeats[2:]))


def _firsts(codes: RowNumbers, rows: RowNumbers, count: int) -> tuple[RowNumbers, Repeats]:
    """The first row with each code, or -1, and the rows that repeat one."""
    firsts = np.full(count, -1, np.int32)
    # Without its sign, -1 is the largest number.
    np.minimum.at(firsts.view(np.uint32), codes, rows.view(np.uint32))
    again = np.flatnonzero(firsts[codes] != rows)
    return firsts, Repeats(rows[again], firsts[codes[again]])


def _buckets(ids: Cells, count: int) -> list[list[_Piece]]:
    buckets: list[list[_Piece]] = [[] for _ in range(count)]
    spool, start = Spool(), 0
    for texts in _steps(ids):
        numbers = _hashes(texts) % np.uint8(count)
        order = np.argsort(numbers, kind="stable").astype(np.int32)
        edges = np.cumsum(np.bincount(numbers, minlength=count))[:-1]
        for bucket, rows in zip(buckets, np.split(order, edges), strict=True):
            some = texts.take(arrow.from_numbers(rows))
            bucket.append(spool.put((some, start + rows), some.get_total_buffer_size()))
        start += len(texts)
    return buckets


def _steps(ids: Cells) -> Iterator[pa.Array]:
    parts: list[Any] = []
    for part in ids.parts():
        parts.append(part)
        if sum(map(len, parts)) >= _IDS_IN_STEP:
            yield pa.concat_arrays(parts)
            parts = []
    if parts:
        yield pa.concat_arrays(parts)


def _loaded(pieces: list[_Piece]) -> tuple[list[pa.Array], RowNumbers]:
    loaded = [(arrow.from_texts([]), np.zeros(0, np.int32)), *(load() for load in pieces)]
    return [texts for texts, _ in loaded], np.concatenate([rows for _, rows in loaded])


def _hashes(texts: pa.Array) -> NDArray[np.uint8]:
    """The sum of each text's squared bytes. Plain sums of digits would crowd a few buckets."""
    _, offsets, data = texts.buffers()
    edges = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)[texts.offset :]
    squares = np.square(np.frombuffer(data, np.uint8, edges[-1]))
    sums: NDArray[np.uint8] = np.add.reduceat(squares, edges[:-1], dtype=np.uint8)
    return sums
