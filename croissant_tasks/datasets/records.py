"""Reads a record set: extracts, converts, joins and nests its fields.

Each property of the description is applied, or else named in a `ValueError` or a warning. The main
files are read one at a time, so a range of rows fetches no more of them than it needs.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import repeat, zip_longest
from pathlib import Path
from typing import Any

from ..base.messages import plural
from . import columns, plain_columns
from .batches import batches, count_records
from .cells import Cells
from .description import Record, short
from .files import File, Files
from .joins import Join, Plan, plan
from .leaves import Leaf, is_array, walk
from .media import MediaFiles
from .shards import Shards
from .values import plain

# The values of one record, by the ids of its leaves.
_Row = dict[str, Any]
# The fileProperty values that are known without reading a file.
_NAMES = ("filename", "fullpath")

_log = logging.getLogger("croissant_tasks")


class Records:
    # With it, media are referred to. Without it, they are decoded.
    media: MediaFiles | None = None

    def __init__(
        self, metadata: Any, mapping: Mapping[str, Path], shards: Shards | None = None
    ) -> None:
        self._shards = shards or Shards()
        self._metadata, self._files = metadata, Files(metadata, mapping, self._shards)
        self._sets = {found.uuid: found for found in metadata.record_sets}

    def of(self, name: str) -> Iterator[Record]:
        own = self._sets[name]
        _warn_of_omissions(own)
        fields = {short(field.uuid, name): field for field in own.fields}
        if len(fields) < len(own.fields):
            raise ValueError(f'two fields have one name, with and without "{name}/" before it.')
        ids = [(key, field.uuid) for key, field in fields.items()]
        nested = {} if own.data else {k: _nester(f) for k, f in fields.items() if f.sub_fields}
        steps = plan(self._metadata, own)
        split = fields.get(self._shards.split_field or "") if self._shards.split else None
        split_id = split.uuid if split else None
        if steps.origin and not (nested or steps.joins) and all(f.origin for f in steps.leaves):
            for found in self._batches(steps.origin, steps.leaves, (name,), split_id):
                yield from _as_rows({key: found[id] for key, id in ids})
            return
        for row in self._rows(name, (), split_id):
            yield {key: nested[key](row) if key in nested else row[id] for key, id in ids}

    def _rows(
        self, name: str, within: tuple[str, ...], split_id: str | None = None
    ) -> Iterator[_Row]:
        if name in within:
            raise ValueError(f'the fields of "{name}" have their "source" in "{name}" itself.')
        own, within = self._sets[name], (*within, name)
        steps = plan(self._metadata, own)
        if own.data:
            yield from _inline(own, steps)
            return
        values = {field.uuid: field.value for field, _ in walk(own.fields)}
        constants = {
            leaf.id: Cells(leaf).column([_python(values[leaf.id])])[0]
            for leaf in steps.leaves
            if not leaf.origin
        }
        # A join may repeat records, so then a file's size does not tell how many it gives.
        split_id = None if steps.joins and self._shards.is_numbered else split_id
        rows: Iterator[_Row] = iter([{}])
        if steps.origin:
            rows = self._from(steps.origin, steps.leaves, within, split_id)
        for join in steps.joins:
            rows = self._joined(rows, join, steps.leaves, within)
        yield from (row | constants for row in rows) if constants else rows

    def _from(
        self, origin: str, leaves: list[Leaf], within: tuple[str, ...], split_id: str | None = None
    ) -> Iterator[_Row]:
        for found in self._batches(origin, leaves, within, split_id):
            yield from _as_rows(found)

    def _batches(
        self, origin: str, leaves: list[Leaf], within: tuple[str, ...], split_id: str | None
    ) -> Iterator[columns.Columns]:
        leaves = [leaf for leaf in leaves if leaf.origin == origin]
        if self.media and (
            of_media := self.media.columns(origin, leaves, partial(self._files.of, origin))
        ):
            yield of_media
            return
        files = [] if origin in self._sets else self._files.of(origin)
        parts: list[tuple[str, Callable[[], Iterable[columns.Columns]]]]
        parts = [(file.name, partial(batches, file, leaves)) for file in files]
        if origin in self._sets:
            parts = [(f'"{origin}"', partial(self._columns_of, origin, leaves, within))]
        # No dataType describes a query's grades or an image's annotations.
        is_standard = any(map(columns.standard_of, files))
        whole = {leaf.id for leaf in leaves if is_standard and leaf.column == "truth"}

        def stored(id: str) -> Iterator[Any]:
            return (cell for _, read in parts for found in read() for cell in found[id])

        readers = {
            leaf.id: Cells(leaf, partial(stored, leaf.id), bool(self.media)) for leaf in leaves
        }

        def typed(leaf: Leaf, cells: list[Any], before: int = 0) -> list[Any]:
            if leaf.id in whole:
                return cells
            if leaf.part in _NAMES and not leaf.is_array:
                return readers[leaf.id].column(cells[:1]) * len(cells)
            return plain_columns.converted(leaf, cells) or readers[leaf.id].part(cells, before)

        split = next((f for f in leaves if f.id == split_id and f.part in _NAMES), None)
        for (name, read), file in zip_longest(parts, files):
            count = 0
            try:
                if split:
                    [value] = typed(split, columns.extract(file, [split])[split.id])
                    if not self._shards.takes(str(value), partial(_count, file, leaves)):
                        continue
                self._shards.catch_up()
                for found in read():
                    values = {leaf.id: typed(leaf, found.pop(leaf.id), count) for leaf in leaves}
                    count += len(values[leaves[0].id])
                    yield values
            except (ValueError, OSError, EOFError) as error:
                raise ValueError(f"{name}: {error}") from None
            for reader in readers.values():
                reader.end_file()
            if not count:
                _log.warning("%s holds no records.", name)

    def _columns_of(
        self, name: str, leaves: list[Leaf], within: tuple[str, ...]
    ) -> list[columns.Columns]:
        rows = list(self._rows(name, within))
        return [{leaf.id: [row[leaf.field or ""] for row in rows] for leaf in leaves}]

    def _joined(
        self, rows: Iterator[_Row], join: Join, leaves: list[Leaf], within: tuple[str, ...]
    ) -> Iterator[_Row]:
        """A left join, in which a null key matches nothing."""
        left = [_key_reader(own, other) for own, other in join.keys]
        right = [_key_reader(own, other) for other, own in join.keys]
        index = defaultdict(list)
        for row in self._from(join.origin, leaves + [key for _, key in join.keys], within):
            index[tuple(read(row) for read in right)].append(row)
        nothing = [{leaf.id: None for leaf in leaves if leaf.origin == join.origin}]
        declared = set(getattr(self._sets.get(join.origin), "key", None) or ())
        is_unique = declared and declared <= {key.field for _, key in join.keys}
        name, warned = join.keys[0][0].id, set()
        for row in rows:
            key = tuple(read(row) for read in left)
            found = nothing if None in key else index.get(key, [])
            if len(found) > 1 and is_unique:
                raise ValueError(f'the "key" of "{join.origin}" repeats "{row[name]}".')
            if len(found) != 1 and bool(found) not in warned:
                warned.add(bool(found))
                effect = "the record is repeated" if found else "its fields from there are null"
                message = '"%s" is "%s", which matches %s of "%s", so %s.'
                _log.warning(
                    message, name, row[name], plural(len(found), "record"), join.origin, effect
                )
            for other in found or nothing:
                yield row | other


def _as_rows(found: columns.Columns) -> Iterator[_Row]:
    return map(dict, map(zip, repeat(list(found)), zip(*found.values(), strict=True)))


def _count(file: File, leaves: list[Leaf]) -> int:
    try:
        return count_records(file, leaves)
    except (ValueError, OSError, EOFError) as error:
        raise ValueError(f"to number its records, we count those of {file.name}: {error}") from None


def _key_reader(own: Leaf, other: Leaf) -> Callable[[_Row], Any]:
    """Text is compared as the type of the other side: "7" matches 7."""
    cells = Cells(Leaf(own.id, other.kind)) if own.kind is bytes else None
    is_text_on_both_sides = own.kind is other.kind is bytes

    def read(row: _Row) -> Any:
        value = row[own.id]
        if is_text_on_both_sides and isinstance(value, str):
            return value
        if isinstance(value, list | dict):
            raise ValueError(f'"{own.id}" holds a list, so it cannot be joined by "references".')
        try:
            return cells.read(value) if cells else value
        except ValueError:
            return (value,)  # It equals no value of the other side.

    return read


def _python(value: Any) -> Any:
    return value.toPython() if hasattr(value, "toPython") else value


def _inline(record_set: Any, steps: Plan) -> Iterator[_Row]:
    """Inline values stay as they are written, unless that contradicts a Boolean or number type."""
    rows = [
        {f.uuid: plain(row[f.id if f.id in row else f.name]) for f in record_set.fields}
        for row in record_set.data
    ]
    for leaf in steps.leaves:
        cells = Cells(replace(leaf, is_array=False))
        if leaf.id in rows[0] and cells.is_number_or_boolean:
            for row, value in zip(rows, cells.column([row[leaf.id] for row in rows]), strict=True):
                old = row[leaf.id]
                is_same = value == old and isinstance(value, bool) == isinstance(old, bool)
                row[leaf.id] = old if is_same or (type(old) is type(value) is float) else value
    return iter(rows)


def _nester(field: Any) -> Callable[[_Row], Any]:
    """The function that gives a field's value, with its subfields inside it."""
    if not field.sub_fields:
        return lambda row: row[field.uuid]
    last = [sub.uuid.rpartition("/")[2] for sub in field.sub_fields]
    parts = {
        name if last.count(name) == 1 else short(sub.uuid, field.uuid): _nester(sub)
        for name, sub in zip(last, field.sub_fields, strict=True)
    }
    ids = [leaf.uuid for leaf, _ in walk(field.sub_fields) if not leaf.sub_fields]
    constant = {leaf.uuid for leaf, _ in walk(field.sub_fields) if not leaf.source}

    def one(row: _Row) -> Any:
        return {name: part(row) for name, part in parts.items()}

    def many(row: _Row) -> Any:
        lists = {id: row[id] for id in ids if isinstance(row[id], list) and id not in constant}
        if not lists:
            return None if all(row[id] is None for id in set(ids) - constant) else [one(row)]
        if len({len(values) for values in lists.values()}) > 1:
            raise ValueError(f'the subfields of "{field.uuid}" have lists of different lengths.')
        items = zip(*lists.values(), strict=True)
        return [one(row | dict(zip(lists, item, strict=True))) for item in items]

    return many if is_array(field) else one


def _warn_of_omissions(record_set: Any) -> None:
    fields = [field for field, _ in walk(record_set.fields)]
    for note in (note for owner in (record_set, *fields) for note in owner.annotations):
        if any(part.source for part, _ in walk([note])):
            _log.warning(
                'The "annotation" "%s" is left out. Make it a field to read it.', note.uuid
            )
    for field in () if record_set.data else fields:
        if not (field.source or field.sub_fields) and field.value is None:
            _log.warning('"%s" has no "source" or "value", so it is null.', field.uuid)
