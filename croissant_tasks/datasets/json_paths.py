"""Turns a JSON document into columns, keeping the values of one record in one row."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .leaves import Leaf
from .mlcroissant_adapter import json_path

_WILDCARD = re.compile(r"(?<=\[\*\])|(?<=[^.]\.\*)")
_Steps = tuple[str, ...]


def find(path: str, value: Any, as_list: bool = False) -> Any:
    """What the path leads to: None for nothing, and a list if it leads to several values."""
    if isinstance(value, dict) and (key := path.removeprefix("$.")).isidentifier():
        return value.get(key)
    matches = [match.value for match in _matches(path, value)]
    if len(matches) > 1 or (as_list and _is_open(path)):
        return matches
    return matches[0] if matches else None


def _is_open(path: str) -> bool:
    return bool(re.search(r"\*|\.\.|\[[-\d]*:", path))


def _matches(path: str, value: Any) -> list[Any]:
    try:
        return [] if value is None else list(json_path(path).find(value))
    except (KeyError, TypeError):  # An index was asked of something that is no list.
        return []


def columns(document: Any, leaves: Sequence[Leaf]) -> dict[str, list[Any]]:
    """Each item under a path's wildcards is a row, so a key that an item lacks is null in that row.

    An array field takes its last wildcard's items as one value. A value further up is repeated
    for the rows under it, and separate lists are paired by position.
    """
    split = {leaf.id: _split(leaf) for leaf in leaves}
    trails = {steps for steps, _ in split.values()}
    deepest = [t for t in trails if not any(len(o) > len(t) and o[: len(t)] == t for o in trails)]
    rows = {trail: list(_descend((document,), trail)) for trail in sorted(deepest)}
    found, owners = {}, []
    for leaf in leaves:
        steps, rest = split[leaf.id]
        if not steps and _is_open(rest):
            matches = _matches(rest, document)
            found[leaf.id] = [match.value for match in matches]
            owners.append([id(match.context and match.context.value) for match in matches])
        else:
            items = next(rows[trail] for trail in rows if trail[: len(steps)] == steps)
            as_list = leaf.is_array or leaf.is_in_array
            found[leaf.id] = [find(rest, item[len(steps)], as_list) for item in items]
    if trails == {()} and owners:  # The rows are those of a search, such as $..name.
        count = len(owners[0])
        found |= {id: found[id] * count for id, (_, r) in split.items() if not _is_open(r)}
    is_shifted = any(o != owners[0] and set(o) & set(owners[0]) for o in owners)
    if is_shifted or len({len(values) for values in found.values()}) > 1:
        counts = ", ".join(f"{leaf.path} gives {len(found[leaf.id])}" for leaf in leaves)
        raise ValueError(f"the values of each jsonPath cannot be paired into records: {counts}.")
    for leaf in leaves:
        is_blank = document and all(value is None for value in found[leaf.id])
        if is_blank and not _matches(leaf.path or "", document):
            raise ValueError(f'nothing is at the jsonPath "{leaf.path}".')
    return found


def _split(leaf: Leaf) -> tuple[_Steps, str]:
    """The steps that end in a wildcard, and the path that is left."""
    path = leaf.path or ""
    path = path[1:] if path.startswith("$") else path if path.startswith("[") else "." + path
    *steps, rest = _WILDCARD.split(path)
    if len(steps) > 1 and (leaf.is_array or leaf.is_in_array):
        rest = steps.pop() + rest
    return tuple("$" + step for step in steps), "$" + rest


def _descend(trail: tuple[Any, ...], steps: _Steps) -> Iterator[tuple[Any, ...]]:
    if not steps:
        yield trail
        return
    for match in _matches(steps[0], trail[-1]):
        yield from _descend((*trail, match.value), steps[1:])
