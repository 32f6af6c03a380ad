"""Decides in what order a task's metrics are shown. No I/O, once the benchmarks are read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ...cards.metrics import metric_name
from ...results.record import Item, ScoreRecord
from ..identities.benchmarks import Benchmarks


class Headlines:
    """`scores` must hold the verified scores of the tasks that are asked about."""

    def __init__(self, scores: Iterable[ScoreRecord], benchmarks: Benchmarks | None) -> None:
        self._benchmarks = benchmarks
        self._primary: dict[str, set[str]] = defaultdict(set)
        for score in scores:
            if score.verified and not score.secondary:
                self._primary[score.task].add(metric_name(score.metric))

    def of(self, task: str, item: Item | None, counts: Mapping[str, int]) -> set[str]:
        """`counts` has the task's scores by metric. Only contracts that differ give several."""
        if not counts:
            return set()
        if primary := self._primary.get(task, set()).intersection(counts):
            return primary
        known = self._benchmarks and self._benchmarks.headline(task, counts)
        declared = (
            name for name in map(metric_name, item.metrics if item else ()) if name in counts
        )
        return {known or next(declared, None) or min(counts, key=lambda n: (-counts[n], n))}


@lru_cache(maxsize=4096)
def natural_order(name: str) -> tuple[str, str]:
    """A key that sorts ndcg_at_5 before ndcg_at_10, whatever their letter case."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name.casefold()), name
