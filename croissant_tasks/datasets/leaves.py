"""A field that holds a value, rather than other fields: where the value is, and how to read it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Leaf:
    """`origin` is the id of a file, or of the record set that `field` is in. `part` is the
    fileProperty, and `kind` mlcroissant's data type."""

    id: str
    kind: Any
    origin: str | None = None
    field: str | None = None
    column: str | None = None
    path: str | None = None
    part: str | None = None
    transforms: tuple[Any, ...] = ()
    format: str | None = None
    sampling_rate: int | None = None
    is_array: bool = False
    is_in_array: bool = False
    shape: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        return self.column or self.id

    def in_each_item(self) -> Leaf:
        """The same jsonPath, for a list of documents."""
        rest = (self.path or "").removeprefix("$")
        return replace(self, path="$[*]" + (rest if rest[:1] in ".[" else "." + rest))


def is_array(field: Any) -> bool:
    return bool(field.repeated or field.is_array)


def walk(fields: list[Any], is_in_array: bool = False) -> Iterator[tuple[Any, bool]]:
    """The fields at every depth, and whether each is inside an array."""
    for field in fields:
        yield field, is_in_array
        yield from walk(field.sub_fields, is_in_array or is_array(field))


def sourced(leaf: Leaf, source: Any, record_sets: dict[str, str]) -> Leaf:
    """The leaf with a `source` or `references`. `record_sets` gives each field's record set."""
    if not source:
        return leaf
    extract, origin = source.extract, source.uuid
    part = extract.file_property.name if extract.file_property else None
    is_whole = not (extract.column or extract.json_path or part)
    if origin in record_sets and not is_whole:
        raise ValueError(f'"{leaf.id}" has an "extract" from a field. Use a "transform".')
    for step in source.transforms:
        if step.read_lines or step.un_archive:
            name = "readLines" if step.read_lines else "unArchive"
            raise ValueError(f'the transform "{name}" of "{leaf.id}" is not supported on a field.')
    formats = [source.format, *(step.format for step in source.transforms)]
    rates = [source.sampling_rate, *(step.sampling_rate for step in source.transforms)]
    return replace(
        leaf,
        origin=record_sets.get(origin, origin),
        field=origin if origin in record_sets else None,
        column=extract.column,
        path=extract.json_path,
        part="content" if is_whole and origin not in record_sets else part,
        transforms=tuple(source.transforms),
        format=next(filter(None, formats), None),
        sampling_rate=next(filter(None, rates), None),
    )
