"""Finds the ids on which two cards conflict, without revealing a hidden reference or a record."""

from collections.abc import Iterable

from ...cards.card import Card
from ...cards.identity import card_id
from ...cards.inline_records import inline_records, without_records
from ...cards.shared_ids import contradictions, differing_ids
from ...contracts.hidden_reference import is_secret, public


def conflicting_ids(old: Card, new: Card) -> list[tuple[str, str]]:
    """Each id that the cards describe differently, with a difference that is safe to show."""
    if (is_secret(old) or is_secret(new)) and card_id(old) == card_id(new):
        same = old.hash == new.hash and is_secret(old) == is_secret(new)
        return [] if same else [(card_id(old), "one of them hides its reference")]
    found = list(contradictions(public(old), public(new)))
    if found and (inline_records(old) or inline_records(new)):
        safe = dict(contradictions(*(without_records(public(card)) for card in (old, new))))
        return [(iri, safe.get(iri, "their inline records differ")) for iri, _ in found]
    return found


def renamed_ids(card: Card, earlier: Iterable[Card], suffix: str) -> dict[str, str]:
    """New ids for everything that a card describes differently from a card that it conflicts with."""
    ids: list[str] = []
    for old in earlier:
        if found := conflicting_ids(old, card):
            ids += [*dict(found), *differing_ids(old, card)]
    return {iri: f"{iri}~{suffix}" for iri in ids}
