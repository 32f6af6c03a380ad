"""Collects the scores to export, from cards, runs or names in a catalog."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..base.files import PRIVATE
from ..cards.card import Card, read_card
from ..cards.discovery import is_run_path, is_table_card
from ..cards.embed import task_cards
from ..cards.file_table import Role
from ..cards.identity import Links
from ..cards.resolver import CardLike, CatalogPath, Resolver, is_card_path
from ..catalog.catalog import reading
from ..catalog.index import lookups
from ..catalog.index.table_entries import table_scores
from ..catalog.layout import TABLE
from ..catalog.reports.comparability import direction, with_unit
from ..catalog.reports.leaderboard import scores_for
from ..check.checker import files_and_cards, require
from ..contracts.hidden_reference import public
from ..errors import CroissantTasksError, InputError
from ..jsonld.namespaces import name_from_id
from ..results.imported import SOLUTIONS
from ..results.items import items
from ..results.numbers import read_number
from ..results.record import Item, ScoreRecord
from ..results.reported import reported_scores
from ..results.table import ScoreTable
from .json_yaml import as_number
from .model import IMPORTED
from .to_cards import card_of, solution_body

_HUB = "https://huggingface.co/datasets/"
_OWN_FIELDS = ("dataset", "subset", "version", "split", "evaluator")


class TaskScore(NamedTuple):
    """A score with its task, which is what the writer of a format takes."""

    score: ScoreRecord
    task: Item

    @property
    def dataset(self) -> str | None:
        """The dataset's name on the Hub, or the name it was imported under, or else its URI."""
        found = self.score.setting.get("dataset") or next(iter(self.task.datasets), None)
        if found and found.startswith(IMPORTED):
            return unquote(found.removeprefix(f"{IMPORTED}dataset/"))
        return found and found.removeprefix(_HUB)

    @property
    def link(self) -> dict[str, str] | None:
        """The source as the Hub's formats write it, if it is a URL."""
        source = self.score.source
        return {"url": source} if source and source.startswith("http") else None

    @property
    def protocol(self) -> dict[str, str]:
        return {key: value for key, value in self.score.setting.items() if key not in _OWN_FIELDS}

    @property
    def number(self) -> float | int | str | None:
        """The value with its digits as written, or None if it is not a number."""
        digits = read_number(self.score.text)[0]
        found = as_number(digits) if digits else None
        return self.score.value if isinstance(found, str) else found


# The parts that some formats cannot hold: what a note calls each, and a test for it.
_PARTS: dict[str, tuple[str, Callable[[TaskScore], object]]] = {
    "verdict": ("the verdicts of verified scores", lambda g: g.score.verified),
    "uncertainty": ("uncertainty", lambda g: g.score.uncertainty is not None),
    "source": ("sources", lambda g: g.score.source),
    "text source": ("sources that are not URLs", lambda g: g.score.source and not g.link),
    "date": ("dates", lambda g: g.score.date),
    "seed": ("seeds", lambda g: g.score.seed is not None),
    "direction": ("direction", lambda g: g.score.lower_is_better is not None),
    "dataset": ("datasets", lambda g: g.dataset),
    "evaluator": ("evaluators", lambda g: "evaluator" in g.score.setting),
}


def gather(
    given: Iterable[CardLike], catalog: CatalogPath, system: str | None, checked: bool = False
) -> list[TaskScore]:
    """With `checked`, each `Card` is known to pass the core profile."""
    resolver, scores = Resolver(catalog), list[ScoreRecord]()
    tasks: dict[str, Item] = {}
    with reading(Path(catalog) if catalog else None) as index:
        for item in given:
            if is_run_path(item):
                scores += _of_run(Path(item), resolver)
            elif isinstance(item, Card) or os.path.exists(item) or is_card_path(item):
                paths, in_memory = files_and_cards([item], catalog)
                cards: list[CardLike] = [*paths, *in_memory.values()]
                if not (checked and isinstance(item, Card)):
                    require(cards, catalog)
                for path in filter(is_table_card, paths):
                    scores += table_scores(path.parent)
                for card in map(public, map(resolver.open, cards)):
                    links = Links(resolver)
                    scores += reported_scores(card, links)
                    tasks |= {found.id: found for found in items(card, links)}
                    for other in map(public, task_cards(card, resolver)):
                        tasks |= {found.id: found for found in items(other, Links(resolver))}
            else:
                scores += _of_name(index, str(item))
        tasks = lookups.items_by_id(index, (score.task for score in scores)) | tasks
    scores = [each for score in scores for each in _flat(score)]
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
        task = tasks.get(score.task) or Item(score.task, "task", name_from_id(score.task))
        lower = direction([score], task)[0]
        found.append(TaskScore(replace(with_unit(score, task), lower_is_better=lower), task))
    return found


