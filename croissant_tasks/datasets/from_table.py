"""Writes the Croissant file for a table, for authors who have only their data."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ..base.digests import file_hash
from ..base.json_text import Json
from ..base.messages import listing, plural
from ..errors import CroissantTasksError, InputError
from ..tables import json_lines, packed
from ..tables.standards import PARSERS
from .columns import STANDARDS, Columns, read_table, read_text
from .field_types import field, field_ids, is_number, key_path
from .layout import Layout, find_layout
from .mlcroissant_adapter import croissant_context

_LABELS = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "jsonl": "application/jsonlines",
    "parquet": "application/x-parquet",
}
_ALIASES = {"txt": "csv", "tab": "tsv", "ndjson": "jsonl", "pq": "parquet"}
TABLE_SUFFIXES = {f".{form}" for form in (*_LABELS, *_ALIASES, "zip", "gz")} - {".json"}
_RECORDS, _FILE = "records", {"@id": "data"}

_log = logging.getLogger("croissant_tasks")


def dataset_card(
    table: Path, folder: Path, columns: Sequence[str] = (), standard: str | None = None
) -> Json:
    """`folder` is where the Croissant file will be saved. `columns` names those of a table with no
    header, and `standard` the format of a field's own file, such as "squad"."""
    if not os.path.isfile(table):
        raise CroissantTasksError(f"{table}: there is no such file.")
    where = Path(os.path.relpath(table, folder)).as_posix()
    file: Json = {"@type": "cr:FileObject", **_FILE, "contentUrl": where}
    files = [file | {"sha256": file_hash(table)}]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            name, path = table.name, table
            if table.suffix.lower() in packed.SUFFIXES:
                name, content = packed.unpack(table)
                (path := Path(scratch, "table")).write_bytes(content)
            if standard:
                label, fields = _standard_fields(path, standard)
            else:
                label, fields = _table_fields(path, name, columns, str(table))
        except (ValueError, OSError) as error:
            raise InputError(f"{table}: {error}") from None
        if table.suffix.lower() == ".zip":
            files[0] |= {"@id": "archive", "encodingFormat": "application/zip"}
            inside = {"contentUrl": name, "containedIn": {"@id": "archive"}}
            files.append(file | inside | {"sha256": file_hash(path)})
    files[-1]["encodingFormat"] = label
    return {
        "@context": croissant_context(),
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": PurePosixPath(name).stem,
        "version": "1.0.0",
        "distribution": files,
        "recordSet": [{"@type": "cr:RecordSet", "@id": _RECORDS, "field": fields}],
    }


def _source(**extract: str) -> Json:
    return {"fileObject": _FILE, "extract": extract}


def _standard_fields(path: Path, standard: str) -> tuple[str, list[Json]]:
    if standard not in PARSERS:
        raise ValueError(f'there is no format "{standard}". Use {listing(list(PARSERS), "or")}.')
    found = PARSERS[standard](read_text(path), "truth").columns("truth")
    # The truth is kept whole, whatever its dataType says.
    cells: Columns = found | {"truth": []}
    fields = [field(f"{_RECORDS}/{n}", _source(column=n), cells[n], True, n) for n in found]
    return next(label for label, name in STANDARDS.items() if name == standard), fields


def _table_fields(
    path: Path, name: str, given: Sequence[str], shown: str
) -> tuple[str, list[Json]]:
    suffix = PurePosixPath(name).suffix.lower()[1:]
    form, layout = _ALIASES.get(suffix, suffix), Layout()
    if form not in _LABELS:
        raise ValueError(
            "only CSV, TSV, JSON, JSON Lines and Parquet files can be described, also in a .zip or "
            f".gz. For a file of {listing(list(PARSERS), 'or')}, name its format with --from."
        )
    is_typed = form not in ("csv", "tsv")
    if given and is_typed:
        raise ValueError("--columns is for a CSV or TSV file with no header.")
    sources: dict[str, Json] = {}
    if form == "parquet":
        frame = _parquet(path)
    elif is_typed:
        form, frame, sources = _json(path, form, shown)
    else:
        layout = find_layout(read_text(path), "," if form == "csv" else "\t", not given)
        frame = _named(read_table(path, form, layout=layout), layout, shown)
    if given and (len(given) != len(frame) or not all(given)):
        raise ValueError(
            f"it has {plural(len(frame), 'column')}, so --columns needs as many names."
        )
    if not frame:
        raise ValueError("the file is empty.")
    if len(frame) < 2:
        raise ValueError(
            "it must have two or more columns. For one text a line, pass --from lines."
        )
    fields = [
        field(
            f"{_RECORDS}/{id}", sources.get(n) or _source(column=n), c, is_typed, f'{shown}: "{n}"'
        )
        for (n, c), id in zip(frame.items(), field_ids(list(given or frame)), strict=True)
    ]
    return _LABELS[form] + layout.parameters, fields


def _parquet(path: Path) -> Columns:
    import pyarrow.parquet as pq

    # An index that pandas stored without a name is no data.
    names = [name for name in pq.read_schema(path).names if not name.startswith("__index_level_")]
    return read_table(path, "parquet", names)


def _json(path: Path, form: str, shown: str) -> tuple[str, Columns, dict[str, Json]]:
    """The form, the columns, and the sources of those that are not simply a key of each record."""
    text = read_text(path)
    try:
        data = json_lines.parse(text)
    except ValueError:
        first = text.lstrip().partition("\n")[0].rstrip()
        if not (first.startswith("{") and first.endswith("}")):
            raise
        return "jsonl", read_table(path, "jsonl"), {}
    if not isinstance(data, dict):
        return "json", read_table(path, "json"), {}
    if form == "jsonl" and "\n" not in text.strip():
        return form, read_table(path, form), {}
    lists = {key: value for key, value in data.items() if isinstance(value, list)}
    holders = [key for key, items in lists.items() if items and isinstance(items[0], dict)]
    if len(holders) == 1 and all(isinstance(item, dict) for item in lists[holders[0]]):
        items, start = lists[holders[0]], f"${key_path(holders[0], shown)}[*]"
        keys = dict.fromkeys(key for item in items for key in item)
        frame = {key: [item.get(key) for item in items] for key in keys}
        return "json", frame, {key: _source(jsonPath=start + key_path(key, shown)) for key in keys}
    if len(lists) == len(data) and len(set(map(len, lists.values()))) == 1:
        return (
            "json",
            lists,
            {key: _source(jsonPath=f"${key_path(key, shown)}[*]") for key in lists},
        )
    raise ValueError('the JSON must be a list of objects such as {"id": 1, …}, or hold one.')


def _named(frame: dict[str, Any], layout: Layout, shown: str) -> Columns:
    """Only the first column may go unnamed, as pandas writes its index. Empty ones are left out."""
    names, line = list(frame), layout.skip_rows + 1
    unnamed = [name for at, name in enumerate(names) if at and name == f"Unnamed: {at}"]
    if filled := [name for name in unnamed if any(frame[name])]:
        raise ValueError(f"line {line} has no name for column {names.index(filled[0]) + 1}.")
    if layout.skip_rows:
        _log.warning("%s: line %d is taken as the header, and those above as a title.", shown, line)
    if names and names[0].startswith("# "):
        _log.warning(
            "%s: line %d is taken as the header. If it is a comment, remove it.", shown, line
        )
    if layout.has_header and (numbers := list(filter(is_number, names))):
        message = '%s: a column is named "%s". If line %d is a record, name them with --columns.'
        _log.warning(message, shown, numbers[0], line)
    return {name: cells for name, cells in frame.items() if name not in unnamed}
