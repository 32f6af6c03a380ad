"""Metrics on several samples for each record.

A prediction lists its samples: answers to match with the truth or, where there is no truth
field, true and false for whether each passed.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import comb
from typing import Any

from ..columns import Rows, Scorer, label, mean_of, whole_number
from .text import matcher

__all__ = ["avg_at_k", "pass_at_k"]


def _outcomes(rows: Rows, k: int, normalize: Any) -> Iterator[list[bool]]:
    matches = matcher(normalize)
    for row, samples in enumerate(rows.prediction.structured()):
        if samples is None:
            yield [False] * k
        elif len(samples) < k:
            raise rows.prediction.fail(row, f"at least k = {k} samples are needed")
        elif rows.given_truth is not None:
            yield [matches(rows.truth.values[row], sample) for sample in samples]
        elif set(map(label, samples)) <= {"true", "false", "1", "0", "None"}:
            yield [label(sample) in ("true", "1") for sample in samples]
        else:
            raise rows.prediction.fail(row, "with no truth field each sample must be true or false")


def pass_at_k(rows: Rows, *, k: Any = 1, normalize: Any = ()) -> Scorer:
    """One minus the chance that k of the n samples, drawn without replacement, all fail."""
    outcomes = _outcomes(rows, whole_number("k", k), normalize)
    return mean_of([1 - comb(found.count(False), k) / comb(len(found), k) for found in outcomes])


def avg_at_k(rows: Rows, *, k: Any = None, normalize: Any = ()) -> Scorer:
    outcomes = _outcomes(rows, 1 if k is None else whole_number("k", k), normalize)
    return mean_of([sum(found[:k]) / len(found[:k]) for found in outcomes])
