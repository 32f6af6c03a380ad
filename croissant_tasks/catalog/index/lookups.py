"""Asks for records, of the catalog's own index or of a server that it was published to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Protocol

import pyoxigraph as ox

from ...base.suggestions import closest
from ...cards.identity import address
from ...errors import CroissantTasksError
from ...jsonld.namespaces import local_name
from ...results.record import Item, ScoreRecord
from ..sparql.text import Term, bind

KINDS = ("task", "contract", "dataset", "evaluator", "solution", "artifact", "run")
_IDS_AT_ONCE = 200


class Source(Protocol):
    def select(self, sparql: str) -> Iterator[tuple[str, ...]]: ...


@cache
def _text(name: str) -> str:
    return (Path(__file__).parent / "queries" / f"{name}.rq").read_text("utf-8")


def ask(source: Source, query: str, **values: Term) -> Iterator[tuple[str, ...]]:
    return source.select(bind(_text(query), values))


def _about(source: Source, query: str, ids: Iterable[str]) -> Iterator[str]:
    nodes = [ox.NamedNode(iri) for iri in dict.fromkeys(ids) if address(iri)]
    for at in range(0, len(nodes), _IDS_AT_ONCE):
        yield from (row[0] for row in ask(source, query, ids=nodes[at : at + _IDS_AT_ONCE]))


def _items(texts: Iterable[str]) -> dict[str, Item]:
    """Where several cards describe an id, the fullest description speaks for it."""
    found = map(Item.read, sorted(texts, key=lambda text: (len(text), text)))
    return dict(sorted({item.id: item for item in found}.items()))


def items_of_kind(source: Source, kind: str) -> dict[str, Item]:
    return _items(row[0] for row in ask(source, "items", kind=ox.Literal(kind)))


def items_by_id(source: Source, ids: Iterable[str]) -> dict[str, Item]:
    return _items(_about(source, "items-by-id", ids))


def users_of(source: Source, ids: Iterable[str]) -> dict[str, Item]:
    return _items(_about(source, "users", ids))


def scores_of(source: Source, tasks: Iterable[str]) -> list[ScoreRecord]:
    """A score that several cards repeat word for word counts once."""
    return list(map(ScoreRecord.read, sorted(set(_about(source, "scores", tasks)))))


def scores_by(source: Source, query: str) -> list[ScoreRecord]:
    return list(map(ScoreRecord.read, sorted({row[0] for row in ask(source, query)})))


def with_subtasks(source: Source, task: str) -> dict[str, Item | None]:
    """A task and all below it, each before its subtasks. A task may have scores but no card."""
    found: dict[str, Item | None] = {}
    level = [task]
    while level:
        items = items_by_id(source, level)
        found |= {iri: items.get(iri) for iri in level}
        level = [part for item in items.values() for part in item.subtasks if part not in found]
    return found


def named(source: Source, name: str, kinds: Iterable[str] = KINDS) -> list[Item]:
    """Those of the first kind that has any with this id, name or end of id."""
    printable = name.encode(errors="replace").decode()
    found = items_by_id(source, [printable]) or _items(
        row[0] for row in ask(source, "items-by-name", name=ox.Literal(printable.casefold()))
    )
    by_kind = ([item for item in found.values() if item.kind == kind] for kind in kinds)
    return next(filter(None, by_kind), [])


def resolve(source: Source, name: str, kinds: Iterable[str] = KINDS) -> str:
    """The one id that a name stands for."""
    found = named(source, name, kinds)
    found = [item for item in found if local_name(item.id) == name] or found
    if len(found) > 1:
        ids = ", ".join(item.id for item in found[:8])
        raise CroissantTasksError(
            f'"{name}" names {len(found)} {found[0].kind}s. Give one id: {ids}.'
        )
    if found:
        return found[0].id
    # A task may have scores and no card.
    bare = [row[0] for row in ask(source, "tasks-with-scores")] if "task" in kinds else []
    if len(bare := [iri for iri in bare if local_name(iri) == name]) == 1:
        return bare[0]
    if address(name) and not items_by_id(source, [name]):
        return name
    near = closest(name, (row[0] for row in ask(source, "names")), 0.7)
    hint = f'Did you mean "{near}"?' if near else '"ct catalog list" shows what it holds.'
    raise CroissantTasksError(
        f"The catalog has no {' or '.join(list(kinds)[:2]) if kinds != KINDS else 'card'} named "
        f'"{name}". {hint}'
    )
