"""Metrics on a model's scores and probabilities."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...base import units
from ...base.messages import plural, quote
from ...errors import ScoringError
from ...tables.cells import Cells
from ..columns import Floats, Indices, Rows, Scorer, as_written, choice, mean_of, naming, parse_cell
from ..corrections import corrected
from ..placeholders import is_range
from .classification import distinct, indicators, positive_class

__all__ = ["average_precision", "log_loss", "mean", "perplexity", "roc_auc"]

_ONE_CLASS = "one class is needed, or a row of 0 and 1 with a place for each class"


def _binary(rows: Rows, positive: Any) -> tuple[Indices, Floats]:
    values, codes = distinct(rows.truth.single(_ONE_CLASS))
    labels = list(map(naming(values), values))
    name = positive_class(sorted(set(labels)), positive)
    return np.array([found == name for found in labels], np.intp)[codes], rows.prediction.numbers()


def _matrix(rows: Rows, lists: list[Any], width: int) -> Floats:
    matrix = np.full((len(lists), width), np.nan)
    for row, scores in enumerate(lists):
        if scores is not None:
            if len(scores) != width or not all(_is_number(score) for score in scores):
                needed = (
                    f"{plural(width, 'number is', 'numbers are')} needed, one per class, unless "
                    '"classes" lists others'
                )
                raise rows.prediction.fail(row, needed)
            matrix[row] = scores
    return matrix


def _per_class(rows: Rows, classes: Any, positive: Any) -> tuple[Indices, Floats, list[str]] | None:
    """None unless each prediction lists a score for every class, or maps classes to scores."""
    first = next((value for value in rows.prediction.values if value is not None), None)
    if not isinstance(parse_cell(first), list | dict):
        return None
    if classes is not None and not isinstance(classes, list):
        raise ScoringError('The parameter "classes" must be a list.')
    values = rows.truth.single(_ONE_CLASS).values
    given = rows.prediction.structured((list, dict))
    keys = [key for value in given if isinstance(value, dict) for key in value]
    spell = naming(classes or values)
    truth = list(map(spell, values))
    given = [{spell(k): n for k, n in v.items()} if isinstance(v, dict) else v for v in given]
    spelled = {spell(key): key for key in keys} | dict(zip(truth, values, strict=True))
    pairs = list(zip(truth, given, strict=True))
    names = list(map(spell, classes)) if classes else class_order(rows, spelled, pairs)
    check_classes(rows, names, pairs, positive)
    index = {name: number for number, name in enumerate(names)}
    for row, name in enumerate(truth):
        if name not in index:
            raise rows.truth.fail(row, 'that is not among the evaluator\'s "classes"')
    lists = [[v.get(name, 0) for name in names] if isinstance(v, dict) else v for v in given]
    return (
        np.array([index[name] for name in truth], np.intp),
        _matrix(rows, lists, len(names)),
        names,
    )


@corrected
def class_order(rows: Rows, spelled: dict[str, Any], pairs: list[tuple[str, Any]]) -> list[str]:
    """scikit-learn's order. `spelled` has each class as it was written; `pairs` are truth and scores."""
    as_text = sorted(spelled, key=lambda name: as_written(spelled[name]))
    if any(units.decimal(name) is None for name in spelled):
        return sorted(spelled) if spelled.keys() <= {"true", "false"} else as_text
    as_numbers = sorted(spelled, key=float)
    lists = [(name, scores) for name, scores in pairs if isinstance(scores, list)]
    if as_numbers == as_text or not lists or not any(isinstance(v, str) for v in spelled.values()):
        return as_numbers
    if rows.truth.is_untyped and as_numbers == [str(number) for number in range(len(spelled))]:
        # In a CSV file 0, 1, 2 and so on are positions, unless the scores fit the other order better.
        scores = np.nan_to_num(_matrix(rows, [found for _, found in pairs], len(spelled)))
        places = [{name: at for at, name in enumerate(order)} for order in (as_numbers, as_text)]
        fits = [sum(scores[row, at[name]] for row, (name, _) in enumerate(pairs)) for at in places]
        if fits[0] > fits[1]:
            rows.notes.append(
                'Scores were taken in the order 0, 1, 2 and so on. Declare "classes" to say so.'
            )
            return as_numbers
    raise ScoringError(
        f"{rows.file}: the scores may be in the order {quote(as_numbers)} or, sorted as text, "
        f'{quote(as_text)}. Declare the parameter "classes" with the order that they are in.'
    )


