"""Gives what a card refers to an id that means the same in every card."""

from __future__ import annotations

import pyoxigraph as ox

from ..base.digests import text_hash
from .node import Node
from .resolver import Resolver


class Links:
    """Follows a card's references out of it, and remembers what that made the card depend on.

    Without a resolver nothing is followed, and a card that has `needs` must be read again with one.
    """

    def __init__(self, resolver: Resolver | None) -> None:
        self._resolver = resolver
        self.needs: set[str] = set()

    def described(self, node: Node) -> Node | None:
        if node.described:
            return node
        found = self._resolver.resolve(node) if self._resolver else None
        is_path = node.id in node.card.links
        self.needs.add(self.identity(found) if found else "" if is_path else node.id)
        return found

    def id(self, owner: Node, key: str) -> str | None:
        node = owner.node(key)
        return self.identity(node) if node else address(owner.reference(key))

    def dataset(self, scope: Node) -> str | None:
        """Where a frozen contract has travelled without its dataset's file, the id that it recorded."""
        node, recorded = scope.node("dataset"), address(scope.text("datasetId"))
        is_absent = node and recorded and not self.described(node)
        return recorded if is_absent else self.id(scope, "dataset")

    def identity(self, node: Node) -> str:
        """An id that means the same in every card, even for a path or an object without an id."""
        if node.id in node.card.links and not node.described:
            node = self.described(node) or node
        if node.iri:
            return node.iri
        url = address(node.text("url")) if node.is_a("Dataset") else None
        if url:
            return url
        order = next((site.order for site in node.card.sites_of(node.id)), 0)
        return f"urn:sha256:{text_hash(node.card.source.text)}#{order}"


def address(text: str | None) -> str | None:
    """Text as an id, if it is one."""
    try:
        return ox.NamedNode(text or "").value
    except ValueError:
        return None
