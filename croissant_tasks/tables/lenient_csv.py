"""Reads CSV and TSV that people make by hand: finds the header and separator, and can trim cells.

A problem is raised as a `ValueError` that names its line.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from ..base.suggestions import folded
from .arrow import file_of
from .delimited import NumberedRows, gap_of, hidden_rows, split, without_gaps, wrong_width
from .parts import Parts
from .spool import Spool

_MAX_TITLE_LINES = 50
_MAX_TITLE_CHARACTERS = 1_000_000
_ROWS_IN_PART = 2**12
_SEPARATORS = ",;\t|"
# What trimming removes, other than the line breaks that end rows.
_ASCII_SPACES = " \t\v\f\x1c\x1d\x1e\x1f"


class LenientCsv:
    """Its header is the first line that has the most of the `wanted` names, under any separator.

    `blocks` gives whole lines of UTF-8, as often as it is asked. `usual` is the separator if the
    header has none.
    """

    def __init__(self, blocks: Iterable[bytes], wanted: Sequence[str], usual: str) -> None:
        self._blocks, start = blocks, ""
        if not any(map(str.strip, self._texts(0))):
            raise ValueError("the file is empty.")
        for text in self._texts(0):
            if len(start := start + text) >= _MAX_TITLE_CHARACTERS:
                break
        if "\0" in start[:4]:
            raise ValueError("line 1 is not UTF-8 text. Save the file as UTF-8.")
        head = list(islice(_lines([start[:_MAX_TITLE_CHARACTERS]]), _MAX_TITLE_LINES))
        index, self._separator, names = _find_header(head, {folded(name) for name in wanted})
        if len(names) == 1:
            self._separator = usual
        self._names = [name.strip() for name in names]
        self._body_start, self._first_line = sum(map(len, head[: index + 1])), index + 2
        self._gap = gap_of(head[index], self._separator)

    def line_of(self, row: int) -> int:
        return next(islice(self._rows(self._body()), row, None))[0]

    def ambiguity(self) -> str | None:
        """Why the rows could be split in another way, if they could."""
        if self._separator == "\t" and any('"' in text for text in self._body()):
            return hidden_rows("".join(self._body()), self._first_line)
        return None

    def columns(self, *, trim: bool = True) -> tuple[list[str], list[Parts]]:
        names = self._names
        if (columns := self._arrow_columns(self._body(trim), trim)) is not None:
            return names, columns
        width = max((index for index, name in enumerate(names) if name), default=0) + 1
        spool, clean = Spool(), str.strip if trim else str
        columns = [Parts(spool) for _ in range(width)]
        rows = (self._checked(*row, width) for row in self._rows(self._body(trim), trim))
        while some := list(islice(rows, _ROWS_IN_PART)):
            for index, column in enumerate(columns):
                column.append([clean(row[index]) for row in some])
        return names[:width], columns

    def _checked(self, line: int, cells: list[str], width: int) -> list[str]:
        if len(cells) < width or any(cell.strip() for cell in cells[len(self._names) :]):
            advice = f"Remove it if it is a note, or quote cells that hold {self._separator!r}."
            raise wrong_width(line, cells, len(self._names), advice)
        return cells

    def _texts(self, start: int) -> Iterator[str]:
        """The text from the character `start` on."""
        for number, block in enumerate(self._blocks):
            text = block.decode("utf-8" if number else "utf-8-sig")
            if start < len(text):
                yield text[start:]
            start = max(start - len(text), 0)

    def _body(self, trim: bool = True) -> Iterable[str]:
        """The text below the header. Trimming would also remove the gaps after separators."""
        is_padded = not trim and self._separator != "\t"
        if is_padded and (self._gap or any(' "' in text for text in self._body())):
            return [without_gaps("".join(self._body()), self._separator, self._gap)]
        return self._texts(self._body_start)

    def _rows(self, body: Iterable[str], trim: bool = True) -> NumberedRows:
        is_alone = len(self._names) == 1
        skips = trim and self._separator != "\t" and not is_alone
        rows = split(_lines(body), self._separator, self._first_line, skipinitialspace=skips)
        # In a single column, "" is how pandas and Python's csv write a null.
        return (row for row in rows if any(map(str.strip, row[1])) or (is_alone and row[1] == [""]))

    def _arrow_columns(self, body: Iterable[str], trim: bool) -> list[Parts] | None:
        """The fast way, which gives None unless it reads every block."""
        spool = Spool()
        columns = [Parts(spool, is_text=True) for _ in self._names]
        for number, text in enumerate(body):
            # Arrow drops a byte order mark from the start of what it is given.
            if (table := self._arrow_table("\n" + text if number else text, trim)) is None:
                return None
            for column, values in zip(columns, table.columns, strict=True):
                for part in values.chunks:
                    column.append(part)
        return columns if columns and len(columns[0]) else None

    def _arrow_table(self, text: str, trim: bool) -> pa.Table | None:
        """None for malformed lines, and for the stray quotes and empty rows that Arrow would accept."""
        inner = rf"[^{self._separator}\r\n]"
        quoted_cell = rf'"(?<!{inner}")[^"\r\n]*"(?!{inner})'
        if '"' in text and '"' in re.sub(quoted_cell, "", text):
            return None
        numbers = [str(index) for index in range(len(self._names))]
        try:
            table = arrow_csv.read_csv(
                file_of(text.encode()),
                arrow_csv.ReadOptions(column_names=numbers),
                arrow_csv.ParseOptions(delimiter=self._separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        is_bare = text.isascii() and not any(space in text for space in _ASCII_SPACES)
        trimmed = table.columns if is_bare else list(map(pc.utf8_trim_whitespace, table.columns))
        if table.num_columns != len(numbers) or pc.min(pc.binary_length(trimmed[0])).as_py() == 0:
            return None
        return pa.table(trimmed, numbers) if trim else table


def _lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(text, newline="") for text in texts)


def _find_header(lines: list[str], wanted: set[str]) -> tuple[int, str, list[str]]:
    """The line's index, its separator and its cells. Ties go to the earliest, then the widest."""
    texts = [line.replace("\0", "")[:100_000] for line in lines]
    candidates = [
        (index, separator, next(csv.reader([text], delimiter=separator, skipinitialspace=True), []))
        for index, text in enumerate(texts)
        for separator in _SEPARATORS
    ]
    return max(candidates, key=lambda c: (len(wanted & set(map(folded, c[2]))), -c[0], len(c[2])))
