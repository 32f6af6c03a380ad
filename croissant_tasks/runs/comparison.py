"""Says whether one run beats another, and shows the records that make the difference."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.jsonable import Jsonable
from ..cards.metrics import find_metric
from ..results.setting import metric_among
from ..scoring.columns import Floats
from ..scoring.paired import Outcome, Unpaired
from .pairing import Pair
from .scored import Scored
from .scores import clipped

_EXAMPLES = 3
# A corpus metric scores each changed record alone to count the wins, unless there are more.
_MOST_SCORED_ALONE = 20_000


@dataclass(frozen=True)
class Example(Jsonable):
    """One record, with what each run has for it, shortened."""

    id: str
    first: str | None
    second: str | None


@dataclass(frozen=True)
class Flip(Example):
    """`first` and `second` are the answers, and `better` is "first" or "second"."""

    truth: str | None
    better: str
    scores: tuple[float, float]


@dataclass(frozen=True)
class Changed(Jsonable):
    count: int
    examples: tuple[Example, ...]


@dataclass(frozen=True, kw_only=True)
class Paired(Jsonable):
    """Two runs on the records that both have. `difference` is the first score less the second."""

    systems: tuple[str, str]
    metric: str
    unit: str
    lower_is_better: bool
    scores: tuple[float, float]
    difference: float
    interval: tuple[float, float]
    p: float
    test: str
    # The records on which the first run is better, worse and level. None if they have no scores.
    wins: int | None
    losses: int | None
    ties: int | None
    records: int
    # How many records only the first run has, and only the second.
    left_out: tuple[int, int]
    clusters: int | None
    flipped: tuple[Flip, ...]
    # None unless both runs keep them. A prompt is known only by its hash.
    truths: Changed | None
    prompts: Changed | None
    notes: tuple[str, ...]


def compare(ours: dict[str, Scored], theirs: dict[str, Scored]) -> Paired:
    """Compares by the first metric that both runs have. Raises `Unpaired` if they cannot be."""
    if not ours or not theirs:
        raise Unpaired("a run has no score")
    name = next((name for name in ours if metric_among(name, theirs)), None)
    if name is None:
        raise Unpaired(f"one is scored by {', '.join(ours)}, and the other by {', '.join(theirs)}")
    one, other = ours[name], theirs[metric_among(name, theirs) or ""]
    pair, lower = Pair([one], [other]), _is_lower_better(one)
    outcome, each, size = pair.test(), _by_record(pair), len(pair.ids)
    gains = None if each is None else (each[1] - each[0] if lower else each[0] - each[1])
    wins, losses = (None, None) if gains is None else (int((g > 0).sum()) for g in (gains, -gains))
    return Paired(
        systems=(one.run.system.name, other.run.system.name),
        metric=one.score.metric,
        unit=one.score.unit,
        lower_is_better=lower,
        scores=pair.scores,
        difference=outcome.difference,
        interval=outcome.interval,
        p=outcome.p,
        test=outcome.test,
        wins=wins,
        losses=losses,
        ties=None if wins is None or losses is None else size - wins - losses,
        records=size,
        left_out=(len(one.columns["id"]) - size, len(other.columns["id"]) - size),
        clusters=outcome.units if outcome.units < size else None,
        flipped=() if each is None or gains is None else tuple(_flips(pair, each, gains)),
        truths=_changed(pair, "truth"),
        prompts=_changed(pair, "prompt"),
        notes=tuple(_notes(pair, outcome, gains is not None)),
    )


def _is_lower_better(scored: Scored) -> bool:
    stated, known = scored.evaluator.lower_is_better, find_metric(scored.evaluator.metric)[0]
    return bool(known and known.lower_is_better) if stated is None else stated


def _by_record(pair: Pair) -> Floats | None:
    """A row of scores for each run. A corpus metric's are zero where nothing changed."""
    first, second = pair.measures
    if first.values is not None and second.values is not None:
        return np.array([first.values, second.values])
    answers = pair.columns("answer")
    # What a harness logs as an answer need not be all that its metric reads.
    if not all(answers) or pair.first[0].evaluator.harness:
        return None
    rows = sorted({*_differing(*answers), *_differing(*pair.columns("truth"))})
    if len(rows) > _MOST_SCORED_ALONE:
        return None
    found = np.zeros((2, len(pair.ids)))
    for row in rows:
        found[:, row] = [measure.of(np.array([row])) for measure in pair.measures]
        if not np.isfinite(found[:, row]).all():
            return None
    return found


def _differing(ours: list[Any] | None, theirs: list[Any] | None) -> list[int]:
    return [row for row, (a, b) in enumerate(zip(ours or (), theirs or (), strict=False)) if a != b]


def _flips(pair: Pair, each: Floats, gains: Floats) -> Iterator[Flip]:
    """The largest wins, and then the largest losses."""
    columns = [*pair.columns("answer"), pair.columns("truth")[0]]
    for better, own in (("first", gains), ("second", -gains)):
        for row in np.argsort(-own, kind="stable")[:_EXAMPLES]:
            if own[row] > 0:
                first, second, truth = (clipped(found[row]) if found else None for found in columns)
                scores = float(each[0, row]), float(each[1, row])
                yield Flip(pair.ids[row], first, second, truth, better, scores)


def _changed(pair: Pair, key: str) -> Changed | None:
    ours, theirs = pair.columns(key)
    if ours is None or theirs is None:
        return None
    rows = _differing(ours, theirs)
    shown = (Example(pair.ids[n], clipped(ours[n]), clipped(theirs[n])) for n in rows[:_EXAMPLES])
    return Changed(len(rows), tuple(shown))


def _notes(pair: Pair, outcome: Outcome, has_wins: bool) -> Iterator[str]:
    first, units = pair.measures[0], "clusters" if outcome.units < len(pair.ids) else "records"
    if outcome.is_sparse:
        yield f"Fewer than six {units} differ, so the interval cannot be relied on."
    if first.values is None and has_wins:
        yield f"{first.name} is no mean over records, so wins are counted by scoring each alone."
    if first.aggregation == "macro" and pair.groups:
        yield "Each subtask has the same weight, whatever its size."
