"""A catalog's folder: cards as their authors wrote them, the files that they name, and runs."""

from __future__ import annotations

import filecmp
import json
import logging
import os
import re
import uuid
from pathlib import Path
from urllib.parse import unquote

from ..base.digests import text_hash
from ..base.files import write_files, write_text
from ..base.format_version import FORMAT_VERSION, require_version
from ..base.paths import safe_name
from ..cards.card import Card
from ..cards.resolver import Resolver
from ..errors import CroissantTasksError
from ..jsonld.namespaces import local_name

MARKER = "ct-catalog.json"
CARDS = "cards"
RUNS = "runs"
# Competitions and their runs, which hold the truth. Git ignores this folder.
PRIVATE = "private"
# A file's rank among those that have one id. A copy is embedded in a dataset, or stored beside
# another card that names it by path. A stub only names a task.
ORIGINAL, COPY, STUB, TABLE = range(4)
# The format of a catalog that has score tables. Versions that would overlook them refuse it.
_WITH_TABLES = 2
# And of one that has competitions. Versions that would publish their hashes refuse it.
_WITH_COMPETITIONS = 3

log = logging.getLogger("croissant_tasks")


def require_catalog(folder: Path) -> None:
    """Any folder of cards can be read as a catalog, unless its marker names a newer format."""
    if not folder.is_dir():
        raise CroissantTasksError(f'There is no catalog at {folder}. "ct catalog add" makes one.')
    require_version(folder / MARKER, f"The catalog at {folder}", _WITH_COMPETITIONS)


def create(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists():
        marker = {"formatVersion": FORMAT_VERSION, "id": uuid.uuid4().urn}
        write_text(folder / MARKER, json.dumps(marker) + "\n")
    require_catalog(folder)
    protect_from_git(folder)


def allow_tables(folder: Path) -> None:
    _raise_version(folder, _WITH_TABLES)


def allow_competitions(folder: Path) -> None:
    _raise_version(folder, _WITH_COMPETITIONS)


def _raise_version(folder: Path, version: int) -> None:
    marker = json.loads((folder / MARKER).read_bytes())
    if int(marker["formatVersion"]) < version:
        write_text(folder / MARKER, json.dumps(marker | {"formatVersion": version}) + "\n")


def protect_from_git(folder: Path | None) -> None:
    """Makes git keep every stored file, byte for byte, whatever the repository's own rules are."""
    if folder is None or not (folder / MARKER).exists():
        return
    comment = "# Files here are hashed, so git must not change their line ends."
    if not os.path.lexists(attributes := folder / ".gitattributes"):
        write_text(attributes, f"{comment}\n* -text\n")
    elif attributes.is_file() and attributes.read_bytes().split()[-2:] != [b"*", b"-text"]:
        _end_with(attributes, [comment, f"/{CARDS}/** -text", f"/{RUNS}/** -text"])
    kept = [MARKER, ".gitattributes", ".gitignore", CARDS, f"{CARDS}/**", RUNS, f"{RUNS}/**"]
    comment = "# A run is valid only with all of its files, so git must ignore none of them."
    _end_with(folder / ".gitignore", [comment, *(f"!/{name}" for name in kept)])


def _end_with(path: Path, rules: list[str]) -> None:
    """Puts rules at the end of one of git's files, where they override all others."""
    # Git follows no link here, and one that came with a catalog could lead anywhere.
    if path.is_symlink():
        return
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    wanted = [rule.encode() for rule in rules]
    if [line.rstrip() for line in lines[-len(wanted) :]] != wanted:
        others = [line for line in lines if line.rstrip() not in wanted]
        ended = (line if line.endswith(b"\n") else line + b"\n" for line in (*others, *wanted))
        path.write_bytes(b"".join(ended))


def catalog_id(folder: Path | None) -> str:
    """Identifies this catalog and its clones on a server."""
    if folder is None:
        return text_hash("None")
    marker = json.loads((folder / MARKER).read_bytes()) if (folder / MARKER).exists() else {}
    return text_hash(ascii(marker.get("id") or folder.resolve()))


def stored_name(iri: str) -> str:
    return f"{safe_name(unquote(local_name(iri)))}-{text_hash(iri)[:8]}"


def card_folder(path: str) -> str | None:
    """The folder around a path that `write_card` made, if there is one."""
    match = re.match(rf"{CARDS}/([^/]*-[0-9a-f]{{8}}\.card)/", path)
    return match[1] if match else None


def is_copy(path: str, iri: str | None) -> bool:
    """Whether a card is embedded in a dataset, or is stored in another card's folder."""
    folder = card_folder(path)
    is_embedded = not path.lower().endswith((".json", ".jsonld"))
    return is_embedded or (folder is not None and not folder.startswith(stored_name(iri or "")))


def attached_files(card: Card, resolver: Resolver) -> dict[str, Path | None]:
    """The source of each file to store with a card, by relative path. The card itself has None."""
    from ..contracts.attachments import Attachments

    if card.path is None:
        return {}
    found = Attachments(card, resolver)
    for path in found.left_behind:
        log.warning("%s is too large or is in git, so %s is stored without it.", path, card.path)
    return {**found.files, found.card: None} if found.files else {}


def changed_files(files: dict[str, Path | None], stored: Path) -> tuple[list[str], list[str]]:
    """The attached files that are missing beside the stored card, and those that differ there."""
    own = next((name for name, source in files.items() if source is None), "")
    top = stored.parents[own.count("/")] if own.count("/") < len(stored.parents) else stored.parent
    sources = {name: source for name, source in files.items() if source}
    missing = [name for name in sources if not (top / name).is_file()]
    present = (name for name in sources if name not in missing)
    return missing, [name for name in present if not filecmp.cmp(sources[name], top / name, False)]


def write_card(text: str, files: dict[str, Path | None], target: Path) -> Path:
    """Writes a card as `target`.jsonld or, with the files that it names, into `target`.card/."""
    if files:
        target = target.with_name(target.name + ".card")
        write_files({name: source or text.encode() for name, source in files.items()}, target)
        return target
    target.parent.mkdir(exist_ok=True)
    path = target.with_name(target.name + ".jsonld")
    path.write_bytes(text.encode())
    return path
