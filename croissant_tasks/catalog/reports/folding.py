"""Answers a request for leaderboards: every board, or the few that a person reads first.

A folded answer never reads the scores of the metrics and tasks that it leaves out, nor those of a
large task's smaller subsets.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from ...base.messages import first_few, plural
from ...cards.metrics import metric_name
from ...jsonld.namespaces import CT
from ...results.facets import facets
from ...results.record import Item, ScoreRecord
from ..identities.benchmarks import Benchmarks, short_id
from ..index import lookups
from ..index.paired_tests import PairedTests
from .answers import Boards
from .board import Board
from .headlines import Headlines
from .leaderboard import Page, tasks_for
from .suite_averages import member_metrics
from .suites import suite_boards

_BOARDS, _ENTRIES, _INCOMPLETE = 12, 20, 10
_MANY_SCORES = 2_000
_BUNDLED = CT + "catalog/"
Counts = Mapping[str, Counter[str]]


@dataclass(frozen=True)
class Request:
    """`facets` holds values that a score's facets must have, such as its split."""

    reported: bool
    metric: str | None = None
    top: int | None = None
    lower_is_better: bool | None = None
    facets: tuple[tuple[str, Any], ...] = ()
    join_revisions: bool = False

    def keeps(self, score: ScoreRecord) -> bool:
        found = facets(score) if self.facets else None
        return all(getattr(found, name) == value for name, value in self.facets)


