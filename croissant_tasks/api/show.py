"""Sums up a card, or a run in its folder or archive."""

from __future__ import annotations

from pathlib import Path

from ..base.json_text import Json
from ..cards.discovery import RUN_FILE, is_run_path
from ..cards.resolver import CardLike, CatalogPath
from ..cards.summary import summary_of


def summarise(card: CardLike, *, catalog: CatalogPath = None) -> Json:
    """A card's or run's kind, id, name and hash; `facts`, lines under headings; and what it lacks."""
    if not is_run_path(card):
        return summary_of(card, catalog)
    from ..runs.archive import opened

    with opened(Path(card)) as folder:
        return summary_of(folder / RUN_FILE, catalog)
