"""Joins predictions to their truth, and counts missing, null, duplicate and extra ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.messages import agree, first_few, plural, quote
from ..cards.model.evaluator import Evaluator
from ..errors import ScoringError
from ..tables.cells import Cells, Selection
from ..tables.reader import Table
from ..tables.standards import SPARSE
from .columns import NO_GROUP, Column, Rows, group_names, label, naming
from .extract import extracted
from .pairs import ABSENT, pair, read_ids, where
from .reshape import by_record, only_records, with_column
from .text_rules import keeps_spaces, null_words, reads_text, takes_samples


@dataclass(frozen=True)
class Joined:
    rows: Rows
    groups: list[str] | None
    clusters: list[str] | None
    # The rows whose prediction is missing or null, and how many of each were skipped.
    missing: list[int]
    null: list[int]
    skipped: tuple[int, int]
    duplicate: int
    extra: int
    # Gives another column of the predictions, if they have it.
    output: Callable[[str], list[Any] | None]


def _prediction_column(evaluator: Evaluator, predictions: Table, same_file: bool) -> str:
    """A separate file of predictions may name its column after the truth field."""
    if evaluator.prediction_field:
        return evaluator.prediction_field
    name = evaluator.truth_field
    if name and not same_file and not predictions.find("prediction") and predictions.find(name):
        return name
    return "prediction"


def join(evaluator: Evaluator, predictions: Table, truth: Table | None) -> Joined:
    """Without `truth`, each row of `predictions` holds its own truth."""
    predictions, truth = only_records(predictions), truth and only_records(truth)
    name = _prediction_column(evaluator, predictions, truth is None)
    if truth is None and name == evaluator.truth_field:
        raise ScoringError(
            f'"{name}" is named as both truth and prediction, so it would always be right.'
        )
    predictions = _answers(evaluator, predictions, name, has_truth=truth is None)
    source = truth or predictions
    if evaluator.extract_truth and evaluator.truth_field:
        source = _extracted(source, evaluator.truth_field, evaluator.extract_truth)
    values = predictions.column(name) if predictions.size or truth is None else Cells([])
    ids, own, found, duplicate, extra = pair(evaluator, predictions, truth)

    keep = np.ones(len(ids), dtype=bool)
    for field, value in evaluator.filter.items():
        cells = source.column(field).values
        spell = naming(cells)
        allowed = set(map(spell, value if isinstance(value, list) else [value]))
        keep &= np.array([spell(cell) in allowed for cell in cells], bool)[own]
    answers = source.column(evaluator.truth_field) if evaluator.truth_field else Cells([])
    if evaluator.truth_field and evaluator.on_null_truth == "skip":
        keep &= ~answers.empty_or([""])[own]
    is_null = _are_null(values, null_words(evaluator, values, answers), found)
    is_missing = (found == ABSENT) & (evaluator.output_format not in SPARSE)
    counts = int((is_missing & keep).sum()), int((is_null & keep).sum())
    # The rows of truth that count, whether or not they are answered.
    wanted = np.arange(source.size)[own][keep] if evaluator.group_field else own
    for absent, policy, what in (
        (is_missing, evaluator.on_missing, "no"),
        (is_null, evaluator.on_null, "a null"),
    ):
        rows = np.flatnonzero(absent & keep)
        if rows.size and policy == "error":
            raise ScoringError(
                f"{predictions.path}: {rows.size} of the records have {what} prediction, such as "
                f"id {quote(ids[rows[0]])}, and the evaluator allows none."
            )
        if policy == "skip":
            keep &= ~absent
    if not keep.any():
        raise ScoringError(f"{source.path}: no record is left to score.")

    missing, null = (np.flatnonzero(absent[keep]).tolist() for absent in (is_missing, is_null))
    if reads_text(evaluator) and evaluator.fill_value is None:
        # Any text is scored as it stands, as the metric's library would, though it counts as null.
        is_null = _are_null(values, (), found)
    if not keep.all():
        left = np.flatnonzero(keep)
        ids, own, found = ids.take(left), left if isinstance(own, slice) else own[left], found[left]
    matched = found
    if (is_null := is_null[keep]).any():
        found = np.where(is_null, ABSENT, found)
    trim = not keeps_spaces(evaluator)
    if not trim and predictions.size and predictions.fetch_untrimmed:
        values = predictions.column(name, trim=False)
    column = _column(name, values.take(found), found, predictions)
    if evaluator.fill_value is not None:
        pairs = zip(column.values, found.tolist(), strict=True)
        filled = [evaluator.fill_value if row == ABSENT else value for value, row in pairs]
        column = replace(column, cells=Cells(filled))

    def record_field(field: str) -> Column:
        return _column(field, source.column(field, trim=False).take(own), own, source)

    def names(field: str | None) -> list[str] | None:
        if not field:
            return None
        found = group_names(source.column(field).take(own).values)
        if count := found.count(NO_GROUP):
            joined.notes.append(
                f'{plural(count, "record has", "records have")} no "{field}", and '
                f"{agree(count, 'is', 'are')} put under {quote(NO_GROUP)}."
            )
        return found

    def output(field: str) -> list[Any] | None:
        has_it = predictions.find(field)
        return predictions.column(field).take(matched).values if has_it else None

    given = _truth(evaluator, answers, own, source) if evaluator.truth_field else None
    if given and not trim and given.is_untyped:
        given = replace(given, cells=source.column(given.name, trim=False).take(own))
    joined = Rows(evaluator, ids, column, given, str(predictions.path), [], record_field)
    if extra:
        joined.notes.append(
            f"{plural(extra, 'prediction has', 'predictions have')} an id that the truth lacks, "
            f"and {agree(extra, 'was', 'were')} ignored."
        )
    skipped = (counts[0] - len(missing), counts[1] - len(null))
    groups, clusters = names(evaluator.group_field), names(evaluator.cluster_field)
    if groups and any(skipped):
        every = group_names(source.column(evaluator.group_field or "").take(wanted).values)
        if lost := sorted(map(quote, set(every) - set(groups))):
            joined.notes.append(
                f"Every record of {first_few(lost, 5)} was skipped, so that subtask is left out."
            )
    return Joined(joined, groups, clusters, missing, null, skipped, duplicate, extra, output)


def _are_null(values: Cells, words: Collection[str], found: Selection) -> NDArray[np.bool_]:
    """For each record. One that has no row of predictions is missing, and not null."""
    return np.append(values.empty_or(words), [False, False])[found]


def lacking(joined: Joined) -> dict[str, list[int]]:
    """The rows that are neither missing nor null, yet have less than a whole answer."""
    evaluator, answers = joined.rows.evaluator, joined.rows.prediction
    if evaluator.output_format in SPARSE:
        return {"had no detection": [row for row, found in enumerate(answers.values) if not found]}
    if not takes_samples(evaluator):
        return {}
    each = ((row, found) for row, found in enumerate(answers.values) if isinstance(found, list))
    unanswered = [row for row, found in each if None in found or "" in found]
    return {"had a sample with no answer": unanswered}


def _answers(evaluator: Evaluator, predictions: Table, name: str, has_truth: bool) -> Table:
    """The predictions with one row for each record, and with their answers extracted."""
    if not predictions.size:
        return predictions
    if evaluator.on_duplicate == "samples":
        ids = read_ids(predictions, evaluator.key).values
        if has_truth and evaluator.truth_field:
            _require_one_truth(predictions, ids, evaluator.truth_field)
        predictions = by_record(predictions, ids, name)
    if not evaluator.extract:
        return predictions
    return _extracted(predictions, name, evaluator.extract, takes_samples(evaluator))


def _require_one_truth(samples: Table, ids: list[str], name: str) -> None:
    """Ids that start again in each subtask would make samples of different records."""
    firsts: dict[str, int] = {}
    truths = samples.column(name).values
    for row, key in enumerate(ids):
        first = firsts.setdefault(key, row)
        if truths[row] not in (truths[first], None, "") and label(truths[row]) != label(
            truths[first]
        ):
            raise ScoringError(
                f'{where(samples, row)}: the id {quote(key)} has another "{name}" than on '
                f"{samples.place(first)}, so these are not samples of one record."
            )


def _extracted(table: Table, name: str, steps: Sequence[str], has_samples: bool = False) -> Table:
    column = Column(name, table.column(name, trim=False), partial(where, table))
    return with_column(table, name, extracted(column, steps, has_samples=has_samples))


def _truth(evaluator: Evaluator, answers: Cells, rows: Selection, table: Table) -> Column:
    name = evaluator.truth_field or ""
    column = _column(name, answers.take(rows), rows, table)
    if (empty := np.flatnonzero(column.cells.empty_or([""]))).size:
        cause = 'has nothing that "extractTruth" finds' if evaluator.extract_truth else "is empty"
        raise ScoringError(
            f'{column.where(int(empty[0]))}: "{name}" {cause}, so there is no truth to '
            'score against. Leave such records out with "onNullTruth": "skip" (--on-null-truth).'
        )
    return column


def _column(name: str, cells: Cells, rows: Selection, table: Table) -> Column:
    def place(row: int) -> str:
        return where(table, row if isinstance(rows, slice) else int(rows[row]))

    return Column(name, cells, place, is_untyped=table.fetch_untrimmed is not None)
