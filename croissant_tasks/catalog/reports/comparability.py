"""Which scores can be compared, in what unit and in which direction. Pure."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...base.units import proportion_scale
from ...cards.metrics import find_metric, metric_name
from ...results.record import Item, ScoreRecord
from ...results.reported import is_proportion

# For metrics that we do not compute, a word in the name that leaves no doubt.
_LOWER = frozenset(
    "wer cer error err loss ppl perplexity fid bpb bits latency mae mse rmse ece".split()
)
_HIGHER = frozenset(
    "acc accuracy f1 precision recall map ndcg mrr auc bleu rouge "
    "em match spearman pearson mc1 mc2 pass iou miou".split()
)
# Unitless scores this far apart may be the same number out of 1 and out of 100.
_SUSPECT_RATIO = 10


def metric_spec(task: Item | None, metric: str) -> Mapping[str, Any]:
    specs = task.metrics.items() if task else ()
    key = metric_name(metric)
    return next((spec for name, spec in specs if metric_name(name) == key), {})


def with_unit(score: ScoreRecord, task: Item | None) -> ScoreRecord:
    """The unit that the task states for the metric; or percent, where nothing else is possible."""
    if score.unit or score.value is None:
        return score
    must_be_percent = score.above_one and is_proportion(score.metric) and score.value <= 100
    stated = metric_spec(task, score.metric).get("unit")
    return replace(score, unit="percent" if must_be_percent else stated)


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
    # What is no number has no unit either, and is listed under any board of its setting.
    homes = {key[0]: key for key in groups}
    for score in texts:
        groups.setdefault(homes.get(setting_key(score), (setting_key(score), "")), []).append(score)
    return [
        part
        for key, group in groups.items()
        for part in (_by_size(group) if not key[1] else [group])
    ]


def _by_size(group: list[ScoreRecord]) -> list[list[ScoreRecord]]:
    if group[0].file and len({score.file for score in group}) == 1:
        return [group]
    high, low = ([s for s in group if bool(s.above_one) is side] for side in (True, False))
    values = [[abs(s.value) for s in side if s.value is not None] for side in (high, low)]
    if all(values) and statistics.median(values[0]) > _SUSPECT_RATIO * statistics.median(values[1]):
        return [high, low]
    return [group]


def direction(group: list[ScoreRecord], task: Item | None) -> tuple[bool | None, str | None]:
    """Whether lower is better, and a note where no card or built-in metric says so."""
    metric = group[0].metric
    stated = {s.lower_is_better for s in group if s.verified} or {s.lower_is_better for s in group}
    stated = stated - {None} or {metric_spec(task, metric).get("lower_is_better")} - {None}
    if len(stated) > 1:
        return None, "The cards disagree on whether lower is better, so there are no ranks."
    known = find_metric(metric)[0]
    if stated or (known and known.id != "mean"):
        return stated.pop() if stated else known and known.lower_is_better, None
    words = set(re.findall(r"[a-z]+\d?", metric.casefold()))
    lower, higher = bool(words & _LOWER), bool(words & _HIGHER)
    if lower != higher:
        return (
            lower,
            f"No card gives the direction; by its name, {'lower' if lower else 'higher'} is better.",
        )
    return None, (
        "The direction is unknown, so there are no ranks and the list is not cut. Pass "
        "--lower-is-better or --higher-is-better."
    )
