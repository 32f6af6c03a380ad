"""Cuts a system's scores into pieces of bounded size, each of which is read without the others.

A piece holds whole benchmarks, or else a share of the subsets of one that is too large for that.
"""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from ...cards.metrics import metric_name
from ...results.record import Item, Part, ScoreRecord
from ..identities.benchmarks import Benchmarks
from ..identities.systems import Written
from ..index.index import Snapshot
from ..index.record_rows import Metrics, part_scores, read_parts
from .comparability import with_unit
from .headlines import natural_order
from .system_scores import STEP, particulars, step_of, task_names

PIECE = 2000
# A benchmark with more scores of one system than this is slow to read, and gets no headline.
_MOST_QUOTED = 20_000
_MOST_HEADLINES = 3
# The subsets that stand for a whole task.
_WHOLE = ("", "default", "all")


class Found(NamedTuple):
    written: Written
    record: ScoreRecord


@dataclass(frozen=True)
class Benchmark:
    """`subject` is the benchmark's name, or the id of a task that has no identity."""

    subject: str
    name: str
    tasks: tuple[str, ...]
    size: int
    pieces: range


class SystemPieces:
    """`sizes` has the system's number of scores on each task, in the order to show.

    `headlines` has the metrics that each task is quoted by.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        identities: Benchmarks,
        written: Sequence[Written],
        items: Mapping[str, Item],
        sizes: Mapping[str, int],
        headlines: Mapping[str, set[str]],
    ) -> None:
        self._snapshot, self.written, self._items = snapshot, written, items
        self._heads = headlines
        self.names = task_names(identities, {task: items[task] for task in sizes})
        subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
        for task in sizes:
            known = identities.of(task)
            subjects[(known.name, known.name) if known else (task, self.names[task])].append(task)
        self.benchmarks: list[Benchmark] = []
        self.count = room = 0
        for (subject, name), tasks in subjects.items():
            size = sum(sizes[task] for task in tasks)
            first = self.count - 1
            if size > room:
                first, room = self.count, PIECE
                self.count += math.ceil(size / PIECE)
            room -= size
            pieces = range(first, self.count)
            self.benchmarks.append(Benchmark(subject, name, tuple(tasks), size, pieces))
        # The last benchmark of several pieces that was parsed, since its next piece is wanted soon.
        self._wide: tuple[Benchmark, list[tuple[tuple[Written, str], Part]]] | None = None

    def _parts(self, tasks: Iterable[str]) -> list[tuple[tuple[Written, str], Part]]:
        ids = list(tasks)
        return [
            ((written, shared), part)
            for written in self.written
            for shared, own in sorted(
                self._snapshot.ask("scores-of-system", system=written.stored, ids=ids)
            )
            for part in read_parts(own)
        ]

    def _found(
        self, parts: Iterable[tuple[tuple[Written, str], Part]], metrics: Metrics = None
    ) -> list[Found]:
        """A score that several cards repeat exactly counts once."""
        found = {
            (written, particulars(record)): record
            for (written, shared), own in groupby(parts, itemgetter(0))
            for record in part_scores(shared, map(itemgetter(1), own), metrics)
        }
        return [Found(key[0], with_unit(s, self._items[s.task])) for key, s in found.items()]

    def piece(self, number: int) -> list[Found]:
        own = [each for each in self.benchmarks if number in each.pieces]
        if len(pieces := own[0].pieces) == 1:
            parts = self._parts(task for each in own for task in each.tasks)
        else:
            if not self._wide or self._wide[0] is not own[0]:
                self._wide = own[0], self._parts(own[0].tasks)
            parts, place = self._wide[1], pieces.index(number)
            parts = parts[
                len(parts) * place // len(pieces) : len(parts) * (place + 1) // len(pieces)
            ]
        return sorted(self._found(parts), key=self._position)

    def _position(self, found: Found) -> tuple[Any, ...]:
        """The headline first, in its best attested and most usual setting, at the last checkpoint."""
        record, metric = found.record, metric_name(found.record.metric)
        setting = record.setting
        return (
            metric not in self._heads[record.task],
            not record.verified,
            natural_order(metric),
            setting.get("split", "test") != "test",
            -_step(found),
            setting.get("subset", "") not in _WHOLE,
            record.task,
            sorted(setting.items()),
        )

    def quoted(self, benchmarks: Sequence[Benchmark]) -> Iterator[tuple[Benchmark, list[Found]]]:
        """Each benchmark's scores by its headline metric, or by another if the system lacks that."""
        tasks = [task for each in benchmarks if each.size <= _MOST_QUOTED for task in each.tasks]
        wanted = {metric for task in tasks for metric in self._heads[task]}
        by_task = defaultdict(list)
        for found in self._found(self._parts(tasks), wanted):
            if metric_name(found.record.metric) in self._heads[found.record.task]:
                by_task[found.record.task].append(found)
        others = self._found(self._parts(task for task in tasks if task not in by_task))
        for found in sorted(others, key=self._position):
            own = by_task[found.record.task]
            own += [found] if not own or own[0].record.metric == found.record.metric else []
        for each in benchmarks:
            yield each, sorted((f for t in each.tasks for f in by_task[t]), key=self._position)

    def headlines(
        self, benchmarks: Sequence[Benchmark]
    ) -> Iterator[tuple[Benchmark, list[list[Found]]]]:
        """A few lines for each benchmark. A line is one score, or those of an evaluation's subsets.

        No line is chosen for its value, and subsets are never averaged.
        """
        for benchmark, scores in self.quoted(benchmarks):
            lines: dict[tuple[Any, ...], list[Found]] = defaultdict(list)
            last: dict[tuple[Any, ...], float] = {}
            for found in scores:
                record, variant = found.record, found.written.variant
                rest = sorted(pair for pair in record.setting.items() if pair[0] != "subset")
                series = record.task, record.metric, STEP.sub("", variant or ""), *rest
                step = _step(found)
                if step == math.inf or step == last.setdefault(series, step):
                    lines[series, step, record.origin, record.seed, record.unit].append(found)
            yield benchmark, [_line(line) for line in lines.values()][:_MOST_HEADLINES]

    @cached_property
    def sources(self) -> set[str]:
        rows = (self._snapshot.ask("evaluations-of-system", system=w.stored) for w in self.written)
        return {json.loads(shared).get("source") for own in rows for (shared,) in own} - {None, ""}


def _step(found: Found) -> float:
    """A system that is no checkpoint comes after all of them."""
    step = step_of(found.written.variant)
    return math.inf if step is None else step


def _line(scores: list[Found]) -> list[Found]:
    """The score on the whole task if there is one, or else the numbers from the lowest up."""
    numbers = [found for found in scores if found.record.value is not None]
    if len(numbers) < 2 or scores[0].record.setting.get("subset", "") in _WHOLE:
        return scores[:1]
    return sorted(numbers, key=lambda found: found.record.value or 0)
