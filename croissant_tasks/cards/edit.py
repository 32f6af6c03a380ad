"""Makes changed copies of a card, in memory."""

from __future__ import annotations

import os
from pathlib import Path

from ..base.json_text import Json
from ..base.paths import is_local
from ..jsonld.context import ours
from ..jsonld.graph import is_blank
from ..jsonld.namespaces import CONTEXT_URL
from ..jsonld.source import each_value, value_at
from .card import Card
from .node import Node
from .plain_copy import plain_copy


def has_our_context(card: Card) -> bool:
    """Whether our plain keys, such as "dataScope", mean in this card what they mean to us."""
    return card.sites[0].context.term("dataScope") == ours().term("dataScope")


def editable(card: Card) -> Json:
    """A copy of the card's JSON, converted to our plain keys if it uses other ones."""
    site = card.sites[0]
    plain = has_our_context(card) and not any(
        key.startswith(("ct:", "cr:", "http")) for key in site.data
    )
    if plain and not site.pointer and site.id == card.root.id:
        data: Json = card.to_dict()
        return data
    reached = plain_copy(card.root, keep_ids=True)
    rebuilt = Card.from_dict(reached, card.path)
    if lost := [n for n in card.graph.nodes if not is_blank(n) and not rebuilt.describes(n)]:
        raise Node(card, lost[0]).error(
            "This object would be lost, since the contract does not link to it. "
            "Keep the contract in a file of its own."
        )
    return {"@context": CONTEXT_URL, **reached}


def sealed(data: Json, path: Path | None) -> Card:
    """The card with its own hash recorded in it."""
    content = {k: v for k, v in data.items() if k != "contentHash" and v is not None}
    return Card.from_dict({**content, "contentHash": Card.from_dict(content, path).hash}, path)


def moved(card: Card, path: Path | None) -> Json:
    """The card's JSON, with its file paths made relative to a new location."""
    data: Json = card.to_dict()
    if path is None:
        return data

    def relative(location: str) -> str:
        return Path(os.path.relpath(card.folder / location, path.parent)).as_posix()

    replace_links(card, data, {written: relative(written) for written in card.links.values()})
    for site in card.sites:
        is_pinned = not {"sha256", "files"}.isdisjoint(site.data)
        for key in ("codeRepository", "source") if is_pinned else ("codeRepository",):
            if isinstance(location := site.data.get(key), str) and is_local(location):
                value_at(data, site.pointer)[key] = relative(location)
    return data


def replace_links(card: Card, data: Json, new: dict[str, str]) -> None:
    """Changes `data`, a copy of the card's JSON, wherever the card has one of these paths."""
    for site in card.sites if new else ():
        for key, value in site.data.items():
            for pointer, item in each_value(value, (*site.pointer, key)):
                is_link = pointer[-1] == key or site.context.term(key).type == "@id"
                if is_link and isinstance(item, str) and item in new:
                    value_at(data, pointer[:-1])[pointer[-1]] = new[item]
