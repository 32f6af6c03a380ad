"""Whether two cards that share an id say the same of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...cards.card import Card, owned_ids
from ...cards.diff import differences
from ...cards.identity import Links
from ...cards.node import Node
from ...contracts.hidden_reference import public


class Clash(NamedTuple):
    id: str
    change: str


def clashes(held: Card, other: Card) -> list[Clash]:
    """A card may mention another's node with fewer statements; any other difference is a clash."""
    roots = [Links(None).identity(card.root) for card in (held, other)]
    secret = any(card.root.has("salt") for card in (held, other))
    if secret and roots[0] == roots[1]:
        same = (held.hash, held.root.has("salt")) == (other.hash, other.root.has("salt"))
        return [] if same else [Clash(roots[0], "one of them hides its reference")]
    held, other = public(held), public(other)
    nodes = [
        {iri: Node(card, iri) for iri in owned_ids(card.graph)} | {root: card.root}
        for card, root in zip((held, other), roots, strict=True)
    ]
    found = []
    for iri in sorted(nodes[0].keys() & nodes[1].keys(), key=lambda iri: (iri not in roots, iri)):
        changes = list(differences(nodes[0][iri], nodes[1][iri]))
        only_more = iri != roots[0] and all(change.before is None for change in changes)
        only_less = iri != roots[1] and all(change.after is None for change in changes)
        if changes and not only_more and not only_less:
            numbers = (change for change in changes if change.where.endswith("value"))
            found.append(Clash(iri, str(next(numbers, changes[0]))))
    return found


def ids_apart(card: Card, earlier: Iterable[Card], mark: str) -> dict[str, str]:
    """New ids for whatever a clashing card describes otherwise than the earlier ones do."""
    renamed: dict[str, str] = {}
    for held in earlier:
        if found := clashes(held, card):
            shared = (n for n in card.graph.nodes if n[0] != "_" and n in held.graph.nodes)
            parts = [
                n
                for n in shared
                if not Node(card, n).is_a("Dataset")
                and any(differences(Node(held, n), Node(card, n)))
            ]
            renamed |= {iri: f"{iri}~{mark}" for iri in (*(clash.id for clash in found), *parts)}
    return renamed
