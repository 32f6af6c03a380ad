"""A card's hash: the SHA-256 of its sorted RDFC-1.0 N-Quads.

The recorded hash and the salt are left out, and each number is written in one standard way.
Scores keep their digits, since 14.0 and 14 are different claims.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

import pyoxigraph as ox

from ..base import units
from ..base.digests import text_hash
from ..jsonld.graph import Graph, Literal, Value, is_blank, to_quad
from ..jsonld.namespaces import CR, CT, SALTS, XSD
from ..jsonld.source import Place

if TYPE_CHECKING:
    from .card import Card

_UNHASHED = (CT + "contentHash", *SALTS)
_NUMERIC = (XSD + "integer", XSD + "decimal", XSD + "double")
_MAX_TWIN_LINKS = 2_000
_MAX_ORDERINGS = 20_000


def content_hash(card: Card) -> str:
    if _too_symmetric(card.graph):
        raise card.source.error(
            'Too many objects without an "@id" look alike for the card to be hashed. '
            'Give them an "@id" each.',
            Place(),
            "too-large",
        )
    dataset = ox.Dataset(
        to_quad(subject, predicate, by_meaning(predicate, value))
        for subject, predicate, value in card.graph.triples()
        if predicate not in _UNHASHED
    )
    dataset.canonicalize(ox.CanonicalizationAlgorithm.RDFC_1_0)
    return text_hash("".join(sorted(f"{quad} .\n" for quad in dataset)))


def by_meaning(predicate: str, value: Value) -> Value:
    """The standard form of a number: a score keeps its digits, any other keeps only its value."""
    if not isinstance(value, Literal):
        return value
    is_score = predicate == CR + "value"
    number = units.decimal(value.text) if is_score or value.datatype in _NUMERIC else None
    if number is None:
        return value
    if is_score:
        return Literal(str(number))
    digits = f"{number:f}"
    return Literal(digits.rstrip("0").rstrip(".") if "." in digits else digits, XSD + "decimal")


def _too_symmetric(graph: Graph) -> bool:
    """Whether hashing would take too long. RDFC-1.0 tries every order of identical blank nodes."""
    looks: dict[str, list[tuple[str, Value]]] = {}
    for subject, predicate, value in graph.triples():
        if predicate in _UNHASHED:
            continue
        if is_blank(subject):
            seen = "_" if is_blank(value) else by_meaning(predicate, value)
            looks.setdefault(subject, []).append((predicate, seen))
        if isinstance(value, str) and is_blank(value):
            looks.setdefault(value, []).append(
                ("^" + predicate, "_" if is_blank(subject) else subject)
            )
    look = {node: frozenset(Counter(facts).items()) for node, facts in looks.items()}
    alike = Counter(look.values())
    twins = {node for node in look if alike[look[node]] > 1}
    links = [(s, p, str(o)) for s, p, o in graph.triples() if s in twins and o in twins]
    parent = {child: subject for subject, _, child in links}
    if len(links) > _MAX_TWIN_LINKS or len(parent) < len(links):
        return True
    # Orderings multiply from a node down to its leaves.
    siblings = Counter((subject, predicate, look[child]) for subject, predicate, child in links)
    orderings = {
        child: math.factorial(min(siblings[s, p, look[child]], 20)) for s, p, child in links
    }
    for leaf in parent.keys() - set(parent.values()):
        total, node = 1, leaf
        for _ in links:
            total, node = total * orderings[node], parent[node]
            if total > _MAX_ORDERINGS:
                return True
            if node not in parent:
                break
    return False
