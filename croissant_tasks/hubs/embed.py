"""Puts cards into a hub's own files. All else stays as it was, and a second go changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base.files import write_text
from ..base.jsonable import Jsonable
from ..base.paths import PathLike, is_local
from ..cards.card import Card
from ..cards.edit import moved
from ..cards.node import Node
from ..cards.resolver import CardLike, CatalogPath, Resolver, linked_path, several
from ..check.checker import open_checked
from ..contracts.hidden_reference import hidden
from ..errors import CroissantTasksError
from ..jsonld.embedded import is_page
from ..jsonld.source import BOM, read_text, value_at
from . import croissant as in_croissant
from . import html as in_page
from . import readme


@dataclass(frozen=True)
class Embedded(Jsonable):
    path: Path
    cards: tuple[str, ...]
    changed: bool
    notes: tuple[str, ...] = ()


def embed(
    cards: CardLike | Iterable[CardLike],
    into: PathLike,
    *,
    system: str | None = None,
    catalog: CatalogPath = None,
) -> Embedded:
    """`into` is a Croissant file, a README.md or an HTML page. A card brings its task and evaluator.

    `system` picks whose scores go into a README.
    """
    given, host = several(cards), Path(into)
    is_readme = host.suffix.lower() == ".md"
    if not os.path.isfile(host) and not is_readme:
        raise CroissantTasksError(f"{host}: there is no such file to embed into.")
    before = read_text(host) if os.path.exists(host) else ""
    text, resolver = before.removeprefix(BOM), Resolver(catalog)
    if is_readme:
        text, ids, notes = readme.embedded(host, text, given, resolver, system)
    else:
        found = {
            card.id: card
            for item in given
            for card in _with_parts(open_checked(item, resolver), resolver)
        }
        ready = [_placed(card, host, resolver) for card in found.values()]
        text = (in_page if is_page(host) else in_croissant).embedded(host, text, ready)
        ids, notes = (
            [card.id or "" for card in ready],
            [note for card in ready for note in _notes(card, host)],
        )
    after = (BOM if before.startswith(BOM) else "") + text
    if after != before:
        write_text(host, after)
    return Embedded(host, tuple(ids), after != before, tuple(notes))


def _with_parts(card: Card, resolver: Resolver) -> Iterator[Card]:
    if card.kind in ("dataset", "run", "verdict", "artifact") or not card.id:
        raise card.root.error(
            f'A {card.kind} card cannot be embedded here, nor can one without an "@id".'
        )
    pending = [card]
    for current in pending:
        yield current
        keys = (
            ("task",)
            if current.root.has("contentHash")
            else ("task", "evaluator", "isBasedOn", "solution")
        )
        for node in (
            node for key in keys for node in current.root.nodes(key) if not node.described
        ):
            found = resolver.resolve(node)
            if found and found.card.id and found.card.id not in [other.id for other in pending]:
                pending.append(found.card)


def _placed(card: Card, host: Path, resolver: Resolver) -> Card:
    """The card as it stands in the host: others by their ids, and files by their paths from there."""
    if card.root.has("salt"):
        return hidden(card, None)
    if card.root.has("contentHash") or card.path is None:
        return card
    data = moved(card, host)
    ids = {}
    for iri, written in card.links.items():
        other = resolver.resolve(Node(card, iri)) if linked_path(Node(card, iri)) else None
        if other and other.iri and other.card.kind != "dataset":
            ids[written] = other.iri
    for site in card.sites:
        value_at(data, site.pointer).update(
            {k: ids[v] for k, v in site.data.items() if isinstance(v, str) and v in ids}
        )
    return Card.from_dict(data, host)


def _notes(card: Card, host: Path) -> Iterator[str]:
    if card.root.node("referenceScore") and card.id and card.id.endswith("-hidden"):
        yield f"{card.id} is the hidden version: its reference stays with you."
    code = (node.text("codeRepository") or "" for node in card.nodes("SoftwareSourceCode"))
    for folder in filter(lambda place: place and is_local(place), code):
        yield f'{card.id} names its code by the path "{folder}", which must lead there from {host.name}.'
