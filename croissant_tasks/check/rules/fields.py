"""Names that must agree among a dataset, its data scopes, the evaluator and the output schema."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from itertools import product

from ...base.messages import listing, quote
from ...base.suggestions import closest, suggest
from ...cards.card import Card
from ...cards.node import Node
from ...cards.vocabulary import ROW
from ...jsonld.namespaces import CR, CT, local_name
from ..findings import Finding, finding_at


def _check_name(
    node: Node, key: str, name: str | None, known: Collection[str], what: str
) -> Iterator[Finding]:
    if name and known and name not in known and not name.startswith("TODO"):
        hint = suggest(closest(name, known, 0.75), f"It has {listing(list(known)[:20])}.")
        yield finding_at(node, key, "error", "unknown-field", f"{what} {quote(name)}. {hint}", name)


def check_scope(scope: Node, dataset: Node) -> Iterator[Finding]:
    """Checks the names in a data scope against the ids that its dataset declares. Reads no records."""

    def written(node: Node) -> str:
        sites = node.card.sites_of(node.id)
        return str(sites[0].data.get("@id") or node.label) if sites else node.label

    sets = {written(found): found for found in dataset.nodes("cr:recordSet")}
    name = scope.text("recordSet") or (next(iter(sets)) if len(sets) == 1 else None)
    yield from _check_name(scope, "recordSet", name, sets, "The dataset has no record set")
    if name not in sets:
        return
    fields = [written(field).removeprefix(f"{name}/") for field in sets[name].nodes("field")]
    lacks = f"The record set {quote(name)} has no field"
    if scope.has("split") and not (scope.text("split") or "").startswith("TODO"):
        key = "splitField" if scope.has("splitField") else "split"
        split_field = (scope.text("splitField") or "split").removeprefix(f"{name}/")
        yield from _check_name(scope, key, split_field, fields, lacks)
    graph = scope.card.graph
    for owner in graph.subjects(CT + "dataScope"):
        if scope.id in graph.values(owner, CT + "dataScope"):
            for evaluator in Node(scope.card, owner).nodes("evaluator"):
                for key in ("idField", "truthField", "groupField"):
                    field = (evaluator.text(key) or "").removeprefix(f"{name}/")
                    yield from _check_name(evaluator, key, field, [*fields, ROW], lacks)


def check_fields(card: Card) -> Iterator[Finding]:
    for record_set in (Node(card, node) for node in card.graph.subjects(CR + "field")):
        seen = set()
        for field in record_set.nodes("field"):
            if field.label and field.label in seen:
                message = f"There is already a field named {quote(field.label)}. Rename this one."
                yield finding_at(field, "name", "warning", "bad-value", message, field.label)
            seen.add(field.label)
    for owner in (Node(card, node) for node in card.graph.subjects(CT + "evaluator")):
        schemas = [schema for output in owner.nodes("output") for schema in output.nodes("schema")]
        names = [local_name(field.label) for schema in schemas for field in schema.nodes("field")]
        for evaluator in owner.nodes("evaluator"):
            name, lacks = evaluator.text("predictionField"), "The output schema has no field"
            yield from _check_name(evaluator, "predictionField", name, names, lacks)
    for owner in (Node(card, node) for node in card.graph.subjects(CT + "trainingData")):
        for scored, training in product(owner.nodes("dataScope"), owner.nodes("trainingData")):
            if scored.flag("heldOut") is not False and _overlap(scored, training):
                message = (
                    "These training records include some that are scored, which leaks their truth. "
                    'Use another "split" or "rows", or set "heldOut": false if this is intended.'
                )
                yield finding_at(training, "rows", "error", "training-overlap", message)


def _overlap(one: Node, other: Node) -> bool:
    """Whether two scopes certainly share records, judging by the card alone."""
    if any(one.texts(key) != other.texts(key) for key in ("dataset", "recordSet")):
        return False
    if one.text("split") != other.text("split"):
        return any(not scope.has("split") and not scope.has("rows") for scope in (one, other))
    try:
        ranges = [(scope.text("rows") or ":").split(":") for scope in (one, other)]
        start = max(int(bounds[0] or 0) for bounds in ranges)
        return start < min(int(bounds[1]) if bounds[1] else math.inf for bounds in ranges)
    except (ValueError, IndexError):
        return False  # The shapes report a malformed range.
