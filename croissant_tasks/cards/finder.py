"""Finds the card that a name, an id or a reference points to. It looks only at local files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import CroissantTasksError
from . import bundle
from .card import Card, read_card
from .names import local_name
from .node import Node
from .source import MAX_BYTES

RUN_FILE = "run.jsonld"
VERDICT_FILE = "verdict.jsonld"

CardLike = Card | Path | str
CatalogPath = Path | str | None

_NOT_CARDS = {"node_modules", "__pycache__", "site-packages"}
# An id on an object that says more than its id. Datasets often have only a url.
_DESCRIBED = re.compile(
    rb'"(?:@id|url)"\s*:\s*"([^"]*)"\s*,|,\s*"(?:@id|url)"\s*:\s*"([^"]*)"\s*\}'
)


def card_files(folder: Path, *, recursive: bool = True) -> Iterator[Path]:
    """Every .jsonld file, and each .json file that has a context. A run counts as its own cards."""
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        if RUN_FILE in names and "contract.jsonld" in names:
            folders.clear()
            names = [name for name in names if name in (RUN_FILE, VERDICT_FILE)]
        folders[:] = sorted(f for f in folders if recursive and f[0] != "." and f not in _NOT_CARDS)
        for name in sorted(names):
            path = here / name
            if name[0] == "." or not name.lower().endswith((".jsonld", ".json")):
                continue
            if path.is_file() and (name[-1] in "dD" or b'"@context"' in _start_of(path)):
                yield path


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, MAX_BYTES))
    except OSError:
        return b""


def is_local(location: str) -> bool:
    """A path, rather than a URL or a git address such as git@host:repo."""
    return not re.match(r"[A-Za-z][\w+.-]+:|[\w.-]+@[\w.-]+:", location)


def linked_path(node: Node) -> Path | None:
    """The file that a reference names, if it was written as a path."""
    written = node.card.links.get(node.id)
    if written is None or node.described:
        return None
    from urllib.parse import unquote

    return node.card.folder / unquote(written)


class Finder:
    """Looks beside the referring card, then in the named catalog, then in the bundled one."""

    def __init__(self, catalog: CatalogPath = None, skip: frozenset[Path] = frozenset()) -> None:
        self.catalog = catalog
        self.catalogs = [*([Path(catalog)] if catalog else []), bundle.CATALOG]
        self._skip = skip
        self._shelves: dict[tuple[Path, bool], _Shelf] = {}
        self._cards: dict[Path, Card | None] = {}

    def open(self, card: CardLike) -> Card:
        """A card by path, or by its name or id in a catalog."""
        if isinstance(card, Card):
            return card
        if os.path.isfile(card):
            return read_card(Path(card))
        name = str(card)
        for catalog in self.catalogs:
            candidates = list(self._shelf(catalog, True).candidates(local_name(name)))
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
                return matches[0]
        raise CroissantTasksError(self._not_found(name))

    def _not_found(self, name: str) -> str:
        from difflib import get_close_matches

        if os.path.isdir(name):
            return f"{name} is a folder. Name the card's file."
        names = {path.stem for catalog in self.catalogs for path in card_files(catalog)}
        close = get_close_matches(name, sorted(names), 1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        return f'"{name}" is neither a file nor the name of a card in the catalog.{hint}'

    def resolve(self, node: Node) -> Node | None:
        """The node as described by its own card, the file it names or a card with its id."""
        if node.described:
            return node
        path = linked_path(node)
        if path and path.is_file():
            return read_card(path).root
        return self.by_id(node.id, beside=node.card.folder if node.card.path else None)

    def by_id(self, iri: str, beside: Path | None = None) -> Node | None:
        places = [(beside, False)] if beside else []
        places += [(catalog, True) for catalog in self.catalogs[:-1]]
        if iri.startswith(bundle.CATALOG_PREFIX):
            places.append((bundle.CATALOG, True))
        for folder, recursive in places:
            for path in self._shelf(folder, recursive).candidates(local_name(iri)):
                card = self.read(path)
                if card and iri in card.graph.nodes:
                    return Node(card, iri)
                if card and card.kind == "dataset" and card.root.text("url") == iri:
                    return card.root
        return None

    def read(self, path: Path) -> Card | None:
        """A card that was not asked for by name: if it is broken, it is just not found."""
        if path not in self._cards:
            if len(self._cards) > 200:
                self._cards.clear()
            try:
                self._cards[path] = read_card(path)
            except CroissantTasksError:
                self._cards[path] = None
        return self._cards[path]

    def _shelf(self, folder: Path, recursive: bool) -> _Shelf:
        if (folder, recursive) not in self._shelves:
            paths = (p for p in card_files(folder, recursive=recursive) if p not in self._skip)
            self._shelves[folder, recursive] = _Shelf(paths)
        return self._shelves[folder, recursive]


class _Shelf:
    """Which files may describe a short name. The scan is far cheaper than parsing, and stops early."""

    def __init__(self, paths: Iterator[Path]) -> None:
        self._unread = paths
        self._by_name: dict[str, list[Path]] = {}

    def candidates(self, name: str) -> Iterator[Path]:
        yield from tuple(self._by_name.get(name, ()))
        for path in self._unread:
            ids = (first or last for first, last in _DESCRIBED.findall(_start_of(path)))
            names = {path.stem, *(local_name(i.decode(errors="replace")) for i in ids)}
            for found in names:
                self._by_name.setdefault(found, []).append(path)
            if name in names:
                yield path


def load_card(card: Path | str, *, catalog: CatalogPath = None) -> Card:
    """Reads a card from a path, or by name or id from a catalog. Runs and fetches nothing."""
    return Finder(catalog).open(card)
