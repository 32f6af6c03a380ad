"""Metrics on predicted classes: one for each record, or a row of 0 and 1 that marks several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base import units
from ...base.messages import agree, plural, quote
from ...errors import ScoringError
from ...tables.cells import index_type
from ..columns import (
    Column,
    Indices,
    Rows,
    Scorer,
    as_written,
    canonical,
    choice,
    containers,
    label,
    mean_of,
    naming,
    parse_cell,
)
from ..corrections import corrected
from ..normalizers import normaliser

__all__ = ["accuracy", "f1", "mcc", "precision", "recall"]

Codes = NDArray[np.signedinteger[Any]]

_WRONG = -1
_OTHER_SPELLING = {"1": "true", "0": "false", "true": "1", "false": "0"}
ONE_CLASS = "one class is needed. For lists of labels use set_f1 or exact_match, or rows of 0 and 1"


@dataclass(frozen=True)
class Classes:
    """Truth and predictions as indices into `names`, of which the truth's come first."""

    names: list[str]
    truth: Codes
    predicted: Codes

    def are_right(self) -> NDArray[np.bool_]:
        return np.asarray(self.truth == self.predicted)


def distinct(column: Column) -> tuple[list[Any], Codes]:
    """The distinct values, and which of them each row holds."""
    if column.cells.types <= {str, int}:
        return column.cells.distinct()
    if column.cells.types == {bool}:
        return column.cells.distinct({True: "true", False: "false"}.get)
    return column.cells.distinct(lambda v: v if v is None or type(v) is str else label(v))


def _is_marks(value: Any, width: int) -> bool:
    return isinstance(value, list) and len(value) == width and all(n in (0, 1) for n in value)


def indicators(column: Column) -> Indices | None:
    """The values as a matrix, if each is a row of 0 and 1 with a place for every class."""
    found = containers(column)
    width = len(found[0]) if found and isinstance(found[0], list) else 0
    if found and width > 1 and all(_is_marks(value, width) for value in found):
        return np.array(found, np.intp)
    return None


def _predicted_indicators(rows: Rows, truth: Indices) -> Indices:
    """An absent prediction is wrong about every class."""
    predicted, width = 1 - truth, truth.shape[1]
    for row, value in enumerate(map(parse_cell, rows.prediction.values)):
        if value is not None:
            if not _is_marks(value, width):
                needed = (
                    f"a row of {plural(width, 'value')}, each 0 or 1, is needed, as in the truth"
                )
                raise rows.prediction.fail(row, needed)
            predicted[row] = value
    return predicted


@corrected
def with_same_booleans(true: list[Any], given: list[Any]) -> tuple[list[Any], list[Any]]:
    """Where the truth has only 1 and 0, a predicted true or false is one of them, and the reverse."""
    for pair in ({"1", "0"}, {"true", "false"}):
        if set(true) <= pair:
            return true, [n if n in pair else _OTHER_SPELLING.get(n, n) for n in given]
    return true, given


@corrected
def check_not_scores(rows: Rows, true: list[Any], given: list[Any], given_rows: Codes) -> None:
    """Refuses probabilities in place of classes. A stray fraction is only a wrong answer."""

    def is_fraction(name: str | None) -> bool:
        return name is not None and "." in name and -1 < (units.decimal(name) or 1) < 1

    fractions = np.array(list(map(is_fraction, given)))[given_rows]
    if 2 * fractions.sum() >= max(len(fractions), 2) and not any(map(is_fraction, true)):
        needed = "a class is needed. Apply a threshold to scores, or use roc_auc"
        raise rows.prediction.fail(int(fractions.argmax()), needed)


def _classes(rows: Rows, normalize: Any = ()) -> Classes:
    normalise = normaliser(normalize)
    true_values, true_rows = distinct(rows.truth.single(ONE_CLASS))
    given_values, given_rows = distinct(rows.prediction.single("one class is needed"))
    spell = naming(true_values)
    true, given = with_same_booleans(
        [normalise(spell(value)) for value in true_values],
        [None if value is None else normalise(spell(value)) for value in given_values],
    )
    if not normalize:
        _report_spellings(
            rows, true, dict(zip(true, true_values, strict=True)), given, given_values
        )
    known, offered = set(true), set(given) - {None}
    if unknown := sorted(offered - known):
        check_not_scores(rows, true, given, given_rows)
        none_fit = not known & offered
        _report_unknown(rows, unknown, sorted(known), map(given.__getitem__, given_rows), none_fit)
    names = [name for name in dict.fromkeys([*sorted(known), *given]) if name is not None]
    index = {name: number for number, name in enumerate(names)}
    kind = index_type(len(names))
    codes = [np.array([index.get(n, _WRONG) for n in side], kind) for side in (true, given)]
    return Classes(names, codes[0][true_rows], codes[1][given_rows])


