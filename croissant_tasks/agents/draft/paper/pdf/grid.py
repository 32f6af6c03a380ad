"""Puts a table's phrases into rows and columns, or declines to if the layout leaves a doubt."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from ..content import MAX_COLUMNS
from ..headings import MAX_HEADINGS, could_be_scores, is_decimal, is_number
from .columns import Column, UnclearError, cells_in, find_columns, place_headings, under
from .labels import Row, spread_labels
from .page import Phrase, Rule


class Grid(NamedTuple):
    header: list[list[str]]
    rows: list[list[str]]


def read_grid(phrases: list[Phrase], across: list[Rule], down: list[Rule]) -> Grid | None:
    try:
        return _grid(phrases, across, down)
    except UnclearError:
        return None


def _grid(phrases: list[Phrase], across: list[Rule], down: list[Rule]) -> Grid:
    lines = _lines([phrase for phrase in phrases if not phrase.reach])
    turned = sorted((phrase for phrase in phrases if phrase.reach), key=lambda p: p.left)
    if len(lines) < 2 or max(map(len, lines)) > MAX_COLUMNS:
        raise UnclearError
    count = _heading_count(lines, turned, across)
    head, body = lines[:count], lines[count:]
    labels = [phrase for phrase in turned if phrase.y > body[0][0].top]
    if slanted := [phrase for phrase in turned if phrase not in labels]:
        foot = max(phrase.bottom for phrase in slanted)
        level = [line for line in head if abs(line[0].y - foot) < 0.8 * line[0].size]
        slanted = sorted(slanted + [p for line in level for p in line], key=lambda p: p.left)
        head = [line for line in head if line not in level]
        head = sorted([*head, slanted], key=lambda line: max(p.bottom for p in line))
    columns = find_columns([line for line in body if len(line) > 1] + [[p] for p in labels])
    if not columns:
        raise UnclearError
    # A label between two rows is alone on its line, and may be all that its column holds.
    margin = [line for line in body if len(line) == 1 and line[0].right < columns[0].left]
    headed = any(line[0].right < columns[0].left for line in head)
    columns = find_columns([m for m in margin if headed or _between_rows(m, body)]) + columns
    body = [[c for p in line for c in cells_in(p, columns)] if line[1:] else line for line in body]
    rows = _rows(body, labels, columns)
    spread_labels(rows, columns, across)
    grid = Grid(
        place_headings(head, columns, across, down),
        [[_text(cell) for cell in row.cells] for row in rows],
    )
    _check(grid, columns)
    return grid


def _text(cell: list[Phrase]) -> str:
    """A line that ends in a hyphen runs on without a space."""
    return "".join(p.text + ("" if re.search(r"[^\W\d]-$", p.text) else " ") for p in cell).strip()


def _lines(phrases: list[Phrase]) -> list[list[Phrase]]:
    lines: list[list[Phrase]] = []
    for phrase in sorted(phrases, key=lambda p: p.y):
        if not lines or phrase.y - lines[-1][0].y > 0.3 * phrase.size:
            lines.append([])
        lines[-1].append(phrase)
    return [_with_deviations(sorted(line, key=lambda p: p.left)) for line in lines]


def _with_deviations(line: list[Phrase]) -> list[Phrase]:
    """Keeps "85.3 ± 0.2" in one cell, although it may be set as two or three."""
    joined = line[:1]
    for phrase in line[1:]:
        last = joined[-1]
        if last.text.endswith("±") or (phrase.text.startswith("±") and is_number(last.text)):
            joined[-1] = replace(last, text=f"{last.text} {phrase.text}", right=phrase.right)
        else:
            joined.append(phrase)
    return joined


def _heading_count(lines: list[list[Phrase]], turned: list[Phrase], across: list[Rule]) -> int:
    left = min(line[0].right for line in lines)
    right = max(line[-1].left for line in lines)
    full = [rule.at for rule in across if rule.start < left and rule.end > right]
    ruled = [
        n
        for n in range(1, len(lines))
        if any(lines[n - 1][0].y < at < lines[n][0].y for at in full)
    ]
    scored = [n for n, line in enumerate(lines) if any(is_number(p.text) for p in line[1:])]
    if not scored:
        raise UnclearError
    if scored[0] == 0 and sum(phrase.y < lines[0][0].top for phrase in turned) > 1:
        return 0
    decimals = [n for n in scored if any(is_decimal(p.text) for p in lines[n][1:])]
    if ruled and ruled[0] <= MAX_HEADINGS and not any(n < ruled[0] - 1 for n in decimals):
        count = ruled[0]
        # A second row of headings may have a rule of its own.
        if count + 1 in ruled and count not in scored and len(lines[count]) > len(lines[count - 1]):
            count += 1
    else:
        count = next((n for n in scored if n), 0)
        while count > 1 and len(lines[count - 1]) == 1:
            count -= 1
    # Without a heading row, the first system's scores would become the names of the columns.
    first, *rest = ([phrase.text for phrase in line] for line in lines)
    set_apart = count in ruled and not 1 < len(ruled) == len(rest)
    whole_row = len(first) == max(map(len, rest))
    like_scores = 0 in decimals or (whole_row and could_be_scores(first, rest))
    if not 0 < count <= MAX_HEADINGS or (like_scores and not set_apart):
        raise UnclearError
    return count


def _between_rows(line: list[Phrase], body: list[list[Phrase]]) -> list[int]:
    """The fuller lines that this one overlaps in height."""
    return [
        n
        for n, other in enumerate(body)
        if len(other) > len(line) and abs(other[0].y - line[0].y) < 0.85 * line[0].size
    ]


def _wrapped(body: list[list[Phrase]], columns: list[Column]) -> dict[int, int]:
    """For each line that only continues cells of text, the line on which their row starts.

    A cell is drawn whole before the next one, whereas a section's title comes after the row above.
    """
    found: dict[int, int] = {}
    for start, first in enumerate(body):
        if start in found or len(first) < 2:
            continue
        row, end = {p.order: p for p in first}, start + 1
        while end < len(body) and _runs_on(body[end], row, columns):
            row |= {p.order: p for p in body[end]}
            end += 1
        # A table that is drawn column by column has other rows in between.
        if max(row) - min(row) + 1 == len(row):
            found |= dict.fromkeys(range(start + 1, end), start)
    return found


def _runs_on(line: list[Phrase], row: dict[int, Phrase], columns: list[Column]) -> bool:
    drawn = row | {phrase.order: phrase for phrase in line}
    for phrase in line:
        before, own = drawn.get(phrase.order - 1), under(phrase, columns)
        if not before or len(own) != 1 or under(before, columns) != own:
            return False
        if is_number(before.text) or is_decimal(phrase.text):
            return False
    # Nothing is drawn after a row's last cell, so there only the margin shows that it goes on.
    return line[0].order < max(row) or any(
        abs(phrase.left - line[0].left) < 0.1 * phrase.size for phrase in row.values()
    )


def _rows(body: list[list[Phrase]], labels: list[Phrase], columns: list[Column]) -> list[Row]:
    rows: dict[int, Row] = {}
    loose = []
    wrapped = _wrapped(body, columns)
    for n, line in enumerate(body):
        if near := _between_rows(line, body) or ([wrapped[n]] if n in wrapped else []):
            loose += [(phrase, m) for phrase in line for m in near]
            continue
        rows[n] = Row(
            line[0].y, [[] for _ in columns], len(line) == 1 and not is_number(line[0].text)
        )
        if rows[n].is_section:
            rows[n].cells[0].append(line[0])
        else:
            loose += [(phrase, n) for phrase in line]
    for label in labels:
        label = replace(label, y=label.y + 0.3 * label.size)
        loose.append((label, min(rows, key=lambda n: abs(rows[n].y - label.y))))
    for phrase, n in sorted(loose, key=lambda each: each[0].order):
        found = under(phrase, columns)
        if n not in rows or not found:
            raise UnclearError
        for x in found:
            rows[n].cells[x].append(phrase)
    for cell in (cell for row in rows.values() for cell in row.cells):
        if sum(is_number(p.text) and p.text[0] not in "([±" for p in cell) > 1:
            raise UnclearError
    return list(rows.values())


def _check(grid: Grid, columns: list[Column]) -> None:
    """Every column of scores needs a name. A table of sentences is better as prose."""
    texts = list(zip(*grid.rows, strict=True))
    names = [
        c.headings
        for c, cells in zip(columns[1:], texts[1:], strict=True)
        if any(map(is_decimal, cells))
    ]
    scored = sum(any(map(is_number, row[1:])) for row in grid.rows)
    if not all(names) or not _are_placed(names) or 2 * scored < len(grid.rows):
        raise UnclearError


def _are_placed(names: list[tuple[str, ...]]) -> bool:
    """Equal names suggest a misplaced heading, unless a whole group is printed again with its title."""
    group = list(dict.fromkeys(names))
    is_titled = len(group) > 1 and all(len(name) > 1 for name in group)
    return group == names or (is_titled and group * (len(names) // len(group)) == names)
