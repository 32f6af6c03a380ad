"""Finds the card that a path, name or id refers to. It reads only local files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from ..base import resources
from ..base.paths import PathLike, host_of
from ..base.suggestions import did_you_mean
from ..errors import CardError, CroissantTasksError
from ..jsonld.embedded import is_page
from ..jsonld.namespaces import CR, CT, local_name
from ..jsonld.parser import Parser
from ..jsonld.source import BOM, Source, embedded_paths, read_text
from .card import Card, known_card, read_card
from .discovery import CardFolder, card_files
from .node import Node

CardLike = Card | PathLike
CatalogPath = PathLike | None
_One = TypeVar("_One", bound=CardLike)
_TINY = 1_000


def several(given: _One | Iterable[_One]) -> list[_One]:
    """Makes a list of an argument that may be one card, path or name, or many."""
    return [given] if isinstance(given, Card | os.PathLike | str) else list(given)


def is_card_path(given: PathLike) -> bool:
    return os.path.isfile(given) or bool(host_of(Path(given)))


def main_path(path: Path) -> Path:
    """The path of the main card that is embedded in a file, or else of the file itself."""
    cards = {inner: read_card(inner).kind for inner in embedded_paths(path)}
    for kind in ("contract", "problem", "solution", "evaluation", "evaluator", "task", "dataset"):
        if len(found := [inner for inner in cards if cards[inner] == kind]) > 1:
            raise CroissantTasksError(
                f"{path} embeds {len(found)} {kind}s. Name one: {', '.join(map(str, found))}."
            )
        if found:
            return found[0]
    if is_page(path):
        raise CardError(
            "The page has no JSON-LD script block with a card in it.", path, code="empty-card"
        )
    return path


def linked_path(node: Node) -> Path | None:
    """The file that a link points to, if the link was written as a path."""
    written = node.card.links.get(node.id)
    if written is None or node.described:
        return None
    from urllib.parse import unquote

    path = node.card.folder / unquote(written)
    # A card that is embedded in a dataset links to that dataset, even if the file was renamed.
    host = None if os.path.exists(path) or not _is_data(node) else host_of(node.card.path or path)
    return host if host and not is_page(host) else path


def _is_data(node: Node) -> bool:
    graph = node.card.graph
    return any(
        node.id in graph.values(s, p)
        for p in (CT + "dataset", CR + "input")
        for s in graph.subjects(p)
    )


def _read_neighbour(path: Path) -> Card:
    """A card of scores may link to thousands of tiny tasks, which each step of a job looks up."""
    text = read_text(path).removeprefix(BOM)
    return (_parsed if len(text) <= _TINY else _parsed.__wrapped__)(text, path)


@lru_cache(maxsize=4096)
def _parsed(text: str, path: Path) -> Card:
    return Card(Parser(Source(text, path)), path)


class Resolver:
    """Looks beside the linking card, then in the user's catalog, then in the bundled one."""

    def __init__(self, catalog: CatalogPath = None, skip: frozenset[Path] = frozenset()) -> None:
        self.catalog = catalog
        self.catalogs = [*([Path(catalog)] if catalog else []), resources.CATALOG]
        self._skip = frozenset(map(str, skip))
        self._folders: dict[tuple[Path, bool], CardFolder] = {}
        self._cards: dict[Path, Card | None] = {}

    def open(self, card: CardLike) -> Card:
        """A card by path, or by its name or id in a catalog."""
        if isinstance(card, Card):
            return card
        if is_card_path(card):
            path = Path(card)
            return known_card(read_card(main_path(path) if is_page(path) else path))
        name = os.fspath(card)
        for catalog in self.catalogs:
            candidates = list(self._folder(catalog, True).named(name))
            matches = [
                found
                for path in candidates
                if (found := self.read(path))
                and found.kind not in (None, "run", "verdict")
                and name in (found.id, local_name(found.id or path.stem))
            ] or [found for path in candidates if path.stem == name and (found := self.read(path))]
            ids = sorted({str(match.id) for match in matches})
            if len(ids) > 1:
                raise CroissantTasksError(f'"{name}" names several cards: {", ".join(ids)}.')
            if matches:
                return known_card(matches[0])
        raise CroissantTasksError(self._not_found(name))

    def open_task(self, card: CardLike) -> Card:
        """Like `open`, but for a dataset it opens the contract or problem embedded in it."""
        if not isinstance(card, Card) and is_card_path(card):
            return self.open(main_path(Path(card)))
        return self.open(card)

    def follow(self, owner: Node | None, key: str) -> Node | None:
        """The node under a key, wherever it is described."""
        written = owner.node(key) if owner else None
        return self.resolve(written) if written else None

    def embedded_in(self, host: Path) -> list[Card]:
        return [card for path in embedded_paths(host) if (card := self.read(path))]

    def _not_found(self, name: str) -> str:
        if os.path.isdir(name):
            return f"{name} is a folder. Name the card's file."
        names = {path.stem for catalog in self.catalogs for path in card_files(catalog)}
        hint = did_you_mean(name, names)
        if self.catalog and not os.path.isdir(self.catalog):
            hint = f"There is no catalog at {os.fspath(self.catalog)}."
        return f'"{name}" is neither a file nor the name of a card in the catalog. {hint}'.strip()

    def resolve(self, node: Node) -> Node | None:
        """Finds a node's description: in its own card, in a linked file, or in a card with its id."""
        if node.described:
            return node
        path = linked_path(node)
        if path and path.is_file():
            return read_card(path).root
        host = node.card.path and host_of(node.card.path)
        siblings = self.embedded_in(host) if host else []
        if sibling := next((card for card in siblings if node.id in card.graph.nodes), None):
            return Node(sibling, node.id)
        return self.by_id(node.id, beside=node.card.folder if node.card.path else None)

    def find(self, iri: str, type_name: str | None = None) -> Card | None:
        """The card in the catalogs that describes this id, if the thing is of the given type."""
        found = self.by_id(iri)
        return found.card if found and (type_name is None or found.is_a(type_name)) else None

    def target_id(self, card: Card, link: str) -> str:
        """The id that a link in a card stands for. It differs if the link was written as a path."""
        return (self.resolve(Node(card, link)) or Node(card, link)).id

    def target_card(self, card: Card, link: str) -> Card | None:
        """The card whose subject a link in another card points to."""
        found = self.resolve(Node(card, link))
        return found.card if found and found == found.card.root else None

    def by_id(self, iri: str, beside: Path | None = None) -> Node | None:
        if (card := self.card_for(iri, beside)) is None:
            return None
        return Node(card, iri) if card.describes(iri) else card.root

    def card_for(self, iri: str, beside: Path | None = None) -> Card | None:
        """The card that describes an id, or the dataset whose "url" it is."""
        places = [(beside, False)] if beside else []
        places += [(catalog, True) for catalog in self.catalogs[:-1]]
        if iri.startswith(resources.CATALOG_PREFIX):
            places.append((resources.CATALOG, True))
        for folder, recursive in places:
            datasets: list[Path] = []
            for path in self._folder(folder, recursive).describing(iri):
                if (card := self.read(path)) is None:
                    continue
                if card.describes(iri) or (card.kind == "dataset" and card.root.text("url") == iri):
                    return card
                if card.kind == "dataset":
                    datasets.append(path)
            # A card in its own file wins over a copy that is embedded in a dataset.
            for inner in (inner for path in datasets for inner in self.embedded_in(path)):
                if inner.describes(iri):
                    return inner
        return None

    def read(self, path: Path) -> Card | None:
        """Reads a card during a search. A broken card gives None, since the user did not ask for it."""
        if path not in self._cards:
            if len(self._cards) > 200:
                self._cards.clear()
            try:
                self._cards[path] = _read_neighbour(path)
            except CroissantTasksError:
                self._cards[path] = None
        return self._cards[path]

    def _folder(self, folder: Path, recursive: bool) -> CardFolder:
        if (folder, recursive) not in self._folders:
            self._folders[folder, recursive] = CardFolder(folder, recursive, self._skip)
        return self._folders[folder, recursive]
