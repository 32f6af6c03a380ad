"""Reads JSON Lines block by block, with orjson wherever that gives what the `json` module would."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
import orjson

from ..base.suggestions import folded
from . import json_lines, nested
from .parts import Parts
from .spool import Blocks, Spool

_ESCAPED_COLON = re.compile(rb"\\u003[aA]")


class JsonColumns:
    """Holds the `wanted` columns, and parses again for any other. A fault raises `ValueError`."""

    def __init__(self, blocks: Blocks, wanted: Sequence[str]) -> None:
        starts = (start for path in wanted for start, _ in nested.splits(path))
        kept = set(map(folded, [*wanted, *starts]))
        self.names: dict[str, None] = {}
        self.size, self._blocks, spool = 0, blocks, Spool()
        self._columns: dict[str, Parts] = {}
        for records in filter(None, map(read_block, blocks)):
            if set(map(type, records)) != {dict}:
                raise ValueError("a line is not an object.")
            if not self.names.keys() >= set().union(*records):
                self.names.update(dict.fromkeys(chain.from_iterable(records)))
            if not self.size:
                self._columns = {name: Parts(spool) for name in self.names if folded(name) in kept}
            for name, column in self._columns.items():
                column.append(list(map(dict.get, records, repeat(name))))
            self.size += len(records)
        if not self.size:
            raise ValueError("the file is empty.")

    def fetch(self, name: str) -> Parts:
        if name not in self._columns:
            column = Parts()
            for records in map(read_block, self._blocks):
                column.append([record.get(name) for record in records])
            self._columns[name] = column
        return self._columns[name]

    def place(self, row: int) -> str:
        texts = (io.StringIO(block.decode(), newline=None) for block in self._blocks)
        return json_lines.place(chain.from_iterable(texts), row)


def read_block(block: bytes) -> list[Any]:
    """The values of whole lines of UTF-8. Raises `ValueError` if `read_values` would."""
    lines = (block.replace(b"\r\n", b"\n") if b"\r" in block else block).rstrip(b"\n")
    has_escaped_colon = b"\\" in lines and _ESCAPED_COLON.search(lines)
    if not (has_escaped_colon or b"\r" in lines or _has_long_integer(lines)):
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
            values: list[Any] = orjson.loads(b"[%b]" % lines.replace(b"\n", b","))
            # orjson drops a repeated key in silence, but then a colon is lost.
            is_whole = _count(orjson.dumps(values), ":") == _count(lines, ":")
            if is_whole and len(values) == _count(lines, "\n") + 1:
                return values
    return json_lines.read_values(block.decode())


def _count(text: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _has_long_integer(text: bytes) -> bool:
    """Whether 19 digits follow anything but a point. orjson makes a float of what exceeds 64 bits."""
    codes = np.frombuffer(text, np.uint8)
    is_run = is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    for step in (1, 2, 4, 8, 3):
        is_run = is_run[:-step] & is_run[step:]
    before = np.flatnonzero(is_run) - 1
    return bool(((before < 0) | (~is_digit[before] & (codes[before] != ord(".")))).any())
