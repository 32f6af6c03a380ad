"""Finds the scores and tasks that an older release misread, so that importing again replaces them.

A score's id is a hash of its reading, so a correction changes the id. The two readings are paired
by what no correction changes: the file, the system's name, the task, the metric and the value.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...base.json_text import Json
from ...errors import InputError
from ...results.imported import ImportedSolution, id_after_removal, result_ids
from ...results.model import ReportedScore, System
from ...results.table import ScoreTable
from .. import to_cards
from ..csv.cells import plain_digits
from ..json_yaml import Part, as_number, read_json
from ..model import IMPORTED, UNNAMED_METRIC, typed_task, without_markdown
from ..settings import revision
from .stored import StoredImports

_RESULT_ID = re.compile(re.escape(f"{IMPORTED}result/").encode() + rb"\w+")


class _OldScore(NamedTuple):
    """One score in an earlier card or table."""

    card: Path
    solution: Part
    evaluation: Part
    result: Part

    @property
    def id(self) -> str:
        return self.result["@id"].text

    @property
    def key(self) -> tuple[Any, ...]:
        at = self.evaluation
        place = (at["isBasedOn"].text, at["recordSet"].text, at["split"].text)
        name, metric = self.solution["name"].text, self.result["metric"].text
        return _key(name, place, metric, self.result["value"].text)


class Corrections:
    def __init__(self, stored: StoredImports) -> None:
        self._stored = stored
        # For each card, the ids of its outdated scores and of their successors, if they have any.
        self._outdated: dict[Path, dict[str, str | None]] = {}

    def misread(self, card: Json) -> Iterator[Path]:
        """The cards of this task that were made from the same file, and kept less of it."""
        for path in self._stored.cards.describing(card["@id"]):
            with suppress(InputError):
                old = read_json(path)
                origin = card["wasDerivedFrom"]
                is_same_file = old["wasDerivedFrom"]["sha256"].text == origin["sha256"]
                before = {**old.data, "wasDerivedFrom": origin}
                if is_same_file and before != card and _within(before, card):
                    yield path

    def compare(
        self, origin: Json, by_system: dict[System, list[ReportedScore]], no_scores: set[str]
    ) -> None:
        """Finds the outdated scores of one file. `no_scores` are metrics that it only seems to have."""
        cards, tabled = self._stored.made_from(origin, by_system)
        if not cards and not tabled:
            return
        read = [score for found in by_system.values() for score in found]
        scores = dict(zip(result_ids(read), read, strict=True))
        held = {iri.decode() for path in cards for iri in _RESULT_ID.findall(path.read_bytes())}
        held.update(*(old.ids for old in tabled))
        if held <= scores.keys():
            return
        stored = [old for path in sorted(cards) for old in _scores_in(read_json(path))]
        for card, solution, _ in tabled:
            stored += _scores_in(Part(to_cards.solution_body(solution), card, (), lambda at: 1))
        successors = _by_key(scores.items(), self._stored.format)
        no_tasks = {_letters(typed_task(name).id) for name in no_scores}
        for old in (old for old in stored if old.id not in scores):
            is_same_file = old.solution["wasDerivedFrom"]["sha256"].text == origin["sha256"]
            candidates = successors.get(old.key, ())
            found = [iri for iri in candidates if _corrects(scores[iri], old, is_same_file)]
            is_no_score = old.result["metric"].text in no_scores or old.key[1] in no_tasks
            if found or (is_no_score and is_same_file):
                successor = next((iri for iri in found if iri not in held), next(iter(found), None))
                held.add(successor or "")
                self._outdated.setdefault(old.card, {})[old.id] = successor

    def in_question(self) -> set[str]:
        """The ids of the outdated scores and of their successors."""
        return {
            iri for ids in self._outdated.values() for pair in ids.items() for iri in pair if iri
        }

    def outdated(self, current: Container[str]) -> dict[Path, dict[str, str | None]]:
        """Leaves out the `current` ids, since another file of the import may still give them."""
        found = {
            path: {iri: successor for iri, successor in ids.items() if iri not in current}
            for path, ids in self._outdated.items()
        }
        return {path: ids for path, ids in found.items() if ids}


def without_scores(path: Path, ids: Container[str]) -> Json | None:
    """What remains of a card, if anything."""
    solutions = []
    for solution in _solutions(read_json(path)):
        results = [r["@id"].text for e in solution["evaluation"] for r in e["evaluationResults"]]
        kept = [iri for iri in results if iri not in ids]
        own = solution["@id"].text
        if kept != results:
            own = id_after_removal(own, kept)
        evaluations = [
            {**evaluation.data, "evaluatedSolution": own, "evaluationResults": rest}
            for evaluation in solution["evaluation"]
            if (
                rest := [
                    r.data for r in evaluation["evaluationResults"] if r["@id"].text not in ids
                ]
            )
        ]
        if evaluations:
            body = {key: value for key, value in solution.data.items() if key != "@context"}
            solutions.append({**body, "@id": own, "evaluation": evaluations})
    return to_cards.card_of(solutions) if solutions else None


def table_without_scores(folder: Path, ids: Container[str]) -> Iterator[ImportedSolution]:
    """What remains of a table."""
    for solution, _ in ScoreTable(folder).solutions():
        named = [dict(zip(result_ids(e), e, strict=True)) for e in solution.evaluations]
        kept = [iri for scores in named for iri in scores if iri not in ids]
        if len(kept) == sum(map(len, named)):
            yield solution
        elif kept:
            rest = ([s for iri, s in scores.items() if iri not in ids] for scores in named)
            own = id_after_removal(solution.id, kept)
            yield ImportedSolution(own, solution.origin, list(filter(None, rest)))


def _solutions(card: Part) -> list[Part]:
    return list(card["@graph"]) or [card]


def _scores_in(card: Part) -> list[_OldScore]:
    return [
        _OldScore(card.path, solution, evaluation, result)
        for solution in _solutions(card)
        for evaluation in solution["evaluation"]
        for result in evaluation["evaluationResults"]
    ]


def _key(name: str | None, place: Iterable[str | None], metric: str, value: str) -> tuple[Any, ...]:
    task, *parts = (revision(text or "") for text in place)
    system = without_markdown(name or "") or None
    return system, _letters(task or ""), *parts, _letters(metric), as_number(plain_digits(value))


def _letters(text: str) -> str:
    """A heading used to keep its Markdown, and to lose a bracket with its shots."""
    return re.sub(r"[\s*()\[\],;]", "", unquote(text))


def _by_key(
    scores: Iterable[tuple[str, ReportedScore]], format: str
) -> dict[tuple[Any, ...], list[str]]:
    found: dict[tuple[Any, ...], list[str]] = {}
    for iri, score in scores:
        place = (score.setting.task.id, score.setting.subset, score.setting.split)
        for name, metric in _former_names(format, score):
            found.setdefault(_key(name, place, metric, score.value), []).append(iri)
    return found


def _former_names(format: str, score: ReportedScore) -> set[tuple[str | None, str]]:
    """Each pair of a system's name and a metric that an older reader may have given the score."""
    names, metrics = {score.system.name, None}, {score.metric or UNNAMED_METRIC}
    if format == "lm-eval-results" and score.system.name:
        # A GPT-NeoX checkpoint was named by its path alone.
        names.add(score.system.name.rpartition(" (")[0] or None)
    if format == "every-eval-ever":
        # A metric that only the description names was not found.
        metrics.add(UNNAMED_METRIC)
    return {(name, metric) for name in names for metric in metrics}


