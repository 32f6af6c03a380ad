"""Moves values into and out of Arrow.

pyarrow's own conversions import pandas, which takes longer than scoring a million rows.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def file_of(content: bytes | bytearray) -> pa.BufferReader:
    """A copy in Arrow's memory. A thread of Arrow's that frees Python's during exit aborts the process."""
    copy = pa.BufferOutputStream()
    copy.write(content)
    return pa.BufferReader(copy.getvalue())


def from_texts(texts: Sequence[str]) -> pa.Array:
    """Raises `TypeError` for a value that is not text, and `UnicodeError` for a lone surrogate."""
    joined = "".join(texts)
    data = joined.encode()
    if len(data) >= 2**31 - 1:
        return pa.array(texts, pa.string())
    sizes = map(len, texts) if len(data) == len(joined) else map(len, map(str.encode, texts))
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(sizes, np.int32, len(texts)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(data))


def from_numbers(numbers: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> pa.Array:
    valid = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numbers(array: pa.Array, kind: type[Any], null: float = 0) -> NDArray[Any]:
    """The values as NumPy's type `kind`, with `null` in the place of each null."""
    if kind is np.bool_:
        return to_numbers(array, np.uint8, null).view(np.bool_)
    if not len(array):
        return np.zeros(0, kind)
    array = array.cast(pa.from_numpy_dtype(kind))
    if array.null_count:
        array = array.fill_null(from_numbers(np.array([null], kind))[0])
    return np.frombuffer(array.buffers()[1], kind, array.offset + len(array))[array.offset :]


def are_null_or(texts: pa.Array, words: Collection[str]) -> NDArray[np.bool_]:
    """Where a text is null or one of the words. Only those that are short enough are looked up."""
    longest = max(map(len, map(str.encode, words)), default=0)
    found = to_numbers(pc.binary_length(texts), np.int32) <= longest
    if (rows := np.flatnonzero(found)).size:
        short = texts if len(rows) == len(texts) else texts.take(from_numbers(rows))
        listed = pa.concat_arrays([from_texts([*words]), pa.nulls(1, pa.string())])
        found[rows] = to_numbers(pc.is_in(short, listed), np.bool_)
    return found