def card_in_table(given: CardLike, catalog: CatalogPath) -> Card | None:
    """The card that a solution would have, given its id or the end of it, if a score table holds it."""
    if not catalog or not os.path.isdir(catalog) or isinstance(given, Card) or is_card_path(given):
        return None
    iri = f"{SOLUTIONS}{os.fspath(given).removeprefix(SOLUTIONS)}".encode(errors="replace").decode()
    with reading(Path(catalog)) as index:
        owners = index.database.having(iri, Role.OWNS)
        if not owners or owners[0].rank != TABLE:
            return None
        table = ScoreTable(index.index.path(owners[0].path).parent)
    found = next(solution for solution, _ in table.solutions() if solution.id == iri)
    return Card.from_dict(card_of([solution_body(found)]))


def _flat(score: ScoreRecord) -> list[ScoreRecord]:
    """A claim that gives no score for the whole task is written as a score for each subset."""
    if score.value is not None or not score.subtasks:
        return [score]
    whole = replace(score, subtasks={})
    return [
        replace(whole, text=repr(value), value=value, setting={**score.setting, "subset": name})
        for name, value in score.subtasks.items()
    ]


def _of_name(index: lookups.Source, name: str) -> Iterable[ScoreRecord]:
    found = lookups.named(index, name)
    if not found or found[0].kind == "task":
        return scores_for(index, name, reported=True)[0]
    ids = {item.id for item in found}
    tasks = [iri for item in found for iri, role in item.uses.items() if role == "task"]
    family = [part for task in tasks for part in lookups.with_subtasks(index, task)]
    scores = lookups.scores_of(index, family) + lookups.scores_by(index, "verified")
    own = {s.stored(): s for s in scores if not ids.isdisjoint((s.solution, s.contract, s.origin))}
    return own.values()


def _of_run(source: Path, resolver: Resolver) -> list[ScoreRecord]:
    """The scores from replaying the run. Those that the run itself states are not trusted."""
    from ..catalog.index.replays import replay, require_verified
    from ..catalog.index.runs import contract_for_run, run_scores
    from ..runs import archive
    from ..runs.record import CONTRACT, load_run, run_card

    with archive.opened(source) as folder:
        if (folder / PRIVATE).exists() and not load_run(folder).secret_truth:
            logging.getLogger("croissant_tasks").warning(
                "%s ran under a hidden reference, and its score may give that away.", source
            )
        try:
            contract = contract_for_run(load_run(folder), resolver)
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
        return run_scores(run_card(folder), contract, verdict, Links(resolver))


def one_system(gathered: list[TaskScore]) -> str:
    names = sorted({found.score.system for found in gathered})
    if len(names) > 1:
        raise CroissantTasksError(
            f"This format is for one model, and these are scores of {len(names)}. Pick one with "
            f"--system: {', '.join(names[:10])}."
        )
    return names[0]


def numeric_only(gathered: list[TaskScore], notes: list[str]) -> list[TaskScore]:
    """For formats that hold only numbers."""
    if texts := [found.score.text for found in gathered if found.number is None]:
        notes.append(f'Left out: scores that are not numbers ({len(texts)}, such as "{texts[0]}").')
    return [found for found in gathered if found.number is not None]


def note_dropped(gathered: list[TaskScore], notes: list[str], *unsupported: str) -> None:
    """Adds a note if any score has one of the parts that a format does not support."""
    parts = [_PARTS[name] for name in unsupported]
    if lost := [label for label, has_it in parts if any(map(has_it, gathered))]:
        notes.append(f"The format has no place for: {', '.join(lost)}.")
