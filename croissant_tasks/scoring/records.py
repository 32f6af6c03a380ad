"""The table of scores by record, and the score that it adds up to.

Every evaluator gives one. Subtasks, intervals, paired tests and explanations all read it.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.messages import first_few, quote
from ..cards.model.score import Score
from ..errors import CroissantTasksError, ScoringError
from ..tables.cells import EVERY, Cells
from .columns import Floats, Indices, Mean, RootMean, Scorer

MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class Measure:
    """One metric, ready to score any selection of the records."""

    name: str
    unit: str
    scorer: Scorer
    # Whether someone else judged each record, and we only add the judgements up.
    judged: bool = False
    # How subtasks combine: pooled, macro or weighted.
    aggregation: str = "pooled"

    @property
    def values(self) -> Floats | None:
        """Each record's score, if the metric is their mean. Corpus metrics have none."""
        return self.scorer.values if isinstance(self.scorer, Mean) else None

    def of(self, at: Indices) -> float:
        """NaN where the libraries find the metric undefined, which they signal in several ways."""
        with warnings.catch_warnings(action="ignore"):
            try:
                return self.scorer(at)
            except ValueError:
                return math.nan

    def of_all(self, size: int) -> float:
        """The score of all records, pooled. A mean needs no list of their rows."""
        if isinstance(self.scorer, Mean | RootMean):
            with np.errstate(all="ignore"):
                return self.scorer(EVERY)
        return self.of(np.arange(size))

    def overall(self, parts: Sequence[Indices]) -> float:
        """The score of all records, which are given subtask by subtask."""
        if self.aggregation == "pooled" or len(parts) == 1:
            rows = np.concatenate(parts)
            rows.sort()
            return self.of(rows)
        weights = [len(part) if self.aggregation == "weighted" else 1 for part in parts]
        return float(np.average([self.of(part) for part in parts], weights=weights))


@dataclass(frozen=True, kw_only=True)
class RecordTable:
    """Every column has one entry for each record that is scored."""

    # The file of outputs, for messages.
    file: str
    ids: Cells
    # The first is the primary one.
    measures: tuple[Measure, ...]
    # The truth and the answer as they were compared, after extraction. None stands for no answer.
    truths: Cells | None = None
    answers: Cells | None = None
    groups: Sequence[str] | None = None
    # Records of one cluster, such as the questions on one passage, are not independent.
    clusters: Sequence[str] | None = None
    # A short hash of each record's prompt.
    prompts: Sequence[str | None] | None = None
    # The rows with no prediction, with one that holds no answer, and with one that was cut off.
    missing: Sequence[int] = ()
    null: Sequence[int] = ()
    cut_off: Sequence[int] = ()
    # Rows that have less than a whole answer in some other way, by what to say of them.
    lacking: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # Missing and null predictions that the evaluator left out, so that they have no row.
    skipped_missing: int = 0
    skipped_null: int = 0
    duplicate: int = 0
    extra: int = 0
    notes: tuple[str, ...] = ()
    # Sentences on where a log's own answers or scores are not those that its responses give.
    contradictions: tuple[str, ...] = ()
    # See `Score.outdated`.
    outdated: bool = False

    @cached_property
    def members(self) -> dict[str, Indices]:
        """The rows of each subtask."""
        members: dict[str, list[int]] = {}
        for row, group in enumerate(self.groups or ()):
            members.setdefault(group, []).append(row)
        return {group: np.array(members[group], np.intp) for group in sorted(members)}

    @property
    def parts(self) -> list[Indices]:
        return list(self.members.values()) or [np.arange(len(self.ids))]

    def draw(self, random: np.random.Generator) -> list[Indices]:
        """One bootstrap resample. It keeps each subtask, and takes clusters whole."""
        if self.clusters is None:
            return [random.choice(rows, len(rows)) for rows in self.parts]
        return [
            np.concatenate([found[n] for n in random.integers(len(found), size=len(found))])
            for found in self._clusters_by_part
        ]

    @cached_property
    def _clusters_by_part(self) -> list[list[Indices]]:
        names = self.clusters or ()
        spans = len(set(zip(names, self.groups or names, strict=True))) > len(set(names))
        is_pooled = all(measure.aggregation == "pooled" for measure in self.measures)
        found = []
        # A pooled score needs no subtask kept, so there a cluster stays whole across subtasks.
        for rows in [np.arange(len(names))] if spans and is_pooled else self.parts:
            members: dict[Any, list[int]] = {}
            for row in rows.tolist():
                members.setdefault(names[row], []).append(row)
            found.append([np.array(cluster, np.intp) for cluster in members.values()])
        return found


def summarise(table: RecordTable, resamples: int = 0) -> Score:
    """The score by the primary metric, with the others beside it."""
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise CroissantTasksError(f"A bootstrap takes at most {MAX_RESAMPLES:,} resamples.")
    first, *others = (_score(table, measure, resamples) for measure in table.measures)
    notes = list(table.notes)
    for score in (first, *others):
        if undefined := [quote(name) for name in table.members if name not in score.groups]:
            notes.append(f"{score.metric} has no value on {first_few(undefined, 5)}.")
    return replace(first, others=tuple(others), notes=tuple(notes), outdated=table.outdated)


def _score(table: RecordTable, measure: Measure, resamples: int) -> Score:
    value = measure.overall(table.parts) if table.members else measure.of_all(len(table.ids))
    groups = {group: measure.of(rows) for group, rows in table.members.items()}
    if not math.isfinite(value):
        undefined = [quote(name) for name, own in groups.items() if not math.isfinite(own)]
        raise ScoringError(
            f"{table.file}: {measure.name} is not defined for {first_few(undefined, 5) or 'these rows'}. "
            "It needs finite values and, in each subtask, more than one class or distinct number."
        )
    interval = None
    if resamples:
        random = np.random.default_rng(0)
        values = np.array([measure.overall(table.draw(random)) for _ in range(resamples)])
        if (usable := values[np.isfinite(values)]).size:
            low, high = np.quantile(usable, [0.025, 0.975])
            interval = (float(low), float(high))
    return Score(
        measure.name,
        value,
        measure.unit,
        len(table.ids),
        len(table.missing) + table.skipped_missing,
        len(table.null) + table.skipped_null,
        table.duplicate,
        table.extra,
        {group: found for group, found in groups.items() if math.isfinite(found)},
        interval,
    )