@corrected
def check_classes(
    rows: Rows, names: list[str], pairs: list[tuple[str, Any]], positive: Any
) -> None:
    if len(set(names)) < len(names):
        raise ScoringError('The parameter "classes" lists a class twice.')
    if positive is not None and len(names) > 2:
        raise ScoringError(
            f'"positive" is for two classes, and there are scores for {len(names)}. Remove it, or '
            "predict only that class's score."
        )
    keyed = {row: scores for row, (_, scores) in enumerate(pairs) if isinstance(scores, dict)}
    if keyed and not {name for name, _ in pairs} & {key for s in keyed.values() for key in s}:
        needed = f"its keys must be the truth's classes, such as {quote(pairs[0][0])}"
        raise rows.prediction.fail(min(keyed), needed)
    for row, scores in keyed.items():
        # A class that is left out scores 0, which would outrank a negative score.
        if set(names) - scores.keys() and any(_is_number(n) and n < 0 for n in scores.values()):
            raise rows.prediction.fail(row, "with negative scores, every class needs one")


@corrected
def positive_column(names: list[str], positive: Any, is_symmetric: bool) -> int:
    """Which of two classes is positive. For a symmetric metric either will do."""
    if positive is None and is_symmetric and set(names) not in ({"1", "0"}, {"true", "false"}):
        return 1
    return names.index(positive_class(names, positive))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e308


def _ranked(
    metric: Any, rows: Rows, positive: Any, classes: Any, average: str, *, is_symmetric: bool
) -> Scorer:
    """With several classes, each is scored against the rest."""
    choice("average", average, "macro", "weighted")
    if (marks := indicators(rows.truth)) is not None:
        targets, scores = marks, _matrix(rows, rows.prediction.structured(), marks.shape[1])
    elif several := _per_class(rows, classes, positive):
        codes, scores, names = several
        targets = np.eye(scores.shape[1], dtype=np.intp)[codes]
        if scores.shape[1] == 2:
            own = positive_column(names, positive, is_symmetric)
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

    return _ranked(roc_auc_score, rows, positive, classes, average, is_symmetric=True)


def average_precision(
    rows: Rows, *, positive: Any = None, classes: Any = None, average: str = "macro"
) -> Scorer:
    from sklearn.metrics import average_precision_score

    return _ranked(average_precision_score, rows, positive, classes, average, is_symmetric=False)


def log_loss(rows: Rows, *, positive: Any = None, classes: Any = None) -> Scorer:
    if (marks := indicators(rows.truth)) is not None:
        if (is_several := marks.sum(axis=1) != 1).any():
            raise rows.truth.fail(int(is_several.argmax()), "exactly one class must be marked")
        truth = marks.argmax(axis=1)
        chances = _matrix(rows, rows.prediction.structured(), marks.shape[1])
    elif several := _per_class(rows, classes, None):
        truth, chances, _ = several
    else:
        truth, chance = _binary(rows, positive)
        chances = np.column_stack([1 - chance, chance])
    out_of_range = ((chances < 0) | (chances > 1)).any(axis=1)
    improper = out_of_range | (np.abs(chances.sum(axis=1) - 1) > 0.01)
    if improper.any():
        raise rows.prediction.fail(int(improper.argmax()), "probabilities that sum to 1 are needed")
    # An absent prediction gives the true class no chance at all.
    own = np.nan_to_num(chances[np.arange(len(truth)), truth])
    # scikit-learn clips chances in this way, and needs two classes.
    least = np.finfo(np.float64).eps
    losses = -np.log(np.clip(own, least, 1 - least))
    return mean_of(losses if chances.shape[1] > 1 else losses * np.nan)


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


@corrected
def scale_and_worst(rows: Rows, numbers: Floats) -> tuple[int, int]:
    """100 if the numbers are the percentages that the unit names, else 1; and the worse of 0 and 1."""
    is_percent = units.proportion_scale(rows.evaluator.unit) == 100 and (abs(numbers) > 1).any()
    return 100 if is_percent else 1, int(bool(rows.evaluator.lower_is_better))


def mean(rows: Rows, *, range: Any = None) -> Scorer:
    """With a `range`, each number counts as the fraction of it that lies below."""
    numbers = rows.prediction.numbers()
    scale, worst = scale_and_worst(rows, numbers)
    if range is not None:
        if not is_range(range):
            raise ScoringError(
                f'The parameter "range" must be the lowest and highest value, not {quote(range)}.'
            )
        low, high = range
        if (outside := (numbers < low) | (numbers > high)).any():
            needed = f"a number from {low:g} to {high:g} is needed"
            raise rows.prediction.fail(int(outside.argmax()), needed)
        return mean_of(np.nan_to_num((numbers - low) / (high - low), nan=worst))
    if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        return mean_of(np.nan_to_num(numbers, nan=worst))
    return mean_of(rows.complete_numbers() / scale)
