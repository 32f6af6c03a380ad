"""Splits CSV and TSV text into cells. A problem is raised as a `ValueError` that names its line.

`read_strict` is for datasets: records are hashed, so every cell stays as written. Files that
people make by hand are read by `lenient_csv.py`, from the same pieces.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from ..base.messages import plural

# The line on which each row starts, and its cells.
NumberedRows = Iterator[tuple[int, list[str]]]


def split(
    lines: Iterable[str], separator: str, first_line: int = 1, **dialect: Any
) -> NumberedRows:
    csv.field_size_limit(2**31 - 1)
    reader, line = csv.reader(lines, delimiter=separator, strict=True, **dialect), first_line
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise ValueError(
            f"line {line} has a stray or unclosed quote. If a cell starts with a quote, put the "
            "whole cell in quotes and double those inside it."
        ) from None


def wrong_width(line: int, cells: list[str], width: int, advice: str) -> ValueError:
    return ValueError(
        f"line {line} has {plural(len(cells), 'cell')}, and the header has {width}. {advice}"
    )


def gap_of(header: str, separator: str) -> str:
    """A pattern for the spaces that belong to a separator, if the header has one after each.

    Further spaces are data, unless the header has several too, as when columns are lined up.
    """
    header = re.sub(r'"[^"]*"', '""', header).rstrip(f"{separator} \r\n")
    if separator == "\t" or not 0 < header.count(separator) == header.count(f"{separator} "):
        return ""
    return " *" if f"{separator}  " in header else " ?"


def without_gaps(text: str, separator: str, gap: str) -> str:
    """Removes the gap after each separator outside quotes, and the spaces before a quoted cell."""
    start = rf'(?<![^\r\n]) *(?=")|([{separator}])(?: +(?=")|{gap})'
    return re.sub(rf'(?:{start})((?:"[^"]*")*)', r"\1\2", text)


def hidden_rows(text: str, first_line: int = 1) -> str | None:
    """The problem, if quotes join lines of a TSV file that are also whole rows."""
    lines = (line for line in io.StringIO(text, newline="") if line.strip())
    if '"' not in text or len({line.count("\t") for line in lines}) > 1:
        return None
    for line, cells in split(io.StringIO(text, newline=""), "\t", first_line):
        # A line that starts with a tab is indented text, not a row.
        if any(re.search(r"[\r\n][^\t\r\n]", cell) for cell in cells):
            return (
                f"line {line} opens a quote that a later line closes, so these lines may be one row "
                "or several. Save the table as CSV or JSON Lines, where quotes are unambiguous."
            )
    return None


def read_strict(file: IO[str], separator: str) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. Only empty rows, and empty cells past the header's end, are dropped."""
    text = file.read()
    if (header := re.search(r"\S[^\r\n]*", text)) and (gap := gap_of(header[0], separator)):
        text = without_gaps(text, separator, gap)
    try:
        rows = _strict_rows(text, separator, csv.QUOTE_MINIMAL)
    except ValueError:
        if separator != "\t":
            raise
        # Most TSV files quote nothing, so their quotes are text.
        rows = _strict_rows(text, separator, csv.QUOTE_NONE)
    else:
        if separator == "\t" and (problem := hidden_rows(text)):
            raise ValueError(problem)
    names = rows[0] if rows else []
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f'two columns are named "{repeated[0]}".')
    return names, rows[1:]


def _strict_rows(text: str, separator: str, quoting: int) -> list[list[str]]:
    rows, width = [], 0
    for line, cells in split(io.StringIO(text, newline=""), separator, quoting=quoting):
        if not any(cells) or (width > 1 and len(cells) == 1 and cells[0].isspace()):
            continue
        width = width or len(cells)
        if len(cells) < width or any(cells[width:]):
            advice = f'Cells are split at {separator!r}, unless "encodingFormat" says otherwise.'
            raise wrong_width(line, cells, width, advice)
        rows.append(cells[:width])
    return rows
