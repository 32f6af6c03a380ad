"""Tells a copy of a program from an independent one, whatever its names, comments and layout."""

from __future__ import annotations

import keyword
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import networkx as nx

from .. import pipelines

PROGRAMS = frozenset(".py .r .jl .sh .c .cc .cpp .cu .h .rs .go .java .js .ts .m .ipynb".split())
_TOKEN = re.compile(r'''#.*|"""[^"]*"""|("[^"\n]*"|'[^'\n]*')|(\.?[^\W\d]\w*)|(\d+|\S)''')
_WINDOW, _KEPT, _MAX_BYTES = 8, 400, 2**20
# The share of the smaller program that must recur in the other.
_COPIED = 0.6


def fingerprint(paths: Iterable[Path]) -> str:
    """A fingerprint of code: the smallest hashes of its 8-token windows, without generated code."""
    programs = (p for p in paths if p.suffix.lower() in PROGRAMS and p.stat().st_size <= _MAX_BYTES)
    texts = [path.read_text("utf-8", "replace") for path in programs]
    hashes = {found for text in texts for found in _hashes(text)} - _skeleton()
    return " ".join(f"{number:08x}" for number in sorted(hashes)[:_KEPT])


def _hashes(program: str) -> set[int]:
    """Hashes each window of tokens. Strings count as equal, and so do names unless after a dot."""
    tokens = []
    for text, name, other in _TOKEN.findall(program):
        if name:
            tokens.append(name if name[0] == "." or keyword.iskeyword(name) else "x")
        elif text or other:
            tokens.append("$" if text else other)
    runs = (tokens[at : at + _WINDOW] for at in range(max(len(tokens) - _WINDOW + 1, 1)))
    return {zlib.crc32(" ".join(run).encode()) for run in runs}


@cache
def _skeleton() -> set[int]:
    """The hashes of the code that `ct emit` generates, which independent programs share."""
    templates = files(pipelines) / "templates"
    texts = ((templates / f"{name}.py.jinja").read_text("utf-8") for name in ("main", "method"))
    plain = (re.sub(r"\{%.*?%\}", "", text) for text in texts)
    filled = (re.sub(r"\{\{.*?\}\}", word, text) for text in plain for word in ("x", '"x"'))
    return {found for text in filled for found in _hashes(text)}


def is_copy(one: str, other: str) -> bool:
    """Compares two fingerprints. An empty one counts as a copy, since it shows no independence."""
    sides = [text.split() for text in (one, other)]
    limit = min((side[-1] for side in sides if len(side) == _KEPT), default="g")
    first, second = ({found for found in side if found <= limit} for side in sides)
    return len(first & second) >= _COPIED * min(len(first), len(second))


def families(programs: Sequence[str]) -> list[set[str]]:
    """Groups fingerprints, so that each group is one implementation and its copies."""
    seen = sorted(set(filter(None, programs)))
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(seen)
    graph.add_edges_from((a, b) for at, a in enumerate(seen) for b in seen[:at] if is_copy(a, b))
    return list(nx.connected_components(graph))
