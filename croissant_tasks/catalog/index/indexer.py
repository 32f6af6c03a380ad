"""Brings the index's database up to date with the files.

The first pass checks and reads each changed file by itself, on all cores. The second reads again
the few that depend on other files: runs, cards with links, and cards with conflicting ids.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.digests import text_hash
from ...base.paths import host_of
from ...base.progress import counted
from ...cards.card import Card, read_card
from ...cards.discovery import RUN_FILE, is_card_file, is_run, is_table_card, may_embed_cards
from ...cards.file_table import Role
from ...cards.identity import ANY_FILE, Links
from ...cards.resolver import Resolver
from ...check.card_check import Options
from ...check.parallel import check_each
from ...errors import CroissantTasksError
from ...jsonld.source import BOM, embedded_paths, read_text
from ..layout import ORIGINAL, TABLE
from .database import Database
from .entries import IndexEntry, KnownEntries, read_entry
from .id_conflicts import renamed_ids
from .table_entries import read_table_entry

if TYPE_CHECKING:
    from .index import Index

INDEXING = Options(extract=read_entry, cross_card=False, gaps=False)
# A run that has not been replayed.
_RUN = IndexEntry(kind="run", needs=(ANY_FILE,))


class IndexResolver(Resolver):
    """Finds cards by id in the index only."""

    def __init__(self, index: Index, database: Database) -> None:
        super().__init__(index.folder)
        self._index, self._database = index, database

    def card_for(self, iri: str, beside: Path | None = None) -> Card | None:
        for role in (Role.OWNS, Role.MENTIONS):
            for file in self._database.having(iri, role):
                if file.rank != TABLE and (card := self.read(self._index.path(file.path))):
                    return card
        return None


class Indexer:
    """One update of the database. `listing` has the current stamp of each file."""

    def __init__(self, index: Index, database: Database, listing: dict[str, str]) -> None:
        self._index, self._database, self._before = index, database, database.stamps()
        self._listing = listing | _embedded(index, listing, self._before)
        self._resolver, self._open = IndexResolver(index, database), lru_cache(64)(read_card)
        self._dropped: set[str] = set()

    def update(self, known: KnownEntries, again: set[str]) -> None:
        """The arguments are those of `Index.refresh`."""
        before, listing = self._before, self._listing
        changed = [name for name, stamp in listing.items() if before.get(name) != stamp]
        for name, stamp in before.items():
            if listing.get(name) != stamp:
                again.update(self._affected_by(name))
                self._drop(name)
        for name, entry in self._read(changed, known):
            self._put(name, entry)
            if entry.needs:
                again.add(name)
        known.clear()
        again.update(other for name in changed for other in self._affected_by(name))
        again.update(file.path for file in self._database.having(ANY_FILE, Role.NEEDS))
        # Runs come last, because they look up their contracts.
        ordered = sorted(again & listing.keys(), key=lambda name: (name.endswith(RUN_FILE), name))
        for name in counted(ordered, "Linking", self._index.progress):
            self._link(name)
        self._database.drop_unused(self._dropped)

    def _drop(self, name: str) -> None:
        if graph := self._database.drop(name):
            self._dropped.add(graph)

    def _put(self, name: str, entry: IndexEntry, renamed: bool = False) -> None:
        self._drop(name)
        self._database.put(name, self._listing[name], entry, renamed)

    def _affected_by(self, name: str) -> list[str]:
        sharing = self._database.sharing_ids(name)
        differ = len({file.sha for file in sharing}) > 1
        return self._database.dependents(name) + [file.path for file in sharing if differ]

    def _read(self, names: list[str], known: KnownEntries) -> Iterator[tuple[str, IndexEntry]]:
        unread, tables = {}, []
        for name in names:
            path = self._index.path(name)
            if _is_run(path):
                yield name, _RUN
            elif is_table_card(path):
                tables.append(name)
            elif not is_card_file(path) and not host_of(path):
                yield name, IndexEntry()
            elif name[0] == "/":
                yield name, read_entry(read_card(path))
            elif known and (entry := known.get(_text_hash(path))):
                yield name, entry
            else:
                unread[name] = path
        for name in counted(tables, "Indexing tables", self._index.progress):
            yield name, read_table_entry(self._index.path(name).parent)
        results = check_each(list(unread.values()), INDEXING)
        results = counted(results, "Checking", self._index.progress, len(unread))
        for name, checked in zip(unread, results, strict=True):
            errors = [f for f in checked.findings if f.code != "missing-file"]
            reason = f"line {errors[0].line}: {errors[0].message}" if errors else None
            yield name, checked.extracted or IndexEntry(error=reason)

    def _link(self, name: str) -> None:
        path, own = self._index.path(name), self._database.at(name)
        try:
            if _is_run(path):
                self._link_run(name, path.parent)
            elif own and own.rank == TABLE:
                self._link_table(name, own.sha)
            elif own and own.sha:
                if not own.graph:
                    self._put(name, read_entry(self._open(path)))
                self._link_card(name, self._open(path))
        except CroissantTasksError as error:
            reason = str(error).removeprefix(f"{path}:").strip()
            sha, kind = own.sha if own else "", "run" if _is_run(path) else None
            self._put(name, IndexEntry(sha, kind=kind, needs=(ANY_FILE,), error=reason))

    def _link_run(self, name: str, folder: Path) -> None:
        from .runs import run_entry

        entry = run_entry(folder, self._resolver)._replace(kind="run")
        self._put(name, entry)
        # Copies of a run are one run. Of different runs with one id, the first wins.
        owners = self._database.having(entry.id or "", Role.OWNS)
        for other in (o for o in owners if o.sha != owners[0].sha and o.kind == "run"):
            self._put(other.path, _RUN._replace(error="Another card or run has this run's id."))

    def _link_table(self, name: str, sha: str) -> None:
        """A solution's id is a hash of its scores, so another file with that id says the same."""
        earlier = takewhile(lambda file: file.sha != sha, self._database.sharing_ids(name))
        shared = {iri for file in earlier for iri in self._database.owned_with(name, file.path)}
        self._put(name, read_table_entry(self._index.path(name).parent, shared))

    def _link_card(self, name: str, card: Card) -> None:
        """Follows the card's links, and renames the ids on which it conflicts with earlier cards."""
        own, sharing = self._database.at(name), self._database.sharing_ids(name)
        assert own
        earlier = sharing[: [file.sha for file in sharing].index(own.sha)]
        others = {f.sha: self._index.path(f.path) for f in earlier if own.rank == ORIGINAL}
        renamed = renamed_ids(card, map(self._open, others.values()), own.sha[:8])
        entry = read_entry(card, Links(self._resolver, renamed))
        if own.rank != ORIGINAL and earlier:
            empty = f"urn:sha256:{text_hash('')}"
            entry = entry._replace(graph=empty, triples=zlib.compress(b""), scores=(), items=())
        self._put(name, entry, bool(renamed))


def _embedded(index: Index, listing: dict[str, str], before: dict[str, str]) -> dict[str, str]:
    """The cards that are embedded in datasets, each with the stamp of its dataset."""
    found = {n: s for n, s in before.items() if "#" in n and listing.get(n.rpartition("#")[0]) == s}
    for name, stamp in listing.items():
        if before.get(name) != stamp and may_embed_cards(path := index.path(name)):
            found |= {name + inner.name[len(path.name) :]: stamp for inner in embedded_paths(path)}
    return found


def _is_run(path: Path) -> bool:
    return path.name == RUN_FILE and is_run(path.parent)


def _text_hash(path: Path) -> str:
    try:
        return text_hash(read_text(path).removeprefix(BOM))
    except CroissantTasksError:
        return ""
