"""Finds what in a user's shapes an engine would pass over in silence, or must not run."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...base.messages import quote
from ...base.suggestions import closest, did_you_mean, suggest
from ...cards import vocabulary
from ...jsonld.graph import Graph, Literal, Value, is_blank, is_iri
from ...jsonld.namespaces import CR, CT, PREFIXES, RDFS, SC, SH, TYPE, XSD, local_name
from . import terms

_OWL = "http://www.w3.org/2002/07/owl#"
_DASH = "http://datashapes.org/dash#"
_NEARLY_SHACL = re.compile(r"https?://(www\.)?w3\.org/(ns|TR)/shacl(?!-)", re.IGNORECASE)
_OUR_HOSTS = re.compile(
    r"https?://(www\.)?(mlcommons\.org/croissant|schema\.org|w3id\.org/croissant)"
)
# Vocabularies whose properties describe a shape, and never constrain.
_NOTES = ("http://www.w3.org/", "http://purl.org/dc/", SC)
_DASH_NOTES = "editor viewer propertyRole hidden readOnly abstract".split()


class Problem(NamedTuple):
    """`node` and `term` help to find the file and the line."""

    node: str
    term: str
    message: str
    is_warning: bool = False


class Review:
    """`given` holds the URIs of the files that the graph was read from."""

    def __init__(self, graph: Graph, given: Collection[str]) -> None:
        self._graph, self._given = graph, given
        classes = [RDFS + "Class", _OWL + "Class", *self._subclasses(RDFS + "Class")]
        self._targeted = [
            node
            for node, found in graph.nodes.items()
            if self._has(node, terms.TARGETS)
            or (
                self._has(node, terms.CONSTRAINTS)
                and any(c in found.get(TYPE, ()) for c in classes)
            )
        ]
        used = [
            str(shape)
            for _, predicate, value in graph.triples()
            if predicate.removeprefix(SH) in terms.TAKES_SHAPE | terms.TAKES_SHAPES
            for shape in (graph.items(value) if graph.is_list(value) else [value])
        ]
        self.shapes = list(dict.fromkeys(self._targeted + used))
        kinds = [SH + "ConstraintComponent", *self._subclasses(SH + "ConstraintComponent")]
        self._components = [node for kind in kinds for node in graph.instances(kind)]

    def problems(self) -> Iterator[Problem]:
        """Misspellings come first, since they cause the other problems."""
        graph = self._graph
        for judge in (_unknown_term, self._bad_value):
            for node, predicate, value in graph.triples():
                if found := judge(predicate, value):
                    yield Problem(node, *found)
        for node, properties in graph.nodes.items():
            for predicate, values in properties.items():
                if len(values) > 1 and predicate.removeprefix(SH) in terms.TAKES_ONE:
                    message = f"{self._name(node)} has more than one {_show(predicate)}."
                    yield Problem(node, node, message)
        for shape in self.shapes:
            yield from self._in_shape(shape)
        yield from self._in_queries()
        if not self._targeted:
            message = "no shape has a target, so nothing would be checked. Add sh:targetClass."
            yield Problem("", "", message)
        yield from self._without_effect()

    def _has(self, node: Value, names: Collection[str]) -> bool:
        return any(self._graph.values(node, SH + name) for name in names)

    def _subclasses(self, parent: str) -> list[str]:
        graph, predicate = self._graph, RDFS + "subClassOf"
        return [
            node for node in graph.subjects(predicate) if parent in graph.values(node, predicate)
        ]

    def _name(self, node: str) -> str:
        if not is_blank(node):
            return f"the shape {quote(local_name(node))}"
        for name in ("name", "path", *sorted(terms.TARGETS), "message"):
            if (value := self._graph.value(node, SH + name)) and not is_blank(value):
                return f"the shape with sh:{name} {_show(value)}"
        return "a shape"

    def _bad_value(self, predicate: str, value: Value) -> tuple[str, str] | None:
        graph, name = self._graph, predicate.removeprefix(SH)
        if predicate == _OWL + "imports":
            if value in graph.nodes or value in self._given or value in (SH, SH[:-1]):
                return None
            advice = "Give that file with --shapes too, or remove the import."
            return (
                predicate,
                f"owl:imports {_show(value)} is not followed: a check fetches nothing. {advice}",
            )
        if wanted := self._wanted(name, value):
            return predicate, f"sh:{name} takes {wanted}, not {_show(value)}."
        if name in terms.TAKES_SHAPE | terms.TAKES_SHAPES | {"rule", "sparql", "target"}:
            for part in graph.items(value) if graph.is_list(value) else [value]:
                if not is_blank(part) and part not in graph.nodes:
                    return str(part), f"sh:{name} names {_show(part)}, which is not defined."
        if name == "property" and not self._has(value, ["path"]):
            return predicate, f"{self._name(str(value))} is under sh:property, so it needs sh:path."
        return None

    def _wanted(self, name: str, value: Value) -> str | None:
        """What a property takes, if the value is something else."""
        text, datatype = value[:2] if isinstance(value, Literal) else ("", None)
        is_list = self._graph.is_list(value)
        if name in terms.TAKES_URI and (datatype or is_blank(value)):
            return "a URI"
        if name in terms.TAKES_PATH and datatype:
            return "a property's URI or a path"
        if name in terms.TAKES_LIST and not is_list:
            return "a list in round brackets"
        if name in terms.TAKES_SHAPE - {"condition"} and is_list:
            return "one shape"
        if name in terms.TAKES_BOOLEAN and (
            datatype != XSD + "boolean" or text not in ("true", "false")
        ):
            return "true or false, without quotes"
        if name in terms.TAKES_COUNT and (datatype != XSD + "integer" or not text.isdecimal()):
            return "a whole number, without quotes"
        if name in terms.TAKES_TEXT and not datatype:
            return "text in quotes"
        if name == "nodeKind" and str(value).removeprefix(SH) not in terms.NODE_KINDS:
            return "a kind such as sh:IRI or sh:Literal"
        # pyshacl pastes these two into each query.
        if name == "prefix" and not re.fullmatch(r"[\w.-]*", text):
            return "a prefix without its colon"
        return "a URI in quotes" if name == "namespace" and not is_iri(text) else None

    def _in_shape(self, shape: str) -> Iterator[Problem]:
        graph, called = self._graph, self._name(shape)
        if SH + "NodeShape" in graph.values(shape, TYPE) and self._has(shape, ["path"]):
            yield Problem(shape, shape, f"{called} has sh:path, so it cannot be a sh:NodeShape.")
        for predicate, values in graph.nodes.get(shape, {}).items():
            name, term = predicate.removeprefix(SH), _show(predicate)
            if name in terms.NEEDS and not self._has(shape, terms.NEEDS[name]):
                other = " or ".join(f"sh:{other}" for other in terms.NEEDS[name])
                yield Problem(shape, predicate, f"{term} does nothing in {called} without {other}.")
            elif name in terms.PROPERTIES - terms.ON_SHAPES:
                message = (
                    f"{term} does nothing directly in {called}. Move it into its own brackets."
                )
                yield Problem(shape, predicate, message)
            elif predicate.startswith(SH):
                continue
            elif takers := [c for c in self._components if predicate in self._parameters(c)]:
                lacking = [self._lacks(shape, component) for component in takers]
                if all(lacking):
                    message = f"{term} does nothing in {called} without {_show(lacking[0][0])}."
                    yield Problem(shape, predicate, message)
                if len(values) > 1:
                    message = f"{called} has more than one {term}. Give each a shape of its own."
                    yield Problem(shape, predicate, message)
            elif (
                not predicate.startswith(_NOTES)
                and predicate.removeprefix(_DASH) not in _DASH_NOTES
            ):
                message = f"{term} checks nothing: no sh:ConstraintComponent here defines it."
                yield Problem(shape, predicate, message, is_warning=not predicate.startswith(_DASH))

    def _parameters(self, component: str) -> dict[Value, bool]:
        """Each parameter's property, and whether it is optional."""
        graph = self._graph
        return {
            path: graph.text(parameter, SH + "optional") == "true"
            for parameter in graph.values(component, SH + "parameter")
            for path in graph.values(parameter, SH + "path")
        }

    def _lacks(self, shape: str, component: str) -> list[Value]:
        needed = (path for path, optional in self._parameters(component).items() if not optional)
        return [path for path in needed if not self._graph.values(shape, str(path))]

    def _in_queries(self) -> Iterator[Problem]:
        for form in sorted(terms.QUERIES):
            for node in self._graph.subjects(SH + form):
                from .queries import query_problem

                if reason := query_problem(self._graph, node, form):
                    start = quote(" ".join(str(self._graph.text(node, SH + form)).split()))
                    yield Problem(node, SH + form, f"the query in sh:{form} {reason}: {start}")

    def _without_effect(self) -> Iterator[Problem]:
        """Valid SHACL that does less than its author probably meant."""
        graph = self._graph
        declared = [node for kind in terms.DECLARATIONS for node in graph.instances(SH + kind)]
        used = self._reached([*self._targeted, *declared, *self._components])
        nested = {value for _, _, value in graph.triples()}
        for node in sorted(graph.nodes, key=nested.__contains__):
            if node not in used and self._has(node, terms.CONSTRAINTS | {"deactivated"}):
                used |= self._reached([node])
                message = (
                    f"{self._name(node)} checks nothing: it has no target, and no shape uses it."
                )
                yield Problem(node, node, message, is_warning=True)
        for node, predicate, value in graph.triples():
            name = predicate.removeprefix(SH)
            if name == "resultAnnotation":
                yield Problem(node, predicate, "sh:resultAnnotation is left out of findings.", True)
            elif name == "sparql" and self._has(value, terms.CONSTRAINTS | {"severity"}):
                found = min(n for n in terms.CONSTRAINTS | {"severity"} if self._has(value, [n]))
                message = f"sh:{found} does nothing inside sh:sparql. Move it to the shape."
                yield Problem(node, SH + found, message, is_warning=found == "severity")
            elif (
                name in terms.TARGETS - {"targetNode"} | {"path"}
                and (hint := _not_in_cards(value)) is not None
            ):
                message = f"sh:{name} names {_show(value)}, which is not a term of cards. {hint}"
                yield Problem(node, str(value), message.strip(), is_warning=True)

    def _reached(self, roots: list[str]) -> set[str]:
        """A class that a shape names is not thereby used as a shape."""
        reached, pending = set(roots), list(roots)
        while pending:
            for predicate, values in self._graph.nodes.get(pending.pop(), {}).items():
                if predicate.removeprefix(SH) not in terms.TAKES_URI:
                    fresh = {v for v in values if isinstance(v, str)} - reached
                    reached |= fresh
                    pending += fresh
        return reached


