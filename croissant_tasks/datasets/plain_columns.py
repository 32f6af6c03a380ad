"""Converts a whole column at once, where it holds only plain text or plain numbers.

`Cells` defines the values, one at a time, and takes every column that is not this simple.
"""

from __future__ import annotations

import math
from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np

from .cells import Cells
from .leaves import Leaf
from .values import NO_VALUE

# The limits of the types of number, and the characters of their plain spellings.
_INTEGERS = {int: math.inf, np.int64: 2**63, np.int32: 2**31}
_FLOATS = {float: math.inf, np.float64: math.inf, np.float32: 1e38}
_DIGITS = {int: b"0123456789-", float: b"0123456789-+.eE"}
_EMPTY = {None, *NO_VALUE}


def converted(leaf: Leaf, cells: list[Any]) -> list[Any] | None:
    """None if the column needs `Cells`, which also says what is wrong with one."""
    if leaf.transforms or leaf.format or leaf.is_array:
        return None
    kinds = set(map(type, cells)) - {NoneType}
    if leaf.kind is bytes:
        return cells if kinds <= {str} else None
    with suppress(ValueError, OverflowError):
        if leaf.kind is bool and kinds in ({str}, {bool}, {int}):
            values = {cell: Cells(leaf).read(cell) for cell in set(cells)}
            return list(map(values.__getitem__, cells))
        if leaf.kind in _INTEGERS or leaf.kind in _FLOATS:
            return _numbers(leaf.kind, cells, kinds)
    return None


def _numbers(kind: Any, cells: list[Any], kinds: set[type]) -> list[Any] | None:
    number = int if kind in _INTEGERS else float
    if not (kinds == {str} or kinds <= {int, number}):
        return None
    is_full = _EMPTY.isdisjoint(cells) if kinds == {str} else None not in cells
    filled = cells if is_full else [cell for cell in cells if cell not in _EMPTY]
    # Long runs of digits are left to Cells, which has limits of its own.
    if kinds == {str} and (
        "".join(filled).encode(errors="replace").translate(None, _DIGITS[number])
        or max(map(len, filled)) > 30
    ):
        return None
    values: list[Any] = filled if kinds == {number} else list(map(number, filled))
    limit = (_INTEGERS | _FLOATS)[kind]
    if not -limit < min(values) <= max(values) < limit or math.isnan(sum(values)):
        return None
    if kind is np.float32:
        values = np.array(values).astype(kind).tolist()
    rest = iter(values)
    return values if is_full else [None if cell in _EMPTY else next(rest) for cell in cells]
