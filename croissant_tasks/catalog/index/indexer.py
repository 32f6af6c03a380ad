"""Brings the register up to date with the files.

Each changed file is first checked and read by itself, on all cores. Then the few that depend on
others (runs, cards with links, cards whose ids clash) are read again, with those at hand.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.digests import text_hash
from ...base.paths import host_of
from ...base.progress import counted
from ...cards.card import Card, read_card
from ...cards.discovery import RUN_FILE, Role, is_card_file, is_run, may_embed_cards
from ...cards.node import Node
from ...cards.resolver import Resolver
from ...check.card_check import Options
from ...check.parallel import check_each
from ...errors import CroissantTasksError
from ...jsonld.source import BOM, embedded_paths, read_text
from ..storage.id_conflicts import ids_apart
from .database import Register
from .triples import Entry, read_entry

if TYPE_CHECKING:
    from .index import Index

ALONE = Options(take=read_entry, together=False)
_EMPTY: dict[str, Any] = {"graph": f"urn:sha256:{text_hash('')}", "triples": zlib.compress(b"")}


class IndexResolver(Resolver):
    """Finds by id what the register holds, and nothing else."""

    def __init__(self, index: Index, register: Register) -> None:
        super().__init__(index.folder)
        self._index, self._register = index, register

    def by_id(self, iri: str, beside: Path | None = None) -> Node | None:
        for role in (Role.OWNS, Role.MENTIONS):
            for file in self._register.having(iri, role):
                if card := self.read(self._index.path(file.path)):
                    return Node(card, iri) if iri in card.graph.nodes else card.root
        return None


def update_register(
    index: Index,
    register: Register,
    listing: dict[str, str],
    known: Mapping[str, Entry],
    again: list[str],
) -> tuple[set[str], set[str]]:
    """Returns the graphs that came and those that went."""
    before = register.stamps()
    listing = listing | _carried(index, listing, before)
    changed = [name for name, stamp in listing.items() if before.get(name) != stamp]
    later, added, dropped = set(again), set(), set()

    def put(name: str, entry: Entry, apart: bool = False) -> None:
        dropped.add(register.drop(name) or "")
        if register.put(name, listing[name], entry, apart):
            added.add(entry.graph or "")

    def affected(name: str) -> list[str]:
        rivals = register.rivals(name)
        differ = len({file.sha for file in rivals}) > 1
        return register.dependants(name) + [file.path for file in rivals if differ]

    for name, stamp in before.items():
        if listing.get(name) != stamp:
            later.update(affected(name))
            dropped.add(register.drop(name) or "")
    for name, entry in _read_alone(index, changed, known):
        put(name, entry)
        later.update([name] if entry.needs else [])
    for name in changed:
        later.update(affected(name))
    # A path that led nowhere may lead to any new file.
    later.update(file.path for file in register.having("", Role.NEEDS))

    resolver, opened = IndexResolver(index, register), lru_cache(64)(read_card)
    # Runs come last, since they ask which contract holds an id.
    for name in counted(
        sorted(later & listing.keys(), key=lambda n: (n.endswith(RUN_FILE), n)),
        "Linking",
        index.progress,
    ):
        path, own = index.path(name), register.at(name)
        try:
            if _is_run(path):
                from .runs import run_entry

                entry = run_entry(path.parent, resolver)._replace(kind="run")
                put(name, entry)
                # A copy of a run is the same run. Of different ones under one id, the first stands.
                owners = register.having(entry.id or "", Role.OWNS)
                for other in (o for o in owners if o.sha != owners[0].sha and o.kind == "run"):
                    put(
                        other.path,
                        Entry(
                            kind="run", needs=("",), fault="Another card or run has this run's id."
                        ),
                    )
            elif own and own.sha:
                if not own.graph:
                    put(name, read_entry(opened(path)))
                put(name, *_in_company(index, register, name, resolver, opened))
        except CroissantTasksError as error:
            fault = str(error).removeprefix(f"{path}:").strip()
            kind = "run" if _is_run(path) else None
            put(name, Entry(own.sha if own else "", kind=kind, needs=("",), fault=fault))
    unused = register.release(dropped - {""})
    return added - unused, unused - added


def _carried(index: Index, listing: dict[str, str], before: dict[str, str]) -> dict[str, str]:
    """The cards within datasets, each with its dataset's stamp."""
    found = {
        n: stamp
        for n, stamp in before.items()
        if "#" in n and listing.get(n.rpartition("#")[0]) == stamp
    }
    for name, stamp in listing.items():
        if before.get(name) != stamp and may_embed_cards(path := index.path(name)):
            found |= {name + inner.name[len(path.name) :]: stamp for inner in embedded_paths(path)}
    return found


def _is_run(path: Path) -> bool:
    return path.name == RUN_FILE and is_run(path.parent)


def _in_company(
    index: Index, register: Register, name: str, resolver: Resolver, opened: Callable[[Path], Card]
) -> tuple[Entry, bool]:
    """A card's entry with its links followed, and whether its ids had to be kept apart."""
    own, rivals, card = register.at(name), register.rivals(name), opened(index.path(name))
    assert own
    earlier = rivals[: [file.sha for file in rivals].index(own.sha)]
    others = {} if own.yields else {file.sha: index.path(file.path) for file in earlier}
    renamed = ids_apart(card, map(opened, others.values()), own.sha[:8])
    entry = read_entry(card, resolver, renamed)
    return entry._replace(**_EMPTY) if own.yields and earlier else entry, bool(renamed)


def _read_alone(
    index: Index, names: list[str], known: Mapping[str, Entry]
) -> Iterator[tuple[str, Entry]]:
    unread = []
    for name in names:
        path = index.path(name)
        if _is_run(path):
            yield name, Entry(kind="run", needs=("",))
        elif not is_card_file(path) and not host_of(path):
            yield name, Entry()
        elif name[0] == "/":
            yield name, read_entry(read_card(path))
        elif known and (entry := known.get(_text_hash(path))):
            yield name, entry
        else:
            unread.append(name)
    results = check_each([index.path(name) for name in unread], ALONE)
    for name, checked in zip(
        unread, counted(results, "Checking", index.progress, len(unread)), strict=True
    ):
        errors = [f for f in checked.findings if f.code != "missing-file"]
        fault = f"line {errors[0].line}: {errors[0].message}" if errors else None
        yield name, checked.taken or Entry(fault=fault)


def _text_hash(path: Path) -> str:
    try:
        return text_hash(read_text(path).removeprefix(BOM))
    except CroissantTasksError:
        return ""
