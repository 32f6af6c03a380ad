"""Finds each metric that an evaluator names, checks its parameters, and makes its `Measure`."""

from __future__ import annotations

import inspect
from dataclasses import replace

from ..base.messages import listing
from ..base.suggestions import did_you_mean
from ..base.units import proportion_scale
from ..cards.metrics import find_metric, metric_plugin, metrics
from ..cards.model.evaluator import Evaluator
from ..errors import CroissantTasksError, ScoringError
from ..tables.standards import DEFAULT_PARAMETERS
from . import code_tests, judge
from .columns import Rows, Scorer
from .extract import parse_step
from .grading import Grading
from .metrics import BUILT_IN
from .records import Measure
from .text_rules import built_in


def each_metric(evaluator: Evaluator) -> dict[str, Evaluator]:
    """An evaluator for each metric, by the name of its score. Raises if one cannot be applied.

    Of the parameters that the metrics share, each gets those that it takes.
    """
    found, unused = {}, set(evaluator.parameters)
    for label, own in evaluator.by_metric():
        default = _name_and_unit(own)[0]
        if (name := label or default) in found:
            raise ScoringError(
                f'The metric "{name}" is listed twice. Give one a "name" of its own.'
            )
        allowed = _parameters_of(own)
        if allowed is not None and evaluator.other_metrics:
            foreign = evaluator.parameters.keys() - allowed
            own = replace(
                own, parameters={k: v for k, v in own.parameters.items() if k not in foreign}
            )
        unused -= own.parameters.keys()
        _check_parameters(own)
        for step in (*own.extract, *own.extract_truth):
            parse_step(step)
        found[name] = with_own_graders(own)
    if unused:
        raise ScoringError(f'None of {listing(found)} has a parameter "{min(unused)}".')
    _check_graders(evaluator, list(found.values()))
    return found


def with_own_graders(evaluator: Evaluator) -> Evaluator:
    """Without code tests or a judge, unless its primary metric is one that reads their results."""
    metric = built_in(evaluator)
    return replace(
        evaluator,
        code_tests=evaluator.code_tests if metric in code_tests.METRICS else {},
        judge=evaluator.judge if metric in judge.METRICS else {},
    )


def _check_graders(evaluator: Evaluator, each: list[Evaluator]) -> None:
    if evaluator.code_tests:
        code_tests.CodeTests.of(evaluator)
        if not any(own.code_tests for own in each):
            raise ScoringError('"codeTests" goes with the built-in metric pass@k or avg@k.')
    if evaluator.judge:
        judge.Judge.of(evaluator)
        if not any(own.judge for own in each):
            raise ScoringError('"judge" goes with the built-in metric "mean".')
    if (evaluator.secrets or evaluator.network) and not evaluator.implementation:
        raise ScoringError(
            'Only an evaluator with an "implementation" gets "secrets" or "network". Code tests get '
            "neither, and a judge's key is read from CT_MODEL_KEY."
        )


def require_grading(evaluator: Evaluator, grading: Grading) -> None:
    """Raises if the evaluator needs what it does not have, before any work is spent."""
    grading.secret_values(evaluator.secrets)
    if evaluator.code_tests:
        from ..process.programs import require_sandbox

        code_tests.CodeTests.of(evaluator)
        require_sandbox()
    if evaluator.judge:
        from . import judging

        judging.require_judge(judge.Judge.of(evaluator), grading)
    elif grading.judgements:
        raise CroissantTasksError('--judgements goes with an evaluator that has a "judge".')


def measure(name: str, rows: Rows, grading: Grading) -> Measure:
    evaluator, metric = rows.evaluator, built_in(rows.evaluator)
    # Each record came with its outcome, where there is neither a truth nor a test to decide it.
    has_outcomes = metric in code_tests.METRICS and not (rows.given_truth or evaluator.code_tests)
    return Measure(
        name,
        _name_and_unit(evaluator)[1],
        _scorer(evaluator, rows, grading),
        judged=has_outcomes or metric in judge.METRICS,
        aggregation=evaluator.aggregation,
    )


def _name_and_unit(evaluator: Evaluator) -> tuple[str, str]:
    metric, parameters = find_metric(evaluator.metric)
    if evaluator.implementation or (metric is None and metric_plugin(evaluator.metric)):
        return evaluator.metric, evaluator.unit or ""
    if metric is None:
        known = f"Built in: {', '.join(sorted(BUILT_IN))}."
        hint = did_you_mean(evaluator.metric, metrics(), known, cutoff=0.7)
        raise CroissantTasksError(f'There is no metric "{evaluator.metric}". {hint}')
    name = evaluator.metric if parameters else metric.id
    if metric.id == "mean" and (
        proportion_scale(evaluator.unit) or "range" in evaluator.parameters
    ):
        return name, "fraction"
    return name, metric.unit if proportion_scale(metric.unit) else evaluator.unit or metric.unit


def _scorer(evaluator: Evaluator, rows: Rows, grading: Grading) -> Scorer:
    if evaluator.implementation:
        from . import external

        return external.command_scorer(rows, grading)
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
        from . import external

        return external.plugin_scorer(plugin, rows, evaluator.parameters)
    assert metric is not None
    usual = DEFAULT_PARAMETERS.get(evaluator.output_format or "", {}).get(metric.id, {})
    parameters = {**usual, **dict(implied), **evaluator.parameters}
    if evaluator.code_tests:
        rows = code_tests.tested(rows, parameters.get("k"), grading)
    elif evaluator.judge:
        from . import judging

        rows = judging.judged(rows, grading)
    return BUILT_IN[metric.id](rows, **parameters)


def _parameters_of(evaluator: Evaluator) -> list[str] | None:
    """None if the metric is not built in."""
    metric = built_in(evaluator)
    return list(inspect.signature(BUILT_IN[metric]).parameters)[1:] if metric else None


def _check_parameters(evaluator: Evaluator) -> None:
    metric, implied = find_metric(evaluator.metric)
    if metric is None or (allowed := _parameters_of(evaluator)) is None:
        return
    for name in evaluator.parameters:
        if name not in allowed:
            takes = f"It takes {listing(allowed)}." if allowed else "It takes none."
            raise ScoringError(f'{metric.id} has no parameter "{name}". {takes}')
    if any(evaluator.parameters.get(name, value) != value for name, value in implied):
        raise ScoringError(f'The name "{evaluator.metric}" contradicts its parameters.')
