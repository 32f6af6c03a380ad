"""Reads the scores that a card reports: the results of its evaluations, and its contracts' claims."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from ..base.units import convert
from ..cards.card import Card
from ..cards.identity import Links
from ..cards.metrics import find_metric, reported_metric
from ..cards.model.contract import Contract, ReferenceScore
from ..cards.model.evaluator import Evaluator
from ..cards.model.result import reported_value
from ..cards.node import Node
from ..contracts.resolve import DraftContract
from ..jsonld.namespaces import CR
from . import scale
from .model import ReportedScore, Setting, System, Task
from .numbers import read_number, standard_error
from .record import ScoreRecord
from .setting import (
    contract_setting,
    metric_among,
    ranked_metrics,
    reported_setting,
    shots_of,
    stated,
)


def reported_scores(card: Card, links: Links) -> list[ScoreRecord]:
    parents = {
        part: node
        for node in card.graph.instances(CR + "TaskSolution")
        for part in card.graph.values(node, CR + "subTask")
    }
    solutions: dict[Node, tuple[Node, System, str | None, dict[str, str]]] = {}
    records: list[ScoreRecord] = []
    for evaluation in card.nodes("EvaluationTask"):
        if not (named := evaluation.node("evaluatedSolution")):
            continue
        own = links.described(named) or named
        if not (task := links.id(evaluation, "isBasedOn") or links.id(own, "isBasedOn")):
            continue
        if own not in solutions:
            solutions[own] = _solution(own, parents if own.card is card else {})
        solution, system, file, shots = solutions[own]
        setting = _setting(evaluation, task, links)
        records += _records(
            [_score(result, system, setting) for result in evaluation.nodes("evaluationResults")],
            {**shots, **reported_setting(setting)},
            origin=links.identity(evaluation if evaluation.iri else solution),
            solution=links.identity(solution),
            reproduces=[*map(links.identity, solution.nodes("reproduces"))],
            file=file,
        )
    claims = [claim for node in card.nodes("Contract") for claim in _claims(node, links)]
    return _with_scale(records) + claims


def _solution(
    own: Node, parents: dict[Any, str]
) -> tuple[Node, System, str | None, dict[str, str]]:
    """The top solution that `own` is a part of, with its system, source file's hash and shots."""
    top = own
    # The range ends the walk if subtasks form a cycle.
    for _ in range(len(parents)):
        if top.id not in parents:
            break
        top = Node(own.card, parents[top.id])
    file = top.node("wasDerivedFrom")
    file_hash = (file.text("sha256") or "")[:8] if file else None
    return top, System(top.title, top.text("version")), file_hash, shots_of(own) or shots_of(top)


def _setting(evaluation: Node, task: str, links: Links) -> Setting:
    return Setting(
        Task(task),
        dataset=links.id(evaluation, "input"),
        subset=evaluation.text("recordSet"),
        version=evaluation.text("datasetVersion"),
        split=evaluation.text("split"),
        protocol=evaluation.text("protocol") if evaluation.mapping("protocol") else None,
        harness=evaluation.text("harness"),
        source=evaluation.text("source"),
        date=evaluation.text("dateCreated") or evaluation.text("datePublished"),
        seed=evaluation.integer("seed"),
        harness_version=evaluation.text("softwareVersion")
        or mteb_version(evaluation.text("description")),
    )


def mteb_version(description: str | None) -> str | None:
    """Version 0.1.0 kept it only in the description."""
    match = re.fullmatch(r"Scored with mteb (.+)\.", description or "")
    return match[1] if match else None


def _score(result: Node, system: System, setting: Setting) -> ReportedScore:
    text, unit = reported_value(result)
    lower, source = result.flag("lowerIsBetter"), result.text("source")
    if spec := result.node("metric"):
        unit = unit or spec.text("unit")
        lower = spec.flag("lowerIsBetter") if lower is None else lower
    return ReportedScore(
        system,
        setting._replace(source=source) if source else setting,
        result.text("metric"),
        text,
        unit=unit,
        lower_is_better=lower,
        standard_error=result.real("standardError"),
        harness=result.text("harness"),
        name=result.text("name") or result.text("description"),
    )


