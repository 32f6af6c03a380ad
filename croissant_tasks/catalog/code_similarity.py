"""Tells a copy of a program from an independent one, whatever its names, comments and layout.

One solution copies another if what the other runs is found anywhere in its files. So nothing that
is added to a copy, or wrapped around it, makes it new.
"""

from __future__ import annotations

import keyword
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from .. import pipelines
from .program_files import PROGRAMS, programs_run, text_files

__all__ = ["PROGRAMS", "families", "fingerprint"]

_TOKEN = re.compile(
    r'''#.*|"""[^"]*"""|("[^"\n]*"|'[^'\n]*')|(\.?[^\W\d]\w*)|(\d+)|([\n;])|([^\s\\])'''
)
_WINDOW, _KEPT = 8, 400
# Less code than this is only a launcher, and shows no method.
_MIN_WINDOWS, _MIN_LINES, _MIN_LINE_TOKENS = 16, 4, 5
# The share of a program's windows, or of its lines, that must recur in a copy. Lines find a copy
# that has other lines put between them.
_COPIED_WINDOWS, _COPIED_LINES = 0.6, 0.9
# All of a solution's hashes are kept as bits in a table. About 1 in 32 is set, until it is this big.
_BITS_PER_HASH, _MAX_BITS = 32, 2**19


class _Hashes(NamedTuple):
    windows: set[int]
    lines: set[int]


def fingerprint(paths: Iterable[Path], command: Sequence[str] = ()) -> str:
    """Samples of the code that `command` runs, and a table of all the code. Empty if none is seen."""
    found = text_files(paths, command)
    hashes = cache(_hashes)

    def own(texts: Iterable[str]) -> _Hashes:
        parts, shared = [*map(hashes, (*texts, *command))], _skeleton()
        windows = {number for part in parts for number in part.windows} - shared.windows
        return _Hashes(windows, {number for part in parts for number in part.lines} - shared.lines)

    run = own(programs_run(found, command))
    if len(run.windows) < _MIN_WINDOWS:
        run = own(file.text for file in found if file.is_program)
    if len(run.windows) < _MIN_WINDOWS:
        return ""
    whole = own(file.text for file in found)
    samples = (" ".join(f"{number:08x}" for number in sorted(part)[:_KEPT]) for part in run)
    return ";".join([*samples, _table(whole.windows | whole.lines).hex()])


def _table(hashes: set[int]) -> bytearray:
    bits = min(len(hashes) * _BITS_PER_HASH, _MAX_BITS)
    table = bytearray(bits // 8)
    for number in hashes:
        table[number % bits // 8] |= 1 << number % 8
    return table


def _hashes(program: str) -> _Hashes:
    """Strings count as equal, and so do numbers, and names unless they follow a dot."""
    lines: list[list[str]] = [[]]
    for text, name, number, end, other in _TOKEN.findall(program):
        if name:
            lines[-1].append(name if name[0] == "." or keyword.iskeyword(name) else "x")
        elif text or number or other:
            lines[-1].append("$" if text else other or "0")
        elif end and lines[-1]:
            lines.append([])
    tokens = [token for line in lines for token in line]
    windows = set(zip(*(tokens[at:] for at in range(_WINDOW)), strict=False))
    whole = {("line", *line) for line in lines if len(line) >= _MIN_LINE_TOKENS}
    return _Hashes(*({zlib.crc32(" ".join(run).encode()) for run in p} for p in (windows, whole)))


@cache
def _skeleton() -> _Hashes:
    """The hashes of the code that `ct emit` generates, which independent programs share."""
    templates = files(pipelines) / "templates"
    texts = ((templates / f"{name}.py.jinja").read_text("utf-8") for name in ("main", "method"))
    plain = (re.sub(r"\{%.*?%\}", "", text) for text in texts)
    filled = (re.sub(r"\{\{.*?\}\}", word, text) for text in plain for word in ("x", '"x"'))
    return _hashes("\n".join(filled))


class _Program:
    """A fingerprint, read back. One from an older release, on a server, has only windows."""

    def __init__(self, text: str) -> None:
        windows, lines, table, *_ = *text.split(";"), "", ""
        self._windows, self._lines = ([int(n, 16) for n in p.split()] for p in (windows, lines))
        self._table = bytes.fromhex(table) or _table(set(self._windows))

    def is_in(self, other: _Program) -> bool:
        has_lines = len(self._lines) >= _MIN_LINES
        return other._share(self._windows) >= _COPIED_WINDOWS or (
            has_lines and other._share(self._lines) >= _COPIED_LINES
        )

    def _share(self, hashes: list[int]) -> float:
        table = self._table
        return sum(table[n // 8 % len(table)] >> n % 8 & 1 for n in hashes) / len(hashes)


def families(fingerprints: Sequence[str]) -> list[set[str]]:
    """Groups fingerprints, so that each group is one implementation and its copies."""
    seen = {text: _Program(text) for text in fingerprints if text}
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(seen)
    graph.add_edges_from((a, b) for a in seen for b in seen if a != b and seen[a].is_in(seen[b]))
    return list(nx.connected_components(graph))
