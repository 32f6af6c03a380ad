"""Prepares a card to be embedded or exported: finds the cards that it needs, and summarises it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any

from ..base.json_text import Json
from ..base.jsonable import without_empty
from ..errors import CardError
from ..jsonld.context import iri_of
from ..jsonld.embedded import embedded_text
from ..jsonld.namespaces import TYPE
from ..jsonld.parser import Parser, Site
from ..jsonld.source import Source
from .card import Card
from .edit import moved, replace_links
from .node import Node
from .resolver import Resolver, linked_path

TASK_KINDS = ("problem", "task", "contract")
_TEXTS = "name description citation license keywords recordSet split".split()
_TEXTS += "metric expectedMetric value unit tolerance".split()
_PARTS = ("evaluator", "referenceScore", "dataScope", "evaluation", "evaluationResults")


def parse_card(text: str, name: Path | str, path: Path | None = None) -> Card:
    """A card from text that is not on disk. Errors call it `name`."""
    return Card(Parser(Source(text, name)), path)


def top_object(card: Card) -> Site | None:
    """The file's outermost JSON object, if that is what the card is about."""
    site = card.sites[0]
    return site if not site.pointer and site.id == card.root.id else None


def _linked(owners: Iterable[Node], keys: tuple[str, ...], resolver: Resolver) -> Iterator[Card]:
    links = (link for owner in owners for key in keys for link in owner.nodes(key))
    for link in dict.fromkeys(links):
        if not link.described and (found := resolver.resolve(link)):
            yield found.card


def task_cards(card: Card, resolver: Resolver) -> set[Card]:
    """The other cards that describe the tasks that this card refers to."""
    return set(_linked(card.nodes("Task", "Contract"), ("isBasedOn", "task"), resolver))


def with_dependencies(card: Card, resolver: Resolver) -> list[Card]:
    """The card and all that it depends on. A frozen contract needs only its task."""
    cards = [card]
    for current in cards:
        keys = (
            ("task",) if current.recorded_hash else ("task", "evaluator", "isBasedOn", "solution")
        )
        for other in _linked([current.root], keys, resolver):
            if other.id and all(other.id != known.id for known in cards):
                cards.append(other)
    return cards


def relocated(card: Card, host: Path, resolver: Resolver) -> Card:
    """The card as it must read inside `host`: it names cards by id, and files relative to there."""
    data, ids = moved(card, host), {}
    for iri, written in card.links.items():
        other = resolver.resolve(Node(card, iri)) if linked_path(Node(card, iri)) else None
        if other and other.iri and other.card.kind != "dataset":
            ids[written] = other.iri
    replace_links(card, data, ids)
    return Card.from_dict(data, host)


def without_embedded(card: Card, is_unwanted: Callable[[Card], bool]) -> Card:
    """A dataset without some of the cards that are embedded in it."""
    site = top_object(card)
    keys = [k for k in site.data if site.context.term(k).iri == iri_of("subjectOf")] if site else []
    if not keys:
        return card
    data = card.to_dict()
    for key in keys:
        entries = data[key] if isinstance(data[key], list) else [data[key]]
        texts = [embedded_text(entry) for entry in entries]
        kept = [not text or _is_wanted(text, is_unwanted) for text in texts]
        if not all(kept):
            data[key] = list(compress(entries, kept))
    return Card.from_dict(data, card.path)


def _is_wanted(text: str, is_unwanted: Callable[[Card], bool]) -> bool:
    try:
        return not is_unwanted(parse_card(text, "<embedded>"))
    except CardError:
        return False


def main_facts(card: Card, key_for: Callable[[str], str]) -> Json:
    """A short form of the card. `key_for` gives the key for a URI in the host's own context."""

    def facts(node: Node, depth: int) -> Json:
        found: dict[str, list[Any]] = {key: list(node.texts(key)) for key in _TEXTS}
        for key in _PARTS if depth < 2 else ():
            found[key] = [facts(part, depth + 1) for part in node.nodes(key) if part.described]
        types = [key_for(str(kind)) for kind in card.graph.values(node.id, TYPE)]
        found = {"@type": types} | {key_for(iri_of(key)): found[key] for key in found}
        return {key: v[0] if len(v) == 1 else v for key, v in without_empty(found).items()}

    task = card.root.node("task")
    link = {key_for(iri_of("task")): {"@id": task.iri}} if task and task.iri else {}
    return {"@id": card.id, **facts(card.root, 0), **link}
