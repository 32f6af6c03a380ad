"""Turns a stored value into its field's value: transforms first, then the format and the type.

The results are plain JSON values. Frozen contracts pin them, so their forms must not change.
"""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from types import NoneType
from typing import Any

import numpy as np

from ..base import units
from ..jsonld.namespaces import local_name
from .dates import Dates, read_time, strptime_format
from .leaves import Leaf
from .media_types import AUDIO, IMAGE, VIDEO, is_media_type
from .transforms import transform
from .values import (
    NO_VALUE,
    as_text,
    boolean,
    box,
    image,
    integer,
    is_null,
    library,
    media_file,
    parsed_json,
    plain,
)

_log = logging.getLogger("croissant_tasks")


def _flat(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, list) else [value]


class Cells:
    """Reads the values of one leaf. `stored` gives all of them, from every file.

    With `as_files`, media are referred to by their hashes, and otherwise decoded.
    """

    def __init__(
        self, leaf: Leaf, stored: Callable[[], Iterable[Any]] = tuple, as_files: bool = False
    ) -> None:
        self._leaf, self._stored, self._as_files = leaf, stored, as_files
        self._warned: set[str] = set()
        self._found_types: set[type] = set()
        self._steps = [
            transform(leaf, step, self._warn) for step in leaf.transforms if not step.format
        ]
        self._type, self._cast = self._caster(leaf.kind, leaf.format)

    @property
    def is_number_or_boolean(self) -> bool:
        return isinstance(self._leaf.kind, type) and np.dtype(self._leaf.kind).kind in "biuf"

    def column(self, cells: list[Any]) -> list[Any]:
        values = self.part(cells, 0)
        self.end_file()
        return values

    def part(self, cells: list[Any], before: int) -> list[Any]:
        """Some of a file's cells, which come after `before` others."""
        values = []
        for row, cell in enumerate(cells, before + 1):
            try:
                values.append(self.read(cell))
            except ValueError as error:
                shown = as_text(cell)[:80] if isinstance(cell, str | bytes) else str(cell)[:80]
                where = f'"{self._leaf.label}" is "{shown}" in record {row}'
                raise ValueError(f"{where}, {error}") from None
        if any(step.json_path for step in self._leaf.transforms) and any(cells):
            self._found_types.update(map(type, _flat(values)))
        return values

    def end_file(self) -> None:
        if self._found_types == {NoneType}:
            self._warn('is null in a whole file. Check its "jsonPath".')
        self._found_types.clear()

    def read(self, value: Any) -> Any:
        leaf = self._leaf
        value = self._transformed(value) if self._steps else value
        is_list = leaf.is_array and not leaf.field
        if is_list and isinstance(value, str) and value.lstrip().startswith("["):
            value = parsed_json(value)
        value = self._typed(value)
        if leaf.is_array and value is not None:
            value = value if isinstance(value, list) else [value]
            if not leaf.is_in_array and not _has_shape(value, leaf.shape):
                raise ValueError(f'which does not have the "arrayShape" {leaf.shape}.')
        return value

    def _transformed(self, value: Any) -> Any:
        for step in self._steps:
            value = step(value)
        return value

    def _typed(self, value: Any) -> Any:
        if isinstance(value, list) and not (self._cast is box and _is_one_box(value)):
            return [self._typed(item) for item in value]
        if is_null(value):
            return None
        try:
            if self._type not in ("Text", "media", IMAGE, AUDIO, VIDEO):
                value = value.decode() if isinstance(value, bytes) else value
                if isinstance(value, str) and (value := value.strip()) in NO_VALUE:
                    return None
            return self._cast(value)
        except (ValueError, TypeError, KeyError, OverflowError, OSError):
            advice = "."
            if self._leaf.format:
                advice = f' in the format "{self._leaf.format}".'
            elif self._type == "Date":
                advice = ', or an ambiguous one. Use YYYY-MM-DD, or give its source a "format".'
            elif self._type == "Integer" and re.fullmatch(r"-?\d*\.\d+", str(value)):
                advice = '. Give the field the "dataType" sc:Float.'
            elif self._as_files and is_media_type(self._leaf.kind):
                advice = ". It must hold the file's bytes, or be the content of a FileSet."
            elif isinstance(value, dict):
                advice = '. Take one part of it with a "jsonPath" transform.'
            raise ValueError(f"which is not a valid {self._type}{advice}") from None

    def _warn(self, message: str, *values: Any) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning('"%s" ' + message, self._leaf.id, *values)

    def _caster(self, kind: Any, format: str | None) -> tuple[str, Callable[[Any], Any]]:
        """The type's name, and the function that gives a value that type."""
        name = local_name(kind) if isinstance(kind, str) else np.dtype(kind).kind
        if name == "BoundingBox":
            if format:
                self._warn("keeps its boxes as they are written, in the format %s.", format)
            return name, box
        if kind is time:
            return "Time", partial(read_time, format=format and strptime_format(format))
        if isinstance(kind, type) and issubclass(kind, datetime):
            is_transform = any(step.format for step in self._leaf.transforms)
            return "Date", Dates(format and strptime_format(format), is_transform, self._texts).read
        if name in ("i", "u", "f") and re.fullmatch(r"[#0,]*(\.[#0]*)?(E\+?0+)?", format or ""):
            shown = {int: "Integer", float: "Float"}.get(kind, kind.__name__)
            return shown, partial(self._number, kind, name == "f", "," in (format or ""))
        if format:
            raise ValueError(f'the "format" "{format}" of "{self._leaf.id}" is not supported.')
        if self._as_files and is_media_type(kind):
            return name, partial(media_file, name)
        if name == "ImageObject":
            library("PIL.Image")
        known = {"b": ("Boolean", boolean), "S": ("Text", as_text), "ImageObject": (name, image)}
        return known.get(name, ("media", plain))

    def _number(self, kind: Any, is_real: bool, is_grouped: bool, value: Any) -> Any:
        if isinstance(value, str):
            if is_grouped and re.fullmatch(r"[+-]?\d{1,3}(,\d{2,3})*,\d{3}(\.\d*)?", value):
                value = value.replace(",", "")
            elif "_" in value:  # Python reads 1_2 as 12.
                raise ValueError(value)
        number = float(value) if is_real else integer(value)
        if kind not in (int, float):
            if not is_real and not np.iinfo(kind).min <= number <= np.iinfo(kind).max:
                raise ValueError(value)
            with np.errstate(over="ignore"):
                number = kind(number).item()
        if is_real and not math.isfinite(number):
            self._warn("holds %s, which JSON cannot write, so it is null.", number)
            return None
        return number

    def _texts(self) -> Iterator[str]:
        values = _flat(map(self._transformed, self._stored()))
        return (as_text(value) for value in values if isinstance(value, str | bytes))


def _is_one_box(values: list[Any]) -> bool:
    return any(
        isinstance(v, int | float | Decimal)
        or (isinstance(v, str) and units.decimal(v) is not None)
        for v in values
    )


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if value is None or all(size == -1 for size in shape):
        return True
    fits = isinstance(value, list) and shape[0] in (-1, len(value))
    return fits and all(_has_shape(item, shape[1:]) for item in value)
