"""Finds the JSON-LD script blocks of a web page."""

from __future__ import annotations

from html.parser import HTMLParser
from typing import NamedTuple

from .namespaces import MEDIA_TYPE


class Block(NamedTuple):
    """A script's text, where it starts, and the id that `ct embed` gave it."""

    text: str
    line: int
    column: int
    card: str | None


class _Scripts(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._attributes: dict[str, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._attributes = dict(attrs) if tag == "script" else {}

    def handle_endtag(self, tag: str) -> None:
        self._attributes = {}

    def handle_data(self, data: str) -> None:
        if (self._attributes.get("type") or "").strip().lower().startswith(MEDIA_TYPE):
            self.blocks.append(Block(data, *self.getpos(), self._attributes.get("data-card")))


def script_blocks(page: str) -> list[Block]:
    parser = _Scripts()
    parser.feed(page)
    return parser.blocks
