"""Cards that another file carries: a Croissant dataset under `subjectOf`, or a web page in a script.

Such a card has the path `host#name`, so its own paths count from the host's folder. In a dataset
it travels as text, beside a summary for other tools: mlcroissant rewrites JSON-LD as it saves it,
which would change a card's digits, order and hash.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base.paths import safe_name
from .namespaces import MEDIA_TYPE, local_name

PAGES = (".html", ".htm")
_OURS = re.compile(r"croissant|w3id\.org", re.IGNORECASE)


def is_page(path: Path) -> bool:
    return path.suffix.lower() in PAGES


def _under(data: Any, name: str) -> list[Any]:
    """The values of a schema.org property, whichever prefix it has."""
    found = (
        [v for key, v in data.items() if local_name(key) == name] if isinstance(data, dict) else []
    )
    values = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return [value.get("@value", value) if isinstance(value, dict) else value for value in values]


def embedded_text(summary: Any) -> str | None:
    for encoding in _under(summary, "encoding"):
        if MEDIA_TYPE in _under(encoding, "encodingFormat"):
            return next((text for text in _under(encoding, "text") if isinstance(text, str)), None)
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _in_dataset(text: str) -> Iterator[str]:
    summaries = _under(_parsed(text), "subjectOf") if "subjectOf" in text else []
    return filter(None, map(embedded_text, summaries))


def embedded_cards(host: Path, text: str) -> dict[str, str]:
    """Each card's text by its name. A page's cards keep their lines; its other JSON-LD is passed over."""
    texts = [] if is_page(host) else list(_in_dataset(text))
    if is_page(host):
        from .html_scripts import script_blocks

        for block in (block for block in script_blocks(text) if _OURS.search(block.text)):
            texts += [
                "\n" * (block.line - 1) + " " * block.column + block.text,
                *_in_dataset(block.text),
            ]
    found: dict[str, str] = {}
    for number, card in enumerate(texts, 1):
        data = _parsed(card)
        top = next(iter(_under(data, "@graph")), data)
        name = safe_name(
            local_name(str(top.get("@id", number)) if isinstance(top, dict) else str(number))
        )
        found[f"{name}-{number}" if name in found else name] = card
    return found
