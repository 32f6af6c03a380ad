"""Applies an evaluator to predictions and truth."""

from __future__ import annotations

import inspect
import math
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..base.messages import listing
from ..base.suggestions import did_you_mean
from ..base.units import proportion_scale
from ..cards.metrics import find_metric, metric_plugin, metrics
from ..cards.model.evaluator import Evaluator
from ..cards.model.score import Score
from ..errors import CroissantTasksError, ScoringError
from ..tables.reader import Table, read_table, read_unchecked
from . import external, version_1
from .columns import Indices, Rows, Scorer
from .join import Joined, join
from .metrics import BUILT_IN

MAX_RESAMPLES = 100_000


def read_table_for(evaluator: Evaluator, path: Path, shown: Path | str | None = None) -> Table:
    wanted = [*evaluator.truth_fields, evaluator.prediction_field or "prediction"]
    return (read_unchecked if version_1.applies(evaluator) else read_table)(path, wanted, shown)


def evaluate(
    evaluator: Evaluator,
    predictions: Table,
    truth: Table | None,
    *,
    code: Path | None = None,
    resamples: int = 0,
) -> Score:
    """`code` is the folder in which a command evaluator runs; the caller must trust it."""
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise CroissantTasksError(f"A bootstrap takes at most {MAX_RESAMPLES:,} resamples.")
    _name_and_unit(evaluator)  # An unknown metric is reported before any fault in the files.
    if not version_1.applies(evaluator):
        return _score(join(evaluator, predictions, truth), code, resamples)
    with version_1.in_force():
        then = join(evaluator, predictions, truth)
        pinned = _score(then, code, resamples)
    try:
        for table in filter(None, (predictions, truth)):
            table.check_unambiguous()
        now = join(evaluator, predictions, truth)
        # A command may be slow, and may not give the same number twice.
        is_external = evaluator.implementation or not find_metric(evaluator.metric)[0]
        current = pinned if is_external and _contents(then) == _contents(now) else _score(now, code)
    except ScoringError as error:
        outcome = f"these predictions would now be refused: {error}"
    else:
        if _agree(pinned, current):
            return replace(pinned, notes=current.notes)
        parts = "" if pinned.groups == current.groups else ", with other scores for subtasks"
        outcome = f"the score would now be {current}{parts}."
    notes = (*pinned.notes, version_1.correction(evaluator, outcome))
    return replace(pinned, notes=notes, outdated=True)


def _contents(joined: Joined) -> list[object]:
    rows = joined.rows
    return [joined.groups, rows.prediction.values, rows.given_truth and rows.given_truth.values]


def _agree(one: Score, other: Score) -> bool:
    values = ([score.value, *score.groups.values()] for score in (one, other))
    return list(one.groups) == list(other.groups) and all(map(math.isclose, *values))


def _score(joined: Joined, code: Path | None, resamples: int = 0) -> Score:
    evaluator = joined.rows.evaluator
    name, unit = _name_and_unit(evaluator)
    scorer = _scorer(evaluator, joined.rows, code)
    everything = np.arange(len(joined.rows.ids))
    members = _members(joined)

    def overall(at: Indices, parts: list[Indices]) -> float:
        if evaluator.aggregation == "pooled" or not parts:
            return _score_or_nan(scorer, at)
        weights = [len(part) if evaluator.aggregation == "weighted" else 1 for part in parts]
        return float(np.average([_score_or_nan(scorer, part) for part in parts], weights=weights))

    value = overall(everything, list(members.values()))
    if not math.isfinite(value):
        raise ScoringError(
            f"{joined.rows.file}: {name} is not defined for these rows. It needs finite values "
            "and, in each subtask, more than one class or distinct number."
        )
    groups = {group: _score_or_nan(scorer, rows) for group, rows in members.items()}
    interval = None
    if resamples:
        # Resampling within subtasks keeps each of them, and its weight, in every resample.
        strata, random = list(members.values()) or [everything], np.random.default_rng(0)
        draws = ([random.choice(rows, len(rows)) for rows in strata] for _ in range(resamples))
        values = np.array([overall(np.concatenate(parts), parts) for parts in draws])
        if (usable := values[np.isfinite(values)]).size:
            low, high = np.quantile(usable, [0.025, 0.975])
            interval = (float(low), float(high))
    counts = (joined.missing, joined.null, joined.duplicate, joined.extra)
    defined = {group: found for group, found in groups.items() if math.isfinite(found)}
    notes = tuple(joined.rows.notes)
    return Score(name, value, unit, len(everything), *counts, defined, interval, notes)


def _members(joined: Joined) -> dict[str, Indices]:
    members: dict[str, list[int]] = {}
    for row, group in enumerate(joined.groups or ()):
        members.setdefault(group, []).append(row)
    return {group: np.array(members[group], np.intp) for group in sorted(members)}


def _score_or_nan(scorer: Scorer, at: Indices) -> float:
    """NaN where the libraries find the metric undefined, which they signal in several ways."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return scorer(at)
        except ValueError:
            return math.nan


def _name_and_unit(evaluator: Evaluator) -> tuple[str, str]:
    metric, parameters = find_metric(evaluator.metric)
    if evaluator.implementation or (metric is None and metric_plugin(evaluator.metric)):
        return evaluator.metric, evaluator.unit or ""
    if metric is None:
        built_in = f"Built in: {', '.join(sorted(BUILT_IN))}."
        hint = did_you_mean(evaluator.metric, metrics(), built_in, cutoff=0.7)
        raise CroissantTasksError(f'There is no metric "{evaluator.metric}". {hint}')
    name = evaluator.metric if parameters else metric.id
    if metric.id == "mean" and proportion_scale(evaluator.unit):
        return name, "fraction"
    return name, metric.unit if proportion_scale(metric.unit) else evaluator.unit or metric.unit


def _scorer(evaluator: Evaluator, rows: Rows, code: Path | None) -> Scorer:
    if own := evaluator.implementation:
        assert code is not None
        return external.command_scorer(own, code, rows, evaluator.parameters)
    metric, implied = find_metric(evaluator.metric)
    plugin = None if metric else metric_plugin(evaluator.metric)
    provider = plugin.dist if plugin else metric
    installed = provider.version if provider else None
    if evaluator.version not in (None, installed) and not (metric and evaluator.version == "1"):
        raise CroissantTasksError(
            f'The evaluator pins version {evaluator.version} of "{evaluator.metric}", '
            f"and version {installed} is installed."
        )
    if plugin:
        return external.plugin_scorer(plugin, rows, evaluator.parameters)
    assert metric is not None
    check_parameters(evaluator)
    return BUILT_IN[metric.id](rows, **{**dict(implied), **evaluator.parameters})


def check_parameters(evaluator: Evaluator) -> None:
    """Raises if a built-in metric is given a parameter that it does not have."""
    metric, implied = find_metric(evaluator.metric)
    if metric is None or evaluator.implementation:
        return
    allowed = list(inspect.signature(BUILT_IN[metric.id]).parameters)[1:]
    for name in evaluator.parameters:
        if name not in allowed:
            takes = f"It takes {listing(allowed)}." if allowed else "It takes none."
            raise ScoringError(f'{metric.id} has no parameter "{name}". {takes}')
    if any(evaluator.parameters.get(name, value) != value for name, value in implied):
        raise ScoringError(f'The name "{evaluator.metric}" contradicts its parameters.')
