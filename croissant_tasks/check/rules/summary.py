"""Summarises a card for the cross-card rules, so that whole cards need not stay in memory."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from sys import intern
from typing import NamedTuple

from ...cards.card import Card, owned_ids
from ...cards.node import Node
from ...cards.resolver import linked_path
from ...jsonld.graph import Graph, Literal, Value, is_blank
from ...jsonld.namespaces import CR, CT, PREFIXES, SC, TYPE, local_name
from ...jsonld.source import Place
from .structure import LINKS

_SOURCE, _DERIVED = PREFIXES["dct"] + "source", PREFIXES["prov"] + "wasDerivedFrom"
_METRIC = CR + "metric"
# These may name any page on the web, so an id that no card has is not certainly a mistake.
MAY_BE_URLS = (SC + "isBasedOn", CR + "input")
# Where a finding goes: a subject, a predicate, and a value or None for the first one.
At = tuple[str, str, str | None]


class Reference(NamedTuple):
    subject: str
    predicate: str
    target: str
    file: Path | None


class Expectations(NamedTuple):
    """What a problem asks of its solutions."""

    metrics: tuple[str, ...]
    fields: tuple[str, ...]
    specs: frozenset[str]
    # Which of dataScope, evaluator and output it states, for its contracts to inherit.
    states: frozenset[str]


class SolutionSummary(NamedTuple):
    """A solution with the results of its own and its subtasks' evaluations."""

    node: str
    problem: str | None
    # What it supplies, of "input" and "output"; None where it is described elsewhere.
    supplies: frozenset[str] | None
    fields: tuple[str, ...]
    evaluated: bool
    # The problem and metric of each kind of result, and the first result of that kind.
    results: tuple[tuple[str | None, str, str], ...]


class CardSummary(NamedTuple):
    kind: str | None
    checksum: int
    # An artifact or hashed card includes or pins all it needs, so its references may dangle.
    self_contained: bool
    # The type of each named node.
    types: dict[str, str]
    owned: tuple[str, ...]
    references: tuple[Reference, ...]
    problems: dict[str, Expectations]
    solutions: tuple[SolutionSummary, ...]
    # Where findings across cards are likely to go, so that they need no second parse.
    places: dict[At, Place]


def summarise_card(card: Card, warnings: bool = True) -> CardSummary:
    """Without `warnings`, it leaves out what cannot give an error under the core profile."""
    graph = card.graph
    types = {node: "" for node in graph.nodes if not node.startswith("_:")}
    for kind, instances in graph.by_type.items():
        name = intern(local_name(str(kind)))
        types.update((node, name) for node in instances if types.get(node) == "")
    # A suite may name tasks that nobody has imported yet.
    averages = CT + "averages"
    members = {part for suite in graph.subjects(averages) for part in graph.values(suite, averages)}
    references = [
        _reference(card, subject, predicate, intern(target))
        for predicate in LINKS.intersection(graph.by_predicate)
        if warnings or card.links or predicate not in MAY_BE_URLS
        for subject in graph.subjects(predicate)
        if subject not in members
        for target in graph.nodes[subject][predicate]
        if target not in graph.nodes and isinstance(target, str) and not is_blank(target)
    ]
    solutions = _solutions(graph) if warnings and card.kind != "run" else ()
    return CardSummary(
        kind=card.kind,
        checksum=card.source.checksum,
        self_contained=card.kind == "artifact"
        or (card.kind is not None and card.root.has("contentHash")),
        types=types,
        owned=owned_ids(graph),
        references=tuple(sorted(references, key=lambda reference: reference[:3])),
        problems={p: expectations(Node(card, p)) for p in graph.instances(CR + "TaskProblem")},
        solutions=solutions,
        places=_places(card, references, solutions),
    )


def _reference(card: Card, subject: str, predicate: str, target: str) -> Reference:
    file = linked_path(Node(card, target)) if card.links else None
    return Reference(subject, predicate, target, file)


def _places(
    card: Card, references: list[Reference], solutions: tuple[SolutionSummary, ...]
) -> dict[At, Place]:
    """Empty if keys were repaired or are repeated, as the text alone then does not tell."""
    if card.source.renamed or card.source.has_duplicates:
        return {}
    wanted: list[At] = [reference[:3] for reference in references]
    for solution in solutions:
        wanted += ((solution.node, SC + "isBasedOn", None), (solution.node, CR + "output", None))
        firsts = {name: result for _, name, result in reversed(solution.results)}
        wanted += ((result, _METRIC, None) for result in firsts.values())
    return {at: place_of(card, at) for at in wanted}


