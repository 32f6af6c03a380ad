"""Applies an evaluator in its three steps: extract an answer, score each record, aggregate."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import zip_longest

from ..base.digests import text_hash
from ..cards.metrics import find_metric
from ..cards.model.evaluator import Evaluator
from ..cards.model.score import Score
from ..errors import ScoringError
from ..tables.reader import Table
from . import version_1
from .columns import Indices, Mean, label
from .extract import doubts_about_truth
from .grading import NOTHING_GRANTED, Grading, grading_once
from .inputs import STOP_COLUMNS
from .join import Joined, join, lacking
from .measures import each_metric, measure
from .records import Measure, RecordTable, summarise
from .text_rules import compares_answers

# What APIs and harnesses say of a model that ran out of tokens.
_OUT_OF_TOKENS = ("length", "max_tokens", "MAX_TOKENS", "model_length")


def evaluate(
    evaluator: Evaluator,
    predictions: Table,
    truth: Table | None,
    *,
    grading: Grading = NOTHING_GRANTED,
    resamples: int = 0,
) -> Score:
    return summarise(score_records(evaluator, predictions, truth, grading=grading), resamples)


@grading_once()
def score_records(
    evaluator: Evaluator,
    predictions: Table,
    truth: Table | None,
    *,
    grading: Grading = NOTHING_GRANTED,
) -> RecordTable:
    """If the evaluator `runs_code`, the caller must trust it."""
    metrics = each_metric(evaluator)  # An unknown metric is reported before any fault in the files.
    if version_1.applies(evaluator):
        return _as_version_1(next(iter(metrics)), evaluator, predictions, truth, grading)
    joins = {name: join(own, predictions, truth) for name, own in metrics.items()}
    return _table(joins, grading)


def _table(joins: dict[str, Joined], grading: Grading) -> RecordTable:
    (primary, joined), *others = joins.items()
    rows, evaluator = joined.rows, joined.rows.evaluator
    for name, other in others:
        if any(one != another for one, another in zip_longest(rows.ids, other.rows.ids)):
            raise ScoringError(
                f"{rows.file}: {primary} and {name} would skip different records. Score them "
                'separately, or use "wrong" under "onNull".'
            )
    measures = tuple(measure(name, each.rows, grading) for name, each in joins.items())
    for each, found in zip(joins.values(), measures, strict=True):
        if compares_answers(each.rows.evaluator) and found.values is not None:
            each.rows.notes.extend(doubts_about_truth(each.rows, found.values))
    prompts = None
    if evaluator.prompt_field and (given := joined.output(evaluator.prompt_field)):
        prompts = [None if text is None else text_hash(ascii(label(text)))[:12] for text in given]
    stops = next(filter(None, map(joined.output, STOP_COLUMNS)), [])
    return RecordTable(
        file=rows.file,
        ids=rows.ids,
        measures=measures,
        truths=rows.given_truth.cells if rows.given_truth else None,
        answers=rows.prediction.cells,
        groups=joined.groups,
        clusters=joined.clusters,
        prompts=prompts,
        missing=joined.missing,
        null=joined.null,
        cut_off=[row for row, reason in enumerate(stops) if reason in _OUT_OF_TOKENS],
        lacking=lacking(joined),
        skipped_missing=joined.skipped[0],
        skipped_null=joined.skipped[1],
        duplicate=joined.duplicate,
        extra=joined.extra,
        notes=tuple(dict.fromkeys(note for each in joins.values() for note in each.rows.notes)),
    )


def _as_version_1(
    name: str, evaluator: Evaluator, predictions: Table, truth: Table | None, grading: Grading
) -> RecordTable:
    """Scores as the contract pins, and notes where today's scoring would give another result."""
    with version_1.in_force():
        then = join(evaluator, predictions, truth)
        table = _table({name: then}, grading)
    table = replace(table, measures=tuple(map(_kept_at_version_1, table.measures)))
    pinned = summarise(table)
    try:
        for given in filter(None, (predictions, truth)):
            given.check_unambiguous()
        now = join(evaluator, predictions, truth)
        # A command may be slow, and may not give the same number twice.
        is_external = evaluator.implementation or not find_metric(evaluator.metric)[0]
        is_same = is_external and _contents(then) == _contents(now)
        current = pinned if is_same else summarise(_table({name: now}, grading))
    except ScoringError as error:
        outcome = f"these predictions would now be refused: {error}"
    else:
        if _agree(pinned, current):
            return replace(table, notes=current.notes)
        parts = "" if pinned.groups == current.groups else ", with other scores for subtasks"
        outcome = f"the score would now be {current}{parts}."
    notes = (*table.notes, version_1.correction(evaluator, outcome))
    return replace(table, notes=notes, outdated=True)


def _kept_at_version_1(found: Measure) -> Measure:
    def scorer(at: Indices) -> float:
        with version_1.in_force():
            return found.scorer(at)

    return found if isinstance(found.scorer, Mean) else replace(found, scorer=scorer)


def _contents(joined: Joined) -> list[object]:
    rows = joined.rows
    return [joined.groups, rows.prediction.values, rows.given_truth and rows.given_truth.values]


def _agree(one: Score, other: Score) -> bool:
    values = ([score.value, *score.groups.values()] for score in (one, other))
    return list(one.groups) == list(other.groups) and all(map(math.isclose, *values))
