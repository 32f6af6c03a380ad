"""The lines that `ct show` prints for a card or a run, each with its heading."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..base import units
from ..base.json_text import one_line
from ..base.messages import first_few, plural
from ..jsonld.namespaces import local_name, name_from_id
from ..jsonld.source import embedded_paths
from .card import Card
from .model.contract import ReferenceScore
from .model.evaluator import Evaluator
from .model.models import models_of
from .model.solution import Implementation, Solution, Stage
from .model.task import DataScope, output_fields
from .model.view import pinned_files
from .node import Node

Line = tuple[str, str]
_LISTED_FILES = 20


def run_lines(card: Card) -> Iterator[Line]:
    root = card.root
    yield from (("system", node.title) for node in root.nodes("evaluatedSolution"))
    for key in ("contract", "status", "reason", "seed", "engine", "startedAt"):
        yield from ((key.removesuffix("At"), text) for text in root.texts(key))
    yield from (("score", f"{r.metric} {r.text} {r.unit or ''}".strip()) for r in card.results)
    for stage in root.nodes("stageRecords"):
        seconds, code, isolation = map(stage.text, ("seconds", "exitCode", "isolation"))
        ended = f"{seconds} s, exit {code}, isolation {isolation}"
        yield "stages", f"{stage.label}: {shlex.join(stage.texts('command'))} ({ended})"
    for heading in ("code", "inputs", "outputs"):
        names = [name for name in pinned_files(root) if name.startswith(f"{heading}/")]
        yield from ((heading, name) for name in names[:_LISTED_FILES])
        if more := names[_LISTED_FILES:]:
            yield heading, f"and {len(more):,} more"
    if platform := root.mapping("platform"):
        system, cpus, python = map(platform.get, ("system", "cpus", "python"))
        yield "machine", f"{system}, {cpus} {'CPU' if cpus == 1 else 'CPUs'}, Python {python}"


def card_lines(card: Card) -> Iterator[Line]:
    root = card.root
    for heading, key in (
        ("about", "description"),
        ("licence", "license"),
        ("citation", "citation"),
        ("verdict", "verdict"),
    ):
        yield from ((heading, text) for text in root.texts(key))
    yield from (("made by a model", text) for text in root.texts("modelMade"))
    if card.kind == "dataset" and card.path:
        yield from (("carries", str(path)) for path in embedded_paths(card.path))
    links = {
        "task": "task",
        "isBasedOn": "solves",
        "solution": "solution",
        "reproduces": "reproduces",
        "amends": "amends",
        "contract": "contract",
        "input": "input",
    }
    for key, heading in links.items():
        yield from (
            (heading, node.written_id if node.iri else node.label) for node in root.nodes(key)
        )
    yield from (("reason", text) for text in root.texts("reason"))
    for key, heading in (("dataScope", "scored on"), ("trainingData", "training data")):
        yield from ((heading, _scope(node)) for node in root.nodes(key))
    for record_set in root.nodes("cr:recordSet"):
        names = ", ".join(local_name(field.label) for field in record_set.nodes("field"))
        yield "records", f"{record_set.label}: {names}"
    for field in output_fields(root):
        yield "output", f"{field.name}: {field.data_type}{' (list)' if field.is_array else ''}"
    for node in [root] if card.kind == "evaluator" else root.nodes("evaluator"):
        yield "evaluator", _evaluator(Evaluator.read(node)) if node.described else node.written_id
    for spec in root.nodes("evaluation"):
        yield from (("expects", name) for name in spec.texts("expectedMetric"))
    yield from (("code", _code(Implementation.read(node))) for node in root.nodes("implementation"))
    if card.kind == "solution":
        yield from (
            ("settings", f"{k} = {v}") for k, v in Solution.read(root).hyperparameters.items()
        )
    for owner in (root, *root.nodes("implementation"), *root.nodes("evaluator")):
        for model in models_of(owner):
            pinned = f"{plural(len(model.files), 'file')} pinned" if model.files else "not pinned"
            yield "models", f"{model.name}: {model}; {pinned}"
    yield from (("stages", _stage(Stage.read(node))) for node in root.nodes("stages"))
    for budget in root.nodes("budget"):
        keys = ("wallTime", "cpus", "gpus", "gpuModel", "memory", "storage")
        yield "budget", ", ".join(f"{key} {budget.text(key)}" for key in keys if budget.has(key))
    yield from (("outputs", node.text("source") or "") for node in root.nodes("outputs"))
    for key in filter(root.has, ("protocol", "prompting")):
        yield key, one_line(root.plain(key))
    for node in root.nodes("reduced"):
        yield "bounded", f"{node.label}: {node.text('original')} → {node.text('bounded')}"
    yield from (
        ("reference", _reference(ReferenceScore.read(n))) for n in root.nodes("referenceScore")
    )
    yield from (("subtasks", node.title) for node in root.nodes("subTask"))
    for other in card.nodes("TaskSolution", "Contract"):
        if other != root and any(site.parent is None for site in card.sites_of(other.id)):
            yield "solution" if other.is_a("TaskSolution") else "contract", other.title
    several = len({result.evaluation for result in card.results}) > 1
    for result in card.results:
        part = f"{name_from_id(result.task or result.evaluation or '')}: " if several else ""
        yield "results", f"{part}{result.metric} {result.text} {result.unit or ''}".strip()


def _scope(node: Node) -> str:
    scope, dataset = DataScope.read(node), node.node("dataset")
    parts = [
        dataset and dataset.written_id,
        first_few(scope.record_sets, 3),
        scope.folds and plural(scope.folds, "fold"),
        scope.split and f"split {scope.split}",
        scope.rows and f"rows {scope.rows}",
        scope.count and plural(scope.count, "record"),
        scope.held_out and "truth held out",
    ]
    return ", ".join(str(part) for part in parts if part)


def _evaluator(evaluator: Evaluator) -> str:
    others = (o.get("metric") if isinstance(o, dict) else o for o in evaluator.other_metrics)
    text = ", ".join(map(str, (evaluator.metric, *others)))
    if evaluator.parameters:
        text += f" {one_line(dict(evaluator.parameters))}"
    if evaluator.truth_field:
        text += f" against {evaluator.truth_field}"
    if evaluator.extract:
        text += f", on the answers found by {' → '.join(evaluator.extract)}"
    text += ", joined by order" if evaluator.join == "order" else f", joined on {evaluator.key}"
    if evaluator.lower_is_better is not None:
        text += f", {'lower' if evaluator.lower_is_better else 'higher'} is better"
    if evaluator.implementation:
        text += f", by the command {_code(evaluator.implementation)}"
    return text


def _code(code: Implementation) -> str:
    words = [shlex.join(code.command) or code.name]
    if code.repository:
        words += [f"in {code.repository}", code.revision and f"at {code.revision[:12]}"]
    return " ".join(filter(None, words))


def _stage(stage: Stage) -> str:
    needs = ", ".join(stage.needs) or "data"
    flow = f" ({needs} → {', '.join(stage.delivers)})" if stage.delivers else ""
    asks = ["the network"] if stage.network else []
    asks += [f"the secret {name}" for name in stage.secrets]
    command = f": {shlex.join(stage.command)}" if stage.command else ""
    return stage.name + flow + command + (f"; asks for {' and '.join(asks)}" if asks else "")


def _reference(reference: ReferenceScore) -> str:
    if reference.commitment:
        return "hidden"
    parts = [
        " on ".join(filter(None, (reference.metric, reference.subtask))),
        reference.value is not None and units.show_score(reference.value, reference.unit),
        reference.values and f"runs {', '.join(map(str, reference.values))}",
        f"{reference.tolerance} {reference.margin or ''}".strip(),
        reference.source and f"from {reference.source}",
    ]
    return "; ".join(str(part) for part in parts if part)
