"""Runs shapes with pyshacl, the reference engine, and reads its report."""

from __future__ import annotations

import pyshacl
import rdflib
from rdflib.namespace import SH as VOCAB
from rdflib.term import Node

from ...errors import CroissantTasksError
from ...jsonld.graph import Graph, Literal, Value
from ...jsonld.namespaces import RDF, SH, XSD
from .violation import Violation

# What pyshacl says where the author gave no message.
_STOCK = ("Parameterised SHACL Query generated", "Expression evaluation generated")


def validate(data: Graph, shapes: rdflib.Graph, origin: str) -> list[Violation]:
    try:
        _, report, text = pyshacl.validate(
            data.to_rdflib(), shacl_graph=shapes, advanced=True, inplace=True
        )
    except Exception as error:  # Ill-formed shapes raise errors of many kinds.
        report, text = None, str(error)
    if not isinstance(report, rdflib.Graph):
        reason = text.strip().partition("\n")[0]
        raise CroissantTasksError(f"{origin}: the shapes cannot be used: {reason}")

    messages = {
        result: set(map(str, report.objects(result, VOCAB.resultMessage)))
        for result in report.objects(None, VOCAB.result)
    }
    found = []
    earlier: dict[tuple[str, str], set[str]] = {}
    for result in sorted(messages, key=lambda result: len(messages[result])):
        violation, texts = _violation(report, shapes, result), messages[result]
        if ":" in violation.component:
            # For a user's component, pyshacl repeats the messages of the shape's earlier results.
            seen = earlier.setdefault(violation[:2], set())
            texts = texts - seen or texts
            seen |= texts
        elif violation.component not in ("SPARQL", "Expression"):
            texts = set()
        message = " ".join(sorted(text for text in texts if not text.startswith(_STOCK)))
        if isinstance(focus := report.value(result, VOCAB.focusNode), rdflib.BNode):
            message = message.replace(focus, "{$this}")  # Its id would mean nothing to the author.
        found.append(violation._replace(message=message))
    return found


def _violation(report: rdflib.Graph, shapes: rdflib.Graph, result: Node) -> Violation:
    """SHACL's own components get their short name, and a user's keep their URI."""
    shape, path = report.value(result, VOCAB.sourceShape), report.value(result, VOCAB.resultPath)
    component = str(report.value(result, VOCAB.sourceConstraintComponent))
    if component.startswith(SH):
        component = component.removeprefix(SH).removesuffix("ConstraintComponent")
    is_own_path = isinstance(path, rdflib.URIRef) and path != shapes.value(shape, VOCAB.path)
    return Violation(
        str(_value(shape)),
        component,
        _value(report.value(result, VOCAB.focusNode)) or "",
        _value(report.value(result, VOCAB.value)),
        path=str(path) if is_own_path else "",
    )


def _value(term: Node | None) -> Value | None:
    if isinstance(term, rdflib.Literal):
        untyped = RDF + "langString" if term.language else XSD + "string"
        return Literal(str(term), str(term.datatype or untyped), term.language)
    if term is None:
        return None
    return f"_:{term}" if isinstance(term, rdflib.BNode) else str(term)
