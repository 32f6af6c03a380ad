"""Embeds cards in a web page, each in a JSON-LD script block."""

from __future__ import annotations

import re
from html import escape
from pathlib import Path

from ..base.json_text import one_line
from ..cards.card import Card
from ..contracts.hidden_reference import replaced_ids
from ..jsonld.html_scripts import script_blocks
from ..jsonld.namespaces import MEDIA_TYPE

# Finds the end of the head. It skips comments and scripts, which may contain these tags as text.
_END = re.compile(
    r"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)|(</head\s*>|<body\b)", re.DOTALL | re.IGNORECASE
)


def script_text(card: Card) -> str:
    """The card as JSON with "<" escaped, so that nothing in it can close the script."""
    return one_line(card.to_dict(inline=True)).replace("<", "\\u003c")


def add_cards(host: Path, text: str, cards: list[Card]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    for card in cards:
        if old := next((b for b in script_blocks(text) if b.card in replaced_ids(card)), None):
            start = sum(len(line) + 1 for line in text.split("\n")[: old.line - 1]) + old.column
            tag = text.rfind("<", 0, start)
            opening = text[tag:start].replace(escape(old.card or ""), escape(card.id or ""))
            text = text[:tag] + opening + script_text(card) + text[start + len(old.text) :]
            continue
        at = next((match.start() for match in _END.finditer(text) if match[1]), len(text))
        opening = f'<script type="{MEDIA_TYPE}" data-card="{escape(card.id or "")}">'
        text = f"{text[:at]}{opening}{script_text(card)}</script>{newline}{text[at:]}"
    return text
