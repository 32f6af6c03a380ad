"""The SHACL constraints that judge a value by itself: its kind, datatype, pattern or range."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from decimal import Decimal

from ...jsonld.graph import Literal, Value
from ...jsonld.namespaces import RDF, XSD
from .paths import Nodes
from .violation import Unsupported

Test = Callable[[Nodes, Value], bool]

_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)"
LEXICAL = {
    XSD + "string": None,
    RDF + "langString": None,
    XSD + "boolean": "true|false",
    XSD + "integer": r"[+-]?\d+",
    XSD + "decimal": _DECIMAL,
    XSD + "double": _DECIMAL + r"([eE][+-]?\d{1,4})?",
}
_NUMERIC = (XSD + "integer", XSD + "decimal", XSD + "double")
BOUNDS = {
    "minInclusive": operator.ge,
    "minExclusive": operator.gt,
    "maxInclusive": operator.le,
    "maxExclusive": operator.lt,
}


def node_kind(kind: str) -> Test:
    iri, blank, literal = ("IRI" in kind), ("BlankNode" in kind), ("Literal" in kind)
    return lambda nodes, value: (
        (blank if value.startswith("_:") else iri) if isinstance(value, str) else literal
    )


def datatype(iri: str) -> Test:
    lexical = re.compile(form, re.ASCII) if (form := LEXICAL[iri]) else None

    def test(nodes: Nodes, value: Value) -> bool:
        if isinstance(value, str) or value.datatype != iri:
            return False
        if lexical and not lexical.fullmatch(value.text):
            raise Unsupported(value)  # rdflib has its own ideas about INF, 1_000 and the like.
        return True

    return test


def pattern(regex: str, flags: str | None) -> Test:
    if flags not in (None, "i"):
        raise Unsupported(flags)
    searches: list[Callable[[str], object]] = []

    def test(nodes: Nodes, value: Value) -> bool:
        if not searches:  # Most patterns are never needed for a given card.
            try:
                mode = re.IGNORECASE if flags else 0
                searches.extend([re.compile(part, mode).search for part in _branches(regex)])
            except re.error:
                raise Unsupported(regex) from None
        if not isinstance(value, str):
            value = value.text
        elif value.startswith("_:"):
            return False
        for search in searches:  # noqa: SIM110
            if search(value):
                return True
        return False

    return test


def _branches(pattern: str) -> list[str]:
    """Python tries "^a|b$" at every character of a long text, but is quick with each branch alone."""
    if "|" not in pattern or re.search(r"\\\d|\(\?[^:=!]", pattern):
        return [pattern]
    branches, depth = [""], 0
    for token in re.findall(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            branches.append("")
        else:
            branches[-1] += token
    return branches


def bound(name: str, parameter: Literal) -> Test:
    compare, limit = BOUNDS[name], _number(parameter)

    def test(nodes: Nodes, value: Value) -> bool:
        if isinstance(value, str) or value.datatype in (XSD + "string", RDF + "langString"):
            return False
        return bool(compare(_number(value), limit))

    return test


def _number(value: Literal) -> Decimal:
    if value.datatype not in _NUMERIC or not datatype(value.datatype)({}, value):
        raise Unsupported(value)
    return Decimal(float(value.text) if value.datatype == XSD + "double" else value.text)
