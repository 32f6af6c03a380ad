"""Metrics on rankings, with trec_eval's conventions.

A prediction lists items, best first. Its truth is the relevant item, a list of them, or an
object that maps items to grades.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from ..columns import Rows, Scorer, choice, label, mean_of, parse_cell, whole_number

__all__ = ["mrr", "ndcg", "recall_at_k"]


def _grades(rows: Rows, k: Any) -> Iterator[tuple[list[float], list[float]]]:
    """For each record, the grades of the first k items ranked, and those of all relevant items."""
    cut = None if k is None else whole_number("k", k)
    pairs = zip(map(parse_cell, rows.truth.values), rows.prediction.structured(), strict=True)
    for row, (truth, ranking) in enumerate(pairs):
        if not isinstance(truth, dict):
            truth = dict.fromkeys(map(label, truth if isinstance(truth, list) else [truth]), 1)
        # Parquet gives every row the keys of all rows.
        truth = {item: grade for item, grade in truth.items() if grade is not None}
        if not all(isinstance(n, int | float) and abs(n) < 1000 for n in truth.values()):
            raise rows.truth.fail(row, "each grade must be a number below 1000")
        grades = {label(item): float(grade) for item, grade in truth.items() if grade > 0}
        relevant = list(grades.values())
        # An item earns its grade once, however often it is listed.
        yield [grades.pop(label(item), 0.0) for item in (ranking or [])[:cut]], relevant


def ndcg(rows: Rows, *, k: Any = None, gain: str = "linear") -> Scorer:
    choice("gain", gain, "linear", "exponential")

    def dcg(grades: Iterable[float]) -> float:
        gains = (grade if gain == "linear" else 2**grade - 1 for grade in grades)
        return math.fsum(value / math.log2(rank + 2) for rank, value in enumerate(gains))

    def score(ranked: list[float], relevant: list[float]) -> float:
        return dcg(ranked) / dcg(sorted(relevant, reverse=True)[:k]) if relevant else 0.0

    return mean_of([score(*grades) for grades in _grades(rows, k)])


def mrr(rows: Rows, *, k: Any = None) -> Scorer:
    def reciprocal_rank(ranked: list[float]) -> float:
        return next((1 / rank for rank, grade in enumerate(ranked, 1) if grade), 0.0)

    return mean_of([reciprocal_rank(ranked) for ranked, _ in _grades(rows, k)])


def recall_at_k(rows: Rows, *, k: Any = None) -> Scorer:
    graded = _grades(rows, whole_number("k", k))
    return mean_of([sum(map(bool, ranked)) / max(len(relevant), 1) for ranked, relevant in graded])
