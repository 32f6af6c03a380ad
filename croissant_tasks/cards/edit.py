"""Writes a card again with a change: editable, sealed with its hash, or moved. No file is touched."""

from __future__ import annotations

import os
from pathlib import Path

from ..base.json_text import Json
from ..base.paths import is_local
from ..jsonld.context import ours
from ..jsonld.namespaces import CONTEXT_URL
from ..jsonld.source import value_at
from .card import Card
from .node import Node
from .plain_copy import plain_copy


def has_our_context(card: Card) -> bool:
    """Whether our plain keys, such as "dataScope", mean in this card what they mean to us."""
    return card.sites[0].context.term("dataScope") == ours().term("dataScope")


def editable(card: Card) -> Json:
    """The card's JSON if it uses our plain keys; else the same statements written with them."""
    site = card.sites[0]
    plain = has_our_context(card) and not any(
        key.startswith(("ct:", "cr:", "http")) for key in site.data
    )
    if plain and not site.pointer and site.id == card.root.id:
        data: Json = card.to_dict()
        return data
    reached = plain_copy(card.root, keep_ids=True)
    rebuilt = Card.from_dict(reached, card.path)
    if lost := [
        node for node in card.graph.nodes if node[0] != "_" and node not in rebuilt.graph.nodes
    ]:
        raise Node(card, lost[0]).error(
            "This would be lost. Keep the contract in a file of its own."
        )
    return {"@context": CONTEXT_URL, **reached}


def sealed(data: Json, path: Path | None) -> Card:
    """The card with its own hash recorded in it."""
    content = {
        key: value for key, value in data.items() if key != "contentHash" and value is not None
    }
    return Card.from_dict({**content, "contentHash": Card.from_dict(content, path).hash}, path)


def moved(card: Card, path: Path | None) -> Json:
    """The card's JSON with its paths counted from another place."""
    data: Json = card.to_dict()
    links = set(card.links.values())
    for site in card.sites if path else ():
        target = value_at(data, site.pointer)
        for key, value in site.data.items():
            is_code = key == "codeRepository" and isinstance(value, str) and is_local(value)
            if is_code or (isinstance(value, str) and value in links):
                relative = os.path.relpath(card.folder / value, path.parent if path else ".")
                target[key] = Path(relative).as_posix()
    return data
