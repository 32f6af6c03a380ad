"""An RDF graph as plain Python: URIs are strings, and blank nodes start with "_:"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pyoxigraph as ox

from .namespaces import FIRST, NIL, PREFIXES, REST, TYPE, XSD, https_schema

if TYPE_CHECKING:
    import rdflib


class Literal(NamedTuple):
    text: str
    datatype: str = XSD + "string"
    language: str | None = None


Value = str | Literal
# Dictionaries serve as sets that keep the order of the file.
Values = dict[Value, None]
Properties = dict[str, Values]

_NO_VALUES: Values = {}
_NO_PROPERTIES: Properties = {}


def is_blank(value: Value) -> bool:
    return isinstance(value, str) and value.startswith("_:")


def is_iri(text: str) -> bool:
    try:
        ox.NamedNode(text)
    except ValueError:
        return False
    return True


class Graph:
    """Maps each subject to its predicates, and each of those to its values. Never mutated."""

    def __init__(self, nodes: dict[str, Properties]) -> None:
        self.nodes = nodes

    @classmethod
    def from_quads(cls, quads: Iterable[ox.Quad]) -> Graph:
        nodes: dict[str, Properties] = {}
        named, blank, new = ox.NamedNode, ox.BlankNode, tuple.__new__
        for quad in quads:
            s, o = quad.subject, quad.object
            subject = s.value if type(s) is named else str(s)
            value: Value
            if type(o) is named:
                value = o.value
            elif type(o) is blank:
                value = str(o)
            elif type(o) is ox.Literal:
                value = new(Literal, (o.value, o.datatype.value, o.language))
            else:
                continue
            properties = nodes.get(subject)
            if properties is None:
                properties = nodes[subject] = {}
            predicate = quad.predicate.value
            if predicate in properties:
                properties[predicate][value] = None
            else:
                properties[predicate] = {value: None}
        return cls(nodes)

    @classmethod
    def from_turtle(cls, text: bytes, base: str | None = None) -> Graph:
        quads = ox.parse(text, ox.RdfFormat.TURTLE, base_iri=base, rename_blank_nodes=True)
        return cls.from_quads(quads)

    def with_https_schema(self) -> Graph:
        """Reads both spellings of schema.org's namespace as one vocabulary."""
        nodes: dict[str, Properties] = {}
        for subject, predicate, value in self.triples():
            properties = nodes.setdefault(https_schema(subject), {})
            values = properties.setdefault(https_schema(predicate), {})
            values[https_schema(value) if isinstance(value, str) else value] = None
        return Graph(nodes)

    def triples(self) -> Iterator[tuple[str, str, Value]]:
        for subject, properties in self.nodes.items():
            for predicate, values in properties.items():
                for value in values:
                    yield subject, predicate, value

    def values(self, subject: Value, predicate: str) -> Values:
        properties = self.nodes.get(subject, _NO_PROPERTIES)  # type: ignore[arg-type]
        return properties.get(predicate, _NO_VALUES)

    def value(self, subject: Value, predicate: str) -> Value | None:
        return next(iter(self.values(subject, predicate)), None)

    def text(self, subject: Value, predicate: str) -> str | None:
        value = self.value(subject, predicate)
        return value.text if isinstance(value, Literal) else value

    def instances(self, class_iri: str) -> list[str]:
        return self.by_type.get(class_iri, [])

    @cached_property
    def by_type(self) -> dict[Value, list[str]]:
        index: dict[Value, list[str]] = {}
        for node, found in self.nodes.items():
            for kind in found.get(TYPE, ()):
                index.setdefault(kind, []).append(node)
        return index

    @cached_property
    def by_predicate(self) -> dict[str, list[str]]:
        """The nodes that have each property."""
        index: dict[str, list[str]] = defaultdict(list)
        for node, found in self.nodes.items():
            for predicate in found:
                index[predicate].append(node)
        return dict(index)

    def subjects(self, predicate: str) -> list[str]:
        return self.by_predicate.get(predicate, [])

    def is_list(self, value: Value) -> bool:
        return value == NIL or bool(self.values(value, FIRST))

    def items(self, head: Value) -> list[Value]:
        """The members of an RDF list, in order."""
        items: list[Value] = []
        seen: set[Value] = set()
        cell: Value | None = head
        while cell is not None and cell not in seen:
            seen.add(cell)
            items.extend(self.values(cell, FIRST))
            cell = self.value(cell, REST)
        return items

    def to_rdflib(self) -> rdflib.Graph:
        import rdflib

        graph = rdflib.Graph()
        for prefix, namespace in PREFIXES.items():
            graph.bind(prefix, namespace, replace=True)
        for subject, predicate, value in self.triples():
            graph.add((to_rdflib(subject), rdflib.URIRef(predicate), to_rdflib(value)))
        return graph


def to_rdflib(value: Value) -> rdflib.term.Identifier:
    import rdflib

    if isinstance(value, str):
        return rdflib.BNode(value[2:]) if is_blank(value) else rdflib.URIRef(value)
    if value.language or value.datatype == XSD + "string":
        return rdflib.Literal(value.text, lang=value.language)
    return rdflib.Literal(value.text, datatype=value.datatype, normalize=False)


def to_oxigraph(value: Value) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if isinstance(value, str):
        return ox.BlankNode(value[2:]) if is_blank(value) else ox.NamedNode(value)
    if value.language:
        return ox.Literal(value.text, language=value.language)
    return ox.Literal(value.text, datatype=ox.NamedNode(value.datatype))


def to_quad(subject: str, predicate: str, value: Value) -> ox.Quad:
    node = ox.BlankNode(subject[2:]) if is_blank(subject) else ox.NamedNode(subject)
    return ox.Quad(node, ox.NamedNode(predicate), to_oxigraph(value))
