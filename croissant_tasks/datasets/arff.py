"""Reads Weka's ARFF tables. SciPy's reader takes `?` for a class, and has no strings or sparse rows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from ..base.messages import plural
from .dates import strptime_format

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*((?:\d+\s+)?(?:{_QUOTED})|[^,\t'"][^,\t]*|) *(?:([,\t])|$|%.*)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(lines: Iterable[str]) -> dict[str, list[Any]]:
    """The columns. A problem is raised as a `ValueError` that names its line."""
    kinds: dict[str, str | list[str]] = {}
    rows: list[list[Any]] | None = None
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if not line or line.startswith("%"):
                continue
            if rows is not None:
                rows.append(_row(line, kinds))
            elif found := _ATTRIBUTE.match(line):
                if (name := _unquoted(found[1])) in kinds:
                    raise ValueError(f'two attributes are named "{name}".')
                kinds[name] = _kind(found[2])
            elif line.lower().startswith("@data"):
                rows = []
            elif not line.lower().startswith("@relation"):
                raise ValueError("expected @relation, @attribute or @data.")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    if rows is None:
        raise ValueError("there is no @data line.")
    return {name: [row[at] for row in rows] for at, name in enumerate(kinds)}


def _kind(text: str) -> str | list[str]:
    """A list of classes, "number", "text", or the `strptime` format of a date."""
    if text.startswith("{"):
        return [_unquoted(cell) for cell in _cells(text[1:].rpartition("}")[0])]
    word = text.split()[0].lower()
    if word == "date" and (pattern := _cells(text[4:])[0]):
        return strptime_format(_unquoted(pattern))
    if word not in ("numeric", "real", "integer", "string", "date"):
        raise ValueError(f'attributes of the type "{word}" are not supported.')
    return "text" if word in ("string", "date") else "number"


def _cells(text: str) -> list[str]:
    cells, at = [], 0
    while found := _CELL.match(text, at):
        cells.append(found[1].strip())
        if not found[2]:
            return cells
        at = found.end()
    raise ValueError("a quote is stray or unclosed.")


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])


def _row(line: str, kinds: dict[str, str | list[str]]) -> list[Any]:
    if line.startswith("{") and line.endswith("}"):
        given = dict(cell.split(None, 1) for cell in _cells(line[1:-1]) if cell)
        # A sparse row leaves out zeros, and each attribute's first class.
        cells = [
            given.pop(str(at), repr(kind[0]) if isinstance(kind, list) else "0")
            for at, kind in enumerate(kinds.values())
        ] + list(given.values())
    else:
        cells = _cells(line)
        if cells[len(kinds) :] == [""]:  # The row ends in a comma.
            cells.pop()
    if len(cells) != len(kinds):
        raise ValueError(
            f"it has {plural(len(cells), 'value')}, and the header has "
            f"{plural(len(kinds), 'attribute')}."
        )
    return [_value(cell, *attribute) for cell, attribute in zip(cells, kinds.items(), strict=True)]


def _value(cell: str, name: str, kind: str | list[str]) -> Any:
    if cell in ("?", ""):
        return None
    text = _unquoted(cell)
    if kind == "number":
        return int(text) if re.fullmatch(r"-?\d{16,}", text) else float(text)
    if isinstance(kind, list):
        if text not in kind:
            raise ValueError(f'"{text}" is not one of the classes of "{name}".')
        return text
    return text if kind == "text" else datetime.strptime(text, kind)