def _report_spellings(
    rows: Rows, true: list[str], spelled: dict[str, Any], given: list[Any], given_values: list[Any]
) -> None:
    if merged := [name for name, count in Counter(true).items() if count > 1]:
        rows.notes.append(
            f"The truth spells {quote(merged[0])} in several ways, which count as one class."
        )
    cased = {name.casefold(): name for name in true}
    if twin := next((name for name in true if cased[name.casefold()] != name), None):
        rows.notes.append(
            f"The truth has the classes {quote(twin)} and {quote(cased[twin.casefold()])}. If they "
            'are one, declare the parameter "normalize": "case".'
        )
    for name, value in zip(given, given_values, strict=True):
        if name in spelled and "." in name and as_written(value) != as_written(spelled[name]):
            rows.notes.append(
                f"The prediction {quote(value)} counts as the class {quote(spelled[name])}, since "
                "they are one number. To compare them as text, use exact_match."
            )
            break


def _report_unknown(
    rows: Rows, unknown: list[str], known: list[str], by_row: Iterable[Any], none_fit: bool
) -> None:
    """Predicted classes that are not in the truth count as wrong, and the user is told."""
    loose = {name.casefold().lstrip("0"): name for name in known}
    variant = next((name for name in unknown if name.casefold().lstrip("0") in loose), None)
    example = variant or unknown[0]
    like = loose[variant.casefold().lstrip("0")] if variant else known[0]
    cause = f"the truth has no class {quote(example)}, but has {quote(like)}"
    if variant and variant.casefold() == like.casefold():
        cause += '. If letter case should not count, declare the parameter "normalize": "case"'
    if none_fit and variant:
        row = next(row for row, name in enumerate(by_row) if name == variant)
        raise ScoringError(
            f"{rows.prediction.where(row)}: no prediction can be right, since {cause}."
        )
    rows.notes.append(
        f"{plural(len(unknown), 'predicted class is', 'predicted classes are')} unknown and "
        f"{agree(len(unknown), 'counts', 'count')} as wrong: {cause}."
    )


def positive_class(names: list[str], positive: Any) -> str:
    if positive is None:
        for pair in (("1", "0"), ("true", "false"), ("1", "-1")):
            if set(names) <= set(pair):
                return pair[0]
        raise ScoringError(
            f'The truth has the classes {quote(names[:8])}. Declare the parameter "positive" with '
            'the class that counts as positive. Precision, recall and f1 may instead take "average" '
            "(macro, micro or weighted)."
        )
    for name in (as_written(positive), label(positive), _OTHER_SPELLING.get(label(positive))):
        if name is not None and name in names:
            return name
    raise ScoringError(f"The positive class {quote(positive)} is not among {quote(names[:8])}.")


def _equal_lists(rows: Rows, truth: list[Any], normalize: Any) -> list[bool]:
    """Whether each prediction is the truth's whole list, in order, or its whole object."""
    normalise, predicted = normaliser(normalize), list(map(parse_cell, rows.prediction.values))
    if not any(isinstance(value, list | dict) for value in predicted) and any(predicted):
        raise rows.truth.fail(
            0, "one class is needed. For a list of accepted answers, use exact_match"
        )
    pairs = list(zip(truth, predicted, strict=True))
    right = [canonical(true, normalise) == canonical(given, normalise) for true, given in pairs]
    for row, (true, given) in enumerate(pairs):
        if isinstance(true, list) and not isinstance(given, list | dict | None) and given in true:
            raise rows.truth.fail(row, "one class is needed. For accepted answers, use exact_match")
    if any(
        isinstance(true, list)
        and isinstance(given, list)
        and not is_right
        and sorted(map(label, true)) == sorted(map(label, given))
        for (true, given), is_right in zip(pairs, right, strict=True)
    ):
        rows.notes.append(
            "Some lists differ from the truth only in order, and count as wrong. To ignore the "
            'order, use exact_match with "ordered": false.'
        )
    return right


