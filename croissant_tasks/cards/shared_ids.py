"""Compares what two cards say about the ids that they share."""

from collections.abc import Iterator

from .card import Card, owned_ids
from .diff import differences
from .identity import card_id
from .node import Node
from .outline import described_ids


def same_content(one: Card, other: Card) -> bool:
    """Hashing is slow, so the ids and sizes are compared first."""
    same_size = len(one.graph.nodes) == len(other.graph.nodes)
    return one.id == other.id and same_size and one.hash == other.hash


def contradictions(old: Card, new: Card) -> Iterator[tuple[str, str]]:
    """Each id that both cards own but describe differently, with one of the differences.

    A card may repeat only some of the statements about an id, unless that id is its own subject.
    """
    old_id, new_id = subjects = card_id(old), card_id(new)
    before = {iri: Node(old, iri) for iri in owned_ids(old.graph)} | {old_id: old.root}
    after = {iri: Node(new, iri) for iri in owned_ids(new.graph)} | {new_id: new.root}
    for iri in sorted(before.keys() & after.keys(), key=lambda iri: (iri not in subjects, iri)):
        changes = list(differences(before[iri], after[iri]))
        only_more = iri != old_id and all(change.before is None for change in changes)
        only_less = iri != new_id and all(change.after is None for change in changes)
        if changes and not only_more and not only_less:
            numbers = (change for change in changes if change.where.endswith("value"))
            yield iri, str(next(numbers, changes[0]))


def differing_ids(old: Card, new: Card) -> Iterator[str]:
    """Each id that the two cards describe differently in any way, except those of datasets."""
    for iri in filter(old.describes, described_ids(new)):
        if not Node(new, iri).is_a("Dataset") and any(differences(Node(old, iri), Node(new, iri))):
            yield iri
