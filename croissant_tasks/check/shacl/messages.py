"""Turns SHACL violations into findings that use the card's own keys and lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...base.messages import quote
from ...cards.card import Card
from ...cards.node import Node
from ...jsonld.graph import Literal, Value, is_blank
from ...jsonld.namespaces import FIRST, RDF, REST, SH, TYPE, XSD, local_name
from ...jsonld.source import Place
from ..findings import Finding, finding
from .engine import Shapes
from .violation import Violation

# These mistakes tend to recur throughout a card, so each is reported once, with a count.
_REPORTED_ONCE = frozenset(
    "placeholder-id malformed-uuid output-without-location datatype-as-text empty-results "
    "empty-value lacks-unit lacks-source".split()
)
_SLOT = re.compile(r"\{[$?](this|value|path)\}")
_DEFAULTS = {
    "MinCount": "{$this} needs at least %s {$path}.",
    "MaxCount": "{$this} may have at most %s {$path}.",
    "Class": "{$path} must be of type %s, not {$value}.",
    "Datatype": "{$path} must be of type %s, not {$value}.",
    "Pattern": "{$path} must match the pattern %s, and {$value} does not.",
    "In": "{$path} must be one of %s, not {$value}.",
    "Closed": "{$this} has {$path}, which the rules do not allow%.0s.",
}


class _Triple(NamedTuple):
    """The triple that a violation is about. `value` is None where one is missing or surplus."""

    subject: Value
    predicate: str | None
    value: Value | None


def to_findings(card: Card, shapes: Shapes, violations: list[Violation]) -> list[Finding]:
    # A node of the wrong type would also lack the right type's properties. Report only the type.
    codes = {shape: shapes.code(shape) for shape in {violation.shape for violation in violations}}
    wrong = {v.value for v in violations if codes[v.shape] == "wrong-type"}
    groups: dict[tuple[str, object], list[Violation]] = {}
    for violation in violations:
        code = codes[violation.shape]
        if violation.focus in wrong and code != "wrong-type":
            continue
        alone = None if code in _REPORTED_ONCE else _topic(shapes, violation)
        groups.setdefault((violation.shape, alone), []).append(violation)

    found = []
    for (shape, _), group in groups.items():
        subjects = {(v.focus, v.value): v for v in sorted(group, key=lambda v: v.component)}
        first = min(subjects.values(), key=lambda v: _order(card, v))
        triples = list(_triples(card, shapes, first))
        more = len(subjects) - 1
        if codes[shape] in _REPORTED_ONCE:
            triples = triples[:1]
        for triple in triples:
            message = _message(card, shapes, first, triple)
            message += f" The same goes for {more} more in this file." if more else ""
            place = _place(card, triple)
            made = finding(card.source, place, shapes.severity(shape), codes[shape], message)
            subject = triple.subject
            node = subject if isinstance(subject, str) and not is_blank(subject) else None
            path = None if triple.predicate == "@id" else triple.predicate
            found.append(made._replace(violation=(first.component, node, path)))
    return found


def _topic(shapes: Shapes, violation: Violation) -> Violation:
    """The constraints of a shape that has a message give one finding between them."""
    has_message = shapes.graph.value(violation.shape, SH + "message")
    return violation._replace(component="") if has_message else violation


def _order(card: Card, violation: Violation) -> tuple[int, str, str]:
    """Sorts by position in the file, so that both engines report the same violation first."""
    sites = card.sites_of(violation.value or violation.focus) or card.sites_of(violation.focus)
    return (sites[0].order if sites else 0), str(violation.value), violation.component


def _triples(card: Card, shapes: Shapes, violation: Violation) -> Iterator[_Triple]:
    graph, shape, focus, value = card.graph, violation.shape, violation.focus, violation.value
    path = shapes.predicates(violation.path or shapes.graph.value(shape, SH + "path"))
    if path:
        along = next((p for p in path if value in graph.values(focus, p)), path[0])
        yield _Triple(focus, along if along != REST else None, value)
        return
    targets = shapes.graph.values(shape, SH + "targetObjectsOf")
    uses = [
        _Triple(subject, str(predicate), focus)
        for subject, properties in (graph.nodes.items() if targets else ())
        for predicate in targets
        if focus in properties.get(str(predicate), ())
    ]
    if isinstance(focus, str) and graph.values(focus, TYPE) and shapes.code(shape).endswith("id"):
        yield _Triple(focus, "@id", None)
    else:
        yield from [_outside_list(card, use) for use in uses] or [_Triple(focus, None, None)]


def _outside_list(card: Card, triple: _Triple) -> _Triple:
    """An RDF list's cells are not in the text, so an item is located by the list's property."""
    subject, predicate = triple.subject, triple.predicate
    if predicate in (FIRST, REST):
        holders = {v: (s, p) for s, p, v in card.graph.triples() if is_blank(v) and p != FIRST}
        while predicate in (FIRST, REST) and subject in holders:
            subject, predicate = holders.pop(subject)
    return _Triple(subject, predicate, triple.value)


def _place(card: Card, triple: _Triple) -> Place:
    if triple.predicate == "@id":
        return Place((*card.place(triple.subject).pointer, "@id"))
    if not card.sites_of(triple.subject):
        if card.sites_of(triple.value or ""):
            return card.place(triple.value or "")
        triple = _outside_list(card, triple._replace(predicate=REST))
    return card.place(*triple)


def _message(card: Card, shapes: Shapes, violation: Violation, triple: _Triple) -> str:
    def fill(slot: re.Match[str]) -> str:
        if slot[1] == "this":
            text = _describe(card, violation.focus, definite=True)
            return text[0].upper() + text[1:] if slot.start() == 0 else text
        if slot[1] == "path":
            return _key(card, triple)
        value = violation.focus if violation.value is None else violation.value
        as_id = triple.predicate == "@id" or "placeholder" in shapes.code(violation.shape)
        return (
            _written_id(card, value) if as_id and isinstance(value, str) else _describe(card, value)
        )

    template = violation.message or shapes.graph.text(violation.shape, SH + "message")
    return _SLOT.sub(fill, template or _default_message(shapes, violation))


def _default_message(shapes: Shapes, violation: Violation) -> str:
    """For a custom shape that has no sh:message."""
    name = violation.component[:1].lower() + violation.component[1:]
    name = "sparql" if violation.component == "SPARQL" else name
    parameter = shapes.graph.value(violation.shape, SH + name) or ""
    parts = shapes.graph.items(parameter) if shapes.graph.is_list(parameter) else [parameter]
    shown = ", ".join(p.text if isinstance(p, Literal) else local_name(p) for p in parts)
    if violation.component in _DEFAULTS:
        return _DEFAULTS[violation.component] % shown
    subject = "{$path}: {$value}" if shapes.graph.value(violation.shape, SH + "path") else "{$this}"
    is_nested = any(map(is_blank, parts)) or not parameter
    rule = f"the rule {local_name(name)}" if is_nested else f"the rule {name} {shown}"
    return f"{subject} breaks {rule} in {shapes.origin}."


def _key(card: Card, triple: _Triple) -> str:
    sites = card.sites_of(triple.subject)
    if not sites or not triple.predicate:
        return quote(local_name(triple.predicate)) if triple.predicate else "This"
    written = (
        k for site in sites for k in site.data if site.context.term(k).iri == triple.predicate
    )
    return quote(next(written, None) or sites[0].context.key_for(triple.predicate))


def _written_id(card: Card, node: str) -> str:
    sites = card.sites_of(node)
    return quote(sites[0].data.get("@id", node) if sites else Node(card, node).written_id)


def _describe(card: Card, value: Value, *, definite: bool = False) -> str:
    """A value as its author would refer to it."""
    if isinstance(value, Literal):
        bare = value.datatype in (XSD + "integer", XSD + "double", XSD + "boolean", RDF + "JSON")
        return value.text[:160] if bare else quote(value.text)
    node = Node(card, value)
    if card.graph.is_list(value):
        return "a list"
    kind = local_name(card.graph.text(value, TYPE) or "")
    if definite:
        kind = kind or "object"
        return f"the {kind} {quote(node.label)}" if node.label else f"this {kind}"
    if kind:
        return f"{'an' if kind[0] in 'AEIOU' else 'a'} {kind}"
    return (
        "an object without a type" if node.described or not node.iri else _written_id(card, value)
    )
