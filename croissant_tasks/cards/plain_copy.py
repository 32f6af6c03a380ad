"""Converts a node of any card to JSON in our context, so that it can be copied into another card."""

from __future__ import annotations

import json
from typing import Any

from ..base.json_text import Number
from ..jsonld.context import bundled
from ..jsonld.graph import Literal, Value, is_blank
from ..jsonld.namespaces import RDF, TYPE, XSD
from ..jsonld.source import MAX_DEPTH, too_deep
from .card import Card
from .node import Node

# Stands in for xsd:double while PyLD compacts, so that the digits come back as written.
_DIGITS = "urn:croissant-tasks:digits"


def plain_copy(node: Node, *, keep_ids: bool = False) -> dict[str, Any]:
    """The node and everything under it, as nested JSON.

    Ids are dropped unless `keep_ids` is set. A copy can then be pinned without conflicting with the
    original that has the same id.
    """
    from pyld import jsonld

    graph = node.card.graph
    written: set[str] = set()

    def expand(value: Value, above: tuple[str, ...]) -> dict[str, Any]:
        if isinstance(value, Literal):
            return _literal(value)
        if len(above) > MAX_DEPTH or len(written) > 100_000:
            raise too_deep(node.card.source.path)
        if graph.is_list(value):
            return {"@list": [expand(item, (*above, value)) for item in graph.items(value)]}
        if value not in graph.nodes or value in above or (value in written and keep_ids):
            return {} if is_blank(value) else {"@id": value}
        written.add(value if keep_ids else f"{len(written)}")
        result: dict[str, Any] = {"@id": value} if keep_ids and not is_blank(value) else {}
        for predicate, values in graph.nodes[value].items():
            if predicate == TYPE:
                result["@type"] = list(values)
            else:
                result[predicate] = [expand(inner, (*above, value)) for inner in values]
        return result

    compacted = jsonld.compact(expand(node.id, ()), bundled(), {"skipExpansion": True, "base": ""})
    del compacted["@context"]
    restored: dict[str, Any] = _restore(compacted, node.card.links)
    return restored


def _literal(value: Literal) -> dict[str, Any]:
    if value.language or value.datatype == XSD + "string":
        return {"@value": value.text}
    if value.datatype == RDF + "JSON":
        return {"@value": json.loads(value.text), "@type": "@json"}
    if value.datatype in (XSD + "double", XSD + "integer", XSD + "boolean"):
        return {"@value": value.text, "@type": _DIGITS}
    return {"@value": value.text, "@type": value.datatype}


def _restore(data: Any, links: dict[str, str]) -> Any:
    if isinstance(data, list):
        return [_restore(item, links) for item in data]
    if isinstance(data, str):
        return links.get(data, data)
    if not isinstance(data, dict):
        return data
    if data.get("@type") == _DIGITS:
        try:
            return json.loads(data["@value"], parse_float=Number)
        except ValueError:
            return data["@value"]
    return {key: _restore(value, links) for key, value in data.items()}


def plain_copies(card: Card, key: str) -> list[dict[str, Any]]:
    """A copy of each object under a key of the card's subject."""
    return [plain_copy(node) for node in card.root.nodes(key)]
