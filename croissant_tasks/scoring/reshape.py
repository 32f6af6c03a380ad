"""Derives one table from another: with a column replaced, or with fewer rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..tables.cells import Cells
from ..tables.reader import Table
from .columns import Indices
from .corrections import corrected

# A cell of the line that Markdown has below a header. One dash alone may be a class.
_RULE = re.compile(r":?-{2,}:?|:-:?|-:")


def with_column(table: Table, name: str, values: list[Any]) -> Table:
    name = table.find(name) or name

    def fetcher(fetch: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda asked: values if asked == name else fetch(asked)

    return replace(
        table,
        names=table.names if name in table.names else [*table.names, name],
        fetch=fetcher(table.fetch),
        fetch_untrimmed=table.fetch_untrimmed and fetcher(table.fetch_untrimmed),
    )


def by_record(table: Table, ids: Sequence[str], name: str) -> Table:
    """A row for each id, in which the column `name` lists the values of all its rows."""
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(ids):
        rows.setdefault(key, []).append(row)
    short = _with_rows(table, np.array([found[0] for found in rows.values()], np.intp))
    values = table.column(name, trim=False).values
    return with_column(short, name, [[values[row] for row in found] for found in rows.values()])


@corrected
def only_records(table: Table) -> Table:
    """CSV text without Markdown's rule, or the headers that joining several files leaves in it."""
    names = [name for name in table.names if name]
    if not (table.fetch_untrimmed and table.size and len(names) > 1):
        return table
    is_other = np.ones(table.size, bool)
    for name in names:
        if is_other.any():
            is_other &= Cells(table.fetch(name)).empty_or([name, f"\ufeff{name}"])
    is_other[0] |= all(_RULE.fullmatch(str(Cells(table.fetch(name))[0])) for name in names)
    return _with_rows(table, np.flatnonzero(~is_other)) if is_other.any() else table


def _with_rows(table: Table, rows: Indices) -> Table:
    def fetcher(fetch: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda asked: Cells(fetch(asked)).take(rows).values

    return replace(
        table,
        size=len(rows),
        fetch=fetcher(table.fetch),
        place=lambda row: table.place(int(rows[row])),
        fetch_untrimmed=table.fetch_untrimmed and fetcher(table.fetch_untrimmed),
    )
