"""How a CSV or TSV file is laid out, as the parameters of its encodingFormat state it.

Croissant has no term for this. `header` is RFC 4180's; `delimiter` and `skipRows` have the names
and meanings of CSV on the Web. A problem is raised as a `ValueError`.
"""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from email.message import Message
from functools import reduce
from itertools import islice
from typing import IO, Any

from ..tables import delimited

_MAX_ARROW_CHARACTERS = 2**29 - 1
_MAX_TITLE_LINES = 50


@dataclass(frozen=True)
class Layout:
    """With no `delimiter`, it is the format's own. With no header, columns are named 0, 1, 2…"""

    has_header: bool = True
    delimiter: str | None = None
    skip_rows: int = 0

    @classmethod
    def of(cls, formats: Sequence[str]) -> Layout:
        given: dict[str, str] = {}
        for label in formats:
            message = Message()
            message["Content-Type"] = label
            given |= {key: str(value) for key, value in (message.get_params() or [])[1:]}
        header, skipped = given.get("header", "present").lower(), given.get("skiprows", "0")
        if header not in ("present", "absent"):
            raise ValueError('the "header" in its encodingFormat must be present or absent.')
        if len(given.get("delimiter", ",")) != 1:
            raise ValueError('write the "delimiter" in its encodingFormat as in delimiter=";".')
        if not (skipped.isascii() and skipped.isdigit() and len(skipped) < 10):
            raise ValueError('the "skipRows" in its encodingFormat must be a number of lines.')
        return cls(header == "present", given.get("delimiter"), int(skipped))

    @property
    def parameters(self) -> str:
        """What follows the media type."""
        return (
            "; header=absent" * (not self.has_header)
            + f'; delimiter="{self.delimiter}"' * bool(self.delimiter)
            + f"; skipRows={self.skip_rows}" * bool(self.skip_rows)
        )

    def read(self, file: IO[str], usual_delimiter: str) -> tuple[list[str], list[list[str]]]:
        """The columns' names, and the rows."""
        if self.skip_rows:
            # Empty lines take their place, so that an error gives the right line.
            blank = "\r\n" * sum(1 for _ in islice(file, self.skip_rows))
            file = io.StringIO(blank + file.read(), newline="")
        delimiter = self.delimiter or usual_delimiter
        if not self.has_header:
            text = file.read()
            csv.field_size_limit(2**31 - 1)
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            names = delimiter.join(map(str, range(len(next(filter(any, rows), [])))))
            try:
                return delimited.read_strict(io.StringIO(f"{names}\n{text}", newline=""), delimiter)
            except ValueError as error:  # The line of names is not in the file.
                cause = re.sub(r"\d+", lambda line: str(int(line[0]) - 1), str(error), count=1)
                raise ValueError(cause.replace("the header", "the first row")) from None
        return delimited.read_strict(file, delimiter)

    def arrow_table(self, text: str, usual_delimiter: str) -> Any:
        """What `read` gives, as Arrow's text columns. None for a file that is at all unusual."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.csv as arrow_csv

        from ..tables.arrow import file_of

        delimiter = self.delimiter or usual_delimiter
        header = re.match(r"[^\r\n]*", text)
        if not (header and self.has_header and not self.skip_rows and delimiter in ",;|\t"):
            return None
        if len(text) > _MAX_ARROW_CHARACTERS:
            return None
        if "\0" in text or text.startswith("\ufeff") or f"{delimiter} " in header[0]:
            return None
        inner = rf"[^{delimiter}\r\n]"
        quoted_cell = rf'"(?<!{inner}")[^"]*"(?:"[^"]*")*(?!{inner})'
        if '"' in text and (delimiter == "\t" or '"' in re.sub(quoted_cell, "", text)):
            return None
        try:
            names = next(csv.reader([header[0]], delimiter=delimiter, strict=True), [])
            table = arrow_csv.read_csv(
                file_of(text.encode()),
                # One block, so that no cell can lie across two.
                arrow_csv.ReadOptions(use_threads=False, block_size=2**31 - 1),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except (csv.Error, pa.ArrowException):
            return None
        is_named = table.column_names == names and len(set(filter(None, names))) == len(names) > 1
        has_empty_rows = pc.any(reduce(pc.and_, map(pc.is_null, table.columns))).as_py()
        return table if is_named and not has_empty_rows else None


def find_layout(text: str, usual: str, has_header: bool) -> Layout:
    """The layout of a table that is being described. Reading later follows what was written down.

    The delimiter is the one that gives the most lines one width. A title fills few cells.
    """
    csv.field_size_limit(2**31 - 1)
    head = list(islice(io.StringIO(text, newline=""), 4 * _MAX_TITLE_LINES))

    def rows(delimiter: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=delimiter), []) for line in head]

    def evenness(delimiter: str) -> tuple[int, int]:
        found = csv.reader(head, delimiter=delimiter)
        widths = Counter(len(row) for row in found if len(row) > 1 and any(row))
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    delimiter = max(dict.fromkeys(usual + ",;\t|"), key=lambda found: evenness(found)[0])
    layout = Layout(has_header, None if delimiter == usual else delimiter)
    filled = [[bool(cell.strip()) for cell in row] for row in rows(delimiter)]
    width = min(max(map(sum, filled), default=0), evenness(delimiter)[1])
    for at, row in enumerate(filled[:_MAX_TITLE_LINES] if has_header and width > 1 else ()):
        # pandas leaves the first name empty, and a quote may go on in the next line.
        is_index = len(row) == width and all(row[1:])
        if sum(row) > max(width // 2, 1) or is_index or head[at].count('"') % 2:
            return replace(layout, skip_rows=at if any(map(any, filled[:at])) else 0)
    return layout