def _records(
    scores: list[ReportedScore], setting: dict[str, str], **origin: Any
) -> Iterator[ScoreRecord]:
    """The flat form of one evaluation's scores."""
    counts = Counter((score.metric or "", score.harness) for score in scores)
    for score in scores:
        # Only their names tell apart two results of one metric in one evaluation.
        variant = score.name if counts[score.metric or "", score.harness] > 1 else None
        yield flat_record(score, setting, variant, **origin)


def flat_record(
    score: ReportedScore, setting: Mapping[str, str], variant: str | None, **origin: Any
) -> ScoreRecord:
    name, version = score.system.name or "unnamed", score.system.version
    digits, spread, in_percent = read_number(score.value)
    return ScoreRecord(
        task=score.setting.task.id,
        system=f"{name} @ {version}" if version else name,
        metric=score.metric or "",
        text=score.value,
        value=float(digits) if digits else None,
        unit="percent" if in_percent else score.unit,
        lower_is_better=score.lower_is_better,
        uncertainty=score.standard_error if spread is None else spread,
        setting={**setting, **stated(evaluator=score.harness, variant=variant)},
        seed=score.setting.seed,
        source=score.setting.source,
        date=score.setting.date,
        harness_version=score.setting.harness_version,
        **origin,
    )


def _with_scale(records: list[ScoreRecord]) -> list[ScoreRecord]:
    unitless = {n: r for n, r in enumerate(records) if r.unit is None and r.value is not None}
    marks = scale.above_one([(r.metric, r.value or 0) for r in unitless.values()])
    marked = set(compress(unitless, marks))
    return [replace(r, above_one=True) if n in marked else r for n, r in enumerate(records)]


def _claims(node: Node, links: Links) -> Iterator[ScoreRecord]:
    """A record for each metric that a contract claims, with its subtasks. The primary is first."""
    contract, task = Contract.read(node), links.id(node, "task")
    references = [found for found in contract.references if found.value is not None or found.values]
    if not task or not references:
        return
    draft = DraftContract(node, links.described)
    # Unless the evaluator is written out here, the claim depends on the task's card.
    if not contract.evaluator and not draft.task and not node.has("evaluator"):
        return
    if (evaluator := contract.evaluator or draft.evaluator) is None:
        return
    metrics = ranked_metrics(evaluator)
    claimed: dict[str, dict[str, list[ReferenceScore]]] = {name: {} for name in metrics}
    for found in references:
        if name := metric_among(found.metric, metrics):
            claimed[name].setdefault(found.scale, []).append(found)
    for place, (name, own) in enumerate(metrics.items()):
        for its_scale, alike in claimed[name].items():
            setting = contract_setting(node, links, own)
            if its_scale != contract.scale:
                setting = {key: setting[key] for key in ("dataset", "split") if key in setting}
            origin = links.identity(node)
            record = ScoreRecord(task, node.title, name, "by subtask", origin, contract=origin)
            record = replace(record, setting=setting, secondary=place > 0 or None)
            yield from _with_values(record, alike, own)


def _with_values(
    record: ScoreRecord, references: list[ReferenceScore], evaluator: Evaluator
) -> Iterator[ScoreRecord]:
    name = evaluator.metric
    known = reported_metric(name) if evaluator.implementation else find_metric(name)[0]
    usual = evaluator.unit or (known and known.unit) or None
    parts = {found.subtask: found for found in references if found.subtask is not None}
    for reference in [found for found in references if found.subtask is None] or references[:1]:
        unit = reference.unit or usual
        subtasks = {
            part: convert(_number(found)[1] or 0, found.unit or usual, unit)
            for part, found in sorted(parts.items())
        }
        lower, source = evaluator.lower_is_better, reference.source
        claim = replace(record, unit=unit, lower_is_better=lower, source=source, subtasks=subtasks)
        if reference.subtask is None:
            text, value = _number(reference)
            spread = standard_error([float(each) for each in reference.values])
            claim = replace(claim, text=text, value=value, uncertainty=spread)
        yield claim


def _number(reference: ReferenceScore) -> tuple[str, float | None]:
    """As it is written, and as a number."""
    if reference.value is None:
        value = statistics.mean(map(float, reference.values))
        return f"{value:.6g}", value
    text = str(reference.value)
    return text, float(digits) if (digits := read_number(text)[0]) else None
