"""What a catalog keeps on disk: cards as their authors wrote them, the files they name, and runs."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..cards.card import Card
from ..cards.datasets import local_files, local_path
from ..cards.finder import Finder, is_local, linked_path
from ..cards.hashing import text_hash
from ..cards.layout import write_text
from ..cards.names import local_name
from ..cards.node import Node
from ..errors import CroissantTasksError
from ..runs.evidence import safe_name

MARKER = "ct-catalog.json"
FORMAT_VERSION = 1
MAX_ATTACHED_BYTES = 100 * 2**20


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


def attachments(card: Card, finder: Finder) -> list[Path]:
    """The local files that a card needs in order to be run, up to a limit of size."""
    found: dict[Path, None] = {}
    pending, size = [card], 0
    while pending:
        for path in _named_files(pending.pop()):
            path = Path(os.path.abspath(path))
            if (
                path in found
                or not path.is_file()
                or size + path.stat().st_size > MAX_ATTACHED_BYTES
            ):
                continue
            found[path], size = None, size + path.stat().st_size
            if path.suffix in (".json", ".jsonld") and (inner := finder.read(path)) and inner.kind:
                pending.append(inner)
    return list(found)


def _named_files(card: Card) -> Iterator[Path]:
    """A stranger's card must not pull private files in: outside its folder it has to know the hash."""
    from ..cards.code import code_files
    from ..cards.hashing import file_hash

    home = card.folder.resolve()

    def allowed(path: Path, pin: str | None) -> bool:
        return path.is_file() and (path.resolve().is_relative_to(home) or file_hash(path) == pin)

    for iri in card.links:
        path = linked_path(Node(card, iri))
        if path and (linked := Finder().read(path)) and linked.kind:
            yield path
    if card.kind == "dataset":
        for written, file in local_files(card.root).items():
            if allowed(path := local_path(card, written), file.text("sha256")):
                yield path
    for code in card.nodes("SoftwareSourceCode"):
        location = code.text("codeRepository")
        if (
            location
            and is_local(location)
            and not code.has("revision")
            and (card.folder / location).is_dir()
        ):
            folder = card.folder / location
            pins = {file.text("path") or "": file.text("sha256") for file in code.nodes("files")}
            if not pins and folder.resolve().is_relative_to(home):
                pins = dict.fromkeys(code_files(folder))
            yield from (folder / name for name, pin in pins.items() if allowed(folder / name, pin))


def copy_card(card: Card, target: Path, finder: Finder) -> Path:
    """Copies a card to `target`.jsonld or, with the files that it names, into the folder `target`."""
    attached = attachments(card, finder) if card.path else []
    if not attached or card.path is None:
        write_text(target.with_name(target.name + ".jsonld"), card.source.text)
        return target.with_name(target.name + ".jsonld")
    paths = [Path(os.path.abspath(card.path)), *attached]
    top = Path(os.path.commonpath([path.parent for path in paths]))
    for path in paths:
        (target / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target / path.relative_to(top))
    return target
