"""Gives a table's column its Croissant type, and its subfields if it holds objects."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, time
from types import NoneType
from typing import Any

from ..base.json_text import Json, one_line
from ..errors import InputError
from .values import NO_VALUE

MAX_DEPTH, MAX_KEYS = 8, 500
# A column gets the first type that fits all its cells. 007 is text.
_TYPES = {
    "sc:Boolean": re.compile(r"true|false", re.IGNORECASE),
    "sc:Integer": re.compile(r"0|-?[1-9][0-9]*"),
    "sc:Float": re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?"),
}
_WITH_SEPARATORS = re.compile(r"-?[0-9]+([., \xa0\u202f][0-9]{3})*(,[0-9]+|,[0-9]{3}\.[0-9]+)")
_MEDIA = {
    "sc:ImageObject": re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL),
    "sc:AudioObject": re.compile(rb"RIFF....WAVE|fLaC|ID3|OggS", re.DOTALL),
}


def field_ids(names: list[str]) -> list[str]:
    """Names that would get the same id are told apart by their column's number."""
    plain = [re.sub(r"[^\w.-]+", "_", name.strip()) or "_" for name in names]
    counts = Counter(plain)
    return [name if counts[name] == 1 else f"{name}_{n}" for n, name in enumerate(plain, 1)]


def key_path(key: str, shown: str) -> str:
    """The step of a jsonPath that leads to this key."""
    if key in ("", "*") or re.search(r"['\\\n]|\[\*\]|\.[.*]", key):
        raise InputError(
            f"{shown} has the key {one_line(key)}, which no jsonPath names. Rename it."
        )
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", key) and not key.startswith("where")
    return f".{key}" if is_plain else f"['{key}']"


def field(id: str, source: Json, cells: list[Any], is_typed: bool, shown: str) -> Json:
    """With `is_typed`, the file tells text from numbers, as JSON and Parquet do."""
    steps = source.get("transform", [])
    if set(map(type, cells)) <= {str, NoneType}:
        cells = list(dict.fromkeys(cells))
    values = [value for value in _flat(cells, shown) if value is not None]
    objects = [value for value in values if isinstance(value, dict)]
    lists = [cell for cell in cells if isinstance(cell, list)]
    own: Json = {"@type": "cr:Field", "@id": id}
    repeated = {"repeated": True} if lists else {}
    if any(isinstance(value, tuple) for value in values):
        raise InputError(f"{shown} is a Parquet map. Save it as a struct, or as JSON text.")
    if not objects:
        return own | {"dataType": _type(values, is_typed, shown), **repeated, "source": source}
    keys = list(dict.fromkeys(key for item in objects for key in item))
    if len(objects) < len(values) or any(isinstance(v, list) for cell in lists for v in cell):
        raise InputError(f"{shown} mixes objects with other values or lists. Give it one shape.")
    if not 0 < len(keys) <= MAX_KEYS or len(steps) == MAX_DEPTH:
        raise InputError(
            f"{shown} must hold objects with 1 to {MAX_KEYS} keys in all, nested at most "
            f"{MAX_DEPTH} deep. Save it as JSON text, or leave it out."
        )

    def part(key: str, part_id: str) -> Json:
        inner = source | {"transform": [*steps, {"jsonPath": "$" + key_path(key, shown)}]}
        found = [item.get(key) for item in objects]
        return field(part_id, inner, found, is_typed, f'{shown[:-1]}.{key}"')

    # Hugging Face stores an image or a sound with its file's name, which may give its label away.
    if set(keys) == {"bytes", "path"} and all(isinstance(o["bytes"], bytes) for o in objects):
        return part("bytes", id) | repeated
    parts = [part(key, f"{id}/{name}") for key, name in zip(keys, field_ids(keys), strict=True)]
    return own | repeated | {"subField": parts}


def _flat(values: Iterable[Any], shown: str, depth: int = 0) -> Iterator[Any]:
    if depth > MAX_DEPTH:
        raise InputError(f"{shown} holds lists that are nested more than {MAX_DEPTH} deep.")
    for value in values:
        if isinstance(value, list):
            yield from _flat(value, shown, depth + 1)
        else:
            yield value


def is_number(text: str) -> bool:
    return bool(_TYPES["sc:Float"].fullmatch(text.strip()))


def _type(values: list[Any], is_typed: bool, shown: str) -> str:
    kinds = set(map(type, values))
    if kinds == {bytes}:
        return next((k for k, start in _MEDIA.items() if all(map(start.match, values))), "sc:Text")
    if any(issubclass(kind, date | time) for kind in kinds):
        return "sc:Text"
    if float in kinds and kinds <= {int, float}:
        return "sc:Float"
    if kinds == {int}:
        return "sc:Integer"
    texts = {str(value).strip() for value in values} - NO_VALUE
    fitting = (kind for kind, form in _TYPES.items() if texts and all(map(form.fullmatch, texts)))
    kind = "sc:Text" if is_typed and str in kinds else next(fitting, "sc:Text")
    if kind == "sc:Text":
        if is_typed:
            others = [value for value in values if isinstance(value, str)]
            is_odd = bool(kinds & {int, float})
        else:
            others = sorted(text for text in texts if not is_number(text))
            is_odd = 0 < len(others) < len(texts) / 2 and not others[0].isdigit()
            is_odd = is_odd or all(map(_WITH_SEPARATORS.fullmatch, others))
        if is_odd and others:
            message = "%s is taken as text, since it holds %s among its numbers."
            logging.getLogger("croissant_tasks").warning(message, shown, one_line(others[0]))
    return kind
