"""The boards on a task's page: the one that it opens on, and the rest in pieces of bounded size.

Planning the pieces reads only counts, so making one page or piece never ranks every board.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

from ...catalog.index import lookups
from ...catalog.reports.answers import Boards
from ...catalog.reports.board import Board
from ...catalog.reports.folding import Leaderboards
from ...catalog.reports.headlines import natural_order
from ...results.record import Item
from ..context import Context
from .view import SUITE_MEAN, address

# About how many scores a piece holds. One metric on one subset is never split.
_PIECE = 1_000


class Piece(NamedTuple):
    """Whole metrics, or else some subsets of one metric."""

    metrics: tuple[str, ...]
    subsets: tuple[str, ...] = ()


def _tasks_shown(context: Context, task: str) -> dict[str, Item]:
    """It, its benchmark's other tasks and, unless it has scores of its own, its subtasks."""
    contents, identity = context.map.contents, context.benchmarks.of(task)
    alike = context.benchmarks.members(identity) if identity else []
    has_scores = lookups.for_ids(context.snapshot, "measured-of", [task])
    parts = [] if has_scores else [part.id for part in contents.family(contents.tasks[task])]
    return {iri: contents.tasks[iri] for iri in (task, *alike, *parts) if iri in contents.tasks}


class TaskBoards:
    def __init__(self, context: Context, everything: Leaderboards, task: str) -> None:
        self._source, self._tasks = context.snapshot, _tasks_shown(context, task)
        self._boards = everything.of_tasks(self._tasks)
        self._counts: Counter[str] = Counter()
        for _, metric, count in self._source.ask("measured-of", ids=list(self._tasks)):
            self._counts[metric] += int(count)

    @cached_property
    def _suites(self) -> list[Board]:
        return self._boards.suites()

    @cached_property
    def _first(self) -> Boards:
        return self._boards.first(self._suites, 1)

    @property
    def headline(self) -> Board | None:
        """The first board of `ct catalog leaderboard --reported`."""
        return next(iter(self._first), None)

    @property
    def has_others(self) -> bool:
        return self._first.folded is not None

    @cached_property
    def _subset_runs(self) -> list[tuple[str, ...]]:
        """The subsets in order, cut so that each run's scores of the largest metric fill a piece."""
        ids, most = list(self._tasks), max(self._counts.values(), default=0)
        if most <= _PIECE:
            return []
        systems = {subset: int(n) for subset, n in self._source.ask("subsets", ids=ids)}
        if lookups.scores_in_subsets(self._source, ids, None, ()):
            systems[""] = max(systems.values(), default=1)
        room = sum(systems.values()) / math.ceil(most / _PIECE)
        return _packed({name: systems[name] for name in sorted(systems, key=natural_order)}, room)

    @cached_property
    def pieces(self) -> list[Piece]:
        counts = {name: self._counts[name] for name in sorted(self._counts, key=natural_order)}
        small = {name: count for name, count in counts.items() if count <= _PIECE}
        has_members = any(task.members for task in self._tasks.values())
        return [
            *[Piece((SUITE_MEAN,))] * has_members,
            *map(Piece, _packed(small, _PIECE)),
            *(Piece((m,), run) for m in counts if m not in small for run in self._subset_runs),
        ]

    def ranked(self, piece: Piece) -> list[Board]:
        if piece.metrics == (SUITE_MEAN,):
            return self._suites
        return self._boards.part(set(piece.metrics), frozenset(piece.subsets))

    def index(self) -> dict[str, Any]:
        """Each metric has its first piece. A split one has a piece for each run of `subsets`."""
        metrics: dict[str, list[Any]] = {}
        for place, piece in enumerate(self.pieces):
            for name in piece.metrics:
                metrics.setdefault(name, [name, place, bool(piece.subsets)])
        if not self._suites:
            metrics.pop(SUITE_MEAN, None)
        first = self.headline and address(self.headline)
        order = sorted(metrics, key=lambda m: (not first or m != first["metric"], natural_order(m)))
        listed = [metrics[name] for name in order]
        return {"headline": first, "metrics": listed, "subsets": self._subset_runs}


def _packed(sizes: dict[str, int], room: float) -> list[tuple[str, ...]]:
    """Keeps the order. A name that is larger than `room` stands alone."""
    runs: list[list[str]] = []
    used = math.inf
    for name, size in sizes.items():
        if used + size > room:
            runs.append([])
            used = 0
        runs[-1].append(name)
        used += size
    return list(map(tuple, runs))
