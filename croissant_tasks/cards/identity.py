"""Gives each thing that a card refers to an id that is the same in every card."""

from __future__ import annotations

from collections.abc import Mapping

import pyoxigraph as ox

from ..base.digests import text_hash
from .card import Card
from .node import Node
from .resolver import Resolver

# What a card needs when a path in it leads nowhere: any new file may be the one that it means.
ANY_FILE = ""


class Links:
    """Follows a card's references to other cards, and collects the ids that it depends on in `needs`.

    Without a resolver nothing is followed, so a card that has `needs` must be read again with one.
    `renamed` maps ids to the ids to use instead.
    """

    def __init__(self, resolver: Resolver | None, renamed: Mapping[str, str] = {}) -> None:
        self._resolver, self._renamed = resolver, renamed
        self.needs: set[str] = set()

    def described(self, node: Node) -> Node | None:
        if node.described:
            return node
        found = self._resolver.resolve(node) if self._resolver else None
        missing = ANY_FILE if node.id in node.card.links else node.id
        # The index finds files by the ids that are written in them, so these are not renamed.
        self.needs.add((found.iri or _derived_id(found)) if found else missing)
        return found

    def id(self, owner: Node, key: str) -> str | None:
        node = owner.node(key)
        return self.identity(node) if node else valid_uri(owner.reference(key))

    def dataset(self, scope: Node) -> str | None:
        """The dataset's id. If its file is absent, this is the id that the frozen contract recorded."""
        node, recorded = scope.node("dataset"), valid_uri(scope.text("datasetId"))
        is_absent = node and recorded and not self.described(node)
        return recorded if is_absent else self.id(scope, "dataset")

    def identity(self, node: Node) -> str:
        """An id that is the same in every card, even for a path or an object without an id."""
        if node.id in node.card.links and not node.described:
            node = self.described(node) or node
        found = node.iri or _derived_id(node)
        return self._renamed.get(found, found)


def card_id(card: Card) -> str:
    """The id of a card's subject, which is derived if the card gives none."""
    return Links(None).identity(card.root)


def _derived_id(node: Node) -> str:
    if node.is_a("Dataset") and (url := valid_uri(node.text("url"))):
        return url
    order = next((site.order for site in node.card.sites_of(node.id)), 0)
    return f"urn:sha256:{text_hash(node.card.source.text)}#{order}"


def valid_uri(text: str | None) -> str | None:
    """The text if it is a valid URI, or else None."""
    try:
        return ox.NamedNode(text or "").value
    except ValueError:
        return None
