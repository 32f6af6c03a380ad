"""Names that must agree among a dataset, its data scopes, the evaluator and the output schema."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from ...base.messages import listing, quote
from ...base.suggestions import closest
from ...cards.card import Card
from ...cards.model.evaluator import ROW
from ...cards.node import Node
from ...jsonld.graph import Literal
from ...jsonld.namespaces import CR, CT, local_name
from ..findings import Finding, finding


def _unknown(
    node: Node, key: str, name: str | None, known: Collection[str], what: str
) -> Iterator[Finding]:
    if name and known and name not in known and not name.startswith("TODO"):
        near = closest(name, known, 0.75)
        hint = f"Did you mean {quote(near)}?" if near else f"It has {listing(list(known)[:20])}."
        place = node.place(key, Literal(name))
        yield finding(
            node.card.source, place, "error", "unknown-field", f"{what} {quote(name)}. {hint}"
        )


def against_dataset(scope: Node, dataset: Node) -> Iterator[Finding]:
    """By the ids that the dataset declares. No record is read."""

    def written(node: Node) -> str:
        return str(
            next((site.data.get("@id", "") for site in node.card.sites_of(node.id)), "")
            or node.label
        )

    sets = {written(found): found for found in dataset.nodes("cr:recordSet")}
    name = scope.text("recordSet") or (next(iter(sets)) if len(sets) == 1 else None)
    yield from _unknown(scope, "recordSet", name, sets, "The dataset has no record set")
    if name not in sets:
        return
    fields = [written(field).removeprefix(f"{name}/") for field in sets[name].nodes("field")]
    lacks = f"The record set {quote(name)} has no field"
    if scope.has("split") and not (scope.text("split") or "").startswith("TODO"):
        key = "splitField" if scope.has("splitField") else "split"
        yield from _unknown(
            scope,
            key,
            (scope.text("splitField") or "split").removeprefix(f"{name}/"),
            fields,
            lacks,
        )
    graph = scope.card.graph
    for owner in graph.subjects(CT + "dataScope"):
        if scope.id in graph.values(owner, CT + "dataScope"):
            for evaluator in Node(scope.card, owner).nodes("evaluator"):
                for key in ("idField", "truthField", "groupField"):
                    yield from _unknown(evaluator, key, evaluator.text(key), [*fields, ROW], lacks)


def check_fields(card: Card) -> Iterator[Finding]:
    graph = card.graph
    for record_set in graph.subjects(CR + "field"):
        seen = set()
        for field in Node(card, record_set).nodes("field"):
            if field.label and field.label in seen:
                message = f"There is already a field named {quote(field.label)}. Rename this one."
                yield finding(
                    card.source,
                    field.place("name", Literal(field.label)),
                    "warning",
                    "bad-value",
                    message,
                )
            seen.add(field.label)
    for owner in (Node(card, node) for node in graph.subjects(CT + "evaluator")):
        schemas = [schema for output in owner.nodes("output") for schema in output.nodes("schema")]
        names = [local_name(field.label) for schema in schemas for field in schema.nodes("field")]
        for evaluator in owner.nodes("evaluator"):
            name = evaluator.text("predictionField")
            yield from _unknown(
                evaluator, "predictionField", name, names, "The output schema has no field"
            )
    for owner in (Node(card, node) for node in graph.subjects(CT + "trainingData")):
        for scored in owner.nodes("dataScope"):
            for training in owner.nodes("trainingData"):
                if scored.flag("heldOut") is not False and _overlap(scored, training):
                    message = (
                        "These training records include some that are scored, which gives their truth "
                        'away. Use another "split" or "rows", or say "heldOut": false if it is meant.'
                    )
                    yield finding(
                        card.source, training.place("rows"), "error", "training-overlap", message
                    )


def _overlap(one: Node, other: Node) -> bool:
    """Only where it is certain without reading the records."""
    if any(one.texts(key) != other.texts(key) for key in ("dataset", "recordSet")):
        return False
    if one.text("split") != other.text("split"):
        return any(not scope.has("split") and not scope.has("rows") for scope in (one, other))
    try:
        ranges = [(scope.text("rows") or ":").split(":") for scope in (one, other)]
        return max(int(r[0] or 0) for r in ranges) < min(
            int(r[1]) if r[1] else math.inf for r in ranges
        )
    except (ValueError, IndexError):
        return False  # The shapes report a malformed range.
