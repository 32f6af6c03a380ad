"""Brings the index's database up to date with the files.

The first pass checks and reads each changed file by itself, on all cores. The second reads again
the few that depend on other files: runs, cards with links, and cards with conflicting ids.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.digests import text_hash
from ...base.paths import host_of
from ...base.progress import counted
from ...cards.card import Card, read_card
from ...cards.discovery import RUN_FILE, is_card_file, is_run, may_embed_cards
from ...cards.file_table import Role
from ...cards.identity import ANY_FILE, Links
from ...cards.resolver import Resolver
from ...check.card_check import Options
from ...check.parallel import check_each
from ...errors import CroissantTasksError
from ...jsonld.source import BOM, embedded_paths, read_text
from .database import ORIGINAL, Database
from .entries import IndexEntry, read_entry
from .id_conflicts import renamed_ids

if TYPE_CHECKING:
    from .index import Index

INDEXING = Options(take=read_entry, together=False)
# A run that has not been replayed.
_RUN = IndexEntry(kind="run", needs=(ANY_FILE,))
_EMPTY: dict[str, Any] = {"graph": f"urn:sha256:{text_hash('')}", "triples": zlib.compress(b"")}


class IndexResolver(Resolver):
    """Finds cards by id in the index only."""

    def __init__(self, index: Index, database: Database) -> None:
        super().__init__(index.folder)
        self._index, self._register = index, database

    def card_for(self, iri: str, beside: Path | None = None) -> Card | None:
        for role in (Role.OWNS, Role.MENTIONS):
            for file in self._register.having(iri, role):
                if card := self.read(self._index.path(file.path)):
                    return card
        return None


def update_database(
    index: Index,
    database: Database,
    listing: dict[str, str],
    known: Mapping[str, IndexEntry],
    again: Iterable[str],
) -> tuple[set[str], set[str]]:
    """Returns the added and the removed graphs. `listing` has the current stamp of each file."""
    before = database.stamps()
    listing = listing | _embedded(index, listing, before)
    changed = [name for name, stamp in listing.items() if before.get(name) != stamp]
    later, added, dropped = set(again), set(), set()

    def put(name: str, entry: IndexEntry, renamed: bool = False) -> None:
        dropped.add(database.drop(name) or "")
        if database.put(name, listing[name], entry, renamed):
            added.add(entry.graph or "")

    def affected(name: str) -> list[str]:
        sharing = database.sharing_ids(name)
        differ = len({file.sha for file in sharing}) > 1
        return database.dependents(name) + [file.path for file in sharing if differ]

    for name, stamp in before.items():
        if listing.get(name) != stamp:
            later.update(affected(name))
            dropped.add(database.drop(name) or "")
    for name, entry in _read_alone(index, changed, known):
        put(name, entry)
        if entry.needs:
            later.add(name)
    for name in changed:
        later.update(affected(name))
    later.update(file.path for file in database.having(ANY_FILE, Role.NEEDS))

    resolver, opened = IndexResolver(index, database), lru_cache(64)(read_card)
    # Runs come last, because they look up their contracts.
    ordered = sorted(later & listing.keys(), key=lambda name: (name.endswith(RUN_FILE), name))
    for name in counted(ordered, "Linking", index.progress):
        path, own = index.path(name), database.at(name)
        try:
            if _is_run(path):
                from .runs import run_entry

                entry = run_entry(path.parent, resolver)._replace(kind="run")
                put(name, entry)
                # Copies of a run are one run. Of different runs with one id, the first wins.
                owners = database.having(entry.id or "", Role.OWNS)
                for other in (o for o in owners if o.sha != owners[0].sha and o.kind == "run"):
                    put(other.path, _RUN._replace(error="Another card or run has this run's id."))
            elif own and own.sha:
                if not own.graph:
                    put(name, read_entry(opened(path)))
                put(name, *_read_linked(index, database, name, resolver, opened))
        except CroissantTasksError as error:
            reason = str(error).removeprefix(f"{path}:").strip()
            kind = "run" if _is_run(path) else None
            put(
                name, IndexEntry(own.sha if own else "", kind=kind, needs=(ANY_FILE,), error=reason)
            )
    unused = database.drop_unused(dropped - {""})
    return added - unused, unused - added


def _embedded(index: Index, listing: dict[str, str], before: dict[str, str]) -> dict[str, str]:
    """The cards that are embedded in datasets, each with the stamp of its dataset."""
    found = {n: s for n, s in before.items() if "#" in n and listing.get(n.rpartition("#")[0]) == s}
    for name, stamp in listing.items():
        if before.get(name) != stamp and may_embed_cards(path := index.path(name)):
            found |= {name + inner.name[len(path.name) :]: stamp for inner in embedded_paths(path)}
    return found


def _is_run(path: Path) -> bool:
    return path.name == RUN_FILE and is_run(path.parent)


def _read_linked(
    index: Index, database: Database, name: str, resolver: Resolver, opened: Callable[[Path], Card]
) -> tuple[IndexEntry, bool]:
    """A card's entry with its links followed, and whether its ids had to be renamed."""
    own, sharing, card = database.at(name), database.sharing_ids(name), opened(index.path(name))
    assert own
    earlier = sharing[: [file.sha for file in sharing].index(own.sha)]
    others = {file.sha: index.path(file.path) for file in earlier if own.rank == ORIGINAL}
    renamed = renamed_ids(card, map(opened, others.values()), own.sha[:8])
    entry = read_entry(card, Links(resolver, renamed))
    if own.rank != ORIGINAL and earlier:
        entry = entry._replace(**_EMPTY)
    return entry, bool(renamed)


def _read_alone(
    index: Index, names: list[str], known: Mapping[str, IndexEntry]
) -> Iterator[tuple[str, IndexEntry]]:
    unread = []
    for name in names:
        path = index.path(name)
        if _is_run(path):
            yield name, _RUN
        elif not is_card_file(path) and not host_of(path):
            yield name, IndexEntry()
        elif name[0] == "/":
            yield name, read_entry(read_card(path))
        elif known and (entry := known.get(_text_hash(path))):
            yield name, entry
        else:
            unread.append(name)
    results = check_each([index.path(name) for name in unread], INDEXING)
    results = counted(results, "Checking", index.progress, len(unread))
    for name, checked in zip(unread, results, strict=True):
        errors = [f for f in checked.findings if f.code != "missing-file"]
        reason = f"line {errors[0].line}: {errors[0].message}" if errors else None
        yield name, checked.taken or IndexEntry(error=reason)


def _text_hash(path: Path) -> str:
    try:
        return text_hash(read_text(path).removeprefix(BOM))
    except CroissantTasksError:
        return ""
