"""Writes the Croissant file for a table, for authors who have only their data."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ..base.digests import file_hash
from ..base.json_text import Json, one_line
from ..errors import CroissantTasksError, InputError
from .cells import NO_VALUE
from .columns import read_table
from .mlcroissant_adapter import croissant_context

_FORMATS = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".jsonl": "application/jsonlines",
}
_RECORDS = "records"
# A column gets the first type that fits all its cells. 007 is text.
_TYPES = {
    "sc:Boolean": re.compile(r"true|false", re.IGNORECASE),
    "sc:Integer": re.compile(r"0|-?[1-9][0-9]*"),
    "sc:Float": re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?"),
}


def dataset_card(table: Path, folder: Path) -> Json:
    """`folder` is where the Croissant file will be saved."""
    if not os.path.isfile(table):
        raise CroissantTasksError(f"{table}: there is no such file.")
    if table.suffix.lower() not in _FORMATS:
        raise CroissantTasksError(
            f"{table}: only {', '.join(_FORMATS)} files can be described. Save it as one of those, "
            "or write its Croissant file yourself."
        )
    form = _FORMATS[table.suffix.lower()]
    try:
        frame = read_table(table, table.suffix.lower()[1:])
    except ValueError as error:
        raise InputError(f"{table}: {error}") from None
    names = list(frame)
    # Only the first column may go unnamed, as pandas writes its index. Empty ones are left out.
    unnamed = [name for at, name in enumerate(names) if at and name == f"Unnamed: {at}"]
    if filled := [name for name in unnamed if any(frame[name])]:
        raise InputError(
            f"{table}: line 1 has no name for column {names.index(filled[0]) + 1}. Croissant takes "
            "one line of names, and no title above it."
        )
    names = [name for name in names if name not in unnamed]
    if len(names) < 2 and "json" in form:
        raise InputError(f"{table}: its lines must be objects with two or more keys.")
    if len(names) < 2:
        raise InputError(
            f"{table}: line 1 must name two or more columns, separated by "
            f"{'commas' if form == 'text/csv' else 'tabs'}: Croissant allows no title or other separator."
        )
    file = {"@id": "data"}
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{_RECORDS}/{field_id}",
            **_infer_type(frame[name], "json" in form, f'{table}: "{name}"'),
            "source": {"fileObject": file, "extract": {"column": name}},
        }
        for name, field_id in zip(names, _field_ids(names), strict=True)
    ]
    where = Path(os.path.relpath(table, folder)).as_posix()
    return {
        "@context": croissant_context(),
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": table.stem,
        "version": "1.0.0",
        "distribution": [
            {"@type": "cr:FileObject", **file, "contentUrl": where, "encodingFormat": form}
            | {"sha256": file_hash(table)}
        ],
        "recordSet": [{"@type": "cr:RecordSet", "@id": _RECORDS, "field": fields}],
    }


def _field_ids(names: list[str]) -> list[str]:
    """Names that would get the same id are told apart by their column's number."""
    plain = [re.sub(r"[^\w.-]+", "_", name.strip()) for name in names]
    counts = Counter(plain)
    return [name if counts[name] == 1 else f"{name}_{n}" for n, name in enumerate(plain, 1)]


def _infer_type(cells: list[Any], is_json: bool, shown: str) -> Json:
    is_list = any(isinstance(cell, list) for cell in cells)
    values = [v for cell in cells for v in (cell if isinstance(cell, list) else [cell])]
    if any(isinstance(value, dict | list) for value in values):
        raise InputError(f"{shown} holds objects or lists of lists. Give each part its own key.")
    texts = {str(value).strip() for value in values} - NO_VALUE
    fitting = (kind for kind, form in _TYPES.items() if texts and all(map(form.fullmatch, texts)))
    is_text = is_json and any(isinstance(value, str) for value in values)
    kind = "sc:Text" if is_text else next(fitting, "sc:Text")
    if kind == "sc:Text":
        if is_json:
            others = [value for value in values if isinstance(value, str)]
            is_odd = any(type(value) in (int, float) for value in values)
        else:
            others = sorted(text for text in texts if not _TYPES["sc:Float"].fullmatch(text))
            is_odd = 0 < len(others) < len(texts) / 2 and not others[0].isdigit()
        if is_odd and others:
            message = "%s is taken as text, since it holds %s among its numbers."
            logging.getLogger("croissant_tasks").warning(message, shown, one_line(others[0]))
    return {"dataType": kind, **({"repeated": True} if is_list else {})}
