"""Plans how a record set is put together from the files and record sets that its fields name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .leaves import Leaf, is_array, sourced, walk


class NotJoined(ValueError):
    """The description is at fault, rather than beyond what we read."""


@dataclass(frozen=True)
class Join:
    """Adds the fields of `origin` to each record, where every pair of keys is equal."""

    origin: str
    keys: list[tuple[Leaf, Leaf]]


@dataclass(frozen=True)
class Plan:
    """Each record of `origin` gives a record. It is None if all values are constant or inline."""

    leaves: list[Leaf]
    origin: str | None
    joins: list[Join]


def plan(metadata: Any, record_set: Any) -> Plan:
    """A reference is followed only if some field takes its value from the other side."""
    fields = {f.uuid: (f, own.uuid) for own in metadata.record_sets for f, _ in walk(own.fields)}
    owners = {id: owner for id, (_, owner) in fields.items()}
    leaves, links = [], []
    for field, is_in_array in walk(record_set.fields):
        if field.parent_field:
            raise ValueError(f'the "parentField" of "{field.uuid}" is not supported.')
        if field.sub_fields:
            if field.value is not None or (field.source and not field.sub_fields[0].source):
                raise ValueError(f'each "subField" of "{field.uuid}" needs a source of its own.')
            continue
        kind, shape = field.data_type, field.array_shape_tuple or ()
        if kind is None:
            raise ValueError(f'"{field.uuid}" has no "dataType" that can be read.')
        leaf = Leaf(
            field.uuid, kind, is_array=is_array(field), is_in_array=is_in_array, shape=shape
        )
        leaves.append(leaf := sourced(leaf, None if record_set.data else field.source, owners))
        if leaf.field and fields[leaf.field][0].sub_fields:
            raise ValueError(f'the source of "{leaf.id}" has a "subField". Name one of those.')
        if leaf.origin and (target := field.references):
            kind = fields[target.uuid][0].data_type if target.uuid in fields else kind
            links.append((leaf, sourced(Leaf(f"key of {leaf.id}", kind), target, owners)))
    origins = list(dict.fromkeys(leaf.origin for leaf in leaves if leaf.origin))
    is_constant = leaves and all(fields[leaf.id][0].value is not None for leaf in leaves)
    if not (origins or record_set.data or is_constant):
        raise ValueError('none of its fields has a "source".')
    if len(origins) < 2:
        return Plan(leaves, next(iter(origins), None), [])
    links = [(left, right) for left, right in links if right.origin in origins]
    for start, _ in links:
        if start.origin and len(joins := _joins(start.origin, links)) == len(origins) - 1:
            return Plan(leaves, start.origin, joins)
    names = " and ".join(f'"{origin}"' for origin in origins)
    raise NotJoined(f'its fields come from {names}, but no "references" joins them.')


def _joins(start: str, links: list[tuple[Leaf, Leaf]]) -> list[Join]:
    reached, joins = [start], []
    for origin in reached:
        own = [(left, right) for left, right in links if left.origin == origin]
        for target in dict.fromkeys(right.origin for _, right in own):
            if target and target not in reached:
                keys = [(left, right) for left, right in own if right.origin == target]
                if len({(r.field, r.column, r.path, r.part) for _, r in keys}) < len(keys):
                    raise ValueError(
                        f'"{keys[0][0].id}" and "{keys[1][0].id}" have the same "references", so '
                        f'it is unclear which one brings in the fields of "{target}".'
                    )
                if lists := [left.id for left, _ in keys if left.is_array or left.is_in_array]:
                    raise ValueError(
                        f'the "references" of the array "{lists[0]}" is not supported.'
                    )
                reached.append(target)
                joins.append(Join(target, keys))
    return joins
