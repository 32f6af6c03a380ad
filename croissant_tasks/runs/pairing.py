"""Lines up two systems' runs on the records that both have, if the metric and data are the same."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..base.messages import plural
from ..cards.metrics import metric_key
from ..results.setting import evaluator_facts
from ..scoring.columns import Indices, Mean
from ..scoring.paired import Outcome, Unpaired, paired_test
from ..scoring.records import Measure
from .record import TRUTH
from .scored import Scored, rows_by_name

# Their parameters only say when an answer is right, as extraction does.
_RIGHT_OR_WRONG = ("accuracy", "exact_match")
# How far truths must agree, beyond chance, for two runs to be on revisions of one dataset.
_AGREEMENT_IN_ONE_TASK, _AGREEMENT_ACROSS_TASKS = 0.5, 0.9


@dataclass(frozen=True)
class Pair:
    """Each side is one system: a run, or several whose scores are averaged, each seed once."""

    first: Sequence[Scored]
    second: Sequence[Scored]

    @cached_property
    def ids(self) -> list[str]:
        """Sorted, so that neither run's order changes a resample."""
        own, *others = (run.columns["id"] for run in (*self.first, *self.second))
        return sorted(set(own).intersection(*others))

    def _rows(self, run: Scored) -> list[int]:
        places = {key: row for row, key in enumerate(run.columns["id"])}
        return [places[key] for key in self.ids]

    def columns(self, key: str) -> list[list[Any] | None]:
        """Each side's values for the shared records, from its first run."""
        return [
            [run.columns[key][row] for row in self._rows(run)] if key in run.columns else None
            for run in (self.first[0], self.second[0])
        ]

    @cached_property
    def measures(self) -> tuple[Measure, Measure]:
        _require_same_metric(self.first[0], self.second[0])
        self._require_same_data()
        ways = set.intersection(*(run.aggregations for run in (*self.first, *self.second)))
        if not ways:
            raise Unpaired("they combine their subtasks in different ways")
        way = "pooled" if "pooled" in ways else min(ways)
        return self._measure(self.first, way), self._measure(self.second, way)

    def _measure(self, runs: Sequence[Scored], aggregation: str) -> Measure:
        seeds, score = Counter(own.run.seed for own in runs), runs[0].score
        weights = [1 / seeds[own.run.seed] for own in runs]
        parts = [(own.measure, np.array(self._rows(own), np.intp)) for own in runs]
        values = [found.values[rows] for found, rows in parts if found.values is not None]

        def scorer(at: Indices) -> float:
            return float(np.average([found.of(rows[at]) for found, rows in parts], None, weights))

        own = Mean(np.average(values, 0, weights)) if len(values) == len(parts) else scorer
        return Measure(score.metric, score.unit, own, aggregation=aggregation)

    @cached_property
    def groups(self) -> list[str] | None:
        return next(filter(None, self.columns("subtask")), None)

    @property
    def scores(self) -> tuple[float, float]:
        """Each side's score on the shared records."""
        parts = rows_by_name(self.groups or [None] * len(self.ids))
        return self.measures[0].overall(parts), self.measures[1].overall(parts)

    def test(self) -> Outcome:
        first, second = self.measures
        clusters = next(filter(None, self.columns("cluster")), None)
        return paired_test(first, second, self.groups, clusters, len(self.ids))

    def _require_same_data(self) -> None:
        one, other = self.first[0], self.second[0]
        if not self.ids:
            raise Unpaired("they have no record's id in common")
        is_one_task = one.run.task == other.run.task
        truths = self.columns("truth")
        if one.run.files.get(TRUTH) == other.run.files.get(TRUTH) and (is_one_task or all(truths)):
            return
        scopes = [own.contract.data_scope for own in (one, other)]
        is_numbered = not (one.evaluator.id_field and other.evaluator.id_field)
        if is_numbered and scopes[0].split != scopes[1].split:
            raise Unpaired("they are on different splits, whose records have only row numbers")
        if truths[0] is None or truths[1] is None:
            if not is_one_task and scopes[0].records_hash != scopes[1].records_hash:
                raise Unpaired(
                    "they are of different tasks, and no truth shows that the data is one"
                )
            return
        size, same = len(self.ids), sum(map(operator.eq, truths[0], truths[1]))
        counts = Counter(truths[1])
        chance = sum(counts[truth] for truth in truths[0]) / size
        least = _AGREEMENT_IN_ONE_TASK if is_one_task else _AGREEMENT_ACROSS_TASKS
        if same - chance < least * (size - chance):
            raise Unpaired(
                f"the truths differ for {size - same:,} of their {plural(size, 'shared id')}, so "
                "the data is not the same"
            )


def _require_same_metric(one: Scored, other: Scored) -> None:
    ours, theirs, name = one.evaluator, other.evaluator, one.score.metric
    if metric_key(ours.metric) != metric_key(theirs.metric) or one.score.unit != other.score.unit:
        raise Unpaired(f"their {name} is not the same metric in the same unit")
    if _grader(one) != _grader(other):
        raise Unpaired(f"their {name} comes from different code, tests or judges")
    # A harness's parameters describe its whole task, and the name of a score says what it is.
    if ours.harness or theirs.harness or metric_key(ours.metric) in _RIGHT_OR_WRONG:
        return
    if one.applied.parameters != other.applied.parameters:
        raise Unpaired(f"their {name} has different parameters")


def _grader(scored: Scored) -> list[str | None]:
    facts = evaluator_facts(scored.evaluator)
    return [facts.get(key) for key in ("command", "code", "code_tests", "judge")]
