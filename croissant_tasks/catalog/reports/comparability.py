"""Decides which scores can be compared, in what unit, and whether lower is better. No I/O."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from ...base.messages import first_few, listing
from ...base.units import proportion_scale
from ...cards.metrics import metric_name, reported_metric
from ...results.record import Item, ScoreRecord
from ...results.scale import is_scale_gap, ranked_unit
from ..identities.benchmarks import harness_of

# Words that give the direction of a metric that is not built in.
_LOWER = frozenset(
    "wer cer ter error err loss ppl perplexity fid bpb bits latency mae mse rmse ece".split()
)
_HIGHER = frozenset(
    "acc accuracy f1 precision recall map ndcg mrr auc bleu rouge "
    "em match spearman pearson mc1 mc2 pass iou miou".split()
)
# Metrics for which lower is better by definition, whatever a file says.
_ERRORS = re.compile(
    r"[wct]er|r?mse|mae|fid|ece|ppl|(word_|byte_)?perplexity|bits_per_byte|bpb|brier_score"
    r"|loss|((word|character|translation)_)?(error|edit)_rate"
)
_SPELLED_OUT = 3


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
    return score if unit == score.unit else replace(score, unit=unit)


def setting_key(score: ScoreRecord) -> tuple[Any, ...]:
    return score.task, metric_name(score.metric), tuple(sorted(score.setting.items()))


def pooled(scores: Iterable[ScoreRecord], benchmarks: Mapping[str, str]) -> Iterator[ScoreRecord]:
    """Files each reported score under the first task of its benchmark that has its setting.

    `benchmarks` has a key for each task's benchmark. Two tasks of one harness are never pooled.
    """
    sizes = Counter(benchmarks.values())
    homes: dict[tuple[Any, ...], list[str]] = {}
    for score in scores:
        if sizes[benchmarks[score.task]] == 1 or score.contract or not score.setting:
            yield score
            continue
        alike = homes.setdefault((benchmarks[score.task], *setting_key(score)[1:]), [])
        if score.task not in alike:
            alike.append(score.task)
        harness = harness_of(score.task)
        is_apart = harness and next(t for t in alike if harness_of(t) == harness) != score.task
        yield score if is_apart else replace(score, task=alike[0])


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
    """Whether lower is better, and a note where that is in doubt or only the name says so."""
    metric = group[0].metric
    verified = {s.lower_is_better for s in group if s.verified}
    stated = (verified or {s.lower_is_better for s in group}) - {None}
    stated = stated or {_metric_spec(task, metric).get("lower_is_better")} - {None}
    # Some tools mark every metric as higher is better.
    is_imported = not verified and all(s.file for s in group if s.lower_is_better is False)
    if False in stated and is_imported and is_error_metric(metric):
        return True, f"A source says that higher is better, but {metric} measures error: lower is."
    if len(stated) > 1:
        return None, "The cards disagree on whether lower is better, so there are no ranks."
    known = reported_metric(metric)
    is_built_in = known is not None and known.id != "mean"
    usual = known.lower_is_better if known and is_built_in else lower_by_name(metric)
    if stated:
        lower = stated.pop()
        doubt = f"Ranked as stated, though for {metric} {_better(usual)} is usually better."
        return lower, doubt if not verified and usual not in (None, lower) else None
    if is_built_in:
        return usual, None
    if usual is not None:
        return usual, f"No card gives the direction; by its name, {_better(usual)} is better."
    return None, "The direction is unknown, so there are no ranks."


def _better(lower: bool | None) -> str:
    return "lower" if lower else "higher"


def lower_by_name(metric: str) -> bool | None:
    words = set(re.findall(r"[a-z]+\d?", metric.casefold()))
    lower, higher = bool(words & _LOWER) or is_error_metric(metric), bool(words & _HIGHER)
    return lower if lower != higher else None


def is_error_metric(metric: str) -> bool:
    known = reported_metric(metric)
    return known.lower_is_better if known else bool(_ERRORS.fullmatch(metric_name(metric)))


def mixed_versions(versions: Iterable[str | None]) -> str | None:
    """A note, if scores come from several releases of their harness."""
    found = sorted(set(filter(None, versions)))
    if len(found) < 2:
        return None
    shown = first_few(found, 5)
    return f"The scores come from several versions of the harness, which may disagree: {shown}."


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str:
    """Spells out the first few entries that differ, and names the others."""
    keys = [key for key in sorted(ours.keys() | theirs.keys()) if ours.get(key) != theirs.get(key)]
    shown = [
        f"{key} is {ours.get(key, 'not stated')} here and {theirs.get(key, 'not stated')} there"
        for key in keys[:_SPELLED_OUT]
    ]
    if others := keys[_SPELLED_OUT:]:
        shown.append(f"they also differ in {listing(others, show=str)}")
    return "; ".join(shown)
