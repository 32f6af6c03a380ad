"""Makes the table of scores by record for a task, or for a group of tasks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ....base.json_text import Json
from ....base.messages import plural
from ....errors import ScoringError
from ....tables.cells import Cells
from ...columns import Indices, Mean, Scorer
from ...records import Measure, RecordTable
from ..samples import read_samples
from . import measure_name
from .aggregations import MEANS, aggregation
from .task import TaskScorer

_EXAMPLES = 3


def record_table(
    parameters: Json, outputs: Path, truth: Path, variants: Collection[str]
) -> tuple[int, RecordTable]:
    """Also returns how many records contradict the log."""
    stated = parameters["measures"]
    tasks = {name: TaskScorer(own, stated, variants) for name, own in parameters["tasks"].items()}
    only = next(iter(tasks))
    rows: dict[str, list[int]] = defaultdict(list)
    ids, truths, answers, groups, prompts, missing, null, faults = (list[Any]() for _ in range(8))
    contradicted = 0
    for row, sample in enumerate(read_samples(outputs, truth)):
        try:
            answer, fault = tasks[sample.subtask or only].add(sample)
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
            message = f"{outputs.name}: record {sample.id} cannot be scored: {error}."
            raise ScoringError(message) from None
        if fault and (contradicted := contradicted + 1) <= _EXAMPLES:
            faults.append(f"In record {sample.id}, {fault}.")
        if answer is None:
            (missing if sample.output is None else null).append(row)
        rows[sample.subtask or only].append(row)
        ids.append(sample.id)
        groups.append(sample.subtask)
        prompts.append(sample.prompt_hash)
        truths.append(_as_text(sample.truth.get("target"), sample.truth))
        answers.append(_as_text(answer, sample.truth))
    if contradicted:
        count = f"{contradicted:,} of {plural(len(ids), 'record')}"
        faults.insert(0, f"The log does not say what the responses give for {count}.")
    members = [(tasks[name], np.array(own, np.intp)) for name, own in rows.items()]
    return contradicted, RecordTable(
        file=outputs.name,
        ids=Cells(ids),
        measures=tuple(_measure(measure, members, len(ids)) for measure in stated),
        truths=Cells(truths),
        answers=Cells(answers),
        groups=groups if any(groups) else None,
        prompts=prompts if any(prompts) else None,
        missing=missing,
        null=null,
        notes=tuple(f"The log fits this reading: {variant}." for variant in variants),
        contradictions=tuple(faults),
    )


def _as_text(value: Any, truth: Json) -> str | None:
    """A choice is shown by its text."""
    if type(value) is int and 0 <= value < len(truth.get("choices", ())):
        value = truth["choices"][value]
    return None if value is None else str(value)


def _measure(stated: Json, members: list[tuple[TaskScorer, Indices]], count: int) -> Measure:
    name, by_size = measure_name(stated["metric"], stated["filter"]), stated.get("bySize", True)
    owners = [(task, rows) for task, rows in members if name in task.items]
    judged = any(name in task.judged for task, _ in owners)
    try:
        parts = [_Part(task.aggregations[name], task.items[name], rows) for task, rows in owners]
    except (TypeError, ValueError, LookupError):
        raise ScoringError(f"The log's scores for {name} are not of one kind of number.") from None
    if len(owners) == len(members) and all(part.is_mean for part in parts):
        values = np.empty(count)
        for part in parts:
            values[part.rows] = part.numbers
        return Measure(name, stated["unit"], Mean(values), judged, "pooled" if by_size else "macro")
    return Measure(name, stated["unit"], _mean_of_tasks(parts, by_size, count), judged)


class _Part:
    """One task's items for one metric."""

    def __init__(self, name: str, items: list[Any], rows: Indices) -> None:
        how, has = aggregation(name), np.array([item is not None for item in items])
        self.rows, self._score = rows, how.score
        self.numbers = how.rows([item for item in items if item is not None])
        # For each of the task's records, its row among the numbers, or -1.
        self.places = np.where(has, np.cumsum(has) - 1, -1)
        is_whole = name in MEANS and self.numbers.shape == rows.shape
        self.is_mean = is_whole and not np.isnan(self.numbers).any()

    def score(self, places: Indices) -> float:
        known = places[places >= 0]
        return self._score(self.numbers[known]) if len(known) else math.nan


def _mean_of_tasks(parts: list[_Part], by_size: bool, count: int) -> Scorer:
    """A group's score is the mean of its tasks' scores, whatever the metric."""
    owner, place = np.full(count, -1), np.full(count, -1)
    for number, part in enumerate(parts):
        owner[part.rows], place[part.rows] = number, part.places

    def score(at: Indices) -> float:
        at = at[owner[at] >= 0]
        if not len(at):
            return math.nan
        at = at[np.argsort(owner[at], kind="stable")]
        present, starts, sizes = np.unique(owner[at], return_index=True, return_counts=True)
        split = np.split(place[at], starts[1:])
        values = [parts[number].score(own) for number, own in zip(present, split, strict=True)]
        return (
            values[0]
            if len(values) == 1
            else float(np.average(values, None, sizes if by_size else None))
        )

    return score
