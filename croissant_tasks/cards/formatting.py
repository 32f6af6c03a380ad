"""Lays a card out in the one standard way. Its meaning and digits stay as they are."""

from __future__ import annotations

from pathlib import Path

from ..errors import CardError
from . import layout
from .card import read_card
from .source import read_text, value_at

_FIRST = ("$schema", "@context", "@id", "@type")


def format_card(path: Path | str, *, inline: bool = False, write: bool = True) -> bool:
    """Says whether the file changed or, without `write`, whether it would."""
    card = read_card(Path(path))
    if card.source.has_duplicates:
        message = 'A key is given twice, and formatting would lose one. "ct check" shows where.'
        raise CardError(message, path, code="duplicate-key")
    data = card.to_dict(inline=inline)
    for site in card.sites:
        target = value_at(data, site.pointer)
        ordered = {key: target[key] for key in _FIRST if key in target} | target
        target.clear()
        target.update(ordered)
    text = layout.dumps(data)
    changed = text != read_text(Path(path))
    if changed and write:
        layout.write_text(Path(path), text)
    return changed
