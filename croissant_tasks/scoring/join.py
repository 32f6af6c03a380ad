"""Joins predictions to their truth, and counts missing, null, duplicate and extra ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.messages import agree, plural, quote
from ..cards.metrics import find_metric
from ..cards.model.evaluator import Evaluator
from ..errors import ScoringError
from ..tables import arrow
from ..tables.cells import Cells
from ..tables.reader import Table
from ..tables.standards import SPARSE
from .columns import Column, Indices, Rows, label, naming
from .corrections import corrected
from .extract import extracted
from .metrics import matching, text
from .reshape import by_record, with_column

_ABSENT, _AMBIGUOUS = -1, -2
# What pandas, R and spreadsheets write for "no value". A word that the truth uses is text.
NULL_WORDS = frozenset("NaN nan NAN null NULL None NA N/A n/a #N/A <NA>".split())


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
    ids, own, found, duplicate, extra = _pairs(evaluator, predictions, truth)
    matched = found

    keep = np.ones(len(ids), dtype=bool)
    for field, wanted in evaluator.filter.items():
        cells = source.column(field).values
        spell = naming(cells)
        allowed = set(map(spell, wanted if isinstance(wanted, list) else [wanted]))
        keep &= np.array([spell(cell) in allowed for cell in cells], bool)[own]
    answers = source.column(evaluator.truth_field) if evaluator.truth_field else Cells([])
    if evaluator.truth_field and evaluator.on_null_truth == "skip":
        keep &= ~answers.empty_or([""])[own]
    is_null = np.append(values.empty_or(null_words(evaluator, values, answers)), [False, False])[
        found
    ]
    is_missing = (found == _ABSENT) & (evaluator.output_format not in SPARSE)
    counts = int((is_missing & keep).sum()), int((is_null & keep).sum())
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
        is_null = np.append(values.empty_or(()), [False, False])[found]
    if is_null.any():
        found = np.where(is_null, _ABSENT, found)
    if not keep.all():
        own, found = own[keep], found[keep]
    trim = not keeps_spaces(evaluator)
    if not trim and predictions.size and predictions.fetch_untrimmed:
        values = predictions.column(name, trim=False)
    column = _column(name, values.take(found), found, predictions)
    if evaluator.fill_value is not None:
        pairs = zip(column.values, found.tolist(), strict=True)
        filled = [evaluator.fill_value if row == _ABSENT else value for value, row in pairs]
        column = replace(column, cells=Cells(filled))

    def record_field(field: str) -> Column:
        return _column(field, source.column(field, trim=False).take(own), own, source)

    def names(field: str | None) -> list[str] | None:
        cells = source.column(field).take(own).values if field else None
        return cells and list(map(naming(cells), cells))

    def output(field: str) -> list[Any] | None:
        has_it = predictions.find(field)
        return predictions.column(field).take(matched[keep]).values if has_it else None

    given = _truth(evaluator, answers, own, source) if evaluator.truth_field else None
    if given and not trim and given.is_untyped:
        given = replace(given, cells=source.column(given.name, trim=False).take(own))
    kept = ids if keep.all() else ids.take(np.flatnonzero(keep))
    joined = Rows(evaluator, kept, column, given, str(predictions.path), [], record_field)
    if extra:
        joined.notes.append(
            f"{plural(extra, 'prediction has', 'predictions have')} an id that the truth lacks, "
            f"and {agree(extra, 'was', 'were')} ignored."
        )
    skipped = (counts[0] - len(missing), counts[1] - len(null))
    groups, clusters = names(evaluator.group_field), names(evaluator.cluster_field)
    return Joined(joined, groups, clusters, missing, null, skipped, duplicate, extra, output)


def lacking(joined: Joined) -> dict[str, list[int]]:
    """The rows that are neither missing nor null, yet have less than a whole answer."""
    evaluator, answers = joined.rows.evaluator, joined.rows.prediction
    if evaluator.output_format in SPARSE:
        return {"had no detection": [row for row, found in enumerate(answers.values) if not found]}
    if not _takes_samples(evaluator):
        return {}
    each = ((row, found) for row, found in enumerate(answers.values) if isinstance(found, list))
    unanswered = [row for row, found in each if None in found or "" in found]
    return {"had a sample with no answer": unanswered}


def _answers(evaluator: Evaluator, predictions: Table, name: str, has_truth: bool) -> Table:
    """The predictions with one row for each record, and with their answers extracted."""
    if not predictions.size:
        return predictions
    if evaluator.on_duplicate == "samples":
        ids = _ids(predictions, evaluator.key).values
        if has_truth and evaluator.truth_field:
            _require_one_truth(predictions, ids, evaluator.truth_field)
        predictions = by_record(predictions, ids, name)
    if not evaluator.extract:
        return predictions
    return _extracted(predictions, name, evaluator.extract, _takes_samples(evaluator))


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
                f'{_where(samples, row)}: the id {quote(key)} has another "{name}" than on '
                f"{samples.place(first)}, so these are not samples of one record."
            )


def _extracted(table: Table, name: str, steps: Sequence[str], has_samples: bool = False) -> Table:
    column = Column(name, table.column(name, trim=False), partial(_where, table))
    return with_column(table, name, extracted(column, steps, has_samples=has_samples))


def _pairs(
    evaluator: Evaluator, predictions: Table, truth: Table | None
) -> tuple[Cells, Indices, Indices, int, int]:
    """Each record's id, row of truth and row of prediction; then the duplicate and extra counts."""
    if truth is not None:
        if not truth.size:
            raise ScoringError(f"{truth.path}: there is a header, but no row.")
        if joins_by_order(evaluator):
            rows = np.arange(truth.size)
            has_ids = evaluator.id_field or truth.find(evaluator.key)
            ids = _ids(truth, evaluator.key) if has_ids else Cells(rows.tolist())
            return ids, rows, _in_order(evaluator, ids, truth, predictions), 0, 0
        ids = _ids(truth, evaluator.key)
        return ids, np.arange(len(ids)), *_match(evaluator, ids, truth, predictions)
    if not evaluator.id_field:
        rows = np.arange(predictions.size)
        return Cells(rows.tolist()), rows, rows, 0, 0
    every = _ids(predictions, evaluator.id_field)
    firsts = arrow.first_rows(every.text, every.text)
    first = np.flatnonzero(firsts == np.arange(len(firsts)))
    if len(first) == len(every):
        return every, first, first, 0, 0
    chosen, duplicate = _positions(evaluator, every.values, predictions)
    found = np.fromiter(chosen.values(), np.intp, len(chosen))
    return every.take(first), np.where(found < 0, first, found), found, duplicate, 0


