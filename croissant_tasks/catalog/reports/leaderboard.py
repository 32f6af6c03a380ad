"""Ranks scores. Each setting in which scores can be compared gets its own board."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...base.units import proportion_scale
from ...cards.metrics import metric_name
from ...jsonld.namespaces import name_from_id
from ...results.record import Item, ScoreRecord
from ...results.setting import is_partial
from ..identities.benchmarks import Benchmarks, short_id
from ..index import lookups
from ..index.paired_tests import PairedTests
from .board import Board
from .comparability import comparable, differences, direction, mixed_versions, pooled, with_unit
from .headlines import Headlines
from .pooling import entry_of, pools_of, run_notes
from .ranking import in_order
from .significance import marked


def tasks_for(source: lookups.Source, benchmarks: Benchmarks, name: str) -> dict[str, Item | None]:
    """The tasks that a name stands for, and then their subtasks."""
    return lookups.with_subtasks(source, *benchmarks.tasks(name))


def scores_for(
    source: lookups.Source, name: str | None, reported: bool
) -> tuple[list[ScoreRecord], Mapping[str, Item | None]]:
    """The scores of a task and its subtasks, or of all. Several tasks may share a name."""
    if name is None and not reported:
        scores = lookups.scores_by(source, "verified")
        return scores, lookups.items_by_id(source, (score.task for score in scores))
    if name is None:
        ids = lookups.tasks_with_scores(source)
        tasks = dict.fromkeys(ids) | lookups.items_by_id(source, ids)
    else:
        tasks = tasks_for(source, Benchmarks(source), name)
    return lookups.scores_of(source, tasks), tasks


class Page:
    """Scores in `groups`, one for each board, in the order to show: the headline metric's first.

    If `joined`, the tasks of one benchmark are compared with each other, and may share a board.
    """

    def __init__(
        self,
        scores: Iterable[ScoreRecord],
        tasks: Mapping[str, Item | None],
        benchmarks: Benchmarks | None = None,
        joined: bool = False,
    ) -> None:
        self._tasks, own = tasks, [with_unit(score, tasks.get(score.task)) for score in scores]
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for score in own:
            counts[score.task][metric_name(score.metric)] += 1
        headlines = Headlines(own, benchmarks)
        self._headlines = {t: headlines.of(t, tasks.get(t), counts[t]) for t in counts}
        self._order = {t: n for n, t in enumerate(dict.fromkeys([*tasks, *sorted(counts)]))}
        # For each task, the first task of its benchmark.
        firsts: dict[object, str] = {}
        self._first = {
            task: firsts.setdefault((joined and benchmarks and benchmarks.of(task)) or task, task)
            for task in filter(counts.get, self._order)
        }
        self._shared = {first for task, first in self._first.items() if task != first}
        own.sort(key=lambda score: self._order[score.task])
        self.groups = sorted(comparable(pooled(own, self._first)), key=self._position)

    def _subject(self, score: ScoreRecord) -> tuple[int, bool, str]:
        """Boards with one subject are compared. Harnesses may differ in a benchmark's headline."""
        first, metric = self._first[score.task], metric_name(score.metric)
        is_headline = metric in self._headlines[score.task]
        is_any = is_headline and first in self._shared
        return self._order[first], not is_headline, "" if is_any else metric

    def _position(self, group: list[ScoreRecord]) -> tuple[Any, ...]:
        first, unverified = group[0], not any(score.verified for score in group)
        setting = first.setting.get("split") != "test", sorted(first.setting.items())
        weight = is_partial(first.setting), unverified, -len(group)
        return self._subject(first), weight, self._order[first.task], setting

    def boards(
        self,
        top: int | None = None,
        lower_is_better: bool | None = None,
        tests: PairedTests | None = None,
        most: int | None = None,
    ) -> list[Board]:
        found: list[Board] = []
        firsts: dict[tuple[int, bool, str], Board] = {}
        for group in self.groups[:most]:
            board = _board(group, self._tasks.get(group[0].task), lower_is_better)
            board = marked(board, tests) if tests else board
            first = firsts.setdefault(self._subject(group[0]), board)
            apart = None if first is board else _why_not_comparable(board, first)
            found.append(replace(board.cut(top), apart=apart))
        return found


def boards(
    scores: Iterable[ScoreRecord],
    tasks: Mapping[str, Item | None],
    top: int | None = None,
    lower_is_better: bool | None = None,
    tests: PairedTests | None = None,
) -> tuple[Board, ...]:
    return tuple(Page(scores, tasks).boards(top, lower_is_better, tests))


def _board(group: list[ScoreRecord], task: Item | None, lower: bool | None) -> Board:
    first = group[0]
    units = {proportion_scale(s.unit) for s in group if s.value is not None or s.subtasks}
    unit = "percent" if units == {100} else first.unit
    if len(units) > 1:
        unit = "fraction"
    lower, note = direction(group, task) if lower is None else (lower, None)
    notes = [note] if note else []
    numbers = [score for score in group if score.value is not None]
    if unit is None and numbers:
        notes.append("No unit is stated, so the scores are shown as written.")
    elif any(score.above_one for score in numbers) and proportion_scale(unit):
        notes.append("Scores with no unit are read as percent, since some in their card exceed 1.")
    if any(score.value is None and not score.subtasks for score in group):
        notes.append("Scores that are not numbers are left unranked.")
    if mixed := mixed_versions(score.harness_version for score in group):
        notes.append(mixed)
    pools = pools_of(group)
    notes += run_notes(pools)
    entries = in_order([entry_of(pool, unit) for pool in pools], lower, unit)
    name = task.name if task else name_from_id(first.task)
    setting = dict(sorted(first.setting.items()))
    return Board(first.task, name, first.metric, unit, lower, setting, entries, notes=tuple(notes))


def _why_not_comparable(board: Board, first: Board) -> str:
    metrics = ({"the metric": metric_name(each.metric)} for each in (board, first))
    reasons = [differences(*metrics), differences(board.setting, first.setting)]
    if any(reasons):
        return "; ".join(filter(None, reasons))
    if board.task != first.task:
        here, there = short_id(board.task), short_id(first.task)
        return (
            f"the task is {here} here and {there} there, and nothing says that they are run alike"
        )
    if board.unit != first.unit:
        here, there = board.unit or "not stated", first.unit or "not stated"
        return f"the unit is {here} here and {there} there"
    return "neither states a unit, and one may be out of 100 where the other is out of 1"