def place_of(card: Card, at: At) -> Place:
    node, predicate, value = at
    return card.place(node, predicate, value or card.graph.value(node, predicate))


def _names(graph: Graph, node: Value, predicate: str) -> Iterator[str]:
    for value in graph.values(node, predicate):
        name = value.text if isinstance(value, Literal) else graph.text(value, SC + "name") or value
        yield intern(name)


def _output_fields(graph: Graph, node: Value) -> tuple[str, ...]:
    return tuple(
        local_name(graph.text(field, SC + "name") or str(field))
        for output in graph.values(node, CR + "output")
        for key in ("schema", "recordSet")
        for record_set in graph.values(output, CR + key)
        for field in graph.values(record_set, CR + "field")
    )


# What a contract may leave to its task, and the finding if neither states it.
INHERITED = {
    "dataScope": "lacks-data",
    "evaluator": "lacks-evaluator",
    "output": "lacks-output-schema",
}


def stated_by(node: Node) -> frozenset[str]:
    stated = frozenset(key for key in ("dataScope", "evaluator") if node.has(key))
    # Outputs that were made elsewhere come in whatever layout their authors chose.
    has_output = node.has("accepts") or _output_fields(node.card.graph, node.id)
    return stated | {"output"} if has_output else stated


def expectations(problem: Node) -> Expectations:
    graph = problem.card.graph
    return Expectations(
        metrics=tuple(
            name
            for spec in graph.values(problem.id, CR + "evaluation")
            for listed in _names(graph, spec, CR + "expectedMetric")
            for name in listed.split(", ")
        ),
        fields=_output_fields(graph, problem.id),
        states=stated_by(problem),
        specs=frozenset(
            key
            for key, spec in (("input", CR + "InputSpec"), ("output", CR + "OutputSpec"))
            if any(spec in graph.values(v, TYPE) for v in graph.values(problem.id, CR + key))
        ),
    )


def _solutions(graph: Graph) -> tuple[SolutionSummary, ...]:
    solutions = graph.instances(CR + "TaskSolution")
    parents = {part: node for node in solutions for part in graph.values(node, CR + "subTask")}

    def top(solution: Value) -> str:
        for _ in range(len(parents)):
            if solution not in parents:
                break
            solution = parents[solution]
        return str(solution)

    results: dict[str, dict[tuple[str | None, str], str]] = {}
    stated_problem: dict[str, str | None] = {}
    for evaluation in graph.instances(CR + "EvaluationTask"):
        solution = graph.value(evaluation, CR + "evaluatedSolution") or evaluation
        problem = graph.text(evaluation, SC + "isBasedOn") or graph.text(solution, SC + "isBasedOn")
        # If the solution is described elsewhere, its results belong to the evaluation.
        owner = top(solution) if solution in graph.nodes else evaluation
        stated_problem.setdefault(owner, problem)
        kinds = results.setdefault(owner, {})
        for result in graph.values(evaluation, CR + "evaluationResults"):
            for name in _names(graph, result, CR + "metric"):
                kinds.setdefault((problem and intern(problem), name), str(result))

    found = []
    for node in dict.fromkeys([*(s for s in solutions if s not in parents), *results]):
        family = [node, *graph.values(node, CR + "subTask")]
        code = [i for member in family for i in graph.values(member, CR + "implementation")]
        supplies = {k for k in ("input", "output") if any(graph.values(m, CR + k) for m in family)}
        if graph.values(node, CT + "stages") or any(graph.values(i, CT + "command") for i in code):
            supplies.add("output")
        # The contract that it reproduces has its outputs, or says how they are made.
        if graph.values(node, CT + "reproduces"):
            supplies.add("output")
        # A score that is only quoted from elsewhere comes without its data and outputs.
        quoted = (graph.values(e, _SOURCE) for e in graph.values(node, CR + "evaluation"))
        if graph.values(node, _DERIVED) or any(quoted):
            supplies |= {"input", "output"}
        found.append(
            SolutionSummary(
                node,
                graph.text(node, SC + "isBasedOn") or stated_problem.get(node),
                frozenset(supplies) if CR + "TaskSolution" in graph.values(node, TYPE) else None,
                _output_fields(graph, node),
                node in results,
                tuple((*kind, result) for kind, result in results.get(node, {}).items()),
            )
        )
    return tuple(found)
