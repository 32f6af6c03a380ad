"""What a catalog keeps on disk: cards as their authors wrote them, the files they name, and runs."""

from __future__ import annotations

import filecmp
import json
import logging
import re
import uuid
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ...base.digests import text_hash
from ...base.files import write_text
from ...base.format_version import FORMAT_VERSION, require_version
from ...base.paths import safe_name
from ...cards.card import Card
from ...cards.discovery import RUN_FILE
from ...cards.resolver import Resolver
from ...errors import CroissantTasksError
from ...jsonld.namespaces import local_name

if TYPE_CHECKING:
    from ..index.database import File

MARKER = "ct-catalog.json"
CARDS = "cards"
RUNS = "runs"


def require_catalog(folder: Path) -> None:
    """Any folder of cards can be read as a catalog, unless its marker names a newer format."""
    if not folder.is_dir():
        raise CroissantTasksError(f'There is no catalog at {folder}. "ct catalog add" makes one.')
    require_version(folder / MARKER, f"The catalog at {folder}")


def create(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists():
        if not (folder / ".gitattributes").exists():
            write_text(
                folder / ".gitattributes",
                "# Files here are hashed, so git must not change their line ends.\n* -text\n",
            )
        marker = {"formatVersion": FORMAT_VERSION, "id": uuid.uuid4().urn}
        write_text(folder / MARKER, json.dumps(marker) + "\n")
    require_catalog(folder)


def identity(folder: Path | None) -> str:
    """Tells this catalog and its clones from others on a server."""
    marker = (
        json.loads((folder / MARKER).read_bytes()) if folder and (folder / MARKER).exists() else {}
    )
    return text_hash(ascii(marker.get("id") or (folder and folder.resolve())))


def stored_name(iri: str) -> str:
    return f"{safe_name(unquote(local_name(iri)))}-{text_hash(iri)[:8]}"


def _made_folder(path: str) -> str | None:
    match = re.match(rf"{CARDS}/([^/]*-[0-9a-f]{{8}}\.card)/", path)
    return match[1] if match else None


def is_copy(path: str, iri: str | None) -> bool:
    """Whether a card lies within a dataset, or in the folder that was made for another card."""
    folder = _made_folder(path)
    is_carried = not path.lower().endswith((".json", ".jsonld"))
    return is_carried or (folder is not None and not folder.startswith(stored_name(iri or "")))


def stored_unit(file: File) -> str:
    """What goes when a card does: a run's folder, the folder that was made for it, or its file."""
    parent, _, name = file.path.rpartition("/")
    if name == RUN_FILE and parent not in ("", CARDS, RUNS) and file.kind == "run":
        return parent
    folder = _made_folder(file.path)
    return f"{CARDS}/{folder}" if folder and not is_copy(file.path, file.id) else file.path


def attached(card: Card, resolver: Resolver) -> dict[str, Path | None]:
    """The files that a card names, by their places around it. Its own place has None."""
    from ...contracts.attachments import Attachments

    found = Attachments(card, resolver) if card.path else None
    for path in found.left_behind if found else ():
        logging.getLogger("croissant_tasks").warning(
            "%s is too large or is in git, so the catalog holds %s without it.", path, card.path
        )
    return {**found.files, found.card: None} if found and found.files else {}


def changed_files(around: dict[str, Path | None], stored: Path) -> tuple[list[str], list[str]]:
    """Of the files that a card names, those that its stored self lacks, and those that differ there."""
    own = next((name for name, source in around.items() if source is None), "")
    top = stored.parents[own.count("/")] if own.count("/") < len(stored.parents) else stored.parent
    sources = {name: source for name, source in around.items() if source}
    missing = [name for name in sources if not (top / name).is_file()]
    same = (name for name in sources if name not in missing)
    return missing, [name for name in same if not filecmp.cmp(sources[name], top / name, False)]


def write_card(text: str, around: dict[str, Path | None], target: Path) -> Path:
    """Writes a card as `target`.jsonld or, with the files that it names, into `target`.card/."""
    if around:
        target = target.with_name(target.name + ".card")
        from ...base.files import write_files

        write_files({name: source or text.encode() for name, source in around.items()}, target)
        return target
    target.parent.mkdir(exist_ok=True)
    path = target.with_name(target.name + ".jsonld")
    path.write_bytes(text.encode())
    return path