def accuracy(rows: Rows, *, normalize: Any = ()) -> Scorer:
    if (marks := indicators(rows.truth)) is not None:
        return mean_of((marks == _predicted_indicators(rows, marks)).all(axis=1))
    lists = containers(rows.truth)
    if lists and any(isinstance(v, dict) or (isinstance(v, list) and len(v) != 1) for v in lists):
        return mean_of(_equal_lists(rows, lists, normalize))
    return mean_of(_classes(rows, normalize).are_right().astype(np.float64))


@corrected
def is_no_class(predicted: Codes, known: int, target: int) -> NDArray[np.bool_]:
    """Where a prediction is absent, or is neither the positive class nor one of the truth's."""
    return np.asarray((predicted == _WRONG) | ((predicted >= known) & (predicted != target)))


def _counted(truth: Codes, predicted: Codes) -> tuple[Indices, Indices, Indices]:
    """The distinct pairs of true and predicted class, and how often each occurs.

    With the counts as weights, scikit-learn gives the same digits as for all rows, much sooner.
    """
    width = int(predicted.max()) + 2
    kind = index_type((int(truth.max()) + 1) * width)
    pairs, counts = np.unique(truth.astype(kind) * width + predicted + 1, return_counts=True)
    true, given = np.divmod(pairs.astype(np.intp), width)
    return true, given - 1, counts


def _from_counts(which: int, rows: Rows, average: str, positive: Any, normalize: Any) -> Scorer:
    from sklearn.metrics import precision_recall_fscore_support

    def measure(truth: Indices, predicted: Indices, **options: Indices) -> float:
        scores = precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0, **options
        )
        return float(scores[which])

    if positive is not None and average != "binary":
        rows.notes.append(f'"positive" has no effect, since "average" is {quote(average)}.')
    if (marks := indicators(rows.truth)) is not None:
        if average == "binary":
            needed = (
                'several classes need the parameter "average": micro, macro, weighted or samples'
            )
            raise rows.truth.fail(0, needed)
        choice("average", average, "micro", "macro", "weighted", "samples")
        marked = _predicted_indicators(rows, marks)
        return lambda at: measure(marks[at], marked[at])

    choice("average", average, "binary", "micro", "macro", "weighted")
    found = _classes(rows, normalize)
    truth, predicted = found.truth, found.predicted
    if average == "binary":
        known = int(truth.max()) + 1
        if normalize and isinstance(positive, str) and label(positive) not in found.names:
            positive = normaliser(normalize)(positive)
        name = positive_class(found.names[:known] if positive is None else found.names, positive)
        target = found.names.index(name) if name in found.names else len(found.names)
        # A prediction that names no class is wrong whichever class is true.
        is_wrong = is_no_class(predicted, known, target)
        is_positive = np.where(is_wrong, truth != target, predicted == target)
        truth, predicted = (truth == target).astype(np.int8), is_positive.astype(np.int8)

    def score(at: Indices) -> float:
        true, given, counts = _counted(truth[at], predicted[at])
        present = np.union1d(true, given)
        labels = present if average == "micro" else present[present != _WRONG]
        return measure(true, given, labels=labels, sample_weight=counts)

    return score


def precision(
    rows: Rows, *, average: str = "binary", positive: Any = None, normalize: Any = ()
) -> Scorer:
    return _from_counts(0, rows, average, positive, normalize)


def recall(
    rows: Rows, *, average: str = "binary", positive: Any = None, normalize: Any = ()
) -> Scorer:
    return _from_counts(1, rows, average, positive, normalize)


def f1(rows: Rows, *, average: str = "binary", positive: Any = None, normalize: Any = ()) -> Scorer:
    return _from_counts(2, rows, average, positive, normalize)


def mcc(rows: Rows, *, normalize: Any = ()) -> Scorer:
    from sklearn.metrics import matthews_corrcoef

    found = _classes(rows, normalize)
    truth, predicted = found.truth, found.predicted
    if truth.max() == 1:
        predicted = np.where(predicted == _WRONG, 1 - truth, predicted)
    if len(found.names) > 5_000:
        raise ScoringError("mcc takes at most 5,000 classes. Are these columns really classes?")

    def score(at: Indices) -> float:
        true, given, counts = _counted(truth[at], predicted[at])
        return float(matthews_corrcoef(true, given, sample_weight=counts))

    return score
