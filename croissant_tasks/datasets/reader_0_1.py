"""Reads records as version 0.1.0 did, mistakes included. Do not correct it.

Nothing is ever scored on these records. When a frozen contract's hash no longer matches, they tell
a corrected mistake from an edited dataset, and show what was corrected.
"""

from __future__ import annotations

import csv
import gzip
import json
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import mlcroissant as mlc
import numpy as np
import pandas as pd

from ..cards.node import Node
from .description import Record, document, load, quietly, short
from .files import is_gzip, unpack
from .mlcroissant_adapter import Extract, Read, mlc_path
from .values import NO_VALUE, boolean, integer, plain

_JSON_LINES, _TEXT = "application/jsonlines", "text/plain"
_SEPARATORS = {"text/csv": ",", "text/tab-separated-values": "\t", "text/tsv": "\t"}


def records(node: Node, record_set: str) -> Iterator[Record]:
    """May raise any error."""
    with quietly():
        dataset = mlc.Dataset.from_metadata(load(node, document(node))[0])
        for step in dataset.operations.operations.nodes:
            if isinstance(step, Read):
                reader = partial(_read, step.fields, step._read_file_content)
                object.__setattr__(step, "_read_file_content", reader)
            elif isinstance(step, Extract):
                object.__setattr__(step, "call", _unpack)
        own = next(found for found in dataset.metadata.record_sets if found.uuid == record_set)
        is_inline = own.data and not any(field.source for field in own.fields)
        for record in (own.data or ()) if is_inline else dataset.records(record_set):
            yield {short(key, record_set): plain(value) for key, value in record.items()}


def _unpack(archive: Any) -> Any:
    folder = unpack(Path(archive.filepath))
    return mlc_path(folder, folder.name)


def _read(fields: Any, default: Any, formats: list[str], file: Any) -> Any:
    parts = {field.source.extract.file_property for field in fields if field.source}
    known = [*_SEPARATORS, _JSON_LINES]
    if parts & {mlc.FileProperty.lines, mlc.FileProperty.lineNumbers}:
        known.append(_TEXT)
    form, path = next((form for form in formats if form in known), None), Path(file.filepath)
    if form is None:
        return default(formats, file)
    with (gzip.open if is_gzip(path) else open)(path, "rt", encoding="utf-8-sig", newline="") as f:
        frame = _frame(list(f), form)
    for column in frame.columns:
        users = [f for f in fields if f.source and f.source.extract.column == column]
        convert = _converter(users) if users else None
        if convert or (users and form != _JSON_LINES):
            cells = [_cell(cell, convert) for cell in frame[column]]
            frame[column] = pd.Series(cells, index=frame.index, dtype=object)
    return frame


def _frame(lines: list[Any], form: str) -> Any:
    if form == _TEXT:
        return pd.DataFrame({mlc.FileProperty.lines: [line.rstrip("\r\n") for line in lines]})
    if form == _JSON_LINES:
        return pd.DataFrame([json.loads(line) for line in lines if line.strip()], dtype=object)
    csv.field_size_limit(2**31 - 1)
    try:
        names, *rows = _rows(csv.reader(lines, delimiter=_SEPARATORS[form], strict=True))
    except (csv.Error, ValueError):
        names, *rows = _rows(csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    names = [name or f"Unnamed: {number}" for number, name in enumerate(names)]
    return pd.DataFrame(rows, columns=names, dtype=object)


def _rows(reader: Iterator[list[str]]) -> list[list[str]]:
    names, *rows = filter(any, reader)
    rows = [row for row in rows if len(names) == 1 or len(row) > 1 or not row[0].isspace()]
    if any(len(row) < len(names) or any(row[len(names) :]) for row in rows):
        raise ValueError("The rows differ in width.")
    return [names, *(row[: len(names)] for row in rows)]


def _converter(fields: list[Any]) -> Callable[[str], Any] | None:
    kind = fields[0].data_type
    if not isinstance(kind, type) or any(
        f.source.transforms or f.repeated or f.data_type != kind for f in fields
    ):
        return None
    if issubclass(kind, datetime):
        return pd.Timestamp
    return {"b": boolean, "i": integer, "u": integer, "f": float}.get(np.dtype(kind).kind)


def _cell(cell: Any, convert: Callable[[str], Any] | None) -> Any:
    is_timestamp = convert is pd.Timestamp and not isinstance(cell, str)
    if convert is None or is_timestamp or isinstance(cell, list | dict):
        return None if cell == "" else cell
    text = str(cell).strip()
    return None if text in NO_VALUE else convert(text)