class Leaderboards:
    """For the tasks of one name, or else for all."""

    def __init__(self, source: lookups.Source, name: str | None, request: Request) -> None:
        self._source, self._request, self._is_named = source, request, name is not None
        self._benchmarks, self._tests = Benchmarks(source), PairedTests(source)
        self._verified: dict[str, list[ScoreRecord]] = defaultdict(list)
        verified = lookups.scores_by(source, "verified")
        for score in verified:
            self._verified[score.task].append(score)
        self._headlines = Headlines(verified, self._benchmarks)
        self._tasks: dict[str, Item | None] = {}
        if name is not None:
            self._tasks = tasks_for(source, self._benchmarks, name)
            self._ids = list(self._tasks)
        else:
            others = lookups.tasks_with_scores(source) if request.reported else ()
            own_first = sorted(others, key=lambda task: task.startswith(_BUNDLED))
            self._ids = list(dict.fromkeys([*sorted(self._verified), *own_first]))

    def of_tasks(self, tasks: Mapping[str, Item]) -> Leaderboards:
        """The same request for these tasks, as if one name stood for them. It reads nothing."""
        found = copy(self)
        found._tasks, found._ids, found._is_named = dict(tasks), list(tasks), True
        return found

    def whole(self) -> Boards:
        metric = self._request.metric
        scores = self._scores(self._ids, {metric_name(metric)} if metric else None)
        page = self._page(self._ids, scores)
        return Boards([*self.suites(), *self._ranked(page, len(page.groups))])

    def part(self, metrics: set[str], subsets: Collection[str] = ()) -> list[Board]:
        """The boards of these metrics, and only of `subsets` if given. "" stands for no subset."""
        by_metric = defaultdict(list)
        for score in self._scores(self._ids, metrics, subsets):
            if not subsets or score.setting.get("subset", "") in subsets:
                by_metric[metric_name(score.metric)].append(score)
        pages = (self._page(self._ids, scores) for scores in by_metric.values())
        return [board for page in pages for board in self._ranked(page, len(page.groups))]

    def folded(self) -> Boards:
        first = self.first(self.suites(), _BOARDS)
        answer = Boards(map(self._shortened, first))
        answer.folded = first.folded
        return answer

    def first(self, suites: list[Board], most: int) -> Boards:
        """The boards to read first, each with all its entries. `folded` names the others."""
        shown, boards_left = suites[:most], len(suites[most:])
        metrics_left: Counter[str] = Counter()
        subsets_left: list[str] = []
        tasks_left: list[str] = []
        for ids in self._pages():
            if len(shown) >= most:
                tasks_left += ids
                continue
            counts, items, scores = self._counts(ids), self._items(ids), []
            for task in ids:
                wanted = self._shown_metrics(task, items[task], counts[task])
                subsets = self._subsets(task, sum(counts[task][name] for name in wanted))
                scores += self._scores([task], wanted, subsets[:_BOARDS])
                subsets_left += subsets[_BOARDS:]
                metrics_left.update({k: n for k, n in counts[task].items() if k not in wanted})
            page = self._page(ids, scores)
            found = self._ranked(page, most - len(shown))
            shown, boards_left = shown + found, boards_left + len(page.groups) - len(found)
        answer = Boards(shown)
        metrics = sorted(metrics_left, key=lambda name: (-metrics_left[name], name))
        metrics = [] if self._request.metric else metrics
        answer.folded = _fold_note(boards_left, subsets_left, metrics, tasks_left)
        return answer

    def _shown_metrics(self, task: str, item: Item | None, counts: Counter[str]) -> set[str]:
        metric = self._request.metric
        return {metric_name(metric)} if metric else self._headlines.of(task, item, counts)

    def _pages(self) -> Iterable[list[str]]:
        """The tasks that have scores, with those of one benchmark together."""
        if not self._is_named:
            return ([task] for task in self._ids)
        pages: dict[object, list[str]] = defaultdict(list)
        counts = self._counts(self._ids)
        for task in filter(counts.get, self._ids):
            pages[self._benchmarks.of(task) or task].append(task)
        return pages.values()

    def _page(self, ids: list[str], scores: list[ScoreRecord]) -> Page:
        return Page(scores, self._items(ids), self._benchmarks, joined=self._is_named)

    def _ranked(self, page: Page, most: int) -> list[Board]:
        return page.boards(self._request.top, self._request.lower_is_better, self._tests, most)

    def _items(self, ids: list[str]) -> dict[str, Item | None]:
        if self._is_named:
            return {task: self._tasks[task] for task in ids}
        return dict.fromkeys(ids) | lookups.items_by_id(self._source, ids)

    def _counts(self, ids: list[str]) -> Counts:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        if self._request.reported:
            for task, metric, count in self._source.ask("measured-of", ids=ids):
                counts[task][metric] = int(count)
        else:
            for score in self._scores(ids, None):
                counts[score.task][metric_name(score.metric)] += 1
        return counts

    def _subsets(self, task: str, scores: int) -> list[str]:
        """A task's subsets, those with most systems first, if it is too large to read whole."""
        if scores < _MANY_SCORES or self._request.facets or not self._request.reported:
            return []
        systems = {subset: int(n) for subset, n in self._source.ask("subsets", ids=[task])}
        return sorted(systems, key=lambda subset: (-systems[subset], subset))

    def _scores(
        self, ids: list[str], metrics: set[str] | None, subsets: Collection[str] = ()
    ) -> list[ScoreRecord]:
        """With `subsets`, the scores of other subsets are left out."""
        subsets = subsets or [value for name, value in self._request.facets if name == "subset"]
        if not self._request.reported:
            own = (score for task in ids for score in self._verified.get(task, ()))
            found = [s for s in own if metrics is None or metric_name(s.metric) in metrics]
        elif subsets:
            found = lookups.scores_in_subsets(self._source, ids, metrics, subsets)
        else:
            found = lookups.scores_of(self._source, ids, metrics)
        return list(filter(self._request.keeps, found))

    def suites(self) -> list[Board]:
        return [
            b for item in self._tasks.values() if item and item.members for b in self._suite(item)
        ]

    def _suite(self, suite: Item) -> list[Board]:
        request, ids = self._request, list(dict.fromkeys(m["task"] for m in suite.members))
        items = lookups.items_by_id(self._source, ids)
        unfixed = [member["task"] for member in suite.members if "metric" not in member]
        counts = self._counts(unfixed)
        usual = {task: self._headlines.of(task, items.get(task), counts[task]) for task in unfixed}
        members = member_metrics(suite, usual, request.metric)
        subsets = {member.setting.get("subset", "") for member in members}
        metrics = {member.metric for member in members}
        scores = self._scores(ids, metrics, subsets if all(subsets) else ())
        found = suite_boards(
            suite, members, scores, items, request.lower_is_better, request.join_revisions
        )
        return [board.cut(request.top) for board in found]

    def _shortened(self, board: Board) -> Board:
        """A list without ranks is not cut, since its end may be its best."""
        whole = [entry for entry in board.entries if not entry.lacks]
        lacking = [entry for entry in board.entries if entry.lacks]
        is_cut = self._request.top is None and board.lower_is_better is not None
        kept = (*(whole[:_ENTRIES] if is_cut else whole), *lacking[:_INCOMPLETE])
        if not (more := len(board.entries) - len(kept)):
            return board
        note = f"Folded: {plural(more, 'more entry', 'more entries')}. --all shows them."
        return replace(board, entries=kept, notes=(note, *board.notes))


def _fold_note(boards: int, subsets: list[str], metrics: list[str], tasks: list[str]) -> str | None:
    parts = []
    if boards:
        parts.append(f"{plural(boards, 'more board')} (choose with --subset, --split or --shots)")
    if subsets:
        names = first_few(subsets, 2)
        parts.append(f"{plural(len(subsets), 'more subset')} ({names}; choose with --subset)")
    if metrics:
        names = first_few(metrics, 3)
        parts.append(f"{plural(len(metrics), 'other metric')} ({names}; choose with --metric)")
    if tasks:
        names = first_few([short_id(task).removeprefix(_BUNDLED) for task in tasks], 2)
        parts.append(f"{plural(len(tasks), 'more task')} ({names}; name one)")
    return f"Folded: {', '.join(parts)}. --all shows everything." if parts else None
