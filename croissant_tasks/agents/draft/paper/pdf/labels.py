"""Repeats a label that is printed once for a group of rows in each row of that group."""

from __future__ import annotations

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ..headings import is_decimal, is_number
from .columns import Column
from .page import Phrase, Rule, text_of


class Row(NamedTuple):
    y: float
    cells: list[list[Phrase]]
    is_section: bool = False


def spread_labels(rows: list[Row], columns: list[Column], across: list[Rule]) -> None:
    for x in range(len(columns) - 1):
        # Only a column of groups has blanks that mean "the same": finer labels stand beside it.
        finer = [text_of(row.cells[x + 1]) for row in rows if not row.is_section]
        if x and (any(map(is_number, finer)) or not all(finer) or _all_differ(rows, x - 1)):
            break
        _spread_column(rows, x, [r.at for r in across if r.start < columns[x].middle < r.end])


def _all_differ(rows: list[Row], x: int) -> bool:
    return all(a.cells[x] != b.cells[x] for a, b in pairwise(rows))


def _spread_column(rows: list[Row], x: int, rules: list[float]) -> None:
    """Repeats a label of column x in the rows that it stands for, which a rule or section ends."""
    bands: list[list[Row]] = [[]]
    for row in rows:
        if row.is_section or (bands[-1] and any(bands[-1][-1].y < at < row.y for at in rules)):
            bands.append([])
        if not row.is_section:
            bands[-1].append(row)
    for band in bands:
        empty = [row for row in band if not row.cells[x]]
        # Rows with no label of their own may be deviations under their scores.
        if any(is_decimal(text_of(row.cells[x + 1])) for row in empty):
            continue
        if not empty and not _drawn_as_one(band, x):
            continue
        labels: list[list[Phrase]] = []
        for order, phrase in sorted({p.order: p for row in band for p in row.cells[x]}.items()):
            # The lines of one cell are drawn one after the other.
            if not labels or labels[-1][-1].order + 1 != order:
                labels.append([])
            labels[-1].append(phrase)
        labels.sort(key=lambda label: label[0].y)
        # TeX draws a centred label before its first row, not with the row that it lands beside.
        pairs = [(row.cells[x], row.cells[x + 1]) for row in band if row.cells[x]]
        in_place = all(b and b[0].order == a[0].order + 1 for a, b in pairs)
        from_top = [] if x else _from_top(band, labels)
        groups = from_top if from_top and in_place else _centred(band, labels) or from_top
        if len(labels) == 1 < len(bands) and not x:
            groups = [band]
        for group, label in zip(groups, labels, strict=False):
            for row in group:
                row.cells[x] = label


def _drawn_as_one(band: list[Row], x: int) -> bool:
    """Whether a label has a line beside each of its rows: it is drawn whole, and then row by row."""
    beside = [p.order for row in band for cell in row.cells[x + 1 :] for p in cell]
    return (
        len(band) > 1
        and all(row.cells[x + 1] and not is_number(text_of(row.cells[x + 1])) for row in band)
        and beside == sorted(beside)
        and any(a.cells[x][-1].order + 1 == b.cells[x][0].order for a, b in pairwise(band))
    )


def _centred(band: list[Row], labels: list[list[Phrase]]) -> list[list[Row]]:
    pitch = median([b.y - a.y for a, b in pairwise(band)] or [1])
    groups, rest = [], band
    for label in labels:
        if not rest:
            return []
        middle = (label[0].y + label[-1].y) / 2
        miss, last = min((abs((rest[0].y + r.y) / 2 - middle), n) for n, r in enumerate(rest))
        if len(labels) == 1 and abs((band[0].y + band[-1].y) / 2 - middle) < 0.6 * pitch:
            return [band]
        if miss > 0.3 * pitch:
            return []
        groups.append(rest[: last + 1])
        rest = rest[last + 1 :]
    return [] if rest else groups


def _from_top(band: list[Row], labels: list[list[Phrase]]) -> list[list[Row]]:
    tops = [label[0].y - 0.3 * label[0].size for label in labels]
    if not tops or tops[0] > band[0].y:
        return []
    return [[r for r in band if a < r.y < b] for a, b in pairwise([*tops, band[-1].y + 1])]
