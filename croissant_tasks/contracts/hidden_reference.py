"""Hides a contract's reference from implementers, behind a commitment that its holder can open."""

from __future__ import annotations

import secrets
from pathlib import Path

from ..base.digests import text_hash
from ..cards.card import Card
from ..cards.edit import editable, moved, sealed
from ..cards.node import Node
from ..jsonld.namespaces import CT


def commitment(contract: Card) -> str | None:
    """Binds a hidden version to the whole contract. Unsalted, a score could be found by trial."""
    salt = contract.root.text("salt") or contract.root.text("revealedSalt")
    return text_hash(f"{salt}:{contract.hash}") if salt else None


def salted(contract: Card) -> Card:
    """The same contract, with the same hash, holding the salt that opens its hidden version."""
    if contract.root.has("salt"):
        return contract
    data = editable(contract)
    data["salt"] = data.pop("revealedSalt", None) or secrets.token_hex(32)
    return Card.from_dict(data, contract.path)


def revealed(contract: Card) -> Card:
    """The same contract, with the same hash, no longer keeping its reference to itself."""
    data = editable(contract)
    if "salt" not in data:
        raise contract.root.error(
            "This contract hides no reference. Reveal the full one, which has the salt."
        )
    data["revealedSalt"] = data.pop("salt")
    return Card.from_dict(data, contract.path)


def replaced_ids(card: Card) -> tuple[str | None, ...]:
    """Where it is embedded, a card takes the place of its old self, and once revealed of its hidden one."""
    return (card.id, f"{card.id}-hidden") if card.root.has("revealedSalt") else (card.id,)


def unsalted(contract: Card) -> Card:
    """For any copy that leaves its holder: with the salt, a hidden reference could be found by trial."""
    data = {key: value for key, value in contract.to_dict().items() if key != "salt"}
    return Card.from_dict(data, contract.path)


def hidden(contract: Card, path: Path | None) -> Card:
    """The version for implementers: no reference, no solution, and no prose that may quote them."""
    data = editable(contract)
    reference = data.get("referenceScore")
    if not isinstance(reference, dict) or "commitment" in reference:
        raise contract.root.error('There is no "referenceScore" to hide.')
    kept = "@context @type task license output dataScope trainingData evaluator stages budget "
    kept += "protocol seed scale reduced formatVersion"
    public = {key: value for key, value in data.items() if key in kept.split()}
    public = {"@context": data["@context"], "@id": f"{contract.id}-hidden", **public}
    public["name"] = f"{contract.root.label} (reference hidden)"
    for stage in public["stages"]:
        stage.pop("command", None)
    public["dataScope"].setdefault("heldOut", True)
    rule = {key: reference[key] for key in ("unit", "tolerance", "scale") if key in reference}
    public["referenceScore"] = {**rule, "commitment": commitment(contract)}
    return sealed(moved(Card.from_dict(public, contract.path), path), path)


def public(card: Card) -> Card:
    """The card as others may see it: a contract that has a hidden version shows only what that does."""
    holders = card.graph.subjects(CT + "salt")
    if not holders:
        return card
    parts = ("contentHash", "stages", "dataScope")
    if holders != [card.root.id] or card.kind != "contract" or not all(map(card.root.has, parts)):
        raise Node(card, holders[0]).error(
            "Only a frozen contract in a file of its own can have a salt. Freeze it.", "salt"
        )
    own = {"@id": card.id, "name": card.root.label, "contentHash": card.root.text("contentHash")}
    return Card.from_dict(hidden(card, None).to_dict() | own, card.path)
