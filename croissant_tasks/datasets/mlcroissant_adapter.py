"""Makes mlcroissant read a dataset's files exactly, by replacing two of its operations.

By default it lets pandas guess types (007 becomes 7, NA null), casts with Python's own types
("no" is true, 2.7 is 2), reads lines as CSV, and caches unpacked archives by name alone.
This is the only module that may import mlcroissant's private modules.
"""

from __future__ import annotations

import gzip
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
from mlcroissant._src.core.rdf import make_context
from mlcroissant._src.operation_graph.operations import Extract, Read
from mlcroissant._src.operation_graph.operations.extract import _extract_file, is_gzip
from mlcroissant._src.structure_graph.nodes.source import FileProperty

from ..base import units
from ..base.digests import file_hash, text_hash
from ..base.resources import user_cache
from ..tables import delimited, json_lines

JSON_LINES, _TEXT = "application/jsonlines", "text/plain"
_SEPARATORS = {"text/csv": ",", "text/tab-separated-values": "\t", "text/tsv": "\t"}
NO_VALUE = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_BOOLEANS = dict.fromkeys("true t yes y 1 1.0".split(), True)
_BOOLEANS |= dict.fromkeys("false f no n 0 0.0".split(), False)


def croissant_context() -> Any:
    return make_context()


def make_exact(dataset: Any) -> None:
    for operation in dataset.operations.operations.nodes:
        if isinstance(operation, Read):
            reader = partial(_read, operation.fields, operation._read_file_content)
            object.__setattr__(operation, "_read_file_content", reader)
        elif isinstance(operation, Extract):
            object.__setattr__(operation, "call", _unpack)


def _unpack(archive: Any) -> Any:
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


def read_frame(path: Path, form: str) -> Any:
    """Cells are text, except in JSON Lines. Raises `ValueError` if the file is malformed."""
    opener = gzip.open if is_gzip(epath.Path(path)) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            if form == _TEXT:
                return pd.DataFrame({FileProperty.lines: [line.rstrip("\r\n") for line in file]})
            if form == JSON_LINES:
                return pd.DataFrame(list(json_lines.read_objects(file)), dtype=object)
            names, rows = delimited.read_strict(file, _SEPARATORS[form])
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    # These are the names that pandas gives, and so other readers of Croissant too.
    names = [name or f"Unnamed: {number}" for number, name in enumerate(names)]
    return pd.DataFrame(rows, columns=names, dtype=object)


def _read(fields: Any, default: Any, formats: list[str], file: Any) -> Any:
    sources = [field.source for field in fields if field.source]
    properties = {source.extract.file_property for source in sources}
    known = [*_SEPARATORS, JSON_LINES]
    if properties & {FileProperty.lines, FileProperty.lineNumbers}:
        known.append(_TEXT)
    form, path = next((form for form in formats if form in known), None), Path(file.filepath)
    if form is None:
        return default(formats, file)
    with path.open("rb") as opened:
        if opened.read(23) == b"version https://git-lfs":
            default(formats, file)  # This fetches the real file from Git LFS.
    frame = read_frame(path, form)
    for column in (source.extract.column for source in sources):
        if column and len(frame) and column not in frame:
            has = ", ".join(map(json.dumps, list(frame.columns)[:20]))
            raise ValueError(f'{path.name} has no column "{column}". It has {has}.')
    for column in frame.columns:
        users = [f for f in fields if f.source and f.source.extract.column == column]
        convert = _converter(users) if users else None
        if convert or (users and form != JSON_LINES):
            frame[column] = _convert(frame[column], convert, f'{path.name}: "{column}"')
    return frame


def _converter(fields: list[Any]) -> Callable[[str], Any] | None:
    """None leaves the column as text, if a field transforms it or fields disagree on its type."""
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


def _convert(cells: Any, convert: Callable[[str], Any] | None, shown: str) -> Any:
    values = []
    for row, cell in enumerate(cells, 1):
        is_timestamp = convert is _date and not isinstance(cell, str)
        if convert is None or is_timestamp or isinstance(cell, list | dict):
            values.append(None if cell == "" else cell)
            continue
        text = str(cell).strip()
        try:
            values.append(None if text in NO_VALUE else convert(text))
        except ValueError:
            kind = convert.__name__.strip("_").capitalize()
            advice = ", or an ambiguous one. Use YYYY-MM-DD" if convert is _date else ""
            message = f'{shown} is "{text[:80]}" in record {row}, which is not a valid {kind}'
            raise ValueError(message + advice) from None
    return pd.Series(values, index=cells.index, dtype=object)
