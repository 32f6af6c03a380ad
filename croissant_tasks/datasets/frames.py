"""Reads a dataset's CSV, TSV, JSON Lines or text file as it is. Raises `ValueError` with the line."""

from __future__ import annotations

import csv
import gzip
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pandas as pd
from etils import epath
from mlcroissant._src.operation_graph.operations.extract import is_gzip
from mlcroissant._src.structure_graph.nodes.source import FileProperty

SEPARATORS = {"text/csv": ",", "text/tab-separated-values": "\t", "text/tsv": "\t"}
JSON_LINES, TEXT = "application/jsonlines", "text/plain"


def read_frame(path: Path, form: str) -> Any:
    """Cells are text, or in JSON Lines what was written."""
    opener = gzip.open if is_gzip(epath.Path(path)) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as text:
            if form == TEXT:
                return pd.DataFrame({FileProperty.lines: [line.rstrip("\r\n") for line in text]})
            if form == JSON_LINES:
                lines = ((n, line) for n, line in enumerate(text, 1) if line.strip())
                return pd.DataFrame([_record(*line) for line in lines], dtype=object)
            return _table(text, SEPARATORS[form])
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}.") from None


def _record(number: int, line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise ValueError(f"line {number} is not a JSON object")


def _table(text: IO[str], separator: str) -> Any:
    try:
        rows = list(_rows(text, separator, csv.QUOTE_MINIMAL))
    except ValueError:
        if separator != "\t":
            raise
        # Most TSV files quote nothing, so their quotes are text.
        text.seek(0)
        rows = list(_rows(text, separator, csv.QUOTE_NONE))
    names = rows[0] if rows else []
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f'two columns are named "{twice[0]}"')
    # As pandas, and so other readers of Croissant, name them.
    names = [name or f"Unnamed: {number}" for number, name in enumerate(names)]
    return pd.DataFrame(rows[1:], columns=names, dtype=object)


def _rows(text: IO[str], separator: str, quoting: Any) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    reader, width = csv.reader(text, delimiter=separator, quoting=quoting, strict=True), 0
    try:
        for row in filter(any, reader):
            if width > 1 and len(row) == 1 and row[0].isspace():
                continue
            width = width or len(row)
            if len(row) < width or any(row[width:]):
                raise ValueError(
                    f"line {reader.line_num} has {len(row)} cells, and the first line has {width}. "
                    f"Croissant takes no title, and only {separator!r} between cells"
                )
            yield row[:width]
    except csv.Error:
        raise ValueError(f"line {reader.line_num} has a stray or unclosed quote") from None
