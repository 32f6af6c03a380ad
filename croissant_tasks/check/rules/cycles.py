"""Stages and subtasks that cannot be put in an order."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from ...base.messages import quote
from ...base.suggestions import closest, suggest
from ...cards.card import Card
from ...cards.node import Node
from ...jsonld.namespaces import CR, CT
from ..findings import Finding, finding, finding_at


def check_subtasks(card: Card) -> Iterator[Finding]:
    graph = card.graph
    parts = {node: graph.values(node, CR + "subTask") for node in graph.subjects(CR + "subTask")}
    if not any(part in parts for found in parts.values() for part in found):
        return
    try:
        TopologicalSorter(parts).prepare()
    except CycleError as error:
        cycle = [Node(card, node) for node in reversed(error.args[1])]
        names = " → ".join(quote(node.label) for node in cycle)
        message = f"A task cannot be part of itself, but the subtasks form a cycle: {names}."
        place = cycle[-2].place("subTask", cycle[-1].id)
        yield finding(card.source, place, "error", "cycle", message)


def check_stages(card: Card) -> Iterator[Finding]:
    for owner in card.graph.subjects(CT + "stages"):
        yield from _check_sequence(Node(card, owner).nodes("stages"))


def _check_sequence(stages: list[Node]) -> Iterator[Finding]:
    makers = {file: stage for stage in reversed(stages) for file in stage.texts("delivers")}
    names: set[str] = set()
    delivered: set[str] = set()
    for stage in stages:
        if stage.label and stage.label in names:
            message = f"There is already a stage named {quote(stage.label)}. Rename this one."
            yield finding_at(stage, "name", "error", "duplicate-stage", message)
        names.add(stage.label)
        for file in stage.texts("needs"):
            if file not in makers:
                hint = suggest(closest(file, delivered), "Data and code need not be listed.")
                message = f"No earlier stage delivers {quote(file)}. {hint}"
                yield finding_at(stage, "needs", "error", "unmet-need", message, file)
            elif file not in delivered:
                message = (
                    f"{quote(file)} is only delivered by {quote(makers[file].label)}, which does "
                    "not run before this stage. Stages run in order: move one, or break the cycle."
                )
                yield finding_at(stage, "needs", "error", "cycle", message, file)
        for file in stage.texts("delivers"):
            if file in delivered:
                maker = quote(makers[file].label)
                message = f"{maker} already delivers {quote(file)}. Use another name."
                yield finding_at(stage, "delivers", "error", "duplicate-stage", message, file)
            delivered.add(file)
