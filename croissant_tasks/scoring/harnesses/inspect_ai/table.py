"""Makes the table of scores by record. A record is a sample with all its epochs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ....base.json_text import Json
from ....base.messages import agree, first_few, plural, quote
from ....errors import ScoringError
from ....tables.cells import Cells
from ...columns import Floats, Indices, Mean, Scorer
from ...records import Measure, RecordTable
from ..samples import Sample
from .epochs import REDUCER, UNREDUCED, as_number, reduced
from .judgements import Judgements
from .releases import LATEST

_EXAMPLES = 3


class _Row(NamedTuple):
    id: str
    target: str
    subtask: str | None
    cluster: str | None
    prompt: str | None
    is_missing: bool
    is_cut_off: bool
    failures: int
    is_rewritten: bool


def record_table(parameters: Json, samples: Iterable[Sample], file: str) -> RecordTable:
    scorers = {
        name: Judgements(name, built_in, parameters["rules"], parameters["own solvers"])
        for name, built_in in parameters["scorers"].items()
    }
    every = [_add(sample, scorers.values()) for sample in samples]
    stated = parameters["measures"]
    columns = [_column(measure, scorers[measure["scorer"]]) for measure in stated]
    # Inspect leaves out a sample that has no score, where we would count it as wrong.
    kept = np.flatnonzero(sum(weights for _, weights in columns))
    if not len(kept):
        raise ScoringError(f"{file}: no sample has a score.")
    rows = [every[n] for n in kept]
    measures = tuple(
        Measure(
            measure["name"],
            measure["unit"],
            _average(values[kept], weights[kept]),
            judged=bool(scorers[measure["scorer"]].why_added_up),
            aggregation="macro" if measure["macro"] else "pooled",
        )
        for measure, (values, weights) in zip(stated, columns, strict=True)
    )
    found = scorers[stated[0]["scorer"]].answers
    answers = [found[n] or None for n in kept] if found else []
    rewritten = [quote(row.id) for row in every if row.is_rewritten]
    contradictions = [text for scorer in scorers.values() for text in scorer.contradictions]
    notes = [*_left_out(every, len(rows)), *_doubts(stated, scorers)]
    if rewritten and (parameters["own solvers"] or parameters["own scorers"]):
        notes.append(
            "The response that was scored is not the model's own in "
            f"{plural(len(rewritten), 'sample')} "
            f"({first_few(rewritten, _EXAMPLES)}). The task's own code may have rewritten it."
        )
    else:
        contradictions += [
            f"In sample {name}, the response is not the one in the transcript" for name in rewritten
        ]
    if contradictions and parameters["rules"] != [LATEST]:
        notes.append("The log is of an earlier Inspect, whose rules we may not know in every case.")
    return RecordTable(
        file=file,
        ids=Cells([row.id for row in rows]),
        measures=measures,
        truths=Cells([row.target for row in rows]),
        answers=Cells(answers) if answers else None,
        groups=_filled([row.subtask for row in rows]),
        clusters=_filled([row.cluster for row in rows]),
        prompts=[row.prompt for row in rows],
        null=[n for n, answer in enumerate(answers) if answer is None],
        cut_off=[n for n, row in enumerate(rows) if row.is_cut_off],
        notes=tuple(notes),
        contradictions=_summed_up(contradictions, [row.id for row in every if row.is_missing]),
    )


def _add(sample: Sample, scorers: Iterable[Judgements]) -> _Row:
    outputs, logs = sample.output or [], sample.logged or []
    for scorer in scorers:
        scorer.add(sample.id, sample.truth, outputs, logs)
    return _Row(
        sample.id,
        " | ".join(sample.truth["target"]),
        sample.subtask,
        sample.cluster,
        sample.prompt_hash,
        not outputs,
        any(output.get("cut off") for output in outputs),
        sum(bool(output.get("failed")) for output in outputs),
        any(log.get("rewritten") for log in logs),
    )


def _filled(names: list[str | None]) -> list[str] | None:
    return None if None in names else list(map(str, names))


def _by_epoch(measure: Json, scorer: Judgements) -> Iterator[list[Any]]:
    """Each record's judgements. Where one is an object, a measure is of one of its entries."""
    key = measure.get("key")
    for values in scorer.values:
        yield [v[key] if isinstance(v, dict) and key in v else v for v in values]


def _column(measure: Json, scorer: Judgements) -> tuple[Floats, Floats]:
    """Each record's score, and its weight: 0 if it has none."""
    reducer, scores, weights = measure["reducer"], [], []
    if not REDUCER.fullmatch(reducer):
        raise ValueError(f"there is no reducer {quote(reducer)}")
    for values in _by_epoch(measure, scorer):
        scores.append(score := reduced(reducer, values))
        weight = len(values) - values.count(None) if reducer == UNREDUCED else 1
        weights.append(0 if math.isnan(score) else weight)
    return np.array(scores, np.float64), np.array(weights, np.float64)


def _average(values: Floats, weights: Floats) -> Scorer:
    if weights.min() == weights.max() > 0:
        return Mean(values)
    totals = np.nan_to_num(values) * weights

    def score(at: Indices) -> float:
        weight = weights[at].sum()
        return float(totals[at].sum() / weight) if weight else math.nan

    return score


def _left_out(rows: list[_Row], kept: int) -> Iterator[str]:
    if failures := sum(row.failures for row in rows):
        yield f"An error ended {failures:,} of the tries. Those with no score are not counted."
    if kept < len(rows):
        yield (
            f"As in Inspect, the score is over the {kept:,} of {plural(len(rows), 'sample')} that "
            f"{agree(kept, 'has', 'have')} one. The others do not count as wrong."
        )


def _doubts(stated: list[Json], scorers: dict[str, Judgements]) -> Iterator[str]:
    for name, scorer in scorers.items():
        if cause := scorer.why_added_up:
            yield f"The scorer {quote(name)} {cause}."
        if scorer.edited:
            edits = [
                f"{at} by {quote(by) if by else 'a person'}" for at, by in scorer.edited.items()
            ]
            yield f"Scores of {quote(name)} were edited in the log: {first_few(edits, _EXAMPLES)}."
    for measure in stated:
        if not scorers[measure["scorer"]].why_added_up and "_" not in measure["reducer"]:
            continue
        epochs = _by_epoch(measure, scorers[measure["scorer"]])
        numbers = [as_number(v) for values in epochs for v in values if v is not None]
        if count := numbers.count(None):
            yield (
                f"{plural(count, 'judgement')} for {measure['name']} "
                f"{agree(count, 'is', 'are')} no number. Inspect counts that as 0."
            )
        if "_" in measure["reducer"] and set(numbers) - {0, 1, None}:
            yield f"The log has no threshold for {measure['reducer']}, so a try passes from 1."


def _summed_up(contradictions: list[str], missing: list[str]) -> tuple[str, ...]:
    """A sample with no output would otherwise pass for one that Inspect left unscored."""
    found = contradictions + [f"Sample {quote(name)} has no output" for name in missing]
    more = [
        (
            f"There {agree(len(found) - _EXAMPLES, 'is', 'are')} "
            f"{plural(len(found) - _EXAMPLES, 'more such difference')}"
        )
    ]
    shown = found[:_EXAMPLES] + (more if len(found) > _EXAMPLES else [])
    return tuple(f"{text}." for text in shown)
