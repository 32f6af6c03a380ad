"""Turns an edited frozen contract into a new draft, which records the contract that it amends."""

from __future__ import annotations

from ..cards.card import Card
from ..cards.edit import editable
from .frozen import pinned_parts
from .hidden_reference import with_new_salt

_PINS = ("files", "position", "treeHash", "recordsHash", "unlabelledHash", "truthHash")


def amended(card: Card, reason: str, new_id: str | None) -> Card:
    if not card.is_frozen:
        raise card.error(
            "Only a frozen contract can be amended: edit a copy of one, then amend that."
        )
    data = editable(card)
    stem, _, number = (card.id or "").rpartition("-v")
    counted = f"{stem}-v{int(number) + 1}" if stem and number.isdigit() else f"{card.id}-v2"
    if new_id == card.id:
        raise card.error("An amendment is a new contract, and needs an id of its own.")
    data |= {"@id": new_id or counted, "amends": card.id, "reason": reason}
    data["contractHash"] = data.pop("contentHash")
    data = with_new_salt(data)
    parts = pinned_parts(data)
    for part in (*parts.scopes, *parts.code, *parts.models):
        for key in _PINS:
            part.pop(key, None)
    return Card.from_dict(data, card.path)
