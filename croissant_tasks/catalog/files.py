"""What a catalog keeps on disk: cards as their authors wrote them, the files they name, and runs."""

from __future__ import annotations

import json
from pathlib import Path

from ..cards.attachments import Attachments
from ..cards.card import Card
from ..cards.finder import Finder
from ..cards.hashing import text_hash
from ..cards.layout import write_text
from ..cards.names import local_name
from ..errors import CroissantTasksError
from ..pipelines.folders import write_files
from ..runs.evidence import safe_name

MARKER = "ct-catalog.json"
RUNS = "runs"
FORMAT_VERSION = 1


def require_catalog(folder: Path) -> None:
    """Any folder of cards can be read as a catalog, unless its marker names a newer format."""
    if not folder.is_dir():
        raise CroissantTasksError(f'There is no catalog at {folder}. "ct catalog add" makes one.')
    if (folder / MARKER).exists():
        try:
            version = int(json.loads((folder / MARKER).read_bytes())["formatVersion"])
        except (ValueError, LookupError, TypeError):
            raise CroissantTasksError(
                f'{folder / MARKER} must hold {{"formatVersion": 1}}.'
            ) from None
        if version > FORMAT_VERSION:
            raise CroissantTasksError(
                f"The catalog at {folder} has format {version}, and this version reads format "
                f"{FORMAT_VERSION}. Upgrade croissant-tasks."
            )


def create(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists():
        write_text(folder / MARKER, json.dumps({"formatVersion": FORMAT_VERSION}) + "\n")
    require_catalog(folder)


def stored_name(card: Card) -> str:
    identity = card.id or card.hash
    return f"{safe_name(local_name(card.id or card.kind or 'card'))}-{text_hash(identity)[:8]}"


def copy_card(card: Card, target: Path, finder: Finder) -> None:
    """Copies a card to `target`.jsonld or, with the files that it names, into the folder `target`."""
    attached = Attachments(card, finder)
    if card.path and attached.files:
        write_files({**attached.files, attached.card: card.source.text.encode()}, target)
    else:
        write_text(target.with_name(target.name + ".jsonld"), card.source.text)
