"""Splits CSV and TSV text into cells. A problem is raised as a `ValueError` that names its line.

`read_strict` is for datasets: records are hashed, so every cell stays as written. `LenientText`
is for files that people make by hand: it finds the header and separator, and can trim cells.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

from ..base.messages import plural
from ..base.suggestions import folded

_MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"
# What trimming removes, other than the line breaks that end rows.
_ASCII_SPACES = " \t\v\f\x1c\x1d\x1e\x1f"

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
    return ValueError(
        f"line {line} has {plural(len(cells), 'cell')}, and the header has {width}. {advice}"
    )


def _gap(header: str, separator: str) -> str:
    """A pattern for the spaces that belong to a separator, if the header has one after each.

    Further spaces are data, unless the header has several too, as when columns are lined up.
    """
    header = re.sub(r'"[^"]*"', '""', header).rstrip(f"{separator} \r\n")
    if separator == "\t" or not 0 < header.count(separator) == header.count(f"{separator} "):
        return ""
    return " *" if f"{separator}  " in header else " ?"


def _without_gaps(text: str, separator: str, gap: str) -> str:
    """Removes the gap after each separator outside quotes, and the spaces before a quoted cell."""
    start = rf'(?<![^\r\n]) *(?=")|([{separator}])(?: +(?=")|{gap})'
    return re.sub(rf'(?:{start})((?:"[^"]*")*)', r"\1\2", text)


def _hidden_rows(text: str, first_line: int = 1) -> str | None:
    """The problem, if quotes join lines of a TSV file that are also whole rows."""
    lines = (line for line in io.StringIO(text, newline="") if line.strip())
    if '"' not in text or len({line.count("\t") for line in lines}) > 1:
        return None
    for line, cells in _split(io.StringIO(text, newline=""), "\t", first_line):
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
    if (header := re.search(r"\S[^\r\n]*", text)) and (gap := _gap(header[0], separator)):
        text = _without_gaps(text, separator, gap)
    try:
        rows = _strict_rows(text, separator, csv.QUOTE_MINIMAL)
    except ValueError:
        if separator != "\t":
            raise
        # Most TSV files quote nothing, so their quotes are text.
        rows = _strict_rows(text, separator, csv.QUOTE_NONE)
    else:
        if separator == "\t" and (problem := _hidden_rows(text)):
            raise ValueError(problem)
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
            advice = f'Cells are split at {separator!r}, unless "encodingFormat" says otherwise.'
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
        self._gap = _gap(head[index], self._separator)

    def line_of(self, row: int) -> int:
        return next(islice(self._rows(self._body), row, None))[0]

    def ambiguity(self) -> str | None:
        """Why the rows could be split in another way, if they could."""
        return _hidden_rows(self._body, self._first_line) if self._separator == "\t" else None

    def columns(self, *, trim: bool = True) -> tuple[list[str], list[Any]]:
        """The names and the columns, which are Arrow arrays if the fast path applies, else lists."""
        names, body = self._names, self._body
        if not trim and self._separator != "\t" and (self._gap or ' "' in body):
            body = _without_gaps(body, self._separator, self._gap)
        if (columns := self._arrow_columns(body, trim)) is not None:
            return names, columns
        width = max((index for index, name in enumerate(names) if name), default=0) + 1
        rows = []
        for line, cells in self._rows(body, trim):
            if len(cells) < width or any(cell.strip() for cell in cells[len(names) :]):
                advice = f"Remove it if it is a note, or quote cells that hold {self._separator!r}."
                raise _wrong_width(line, cells, len(names), advice)
            rows.append(cells)
        clean = str.strip if trim else str
        return names[:width], [[clean(row[index]) for row in rows] for index in range(width)]

    def _rows(self, body: str, trim: bool = True) -> _Rows:
        lines, separator = io.StringIO(body, newline=""), self._separator
        rows = _split(
            lines, separator, self._first_line, skipinitialspace=trim and separator != "\t"
        )
        return (row for row in rows if any(map(str.strip, row[1])))

    def _arrow_columns(self, body: str, trim: bool) -> list[Any] | None:
        """None for a malformed file, and for the stray quotes and empty rows that Arrow would accept."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.csv as arrow_csv

        inner = rf"[^{self._separator}\r\n]"
        quoted_cell = rf'"(?<!{inner}")[^"\r\n]*"(?!{inner})'
        if '"' in body and '"' in re.sub(quoted_cell, "", body):
            return None
        numbers = [str(index) for index in range(len(self._names))]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(body.encode()),
                arrow_csv.ReadOptions(column_names=numbers),
                arrow_csv.ParseOptions(delimiter=self._separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        is_bare = body.isascii() and not any(space in body for space in _ASCII_SPACES)
        trimmed = table.columns if is_bare else list(map(pc.utf8_trim_whitespace, table.columns))
        if pc.min(pc.binary_length(trimmed[0])).as_py() == 0:
            return None
        table = pa.table(trimmed, numbers) if trim else table
        return list(table.combine_chunks().columns)


def _find_header(lines: list[str], wanted: set[str]) -> tuple[int, str, list[str]]:
    """The line's index, its separator and its cells. Ties go to the earliest, then the widest."""
    texts = [line.replace("\0", "")[:100_000] for line in lines]
    candidates = [
        (index, separator, next(csv.reader([text], delimiter=separator, skipinitialspace=True), []))
        for index, text in enumerate(texts)
        for separator in _SEPARATORS
    ]
    return max(candidates, key=lambda c: (len(wanted & set(map(folded, c[2]))), -c[0], len(c[2])))
