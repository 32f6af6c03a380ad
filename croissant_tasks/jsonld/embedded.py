"""Finds cards embedded in a Croissant dataset (under `subjectOf`) or a web page (in a script).

Such a card has the path `host#name`, so its own paths are relative to the host's folder. A dataset
stores it as text, beside a summary for other tools, because mlcroissant rewrites JSON-LD when it
saves, which would change a card's digits, order and hash.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base.paths import safe_name
from .namespaces import MEDIA_TYPE, local_name


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def _values(data: Any, name: str) -> list[Any]:
    """The values of a schema.org property, whichever prefix it has."""
    if not isinstance(data, dict):
        return []
    found = [value for key, value in data.items() if local_name(key) == name]
    values = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return [value.get("@value", value) if isinstance(value, dict) else value for value in values]


def embedded_text(summary: Any) -> str | None:
    for encoding in _values(summary, "encoding"):
        if MEDIA_TYPE in _values(encoding, "encodingFormat"):
            return next((text for text in _values(encoding, "text") if isinstance(text, str)), None)
    return None


def _json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _in_dataset(text: str) -> Iterator[str]:
    summaries = _values(_json_or_none(text), "subjectOf") if "subjectOf" in text else []
    return filter(None, map(embedded_text, summaries))


def _in_page(text: str) -> Iterator[str]:
    from .html_scripts import script_blocks

    for block in script_blocks(text):
        if re.search(r"(?i)croissant|w3id\.org", block.text):
            # The padding makes positions in the card equal to positions in the page.
            yield "\n" * (block.line - 1) + " " * block.column + block.text
            yield from _in_dataset(block.text)


def embedded_cards(host: Path, text: str) -> dict[str, str]:
    """Each card's text by its name. Unrelated JSON-LD in a page is skipped."""
    found: dict[str, str] = {}
    for number, card in enumerate(_in_page(text) if is_page(host) else _in_dataset(text), 1):
        data = _json_or_none(card)
        top = next(iter(_values(data, "@graph")), data)
        card_id = top.get("@id", number) if isinstance(top, dict) else number
        name = safe_name(local_name(str(card_id)))
        found[f"{name}-{number}" if name in found else name] = card
    return found
