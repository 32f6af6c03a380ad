"""Metrics on several samples for each record.

A prediction lists its samples: answers to match with the truth or, where there is no truth
field, true and false for whether each passed.
"""

from __future__ import annotations

from math import comb
from typing import Any

from ...base.messages import plural
from ..columns import Rows, Scorer, choice, label, mean_of, whole_number
from ..normalizers import normaliser
from .matching import matches

__all__ = ["avg_at_k", "pass_at_k"]


def _outcomes(rows: Rows, k: int, normalize: Any, ordered: Any) -> list[list[bool]]:
    choice("ordered", ordered, True, False, None)
    normalise = normaliser(normalize)
    samples = [[None] * k if found is None else found for found in rows.prediction.structured()]
    for row, found in enumerate(samples):
        if len(found) < k:
            raise rows.prediction.fail(
                row, f"at least k = {plural(k, 'sample is', 'samples are')} needed"
            )
        if not rows.given_truth and set(map(label, found)) - {"true", "false", "1", "0", "None"}:
            raise rows.prediction.fail(row, "with no truth field each sample must be true or false")
    if rows.given_truth:
        return matches(rows, samples, normalise, ordered)
    return [[label(sample) in ("true", "1") for sample in found] for found in samples]


def pass_at_k(rows: Rows, *, k: Any = 1, normalize: Any = (), ordered: Any = None) -> Scorer:
    """One minus the chance that k of the n samples, drawn without replacement, all fail."""
    outcomes = _outcomes(rows, whole_number("k", k), normalize, ordered)
    return mean_of([1 - comb(found.count(False), k) / comb(len(found), k) for found in outcomes])


def avg_at_k(rows: Rows, *, k: Any = None, normalize: Any = (), ordered: Any = None) -> Scorer:
    outcomes = _outcomes(rows, 1 if k is None else whole_number("k", k), normalize, ordered)
    return mean_of([sum(found[:k]) / len(found[:k]) for found in outcomes])
