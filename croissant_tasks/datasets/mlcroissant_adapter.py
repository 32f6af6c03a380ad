"""Has mlcroissant read a dataset's files as they are, by standing in for two of its operations.

Left alone, it lets pandas guess types (007 becomes 7, NA nothing), casts with Python's own types
("no" is true, 2.7 is 2), reads lines as CSV, and keeps unpacked archives by their names alone.
"""

from __future__ import annotations

import json
import re
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from etils import epath
from mlcroissant._src.core.path import Path as MlcPath
from mlcroissant._src.operation_graph.operations import Extract, Read
from mlcroissant._src.operation_graph.operations.extract import _extract_file
from mlcroissant._src.structure_graph.nodes.source import FileProperty

from ..base import units
from ..base.digests import file_hash, text_hash
from ..base.resources import user_cache
from .frames import JSON_LINES, SEPARATORS, TEXT, read_frame

NO_VALUE = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_BOOLEANS = dict.fromkeys("true t yes y 1 1.0".split(), True)
_BOOLEANS |= dict.fromkeys("false f no n 0 0.0".split(), False)


def make_exact(dataset: Any) -> None:
    for operation in dataset.operations.operations.nodes:
        if isinstance(operation, Read):
            reader = partial(_read, operation.fields, operation._read_file_content)
            object.__setattr__(operation, "_read_file_content", reader)
        elif isinstance(operation, Extract):
            object.__setattr__(operation, "call", _unpacked)


def _unpacked(archive: Any) -> Any:
    path = Path(archive.filepath)
    target = user_cache() / "data" / text_hash(file_hash(path) + path.name)
    if not target.exists():
        _require_plain_files(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            _extract_file(epath.Path(path), epath.Path(scratch, "files"))
            with suppress(OSError):  # Another process was quicker.
                Path(scratch, "files").rename(target)
    return MlcPath(filepath=epath.Path(target), fullpath=PurePosixPath(target.name))


def _require_plain_files(path: Path) -> None:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            for member in archive:
                names = [PurePosixPath(name) for name in (member.name, member.linkname)]
                if member.isdev() or any(n.is_absolute() or ".." in n.parts for n in names):
                    raise ValueError(f"{member.name} leads out of {path.name}")


def _read(fields: Any, default: Any, formats: list[str], file: Any) -> Any:
    sources = [field.source for field in fields if field.source]
    by_line = any(
        source.extract.file_property in (FileProperty.lines, FileProperty.lineNumbers)
        for source in sources
    )
    known = (*SEPARATORS, JSON_LINES, *[TEXT] * by_line)
    form, path = next((form for form in formats if form in known), None), Path(file.filepath)
    if form is None:
        return default(formats, file)
    with path.open("rb") as opened:
        if opened.read(23) == b"version https://git-lfs":
            default(formats, file)  # That fetches the file.
    frame = read_frame(path, form)
    for column in (source.extract.column for source in sources if len(frame)):
        if column and column not in frame:
            has = ", ".join(map(json.dumps, list(frame.columns)[:20]))
            raise ValueError(f'{path.name} has no column "{column}". It has {has}.')
    for column in frame.columns:
        users = [f for f in fields if f.source and f.source.extract.column == column]
        convert = _converter(users) if users else None
        if convert or (users and form != JSON_LINES):
            frame[column] = _typed(frame[column], convert, f'{path.name}: "{column}"')
    return frame


def _converter(fields: list[Any]) -> Callable[[str], Any] | None:
    """None leaves a column as text, for mlcroissant to transform or to read in several ways."""
    kind = fields[0].data_type
    if not isinstance(kind, type) or any(
        f.source.transforms or f.repeated or f.data_type != kind for f in fields
    ):
        return None
    if issubclass(kind, datetime):
        return _date
    return {"b": _boolean, "i": _integer, "u": _integer, "f": float}.get(np.dtype(kind).kind)


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError(text)
    return _BOOLEANS[text.lower()]


def _integer(text: str) -> int:
    number = units.decimal({"true": "1", "false": "0"}.get(text.lower(), text))
    if number is None or number != int(number):
        raise ValueError(text)
    return int(number)


def _date(text: str) -> Any:
    parts = re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d", text)
    if parts and int(parts[1]) != int(parts[2]) and max(int(parts[1]), int(parts[2])) <= 12:
        raise ValueError(text)
    return pd.Timestamp(text)


def _typed(cells: Any, convert: Callable[[str], Any] | None, shown: str) -> Any:
    values = []
    for row, cell in enumerate(cells, 1):
        if (
            convert is None
            or isinstance(cell, list | dict)
            or (convert is _date and not isinstance(cell, str))
        ):
            values.append(None if cell == "" else cell)
            continue
        text = str(cell).strip()
        try:
            values.append(None if text in NO_VALUE else convert(text))
        except ValueError:
            kind = convert.__name__.strip("_").capitalize()
            kind += " that reads one way. Write it as year-month-day" * (convert is _date)
            raise ValueError(
                f'{shown} is "{text[:80]}" in record {row}, which is no {kind}'
            ) from None
    return pd.Series(values, index=cells.index, dtype=object)