def joins_by_order(evaluator: Evaluator) -> bool:
    return evaluator.join == "order" or evaluator.output_format in ("lines", "conll")


def _in_order(evaluator: Evaluator, ids: Cells, truth: Table, predictions: Table) -> Indices:
    """The nth prediction is for the nth record: of its subtask, if the predictions name that."""
    group = evaluator.group_field if predictions.find(evaluator.group_field or "") else None
    sides: list[dict[str, list[int]]] = [{}, {}]
    for side, table in zip(sides, (truth, predictions), strict=True):
        names = map(label, table.column(group).values) if group else [""] * table.size
        for row, name in enumerate(names):
            side.setdefault(name, []).append(row)
    found = np.full(truth.size, _ABSENT, np.intp)
    for name, rows in sides[1].items():
        if len(wanted := sides[0].get(name, [])) != len(rows):
            part = f" in {quote(name)}" if group else ""
            raise ScoringError(
                f"{predictions.path}: there {agree(len(rows), 'is', 'are')} "
                f"{plural(len(rows), 'prediction')}{part}, and {truth.path} has "
                f"{plural(len(wanted), 'record')}. To be joined by order, they must be as many."
            )
        found[wanted] = rows
    if evaluator.id_field and predictions.find(evaluator.id_field):
        given = _ids(predictions, evaluator.id_field).take(found).values
        for row, (wanted_id, given_id) in enumerate(zip(ids.values, given, strict=True)):
            if given_id not in (None, wanted_id):
                raise ScoringError(
                    f"{_where(predictions, int(found[row]))}: the id is {quote(given_id)} where the "
                    f"truth has {quote(wanted_id)}, so they are in another order. Join them by id."
                )
    return found


