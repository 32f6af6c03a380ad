"""Reviews the SPARQL in a user's shapes, with the parser that pyshacl will run it with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from rdflib import Variable
from rdflib.plugins.sparql.operators import _CUSTOM_FUNCTIONS
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from ...jsonld.graph import Graph
from ...jsonld.namespaces import SH, TYPE

_REFUSED = {
    "ServiceGraphPattern": "uses SERVICE, and a check never uses the network",
    "DatasetClause": "uses FROM, and a check reads only the card",
    "GraphGraphPattern": "uses GRAPH, and a card is one graph without a name",
}


def query_problem(graph: Graph, node: str, form: str) -> str | None:
    """Why the node's query cannot be run, or would find nothing whatever a card says."""
    try:
        prologue, query = parseQuery(str(graph.text(node, SH + form)))
    except Exception as error:  # pyparsing's errors, and others for bad escapes.
        return f"is not valid SPARQL ({error})"
    if query.name != f"{form.title()}Query":
        return f"must be {form.upper()}"
    prefixes = {prefix: str(iri) for prefix, iri in Graph({}).to_rdflib().namespaces()}
    for declared in graph.subjects(SH + "prefix"):
        prefixes[str(graph.text(declared, SH + "prefix"))] = str(
            graph.text(declared, SH + "namespace")
        )
    prefixes |= {part.prefix or "": str(part.iri) for part in prologue if part.name == "PrefixDecl"}
    functions = {*map(str, _CUSTOM_FUNCTIONS), *graph.instances(SH + "SPARQLFunction")}
    parts = [part for part in _walk(query) if isinstance(part, CompValue)]
    for part in parts:
        if part.name in _REFUSED:
            return _REFUSED[part.name]
        if part.name == "pname" and (part.prefix or "") not in prefixes:
            return f'uses the prefix "{part.prefix or ""}:", which needs a PREFIX line in the query'
    # SPARQL takes an unknown function for a filter that is false.
    for called in (part.iri for part in parts if part.name == "Function"):
        is_short = isinstance(called, CompValue)
        iri = prefixes[called.prefix or ""] + (called.localname or "") if is_short else str(called)
        if iri not in functions:
            return f"calls <{iri}>, which no sh:SPARQLFunction here defines"
    if form == "select" and SH + "SPARQLFunction" not in graph.values(node, TYPE):
        selected = {each.var or each.evar for each in query.projection or ()}
        if not selected:  # SELECT *
            selected = {leaf for leaf in _walk(query) if isinstance(leaf, Variable)}
        if selected.isdisjoint(map(Variable, ("this", "value", "path", "failure"))):
            return "must select $this"
    return None


def _walk(tree: Any) -> Iterator[Any]:
    yield tree
    if isinstance(tree, Iterable) and not isinstance(tree, str):
        for branch in tree.values() if isinstance(tree, CompValue) else tree:
            yield from _walk(branch)
