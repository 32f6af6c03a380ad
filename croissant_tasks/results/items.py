"""Describes the things in a card that people list, filter and trace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..cards.card import Card
from ..cards.identity import Links
from ..cards.model.evaluator import Evaluator
from ..cards.model.task import DataScope
from ..cards.node import Node
from ..datasets.dataset import local_files
from ..jsonld.namespaces import CR
from .record import Item
from .setting import evaluator_facts

_USES = {
    "task": {"evaluator": "evaluator"},
    "contract": {
        "task": "task",
        "evaluator": "evaluator",
        "solution": "solution",
        "amends": "amends",
    },
    "solution": {"isBasedOn": "task"},
    "artifact": {"reproduces": "contract", "run": "run"},
}
_MAX_DESCRIPTION = 400


def items(card: Card, links: Links) -> Iterator[Item]:
    graph = card.graph
    parts = {
        p
        for node in graph.instances(CR + "TaskSolution")
        for p in graph.values(node, CR + "subTask")
    }
    for node in card.nodes("Task", "Contract", "Evaluator", "Artifact"):
        if node.id not in parts and len(graph.nodes[node.id]) > 1 and (kind := _kind(node)):
            yield _item(node, kind, links)
    if card.kind == "dataset":
        yield _item(card.root, "dataset", links)


def _kind(node: Node) -> str | None:
    if node.is_a("EvaluationTask") or (
        node.is_a("Evaluator") and not node.iri and node != node.card.root
    ):
        return None
    kinds = ("Contract", "Evaluator", "Artifact", "TaskSolution", "Task")
    return next(k for k in kinds if node.is_a(k)).removeprefix("Task").lower() or "task"


def _item(node: Node, kind: str, links: Links) -> Item:
    scopes = node.nodes("dataScope") + node.nodes("trainingData")
    inputs = [n for n in node.nodes("input") if not n.is_a("InputSpec", "OutputSpec")]
    named = [*map(links.identity, inputs), *map(links.dataset, scopes)]
    datasets = list(dict.fromkeys(filter(None, named)))
    uses = dict.fromkeys(datasets, "dataset")
    pins = {}
    for key, role in _USES.get(kind, {}).items():
        for other in node.nodes(key):
            copied_from = other.node("isBasedOn") if key == "evaluator" else None
            if copied_from:
                pins[links.identity(copied_from)] = evaluator_facts(Evaluator.read(other))
            if copied_from or other.iri:
                uses[links.identity(copied_from or other)] = role
    for scope in scopes:
        view = DataScope.read(scope)
        if view.files and (dataset := links.dataset(scope)):
            pins[dataset] = {**view.files, **({"version": view.version} if view.version else {})}
    description = " ".join((node.text("description") or "").split())
    return Item(
        id=links.identity(node),
        kind=kind,
        name=node.label or kind,
        description=description[:_MAX_DESCRIPTION] or None,
        domains=[
            word.strip()
            for text in node.texts("keywords")
            for word in text.split(",")
            if word.strip()
        ],
        papers=list(node.texts("citation")),
        metrics=_metrics(node) if kind != "solution" else {},
        datasets=datasets,
        scale=node.text("scale") or "paper" if kind == "contract" else None,
        subtasks=list(map(links.identity, node.nodes("subTask"))) if kind == "task" else [],
        uses=uses,
        facts=_facts(node, kind),
        pins=pins,
    )


def _metrics(node: Node) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for spec in node.nodes("evaluation"):
        found |= {name: {} for name in spec.texts("expectedMetric")}
        found |= {
            metric.label: _stated(metric)
            for metric in spec.nodes("expectedMetric")
            if metric.described
        }
    for evaluator in [node, *node.nodes("evaluator")]:
        if name := evaluator.text("metric"):
            # An evaluator's unit is that of its own scores, not of those that others report.
            found[name] = {**_stated(evaluator), "unit": None} | found.get(name, {})
    return found


def _stated(node: Node) -> dict[str, Any]:
    said = {"unit": node.text("unit"), "lower_is_better": node.flag("lowerIsBetter")}
    return {key: value for key, value in said.items() if value is not None}


def _facts(node: Node, kind: str) -> dict[str, str]:
    if kind == "evaluator":
        return evaluator_facts(Evaluator.read(node))
    if kind != "dataset":
        return {}
    facts = {path: file.text("sha256") for path, file in local_files(node).items()}
    return {
        key: value for key, value in {**facts, "version": node.text("version")}.items() if value
    }
