"""Makes a board's entries from its scores. One solution's runs are pooled into one entry. No I/O."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...base.units import convert
from ...cards.metrics import metric_name
from ...results.facets import facets
from ...results.numbers import mean, standard_error
from ...results.record import ScoreRecord
from .board import Entry
from .standing import copied_note

_PER_RECORD = ("accuracy", "exact_match")


def pools_of(group: list[ScoreRecord]) -> list[list[ScoreRecord]]:
    """The scores to average into each entry. The first of each has the name to show."""
    pools: dict[tuple[Any, ...], list[ScoreRecord]] = {}
    for score in group:
        pools.setdefault(_pool_key(score), []).append(score)
    found = []
    for pool in pools.values():
        if pool[0].verified:
            pool.sort(key=lambda score: (not score.unnamed, score.date or ""), reverse=True)
        # Code that differs only in hidden files is one solution, unless that changes a score.
        is_alike = len({(s.seed, s.value) for s in pool}) == len({s.seed for s in pool})
        codes = dict.fromkeys(score.code for score in pool)
        found += [pool] if is_alike else [[s for s in pool if s.code == code] for code in codes]
    return found


def _pool_key(score: ScoreRecord) -> tuple[Any, ...]:
    if score.verified:
        code = score.visible_code or score.code
        return "verified", score.solution or score.system, code, score.contract
    if score.value is None and score.subtasks:
        return (score.origin,)
    is_seeded = score.seed is not None and score.value is not None
    return score.system, score.unit, None if is_seeded else score.text


def entry_of(pool: list[ScoreRecord], unit: str | None) -> Entry:
    first = pool[0]
    subtasks = {
        name: convert(mean(_by_seed(pool, name)), first.unit, unit)
        for name in first.subtasks
        if all(name in score.subtasks for score in pool)
    }
    if first.value is None:
        unranked = Entry(None, first.system, None, None, first.status, first.text)
        unranked = replace(unranked, scores=tuple(pool))
        return replace(unranked, source=first.source, subtasks=subtasks, facets=facets(first))
    values = _by_seed(pool)
    value, spread = mean(values), standard_error(values) or _own_spread(first, mean(values))
    # An average is "reproduced" only if every run in it is.
    statuses = {score.status for score in pool}
    senders = sorted({(s.sender, s.sender_key or "") for s in pool if s.sender})
    return Entry(
        rank=None,
        system=first.system,
        value=convert(value, first.unit, unit),
        uncertainty=None if spread is None else convert(spread, first.unit, unit),
        status=next(s for s in ("differs", "verified", min(statuses)) if s in statuses),
        text=repr(value) if first.verified or len(values) > 1 else first.text,
        runs=tuple(sorted(score.origin for score in pool if score.verified)),
        source=first.source,
        executed=first.verified and not first.replayed,
        subtasks=subtasks,
        facets=facets(first),
        scores=tuple(pool),
        sender=", ".join(name for name, _ in senders) or None,
        sender_key=", ".join(key for _, key in senders) or None,
    )


def _own_spread(score: ScoreRecord, value: float) -> float | None:
    """As its source gives it, or else the standard error of a run's right and wrong records."""
    is_binomial = metric_name(score.metric) in _PER_RECORD and not score.not_binomial
    # A replay's should be the one that lm-eval or Inspect printed, and they divide by n - 1.
    divisor = (score.rows or 0) - bool(score.replayed)
    if score.uncertainty is None and is_binomial and divisor > 0 and 0 <= value <= 1:
        return math.sqrt(value * (1 - value) / divisor)
    return score.uncertainty


def _by_seed(pool: Iterable[ScoreRecord], subtask: str | None = None) -> list[float]:
    """Running one seed again adds no evidence, so each seed counts once."""
    seeds: dict[int | None, list[float]] = {}
    for score in pool:
        value = score.value if subtask is None else score.subtasks[subtask]
        seeds.setdefault(score.seed, []).append(value or 0)
    return [mean(found) for found in seeds.values()]


def run_notes(pools: list[list[ScoreRecord]]) -> Iterator[str]:
    """What a reader must know before believing the verified scores."""
    runs = [(pool[0].system, score) for pool in pools for score in pool if score.verified]
    if replayed := sum(bool(score.replayed) for _, score in runs):
        which = "These" if replayed == sum(map(len, pools)) else "Replayed"
        yield f"{which} scores come from outputs that were made elsewhere. Nothing was executed."
    if saw := [system for system, score in runs if score.saw_labels]:
        who = "every solution" if len(saw) == len(runs) else ", ".join(sorted(set(saw)))
        yield f"The labels were not held out: {who} was given the answers that it was scored on."
    for system, file in sorted({(system, score.copied) for system, score in runs if score.copied}):
        yield copied_note(f"A run of {system}", file)
