"""Decides which scores can be compared, in what unit, and whether lower is better. No I/O."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from ...base.units import proportion_scale
from ...cards.metrics import find_metric, metric_name
from ...results.record import Item, ScoreRecord
from ...results.scale import is_scale_gap, ranked_unit

# Words that give the direction of a metric that is not built in.
_LOWER = frozenset(
    "wer cer error err loss ppl perplexity fid bpb bits latency mae mse rmse ece".split()
)
_HIGHER = frozenset(
    "acc accuracy f1 precision recall map ndcg mrr auc bleu rouge "
    "em match spearman pearson mc1 mc2 pass iou miou".split()
)
DIRECTION_ADVICE = " Pass --lower-is-better or --higher-is-better."


def _metric_spec(task: Item | None, metric: str) -> Mapping[str, Any]:
    specs = task.metrics.items() if task else ()
    key = metric_name(metric)
    return next((spec for name, spec in specs if metric_name(name) == key), {})


def with_unit(score: ScoreRecord, task: Item | None) -> ScoreRecord:
    """Fills in a missing unit, if the score's size or its task gives one."""
    if score.unit or score.value is None:
        return score
    task_unit = _metric_spec(task, score.metric).get("unit")
    unit = ranked_unit(score.metric, score.value, bool(score.above_one), task_unit)
    return replace(score, unit=unit)


def setting_key(score: ScoreRecord) -> tuple[Any, ...]:
    return score.task, metric_name(score.metric), tuple(sorted(score.setting.items()))


def comparable(scores: Iterable[ScoreRecord]) -> list[list[ScoreRecord]]:
    groups: dict[tuple[Any, ...], list[ScoreRecord]] = {}
    texts = []
    for score in scores:
        unit = "fraction" if proportion_scale(score.unit) else (score.unit or "").casefold()
        if score.value is None:
            texts.append(score)
        else:
            groups.setdefault((setting_key(score), unit), []).append(score)
    # A score that is not a number has no unit, so it joins any group with its setting.
    homes = {key[0]: key for key in groups}
    for score in texts:
        groups.setdefault(homes.get(setting_key(score), (setting_key(score), "")), []).append(score)
    parts = ([group] if unit else _split_by_scale(group) for (_, unit), group in groups.items())
    return list(chain.from_iterable(parts))


def _split_by_scale(group: list[ScoreRecord]) -> list[list[ScoreRecord]]:
    """Separates unitless scores that look like percent from those that look like fractions."""
    if group[0].file and len({score.file for score in group}) == 1:
        return [group]
    high, low = ([s for s in group if bool(s.above_one) is side] for side in (True, False))
    values = [[abs(s.value) for s in side if s.value is not None] for side in (high, low)]
    if all(values) and is_scale_gap(*map(statistics.median, values)):
        return [high, low]
    return [group]


def direction(group: list[ScoreRecord], task: Item | None) -> tuple[bool | None, str | None]:
    """Whether lower is better, and a note where no card or built-in metric says so."""
    metric = group[0].metric
    stated = {s.lower_is_better for s in group if s.verified} or {s.lower_is_better for s in group}
    stated = stated - {None} or {_metric_spec(task, metric).get("lower_is_better")} - {None}
    if len(stated) > 1:
        return None, "The cards disagree on whether lower is better, so there are no ranks."
    known = find_metric(metric)[0]
    if stated:
        return stated.pop(), None
    if known and known.id != "mean":
        return known.lower_is_better, None
    words = set(re.findall(r"[a-z]+\d?", metric.casefold()))
    lower, higher = bool(words & _LOWER), bool(words & _HIGHER)
    if lower != higher:
        better = "lower" if lower else "higher"
        return lower, f"No card gives the direction; by its name, {better} is better."
    note = "The direction is unknown, so there are no ranks and the list is not cut."
    return None, note + DIRECTION_ADVICE