def _where(table: Table, row: int) -> str:
    return f"{table.path}: {table.place(row)}" if row >= 0 else 'The evaluator\'s "fillValue"'


def _truth(evaluator: Evaluator, answers: Cells, rows: Indices, table: Table) -> Column:
    name, values = evaluator.truth_field or "", answers.take(rows)
    empty = np.flatnonzero(values.empty_or([""]))
    if empty.size:
        cause = 'has nothing that "extractTruth" finds' if evaluator.extract_truth else "is empty"
        raise ScoringError(
            f'{_where(table, int(rows[empty[0]]))}: "{name}" {cause}, so there is no truth to '
            'score against. Leave such records out with "onNullTruth": "skip" (--on-null-truth).'
        )
    return _column(name, values, rows, table)


def _column(name: str, cells: Cells, rows: Indices, table: Table) -> Column:
    is_untyped = table.fetch_untrimmed is not None
    return Column(name, cells, lambda row: _where(table, int(rows[row])), is_untyped)


def _built_in(evaluator: Evaluator) -> str | None:
    metric = None if evaluator.implementation else find_metric(evaluator.metric)[0]
    return metric.id if metric else None


def _takes_samples(evaluator: Evaluator) -> bool:
    return _built_in(evaluator) in ("pass_at_k", "avg_at_k")


def compares_answers(evaluator: Evaluator) -> bool:
    """Whether a record is right if its answer equals its truth."""
    is_matched = _takes_samples(evaluator) and not evaluator.code_tests
    return is_matched or _built_in(evaluator) in ("accuracy", "exact_match")


@corrected
def reads_text(evaluator: Evaluator) -> bool:
    return bool(evaluator.judge) or _built_in(evaluator) in ("exact_match", *text.__all__)


@corrected
def keeps_spaces(evaluator: Evaluator) -> bool:
    """Whether the spaces around a CSV cell can matter, as they do in code."""
    return _built_in(evaluator) in ("exact_match", "pass_at_k", "avg_at_k", None)


@corrected
def null_words(evaluator: Evaluator, values: Cells, answers: Cells) -> set[str]:
    """The texts that stand for no prediction: those that the truth never uses."""
    words = {"", *NULL_WORDS}
    is_text = reads_text(evaluator) or not _built_in(evaluator)
    if not (is_text or "normalize" in evaluator.parameters or list in answers.types):
        return words - answers.among(NULL_WORDS)
    suspects = values.take(np.flatnonzero(values.empty_or(words))).values
    if not (given := {value.strip() for value in suspects if isinstance(value, str)}):
        return words
    truths = [value for value in answers.values if value not in (None, "") and value == value]
    if is_text and "" in given and any("" in (matching.accepted(v) or ()) for v in truths):
        words.remove("")
    joined = "\n".join(map(str, truths)).lower() if given - {""} else ""
    return words - {
        word for word in given - {""} if re.search(rf"(?<!\w){word.lower()}(?!\w)", joined)
    }


def _ids(table: Table, name: str) -> Cells:
    """Ids as text, so that 7 in JSON matches 7 in CSV, while 007 matches neither."""
    ids = table.column(name)
    if ids.text is None:
        try:
            ids = Cells(pa.concat_arrays([arrow.from_texts([]), *map(_id_texts, ids.parts)]))
        except UnicodeError:
            raise ScoringError(f'{table.path}: a value of "{name}" is not valid text.') from None
    if (empty := np.flatnonzero(ids.empty_or([""]))).size:
        raise ScoringError(f'{_where(table, empty[0])}: "{name}" is empty. Every row needs its id.')
    return ids


