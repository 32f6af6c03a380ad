"""Finds the scores in a card, upstream's style or ours, and the setting that each was taken in."""

from __future__ import annotations

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..cards.card import Card
from ..cards.identity import Links
from ..cards.metrics import find_metric
from ..cards.model.contract import Contract
from ..cards.model.evaluator import Evaluator
from ..cards.model.result import reported_value
from ..cards.node import Node
from ..jsonld.namespaces import CR
from .record import ScoreRecord
from .scale import mixes_scales
from .setting import contract_setting, protocol, shots_of, stated

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_WRITTEN = re.compile(
    rf"({_NUMBER})\s*(%)?\s*(?:(?:±|\+/?-)\s*({_NUMBER})\s*(%)?)?[*†‡§]*", re.ASCII
)
# Past this, squares overflow.
_LARGEST = 1e150


def read_number(text: str) -> tuple[str | None, float | None, bool]:
    """The digits, any ± amount, and whether it is in percent, of 0.5, "2.31%" or "2.53 ± 0.40"."""
    match = _WRITTEN.fullmatch(text.strip())
    if not match or not all(abs(float(n or 0)) < _LARGEST for n in (match[1], match[3])):
        return None, None, False
    return match[1], float(match[3]) if match[3] else None, bool(match[2] or match[4])


def reported_scores(card: Card, links: Links) -> list[ScoreRecord]:
    whole = {
        part: node
        for node in card.graph.instances(CR + "TaskSolution")
        for part in card.graph.values(node, CR + "subTask")
    }
    solutions: dict[Node, tuple[Node, dict[str, str]]] = {}

    def top(solution: Node) -> tuple[Node, dict[str, str]]:
        """The solution that a subtask's is part of, and the shots that its settings give."""
        if solution not in solutions:
            found = links.described(solution) or solution
            shots = shots_of(found)
            for _ in range(len(whole) if found.card is card else 0):
                if found.id not in whole:
                    break
                found = Node(card, whole[found.id])
            solutions[solution] = found, shots or shots_of(found)
        return solutions[solution]

    scores: list[ScoreRecord] = []
    for evaluation in card.nodes("EvaluationTask"):
        if solution := evaluation.node("evaluatedSolution"):
            own = links.described(solution) or solution
            task = links.id(evaluation, "isBasedOn") or links.id(own, "isBasedOn")
            scores += _results(evaluation, task, *top(solution), links) if task else ()
    claims = (_claim(node, links) for node in card.nodes("Contract"))
    return _with_scale(scores) + [claim for claim in claims if claim]


def _results(
    evaluation: Node, task: str, solution: Node, shots: dict[str, str], links: Links
) -> Iterator[ScoreRecord]:
    setting = stated(
        **shots,
        dataset=links.id(evaluation, "input"),
        subset=evaluation.text("recordSet"),
        version=evaluation.text("datasetVersion"),
        split=evaluation.text("split"),
        evaluator=evaluation.text("harness"),
    ) | protocol(evaluation.mapping("protocol"))
    version, origin = solution.text("version"), solution.node("wasDerivedFrom")
    shared: dict[str, Any] = {
        "task": task,
        "system": (solution.label or "unnamed") + (f" @ {version}" if version else ""),
        "origin": links.identity(evaluation if evaluation.iri else solution),
        "solution": links.identity(solution),
        "seed": evaluation.integer("seed"),
        "file": origin and (origin.text("sha256") or "")[:8],
        "date": evaluation.text("dateCreated") or evaluation.text("datePublished"),
    }
    source = evaluation.text("source")
    results = [
        (r, r.text("metric") or "", r.text("harness"))
        for r in evaluation.nodes("evaluationResults")
    ]
    namesakes = Counter(found[1:] for found in results)
    for result, metric, harness in results:
        text, unit = reported_value(result)
        digits, spread, in_percent = read_number(text)
        spec = result.node("metric") or result
        lower = result.flag("lowerIsBetter")
        # Results of one metric in one evaluation measure different things, which only prose names.
        variant = (
            result.text("name") or result.text("description")
            if namesakes[metric, harness] > 1
            else None
        )
        yield ScoreRecord(
            metric=metric,
            text=text,
            value=float(digits) if digits else None,
            unit="percent" if in_percent else unit or spec.text("unit"),
            lower_is_better=spec.flag("lowerIsBetter") if lower is None else lower,
            uncertainty=result.real("standardError") if spread is None else spread,
            setting=setting | stated(evaluator=harness, variant=variant),
            source=result.text("source") or source,
            **shared,
        )


def is_proportion(metric: str) -> bool | None:
    """None for a metric that we do not know."""
    known = find_metric(metric)[0]
    return None if known is None else known.maximum == 1


def _with_scale(scores: list[ScoreRecord]) -> list[ScoreRecord]:
    """Marks the unitless scores that must be out of 100, or stand in a card whose proportions are."""
    bare = [s for s in scores if s.unit is None and s.value is not None]
    proportions = [s.value or 0 for s in bare if is_proportion(s.metric)]
    in_percent = any(value > 1 for value in proportions) and not mixes_scales(proportions)
    return [
        replace(s, above_one=True)
        if s.unit is None and s.value is not None and (s.value > 1 or in_percent)
        else s
        for s in scores
    ]


def _claim(node: Node, links: Links) -> ScoreRecord | None:
    contract, task = Contract.read(node), links.id(node, "task")
    reference = contract.reference
    if not task or not reference or (reference.value is None and not reference.values):
        return None
    problem = None if contract.evaluator or not (own := node.node("task")) else links.described(own)
    named = node.node("evaluator") or (problem and problem.node("evaluator"))
    found = named and links.described(named)
    evaluator = Evaluator.read(found) if found else None
    if evaluator is None:
        return None
    runs = [float(value) for value in reference.values]
    value: float | None
    if reference.value is None:
        value = statistics.mean(runs)
        text = f"{value:.6g}"
    else:
        text = str(reference.value)
        value = float(digits) if (digits := read_number(text)[0]) else None
    known = find_metric(evaluator.metric)[0]
    setting = contract_setting(node, links)
    if reference.scale != contract.scale:
        setting = {key: setting[key] for key in ("dataset", "split") if key in setting}
    return ScoreRecord(
        task=task,
        system=node.label,
        metric=evaluator.metric,
        text=text,
        origin=links.identity(node),
        value=value,
        unit=reference.unit or evaluator.unit or (known and known.unit) or None,
        lower_is_better=evaluator.lower_is_better,
        uncertainty=standard_error(runs),
        setting=setting,
        contract=links.identity(node),
        source=reference.source,
    )


def standard_error(values: list[float]) -> float | None:
    usable = len(values) > 1 and all(abs(value) < _LARGEST for value in values)
    return statistics.stdev(values) / math.sqrt(len(values)) if usable else None