def _unknown_term(predicate: str, value: Value) -> tuple[str, str] | None:
    for term, known in ((predicate, terms.PROPERTIES), (value, terms.VALUES | terms.PROPERTIES)):
        if not isinstance(term, str) or term in (SH, SH[:-1]) or not _NEARLY_SHACL.match(term):
            continue
        name = term.removeprefix(SH)
        if name == term:
            return term, f"<{term}> is not in SHACL's namespace, which is <{SH}>."
        if name.lower().startswith("js"):
            return term, f"sh:{name} is JavaScript, and a check runs no code. Use sh:sparql."
        if name in terms.UNSUPPORTED:
            return term, f"sh:{name} is not supported."
        if name not in known:
            hint = did_you_mean(f"sh:{name}", (f"sh:{other}" for other in known), cutoff=0.75)
            return term, f"sh:{name} is not a SHACL term that can be applied. {hint}".strip()
    return None


def _not_in_cards(value: Value) -> str | None:
    """For a misspelt class or property of our vocabularies, a hint, which may be empty."""
    if not isinstance(value, str) or not _OUR_HOSTS.match(value):
        return None
    known = vocabulary.classes() | vocabulary.properties()
    known |= {space + name for space, names in vocabulary.neighbours().items() for name in names}
    if value in known:
        return None
    by_name = {
        local_name(iri): iri for iri in sorted(known, key=lambda iri: iri.startswith((CR, CT)))
    }
    meant = by_name.get(closest(local_name(value), by_name) or "")
    return suggest(meant)


def _show(value: Value) -> str:
    if isinstance(value, Literal):
        return quote(value.text) if value.datatype == XSD + "string" else value.text
    if is_blank(value):
        return "something in brackets"
    spaces = {**PREFIXES, "sh": SH, "dash": _DASH}.items()
    short = (f"{prefix}:{value[len(iri) :]}" for prefix, iri in spaces if value.startswith(iri))
    return next(short, f"<{value}>")