def _without_settings(version: str) -> str:
    """A GPT-NeoX checkpoint's settings once included the name of the results file."""
    return re.sub(r"(\bstep \d+) .*", r"\1", version)


def _corrects(new: ReportedScore, old: _OldScore, is_same_file: bool) -> bool:
    """For two readings with one key: whether they are of the same score."""
    datasets = old.evaluation["input"].data, new.setting.dataset
    is_respelt = is_same_file and len({_letters(str(iri)).casefold() for iri in datasets}) == 1
    if not (is_respelt or _within(*datasets)):
        return False
    if not old.solution["name"]:
        return is_same_file
    # Two revisions of a model may have files that are equal byte for byte.
    before, now = old.solution["version"].text, new.system.version or ""
    if importer := old.solution["wasDerivedFrom"]["sdPublisher"].text:
        is_older = importer != to_cards.IMPORTER
        return before == now or (is_older and _without_settings(before) == _without_settings(now))
    if not set(filter(revision, before.split())) <= set(now.split()):
        return False
    # A file of the same name may have grown or been saved again, or may hold another run.
    links = ("evaluatedSolution", "evaluationResults", "@id", "unit", "lowerIsBetter")
    pairs = (
        (old.evaluation, to_cards.evaluation(new.setting)),
        (old.result, to_cards.result("", new)),
    )
    return is_same_file or all(
        _within({k: v for k, v in part.data.items() if k not in links}, ours)
        for part, ours in pairs
    )


def _within(old: Any, new: Any) -> bool:
    """Whether `new` says all that `old` does, apart from white space and placeholders."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_within(value, new.get(key)) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_within, old, new))
    if isinstance(old, str) and isinstance(new, str):
        return re.sub(r"\s|\\[nrt]", "", old) == re.sub(r"\s|\\[nrt]", "", new)
    return old in (None, new) or (isinstance(old, str) and new is None and not revision(old))
