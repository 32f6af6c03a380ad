"""Splits CSV and TSV text into cells. A problem is raised as a `ValueError` that names its line.

`read_strict` is for datasets: records are hashed, so every cell stays as written. `LenientText`
is for files that people make by hand: it finds the header and separator, and trims cells.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

from ..base.suggestions import folded

_MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"

# The line on which each row starts, and its cells.
_Rows = Iterator[tuple[int, list[str]]]


def _split(lines: Iterable[str], separator: str, first_line: int = 1, **dialect: Any) -> _Rows:
    csv.field_size_limit(2**31 - 1)
    reader, line = csv.reader(lines, delimiter=separator, strict=True, **dialect), first_line
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line} has a stray or unclosed quote ({error}).") from None


def _wrong_width(line: int, cells: list[str], width: int, advice: str) -> ValueError:
    return ValueError(f"line {line} has {len(cells)} cells, and the header has {width}. {advice}")


def _without_gaps(text: str, separator: str) -> str:
    """Turns ", " into "," outside quotes, if the header has a space after each of its separators.

    Further spaces are data, unless the header has several too, as when columns are lined up.
    """
    found = re.search(r"\S[^\r\n]*", text)
    header = re.sub(r'"[^"]*"', '""', found[0] if found else "").rstrip(f"{separator} ")
    if separator == "\t" or not 0 < header.count(separator) == header.count(f"{separator} "):
        return text
    gap = " *" if f"{separator}  " in header else '(?: +(?=")| ?)'
    cell_start = rf'(?:(?<![^\r\n])(?=")|([{separator}]){gap})((?:"[^"]*")*)'
    return re.sub(cell_start, r"\1\2", text)


def _check_tab_quotes(text: str, first_line: int = 1) -> None:
    """Raises if quotes join lines of a TSV file that are also whole rows, so it reads in two ways."""
    if '"' not in text:
        return
    lines = [line for line in io.StringIO(text, newline="") if line.strip()]
    if len({line.count("\t") for line in lines}) > 1:
        return
    for line, cells in _split(io.StringIO(text, newline=""), "\t", first_line):
        # A line that starts with a tab is indented text, not a row.
        if any(re.search(r"[\r\n][^\t\r\n]", cell) for cell in cells):
            raise ValueError(
                f"line {line} opens a quote that a later line closes, so these lines may be one row "
                "or several. Save the table as CSV or JSON Lines, where quotes are unambiguous."
            )


def read_strict(file: IO[str], separator: str) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. Only empty rows, and empty cells past the header's end, are dropped."""
    text = _without_gaps(file.read(), separator)
    try:
        rows = _strict_rows(text, separator, csv.QUOTE_MINIMAL)
    except ValueError:
        if separator != "\t":
            raise
        # Most TSV files quote nothing, so their quotes are text.
        rows = _strict_rows(text, separator, csv.QUOTE_NONE)
    else:
        if separator == "\t":
            _check_tab_quotes(text)
    names = rows[0] if rows else []
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f'two columns are named "{repeated[0]}".')
    return names, rows[1:]


def _strict_rows(text: str, separator: str, quoting: int) -> list[list[str]]:
    rows, width = [], 0
    for line, cells in _split(io.StringIO(text, newline=""), separator, quoting=quoting):
        if width > 1 and len(cells) == 1 and cells[0].isspace():
            continue
        width = width or len(cells)
        if len(cells) < width or any(cells[width:]):
            advice = f"Croissant allows no title line, and only {separator!r} between cells."
            raise _wrong_width(line, cells, width, advice)
        rows.append(cells[:width])
    return rows


class LenientText:
    """Its header is the first line that has the most of the `wanted` names, under any separator."""

    def __init__(self, text: str, wanted: Sequence[str]) -> None:
        head = list(islice(io.StringIO(text[:1_000_000], newline=""), _MAX_TITLE_LINES))
        index, self._separator, names = _find_header(head, {folded(name) for name in wanted})
        self._names = [name.strip() for name in names]
        self._body, self._first_line = text[sum(map(len, head[: index + 1])) :], index + 2

    def line_of(self, row: int) -> int:
        return next(islice(self._rows(), row, None))[0]

    def columns(self) -> tuple[list[str], list[Any]]:
        """The names and the columns, which are Arrow arrays if the fast path applies, else lists."""
        names = self._names
        if (columns := self._arrow_columns()) is not None:
            return names, columns
        if self._separator == "\t":
            _check_tab_quotes(self._body, self._first_line)
        width = max((index for index, name in enumerate(names) if name), default=0) + 1
        rows = []
        for line, cells in self._rows():
            if len(cells) < width or any(cell.strip() for cell in cells[len(names) :]):
                advice = f"Remove it if it is a note, or quote cells that hold {self._separator!r}."
                raise _wrong_width(line, cells, len(names), advice)
            rows.append(cells)
        return names[:width], [[row[index].strip() for row in rows] for index in range(width)]

    def _rows(self) -> _Rows:
        lines, separator = io.StringIO(self._body, newline=""), self._separator
        rows = _split(lines, separator, self._first_line, skipinitialspace=separator != "\t")
        return (row for row in rows if any(map(str.strip, row[1])))

    def _arrow_columns(self) -> list[Any] | None:
        """None for a malformed file, and for the stray quotes and empty rows that Arrow would accept."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.csv as arrow_csv

        inner = rf"[^{self._separator}\r\n]"
        quoted_cell = rf'"(?<!{inner}")[^"\r\n]*"(?!{inner})'
        if '"' in self._body and '"' in re.sub(quoted_cell, "", self._body):
            return None
        numbers = [str(index) for index in range(len(self._names))]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self._body.encode()),
                arrow_csv.ReadOptions(column_names=numbers),
                arrow_csv.ParseOptions(delimiter=self._separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
            )
            columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
            return None if pc.any(pc.equal(columns[0], "")).as_py() else columns
        except pa.ArrowInvalid:
            return None


def _find_header(lines: list[str], wanted: set[str]) -> tuple[int, str, list[str]]:
    """The line's index, its separator and its cells. Ties go to the earliest, then the widest."""
    texts = [line.replace("\0", "")[:100_000] for line in lines]
    candidates = [
        (index, separator, next(csv.reader([text], delimiter=separator, skipinitialspace=True), []))
        for index, text in enumerate(texts)
        for separator in _SEPARATORS
    ]
    return max(candidates, key=lambda c: (len(wanted & set(map(folded, c[2]))), -c[0], len(c[2])))
