"""Metrics on predicted classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.messages import quote
from ...errors import ScoringError
from ..columns import Column, Indices, Rows, Scorer, choice, label
from ..normalizers import normaliser

__all__ = ["accuracy", "f1", "mcc", "precision", "recall"]

_WRONG = -1
_AS_BOOLEAN = {"1": "true", "0": "false"}


@dataclass(frozen=True)
class Classes:
    """Truth and predictions as indices into `names`, of which the truth's come first."""

    names: list[str]
    truth: Indices
    predicted: Indices


def encode(
    column: Column, normalise: Callable[[str], str] = str
) -> tuple[list[str | None], Indices]:
    """The label of each distinct value, and which of them each row holds."""
    if column.cells.text is not None:
        coded = column.cells.text.dictionary_encode(null_encoding="encode")
        names = [None if n is None else normalise(label(n)) for n in coded.dictionary.to_pylist()]
        return names, np.asarray(coded.indices, np.intp)
    values = column.values
    if not set(map(type, values)) <= {str, int, type(None)}:
        values = [v if v is None or type(v) is str else label(v) for v in values]
    distinct = {value: index for index, value in enumerate(dict.fromkeys(values))}
    labels = [None if value is None else normalise(label(value)) for value in distinct]
    return labels, np.fromiter(map(distinct.__getitem__, values), np.intp, len(values))


def _classes(rows: Rows, normalize: Any = ()) -> Classes:
    normalise = normaliser(normalize)
    true, true_rows = encode(rows.truth, normalise)
    given, given_rows = encode(rows.prediction, normalise)
    if merged := [name for name, count in Counter(true).items() if count > 1 and not normalize]:
        rows.notes.append(
            f"The truth spells {quote(merged[0])} in several ways, which count as one class."
        )
    known, offered = set(true), set(given) - {None}
    if (known | offered) <= {*_AS_BOOLEAN, *_AS_BOOLEAN.values()} and not known & offered:
        true, given = ([_AS_BOOLEAN.get(n or "", n) for n in side] for side in (true, given))
    elif unknown := sorted(map(str, offered - known)):
        _report_unknown(rows, unknown, sorted(map(str, known)), none_fit=not known & offered)
    names = [n for n in dict.fromkeys([*sorted(map(str, set(true))), *given]) if n is not None]
    index = {name: number for number, name in enumerate(names)}
    codes = [np.array([index.get(n, _WRONG) for n in side], np.intp) for side in (true, given)]  # type: ignore[arg-type]
    return Classes(names, codes[0][true_rows], codes[1][given_rows])


def _report_unknown(rows: Rows, unknown: list[str], known: list[str], none_fit: bool) -> None:
    """Predicted classes that are not in the truth count as wrong, and the user is told."""
    loose = {name.casefold().lstrip("0"): name for name in known}
    variant = next((name for name in unknown if name.casefold().lstrip("0") in loose), None)
    example = variant or unknown[0]
    like = loose[variant.casefold().lstrip("0")] if variant else known[0]
    cause = f"the truth has no class {quote(example)}, but has {quote(like)}"
    if variant and variant.casefold() == like.casefold():
        cause += '. If letter case should not count, declare the parameter "normalize": "case"'
    if none_fit and variant:
        row = next(i for i, v in enumerate(rows.prediction.values) if v is not None)
        raise ScoringError(
            f"{rows.prediction.where(row)}: no prediction can be right, since {cause}."
        )
    rows.notes.append(f"{len(unknown)} predicted classes are unknown and count as wrong: {cause}.")


def positive_class(names: list[str], positive: Any) -> str:
    if positive is None:
        for pair in (("1", "0"), ("true", "false"), ("1", "-1")):
            if set(names) <= set(pair):
                return pair[0]
        raise ScoringError(
            f'The truth has the classes {quote(names[:8])}. Declare the parameter "positive" with '
            'the class that counts as positive, or "average" (macro, micro or weighted).'
        )
    name = label(positive)
    name = name if name in names else _AS_BOOLEAN.get(name, name)
    if name not in names:
        raise ScoringError(f"The positive class {quote(positive)} is not among {quote(names[:8])}.")
    return name


def accuracy(rows: Rows, *, normalize: Any = ()) -> Scorer:
    from sklearn.metrics import accuracy_score

    found = _classes(rows, normalize)
    return lambda at: float(accuracy_score(found.truth[at], found.predicted[at]))


def _from_counts(which: int, rows: Rows, average: str, positive: Any, normalize: Any) -> Scorer:
    from sklearn.metrics import precision_recall_fscore_support

    choice("average", average, "binary", "micro", "macro", "weighted")
    found = _classes(rows, normalize)
    truth, predicted = found.truth, found.predicted
    if average == "binary":
        in_truth = found.names[: truth.max() + 1]
        name = positive_class(in_truth if positive is None else found.names, positive)
        target = found.names.index(name) if name in found.names else len(found.names)
        # An absent prediction is wrong whichever class is true.
        is_positive = np.where(predicted == _WRONG, truth != target, predicted == target)
        truth, predicted = (truth == target).astype(np.intp), is_positive.astype(np.intp)

    def score(at: Indices) -> float:
        present = np.union1d(truth[at], predicted[at])
        labels = present if average == "micro" else present[present != _WRONG]
        scores = precision_recall_fscore_support(
            truth[at], predicted[at], labels=labels, average=average, zero_division=0
        )
        return float(scores[which])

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
    return lambda at: float(matthews_corrcoef(truth[at], predicted[at]))
