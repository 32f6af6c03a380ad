"""Reads a node of a card into a frozen dataclass, so that later code never touches the graph.

A field is read from the key of the same name in camelCase, in the way that its type implies. A
missing key gives the field's default. `Annotated[type, "key"]` names another key, and
`Annotated[type, function]` another reader. A view reads one card and follows no link out of it.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from decimal import Decimal
from functools import cache
from types import MappingProxyType, NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Self,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from ...base.digests import file_list
from ...base.json_text import Json
from ...base.jsonable import camel_case, without_empty
from ...errors import CardError
from ..node import Node

if TYPE_CHECKING:
    from ..card import Card

V = TypeVar("V", bound="View")
Reader = Callable[[Node, str], Any]


class View:
    """The base class of every view. Subclasses are frozen dataclasses."""

    @classmethod
    def read(cls, node: Node) -> Self:
        values = {}
        for name, key, reader, default in cls._readers():
            value = reader(node, key)
            values[name] = default if value is None else value
        return cls(**values)

    def to_card(self) -> Json:
        """The fields that have a value, under their keys. Values must be JSON data or pins."""
        values = {
            key: file_list(getattr(self, name)) if reader is pinned_files else getattr(self, name)
            for name, key, reader, _ in self._readers()
        }
        return without_empty({k: list(v) if type(v) is tuple else v for k, v in values.items()})

    @classmethod
    @cache
    def _readers(cls: Any) -> list[tuple[str, str, Reader, Any]]:
        """Each field's name, key, reader and default."""
        hints, found = get_type_hints(cls, include_extras=True), []
        for each in fields(cls):
            hint, marks = hints[each.name], []
            if get_origin(hint) is Annotated:
                hint, *marks = get_args(hint)
            key = next((mark for mark in marks if isinstance(mark, str)), camel_case(each.name))
            reader = next(filter(callable, marks), None) or _reader_for(hint)
            empty = hint() if hint in (str, int, float) else None
            found.append(
                (each.name, key, reader, empty if each.default is MISSING else each.default)
            )
        return found


@dataclass(frozen=True)
class PlacedView(View):
    """A view that remembers its place in the card, for errors and for relative paths."""

    node: Annotated[Node, lambda node, _: node] = field(kw_only=True, repr=False, compare=False)

    @property
    def card(self) -> Card:
        return self.node.card

    def error(self, message: str, key: str | None = None, code: str = "bad-card") -> CardError:
        """An error at the line of this object, or of one of its keys."""
        return self.node.error(message, key, code)


def pinned_files(owner: Node, key: str = "files") -> Mapping[str, str]:
    pins = {file.text("path") or "": file.text("sha256") or "" for file in owner.nodes(key)}
    return MappingProxyType(dict(sorted(pins.items())))


def _command(node: Node, key: str) -> tuple[str, ...]:
    """A list is used as it is. A single string is split as a shell would split it."""
    words = node.texts(key)
    try:
        return tuple(shlex.split(words[0])) if len(words) == 1 else words
    except ValueError:
        raise node.error(f'A quote in "{key}" is not closed.', key) from None


# The node's own id, and its name or else the last part of that id.
OwnId = Annotated[str | None, lambda node, _: node.iri]
Label = Annotated[str, lambda node, _: node.label]
# The ids that a key refers to.
Id = Annotated[str | None, Node.reference]
Ids = Annotated[tuple[str, ...], lambda node, key: tuple(n.iri for n in node.nodes(key) if n.iri)]
Sorted = Annotated[tuple[str, ...], lambda node, key: tuple(sorted(node.texts(key)))]
Command = Annotated[tuple[str, ...], _command]
# The SHA-256 of each file, by its path.
Pins = Annotated[Mapping[str, str], pinned_files]

_BY_TYPE: dict[Any, Reader] = {
    str: Node.text,
    bool: Node.flag,
    int: Node.integer,
    float: Node.real,
    Decimal: Node.decimal,
    Any: Node.plain,
    tuple[str, ...]: Node.texts,
    tuple[Decimal, ...]: Node.decimals,
    Mapping[str, Any]: lambda node, key: MappingProxyType(node.mapping(key)),
}


def _reader_for(hint: Any) -> Reader:
    if get_origin(hint) is UnionType:
        (hint,) = set(get_args(hint)) - {NoneType}
    if hint in _BY_TYPE:
        return _BY_TYPE[hint]
    if get_origin(hint) is tuple:
        return lambda node, key: tuple(map(get_args(hint)[0].read, node.nodes(key)))
    return lambda node, key: hint.read(n) if (n := node.node(key)) and n.described else None


@dataclass(frozen=True)
class About(PlacedView):
    """What any card or object says about itself."""

    id: OwnId
    label: Label
    name: str | None
    description: str | None
    license: str | None
