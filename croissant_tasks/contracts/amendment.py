"""Makes a new draft of an edited frozen contract."""

from __future__ import annotations

from typing import Any

from ..cards.card import Card
from ..cards.edit import editable
from .hidden_reference import with_new_salt

_PINS = ("files", "treeHash", "recordsHash", "unlabelledHash", "truthHash")


def amended(card: Card, reason: str, new_id: str | None) -> Card:
    """An edited frozen contract as a new draft that points to the one it was made from."""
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
    evaluator = data.get("evaluator")
    code = [
        data.get("implementation"),
        evaluator.get("implementation") if isinstance(evaluator, dict) else None,
    ]
    for part in [data.get("dataScope"), *_listed(data.get("trainingData")), *code]:
        if isinstance(part, dict):
            for key in _PINS:
                part.pop(key, None)
    return Card.from_dict(data, card.path)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
