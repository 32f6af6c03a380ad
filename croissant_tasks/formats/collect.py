"""Gathers the scores of cards, runs or a catalog's tasks, to be written in another format."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..cards.card import Card
from ..cards.discovery import is_run_path
from ..cards.identity import Links
from ..cards.resolver import CardLike, CatalogPath, Resolver, is_card_path
from ..catalog.catalog import reading
from ..catalog.index import lookups
from ..catalog.reports.comparability import direction, with_unit
from ..catalog.reports.leaderboard import scores_for
from ..check.checker import files_and_cards, require
from ..contracts.hidden_reference import public
from ..errors import CroissantTasksError, InputError
from ..jsonld.namespaces import local_name
from ..results.items import items
from ..results.record import Item, ScoreRecord
from ..results.reported import read_number, reported_scores
from .json_yaml import as_number
from .model import IMPORTED

_HUB = "https://huggingface.co/datasets/"
_OWN_FIELDS = ("dataset", "subset", "version", "split", "evaluator")


class Gathered(NamedTuple):
    score: ScoreRecord
    task: Item

    @property
    def dataset(self) -> str | None:
        """As the Hub names it where it is there, else its address or the name that it was given."""
        found = self.score.setting.get("dataset") or next(iter(self.task.datasets), None)
        if found and found.startswith(IMPORTED):
            return unquote(found.removeprefix(f"{IMPORTED}dataset/"))
        return found and found.removeprefix(_HUB)

    @property
    def protocol(self) -> dict[str, str]:
        return {key: value for key, value in self.score.setting.items() if key not in _OWN_FIELDS}

    @property
    def number(self) -> float | int | str | None:
        """With the digits that it was written with."""
        digits = read_number(self.score.text)[0]
        found = as_number(digits) if digits else None
        return self.score.value if isinstance(found, str) else found


def gather(given: Iterable[CardLike], catalog: CatalogPath, system: str | None) -> list[Gathered]:
    resolver, scores = Resolver(catalog), []
    tasks: dict[str, Item] = {}
    with reading(Path(catalog) if catalog else None) as held:
        for item in given:
            if is_run_path(item):
                scores.append(_of_run(Path(item), resolver))
            elif isinstance(item, Card) or os.path.exists(item) or is_card_path(item):
                paths, in_memory = files_and_cards([item], catalog)
                cards: list[CardLike] = [*paths, *in_memory.values()]
                require(cards, catalog)
                for card in map(public, map(resolver.open, cards)):
                    links = Links(resolver)
                    scores += reported_scores(card, links)
                    tasks |= {found.id: found for found in items(card, links)}
                    tasks |= _tasks_beside(card, resolver)
            else:
                scores += _of_name(held, str(item))
        tasks = lookups.items_by_id(held, (score.task for score in scores)) | tasks
    names = sorted({score.system for score in scores})
    scores = [score for score in scores if system in (None, score.system)]
    if not scores:
        raise InputError(
            f"There is no score of {system}, only of {', '.join(names[:10])}."
            if names
            else "There is no score here to write."
        )
    found = []
    for score in scores:
        task = tasks.get(score.task) or Item(score.task, "task", unquote(local_name(score.task)))
        found.append(
            Gathered(
                replace(with_unit(score, task), lower_is_better=direction([score], task)[0]), task
            )
        )
    return found


def _tasks_beside(card: Card, resolver: Resolver) -> dict[str, Item]:
    named = {
        n
        for node in card.nodes("Task", "Contract")
        for key in ("isBasedOn", "task")
        for n in node.nodes(key)
    }
    cards = {
        found.card for node in named if not node.described and (found := resolver.resolve(node))
    }
    return {item.id: item for other in cards for item in items(public(other), Links(resolver))}


def _of_name(held: lookups.Source, name: str) -> Iterator[ScoreRecord]:
    found = lookups.named(held, name)
    if not found or found[0].kind == "task":
        return iter(scores_for(held, name, reported=True)[0])
    ids = {item.id for item in found}
    tasks = [iri for item in found for iri, role in item.uses.items() if role == "task"]
    family = [part for task in tasks for part in lookups.with_subtasks(held, task)]
    scores = lookups.scores_of(held, family) + lookups.scores_by(held, "verified")
    own = {s.stored(): s for s in scores if not ids.isdisjoint((s.solution, s.contract, s.origin))}
    return iter(own.values())


def _of_run(source: Path, resolver: Resolver) -> ScoreRecord:
    """What is written is the replayed score, never the run's own word."""
    from ..cards.card import read_card
    from ..catalog.index.runs import held_contract, replay, require_verified, run_score
    from ..runs import archive
    from ..runs.record import CONTRACT, load_run, run_card

    with archive.opened(source) as folder:
        try:
            contract = held_contract(load_run(folder), resolver)
        except InputError:
            contract = read_card(folder / CONTRACT)
            logging.getLogger("croissant_tasks").warning(
                "%s was judged by its own copy of the contract, which is not in the catalog.",
                source,
            )
        try:
            verdict = require_verified(replay(folder, contract, False))
        except InputError as error:
            raise InputError(f"{source} has no score to write: {error}.") from None
        return run_score(run_card(folder), contract, verdict, Links(resolver))


def one_system(gathered: list[Gathered]) -> str:
    names = sorted({found.score.system for found in gathered})
    if names[1:]:
        raise CroissantTasksError(
            f"This format is for one model, and these are scores of {len(names)}. Pick one with "
            f"--system: {', '.join(names[:10])}."
        )
    return names[0]


def numeric(gathered: list[Gathered], notes: list[str]) -> list[Gathered]:
    """For formats that hold only numbers."""
    if texts := [found.score.text for found in gathered if found.number is None]:
        notes.append(f'Left out: scores that are not numbers ({len(texts)}, such as "{texts[0]}").')
    return [found for found in gathered if found.number is not None]


def not_held(gathered: list[Gathered], notes: list[str], *parts: str) -> None:
    """Notes which of these parts some score has."""
    tests = {
        "the verdicts of verified scores": lambda g: g.score.verified,
        "uncertainty": lambda g: g.score.uncertainty is not None,
        "sources": lambda g: g.score.source,
        "sources that are not web addresses": lambda g: (
            g.score.source and not g.score.source.startswith("http")
        ),
        "dates": lambda g: g.score.date,
        "direction": lambda g: g.score.lower_is_better is not None,
        "datasets": lambda g: g.dataset,
        "evaluators": lambda g: "evaluator" in g.score.setting,
    }
    if lost := [part for part in parts if any(map(tests[part], gathered))]:
        notes.append(f"The format has no place for: {', '.join(lost)}.")
