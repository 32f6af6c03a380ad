"""Checks predictions against a task's output schema."""

from __future__ import annotations

import re
from typing import Any

from ..base.messages import quote
from ..base.patterns import Pattern
from ..cards.model.task import Field
from ..errors import ScoringError
from ..tables.reader import Table
from .columns import Column, label, parse_cell
from .text_rules import NULL_WORDS

_INTEGERS = re.compile(r"integer|long|u?int\d*")
_FLOATS = re.compile(r"float\d*|double|decimal|number")


def check_schema(table: Table, fields: tuple[Field, ...]) -> None:
    """Raises `ScoringError` at the first value that the output schema does not allow."""
    for field in fields if table.size else ():
        cells = table.column(field.name)
        column = Column(field.name, cells, lambda row: f"{table.path}: {table.place(row)}")
        is_null, seen = cells.empty_or({"", *NULL_WORDS}).tolist(), set[str]()
        is_list = field.is_array or field.data_type == "BoundingBox"
        for row, value in enumerate(cells.values):
            if is_null[row] or (type(value) is str and value in seen):
                continue
            if type(value) is str:
                seen.add(value)
            items = parse_cell(value) if is_list else [value]
            if not isinstance(items, list):
                raise column.fail(row, "the output schema asks for a list")
            for item in items:
                if need := _unmet_need(field, item):
                    raise column.fail(row, f"the output schema asks for {need}")


def _unmet_need(field: Field, value: Any) -> str | None:
    kind, text = (field.data_type or "").lower(), label(value)
    if _INTEGERS.fullmatch(kind) and not re.fullmatch(r"[+-]?\d+", text):
        return "a whole number"
    if kind in ("boolean", "bool") and text not in ("true", "false", "0", "1"):
        return "true or false"
    if _FLOATS.fullmatch(kind):
        try:
            float(text.replace(",", "."))
        except ValueError:
            return "a number"
    try:
        if field.pattern and not Pattern(field.pattern).search(str(value)):
            return f"text that matches {quote(field.pattern)}"
    except ScoringError as error:
        raise ScoringError(f'The "valuePattern" of "{field.name}": {error}') from None
    return None
