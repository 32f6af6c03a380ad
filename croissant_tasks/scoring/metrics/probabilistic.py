"""Metrics on a model's scores and probabilities."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...base import units
from ...errors import ScoringError
from ...tables.cells import Cells
from ..columns import Floats, Indices, Rows, Scorer, choice, label, mean_of, parse_cell
from .classification import encode, positive_class

__all__ = ["average_precision", "log_loss", "mean", "perplexity", "roc_auc"]


def _binary(rows: Rows, positive: Any) -> tuple[Indices, Floats]:
    labels, codes = encode(rows.truth)
    name = positive_class(sorted(set(map(str, labels))), positive)
    return np.array([found == name for found in labels], np.intp)[codes], rows.prediction.numbers()


def _per_class(rows: Rows, classes: Any) -> tuple[Indices, Floats, list[str]] | None:
    """None unless each prediction lists a score for every class, or maps classes to scores."""
    first = next((value for value in rows.prediction.values if value is not None), None)
    if not isinstance(parse_cell(first), list | dict):
        return None
    truth = [label(value) for value in rows.truth.values]
    predictions = [
        {label(key): score for key, score in value.items()} if isinstance(value, dict) else value
        for value in rows.prediction.structured((list, dict))
    ]
    keyed = [name for value in predictions if isinstance(value, dict) for name in value]
    if classes is not None and not isinstance(classes, list):
        raise ScoringError('The parameter "classes" must be a list.')
    names = [label(name) for name in classes] if classes else sorted({*truth, *keyed}, key=_natural)
    index = {name: number for number, name in enumerate(names)}
    matrix = np.full((len(truth), len(names)), np.nan)
    for row, value in enumerate(predictions):
        if truth[row] not in index:
            raise rows.truth.fail(row, 'that is not among the evaluator\'s "classes"')
        scores = [value.get(name, 0) for name in names] if isinstance(value, dict) else value
        if scores is not None:
            if len(scores) != len(names) or not all(_is_number(score) for score in scores):
                raise rows.prediction.fail(row, f"{len(names)} numbers are needed, one per class")
            matrix[row] = scores
    return np.array([index[name] for name in truth], np.intp), matrix, names


def _natural(name: str) -> tuple[float, str]:
    number = units.decimal(name)
    return (math.inf if number is None else float(number)), name


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e308


def _ranked(metric: Any, rows: Rows, positive: Any, classes: Any, average: str) -> Scorer:
    """With several classes, each is scored against the rest."""
    choice("average", average, "macro", "weighted")
    if several := _per_class(rows, classes):
        codes, scores, names = several
        targets = np.eye(scores.shape[1], dtype=np.intp)[codes]
        if scores.shape[1] == 2:
            own = 1 if positive is None else names.index(positive_class(names, positive))
            targets, scores = targets[:, own], scores[:, own]
    else:
        targets, scores = _binary(rows, positive)
    # An absent score takes the worst rank that it could have had.
    reach = 2 * np.abs(np.nan_to_num(scores)).max() + 1
    scores = np.where(np.isnan(scores), np.where(targets == 1, -reach, reach), scores)
    # scikit-learn gives a class with no positive row an average precision of 0.
    return lambda at: (
        float(metric(targets[at], scores[at], average=average))
        if targets[at].any(axis=0).all()
        else math.nan
    )


def roc_auc(
    rows: Rows, *, positive: Any = None, classes: Any = None, average: str = "macro"
) -> Scorer:
    from sklearn.metrics import roc_auc_score

    return _ranked(roc_auc_score, rows, positive, classes, average)


def average_precision(
    rows: Rows, *, positive: Any = None, classes: Any = None, average: str = "macro"
) -> Scorer:
    from sklearn.metrics import average_precision_score

    return _ranked(average_precision_score, rows, positive, classes, average)


def log_loss(rows: Rows, *, positive: Any = None, classes: Any = None) -> Scorer:
    from sklearn.metrics import log_loss as sklearn_log_loss

    if several := _per_class(rows, classes):
        truth, chances, _ = several
    else:
        truth, chance = _binary(rows, positive)
        chances = np.column_stack([1 - chance, chance])
    out_of_range = ((chances < 0) | (chances > 1)).any(axis=1)
    improper = out_of_range | (np.abs(chances.sum(axis=1) - 1) > 0.01)
    if improper.any():
        raise rows.prediction.fail(int(improper.argmax()), "probabilities that sum to 1 are needed")
    # An absent prediction gives the true class no chance at all.
    width = chances.shape[1]
    chances = np.where(np.isnan(chances), np.eye(width)[(truth + 1) % width], chances)
    return lambda at: float(sklearn_log_loss(truth[at], chances[at], labels=range(width)))


def perplexity(rows: Rows, *, base: Any = "e") -> Scorer:
    """A prediction lists its tokens' log-probabilities, or is their sum if the truth is their count."""
    choice("base", base, "e", 2, 10)
    if rows.given_truth is None:
        tokens = rows.prediction.structured()
        for row, found in enumerate(tokens):
            if found is not None and not (found and all(map(_is_number, found))):
                raise rows.prediction.fail(row, "a list of log-probabilities is needed")
        # A positive entry is kept in place of the sum, so that it is reported below.
        totals = [t and (math.fsum(t) if max(t) <= 0 else max(t)) for t in tokens]
        summed = replace(rows, prediction=replace(rows.prediction, cells=Cells(totals)))
        sums, counts = summed.complete_numbers(), np.array([len(found) for found in tokens], float)
    else:
        sums, counts = rows.complete_numbers(), rows.truth.numbers()
        if (counts < 1).any():
            raise rows.truth.fail(int((counts < 1).argmax()), "a count of tokens is needed")
    if (sums > 0).any():
        raise rows.prediction.fail(int((sums > 0).argmax()), "log-probabilities are never above 0")
    nats = sums * (1 if base == "e" else math.log(base))
    return lambda at: float(np.exp(-nats[at].sum() / counts[at].sum()))


def mean(rows: Rows) -> Scorer:
    numbers = rows.prediction.numbers()
    is_yes_or_no = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
    return mean_of(np.nan_to_num(numbers) if is_yes_or_no else rows.complete_numbers())
