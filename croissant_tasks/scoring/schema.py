"""Checks predictions against a task's output schema."""

from __future__ import annotations

import re
from typing import Any

from ..base.messages import quote
from ..cards.model.task import Field
from ..errors import ScoringError
from ..tables.cells import Cells
from ..tables.reader import Table
from .columns import Column, label, parsed
from .join import nulls

_INTEGERS = re.compile(r"integer|long|u?int\d*")
_FLOATS = re.compile(r"float\d*|double|decimal|number")


def check_schema(table: Table, fields: tuple[Field, ...]) -> None:
    """Raises `ScoringError` at the first value that the output schema does not allow."""
    for field in fields if table.size else ():
        cells = table.column(field.name)
        values = cells.values
        column = Column(field.name, cells, lambda row: f"{table.path}: {table.place(row)}")
        seen: set[Any] = set()
        for row, (value, is_null) in enumerate(
            zip(values, nulls(cells, Cells([])).tolist(), strict=True)
        ):
            if is_null or (type(value) is str and value in seen):
                continue
            if type(value) is str:
                seen.add(value)
            listed = field.is_array or field.data_type == "BoundingBox"
            items = (parsed(value) if isinstance(value, str) else value) if listed else [value]
            if not isinstance(items, list):
                raise column.fail(row, "the output schema asks for a list")
            for item in items:
                if need := _unmet(field, item):
                    raise column.fail(row, f"the output schema asks for {need}")


def _unmet(field: Field, value: Any) -> str | None:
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
        if field.pattern and not re.search(field.pattern, str(value)):
            return f"text that matches {quote(field.pattern)}"
    except re.error as error:
        raise ScoringError(
            f'The "valuePattern" of "{field.name}" is not a pattern: {error}.'
        ) from None
    return None
