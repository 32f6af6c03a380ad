"""Metrics on predicted quantities."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..columns import Floats, RootMean, Rows, Scorer, mean_of

__all__ = ["mae", "mse", "pearson", "r2", "rmse", "spearman"]


def _paired(rows: Rows, function: Callable[[Floats, Floats], Any]) -> Scorer:
    truth, predicted = rows.truth.numbers(), rows.complete_numbers()
    return lambda at: float(function(truth[at], predicted[at]))


def _errors(rows: Rows, size: np.ufunc) -> Floats:
    """The size of each record's error. At most two columns of numbers are in memory at a time."""
    try:
        errors = rows.complete_numbers()
    finally:
        truth = rows.truth.numbers()  # If both are faulty, the truth is reported.
    with np.errstate(over="ignore"):
        size(np.subtract(truth, errors, out=errors), out=errors)
    return errors


def mse(rows: Rows) -> Scorer:
    return mean_of(_errors(rows, np.square))


def rmse(rows: Rows) -> Scorer:
    return RootMean(_errors(rows, np.square))


def mae(rows: Rows) -> Scorer:
    return mean_of(_errors(rows, np.abs))


def r2(rows: Rows) -> Scorer:
    from sklearn.metrics import r2_score

    return _paired(rows, partial(r2_score, force_finite=False))


def pearson(rows: Rows) -> Scorer:
    from scipy.stats import pearsonr

    return _paired(rows, lambda truth, predicted: pearsonr(truth, predicted).statistic)


def spearman(rows: Rows) -> Scorer:
    from scipy.stats import spearmanr

    return _paired(rows, lambda truth, predicted: spearmanr(truth, predicted).statistic)
