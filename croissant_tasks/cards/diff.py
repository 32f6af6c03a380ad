"""Compares cards by meaning. Layout, key order, prefixes and the spelling of numbers are ignored."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from ..base.json_text import one_line
from ..jsonld.context import ours
from ..jsonld.graph import Literal, Value, is_blank
from ..jsonld.namespaces import CR, CT, SALTS, SC, TYPE, XSD, local_name
from ..jsonld.source import MAX_DEPTH
from .card import Card
from .hash import by_meaning
from .node import Node

# The properties that identify an object with no id.
_NAMING = (SC + "name", CT + "path", CR + "metric")


class Difference(NamedTuple):
    """`before` or `after` is None where something was added or removed."""

    where: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before is None:
            return f"{self.where}: added {self.after}"
        if self.after is None:
            return f"{self.where}: removed {self.before}"
        return f"{self.where}: {self.before} → {self.after}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def differences(before: Node, after: Node, *, nested: bool = True) -> Iterator[Difference]:
    """Without `nested`, nodes that have an id of their own are compared by that id alone."""
    return _Comparison(before, after, nested).nodes(before.id, after.id, "", 0)


def between_cards(old: Card, new: Card) -> list[Difference]:
    """Compares the two subjects, and then the other top-level nodes of the files."""
    comparison = _Comparison(old.root, new.root, nested=True)
    found = list(comparison.nodes(old.root.id, new.root.id, "", 0))
    tops = [
        [
            s.id
            for s in card.sites
            if s.parent is None and s.id in card.graph.nodes and s.id != card.root.id
        ]
        for card in (old, new)
    ]
    pairs = [(node, node) for node in dict.fromkeys(tops[0] + tops[1]) if not is_blank(node)]
    pairs += zip_longest(filter(is_blank, tops[0]), filter(is_blank, tops[1]), fillvalue="_:")
    for one, other in pairs:
        found += comparison.nodes(one, other, f"[{local_name(other if other != '_:' else one)}]", 0)
    if not found and old.hash != new.hash:
        found.append(Difference("hash", old.hash, new.hash))
    return found


class _Comparison:
    def __init__(self, before: Node, after: Node, nested: bool) -> None:
        self.old, self.new, self.nested = before.card, after.card, nested
        self.seen: set[tuple[Value, Value]] = set()

    def nodes(self, old: str, new: str, where: str, depth: int) -> Iterator[Difference]:
        if (old, new) in self.seen or depth > 2 * MAX_DEPTH:
            return
        self.seen.add((old, new))
        if old != new and not (is_blank(old) and is_blank(new)):
            names = [None if is_blank(node) else one_line(node) for node in (old, new)]
            yield Difference(_joined(where, "@id"), *names)
        olds, news = self.old.graph.nodes.get(old, {}), self.new.graph.nodes.get(new, {})
        for predicate in dict.fromkeys([*olds, *news]):
            if predicate in SALTS:
                continue
            key = "@type" if predicate == TYPE else ours().key_for(predicate)
            yield from self._values(
                predicate,
                list(olds.get(predicate, ())),
                list(news.get(predicate, ())),
                _joined(where, "value" if key == "sc:value" else key),
                depth,
            )

    def _values(
        self, predicate: str, olds: list[Value], news: list[Value], where: str, depth: int
    ) -> Iterator[Difference]:
        if len(olds) == len(news) == 1 and self.old.graph.is_list(olds[0]):
            old_items, new_items = self.old.graph.items(olds[0]), self.new.graph.items(news[0])
            orders = [_shown(Node(self.old, ""), olds[0]), _shown(Node(self.new, ""), news[0])]
            if len(old_items) != len(new_items) or not all(map(is_blank, old_items + new_items)):
                spelt = [[by_meaning("", i) for i in items] for items in (old_items, new_items)]
                if spelt[0] != spelt[1]:
                    yield Difference(where, *orders)
                return
            for index, pair in enumerate(zip(old_items, new_items, strict=True)):
                label = Node(self.new, str(pair[1])).label or index
                yield from self.nodes(str(pair[0]), str(pair[1]), f"{where}[{label}]", depth + 1)
            return
        old_keys = _keyed(Node(self.old, ""), predicate, olds)
        new_keys = _keyed(Node(self.new, ""), predicate, news)
        pairs = [(old_keys.pop(k), new_keys.pop(k)) for k in list(old_keys) if k in new_keys]
        if len(old_keys) == len(new_keys) == 1:
            pairs.append((old_keys.popitem()[1], new_keys.popitem()[1]))
        for old, new in pairs:
            described = old in self.old.graph.nodes and new in self.new.graph.nodes
            if described and (self.nested or is_blank(old)):
                label = Node(self.new, str(new)).label or _name_of(Node(self.new, str(new)))
                inner = f"{where}[{label}]" if len(news) > 1 else where
                yield from self.nodes(str(old), str(new), inner, depth + 1)
            elif _plain(predicate, old) != _plain(predicate, new) or (
                self.nested and (old in self.old.graph.nodes) != (new in self.new.graph.nodes)
            ):
                yield Difference(
                    where, _shown(Node(self.old, ""), old), _shown(Node(self.new, ""), new)
                )
        for value in old_keys.values():
            yield Difference(where, _shown(Node(self.old, ""), value), None)
        for value in new_keys.values():
            yield Difference(where, None, _shown(Node(self.new, ""), value))


def _joined(where: str, key: str) -> str:
    return f"{where}.{key}" if where else key


def _plain(predicate: str, value: Value) -> Value:
    if is_blank(value):
        return "_:"
    value = by_meaning(predicate, value)
    return Literal(value.text) if isinstance(value, Literal) and value.language == "en" else value


def _name_of(node: Node) -> str:
    return next((text for p in _NAMING if (text := node.card.graph.text(node.id, p))), "")


def _keyed(side: Node, predicate: str, values: list[Value]) -> dict[tuple[Value, int], Value]:
    """Keys each value by its id or name. Values with the same name are numbered by content."""
    graph = side.card.graph

    def content(value: Value) -> list[str]:
        found = graph.nodes.get(str(value), {}) if is_blank(value) else {}
        return sorted(f"{p} {_plain(p, v)}" for p, inner in found.items() for v in inner)

    keyed: dict[tuple[Value, int], Value] = {}
    counts: dict[Value, int] = {}
    for value in sorted(values, key=content):
        name = (
            "_:" + _name_of(Node(side.card, str(value)))
            if is_blank(value)
            else _plain(predicate, value)
        )
        counts[name] = counts.get(name, 0) + 1
        keyed[name, counts[name]] = value
    return keyed


def _shown(side: Node, value: Value, depth: int = 0) -> str:
    graph = side.card.graph
    if isinstance(value, Literal):
        is_text = value.datatype == XSD + "string" or value.language
        return one_line(value.text) if is_text else value.text
    if graph.is_list(value) and depth < 3:
        return "[" + ", ".join(_shown(side, item, depth + 1) for item in graph.items(value)) + "]"
    if is_blank(value):
        kind = local_name(graph.text(value, TYPE) or "object")
        return f"{kind} {one_line(name)}" if (name := _name_of(Node(side.card, value))) else kind
    return one_line(side.card.links.get(value) or ours().key_for(value))