def _id_texts(values: list[Any] | pa.Array) -> pa.Array:
    if not isinstance(values, list):
        return values
    return arrow.from_texts([str(i) if type(i) in (str, int) else _id_text(i) for i in values])


def _id_text(value: Any) -> str:
    return "" if value is None or value != value else label(value)


def _positions(evaluator: Evaluator, ids: list[str], table: Table) -> tuple[dict[str, int], int]:
    """The row that counts for each id, and how many rows repeat an id."""
    rows = dict(zip(ids, range(len(ids)), strict=True))
    if len(rows) == len(ids):
        return rows, 0
    firsts = dict(zip(reversed(ids), range(len(ids) - 1, -1, -1), strict=True))
    repeated = [key for key, count in Counter(ids).items() if count > 1]
    if evaluator.on_duplicate == "error":
        key = repeated[0]
        raise ScoringError(
            f"{_where(table, ids.index(key, firsts[key] + 1))}: the id {quote(key)} is already on "
            f'{table.place(firsts[key])}. Keep one row per id, or declare "onDuplicate": '
            '"samples" if each row is one sample of its record.'
        )
    if evaluator.on_duplicate != "last":
        for key in repeated:
            rows[key] = firsts[key] if evaluator.on_duplicate == "first" else _AMBIGUOUS
    return rows, len(ids) - len(rows)


def _match(
    evaluator: Evaluator, wanted: Cells, truth: Table, predictions: Table
) -> tuple[Indices, int, int]:
    offered = Cells(arrow.from_texts([]))
    if predictions.size:
        offered = _ids(predictions, evaluator.key)
    found = arrow.first_rows(wanted.text, offered.text)
    unanswered = wanted.take(np.flatnonzero(found < 0)).values
    # The usual case: each prediction is used exactly once, so no id is repeated or unknown.
    is_used = np.zeros(len(offered) + 1, bool)
    is_used[found] = True
    used_once = is_used[:-1].all() and len(found) - len(unanswered) == len(offered)
    if used_once and len(set(unanswered)) == len(unanswered):
        return found, 0, 0
    ids, given = wanted.values, offered.values
    _positions(Evaluator(""), ids, truth)  # Raises if the truth repeats an id.
    rows, duplicate = _positions(evaluator, given, predictions)
    found = np.fromiter((rows.pop(key, _ABSENT) for key in ids), np.intp, len(ids))
    if rows and (found == _ABSENT).any():
        _match_variants(ids, found, rows, predictions)
    if rows and (evaluator.on_extra == "error" or (found == _ABSENT).all()):
        key = next(iter(rows))
        raise ScoringError(
            f"{_where(predictions, given.index(key))}: the id {quote(key)} is not in {truth.path}, "
            f"whose ids look like {quote(ids[0])}. {len(rows)} of {plural(len(given), 'id')} "
            f"{agree(len(rows), 'is', 'are')} unknown."
        )
    return found, duplicate, len(rows)


def _match_variants(ids: list[str], found: Indices, rows: dict[str, int], table: Table) -> None:
    """Matches 7.0 to the id 7. But 7 for 007, or A1 for a1, means a damaged file, and is an error."""

    def loosely(key: str) -> str:
        return label(key).casefold().lstrip("0")

    def whole(key: str) -> str:
        stem, point, zeros = key.strip().partition(".")
        return stem if point and stem.isdigit() and not zeros.strip("0") else key.strip()

    open_rows = np.flatnonzero(found == _ABSENT).tolist()
    exact = {whole(ids[row]): row for row in open_rows}
    loose = {loosely(ids[row]): row for row in open_rows}
    for key in list(rows):
        if whole(key) in exact:
            found[exact.pop(whole(key))] = rows.pop(key)
    for key, at in rows.items():
        if (row := loose.get(loosely(key))) is not None and found[row] == _ABSENT:
            raise ScoringError(
                f"{_where(table, max(at, 0))}: the id {quote(key)} is {quote(ids[row])} in the "
                "truth. A spreadsheet may have changed its zeros or letter case: write ids as they are."
            )
