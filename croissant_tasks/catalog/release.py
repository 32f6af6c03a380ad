"""Writes and verifies a release: the catalog's statements as files, with a list of their hashes."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from ..base.digests import file_hash
from ..base.files import write_text
from ..base.format_version import FORMAT_VERSION, require_version
from ..base.json_text import dumps
from ..base.jsonable import Jsonable
from ..base.progress import Progress, counted
from ..errors import CroissantTasksError
from ..jsonld.namespaces import IX, PREFIXES
from ..results.record import DIFFERS_REPLAYED, REPORTED
from .index.index import Snapshot
from .index.lookups import IDENTITY_KINDS
from .index.rdf_store import as_quads

MANIFEST, SUMS = "ct-release.json", "SHA256SUMS"
FORMATS = {
    "nquads": ox.RdfFormat.N_QUADS,
    "trig": ox.RdfFormat.TRIG,
    "jsonld": ox.RdfFormat.JSON_LD,
}
_SCORES = {
    REPORTED: "reportedScores",
    "replayed": "replayedScores",
    DIFFERS_REPLAYED: "replayedScores",
}


@dataclass(frozen=True)
class Inventory(Jsonable):
    """What a catalog or release holds, and what is wrong with it."""

    counts: dict[str, int]
    faults: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.faults

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **super().to_dict()}


def count_statements(snapshot: Snapshot, progress: Progress) -> dict[str, int]:
    return _count(_quads(snapshot, progress, "Counting"))


def _quads(snapshot: Snapshot, progress: Progress, step: str) -> Iterator[ox.Quad]:
    database = snapshot.database
    for graph, triples in database.triples(counted(database.graphs(), step, progress)):
        yield from ox.parse(as_quads(graph, triples), ox.RdfFormat.N_QUADS, lenient=True)


def _count(quads: Iterable[ox.Quad]) -> dict[str, int]:
    graphs, items = set(), set()
    counts: Counter[str] = Counter()
    kind, status = ox.NamedNode(IX + "kind"), ox.NamedNode(IX + "status")
    for quad in quads:
        counts["statements"] += 1
        graphs.add(quad.graph_name)
        if (predicate := quad.predicate) == kind:
            items.add((str(quad.subject), str(quad.object).strip('"')))
        elif predicate == status:
            counts[_SCORES.get(str(quad.object).strip('"'), "verifiedScores")] += 1
    counts.update("identities" if name in IDENTITY_KINDS else f"{name}s" for _, name in items)
    return {"cards": len(graphs), **dict(sorted(counts.items()))}


def write_release(
    snapshot: Snapshot, out: Path, formats: Iterable[str], progress: Progress
) -> Inventory:
    names = {}
    for name in formats:
        if name not in FORMATS:
            raise CroissantTasksError(f'Export a catalog as {", ".join(FORMATS)}, not "{name}".')
        names[f"catalog.{FORMATS[name].file_extension}"] = FORMATS[name]
    if snapshot.index.folder and out.resolve().is_relative_to(snapshot.index.folder.resolve()):
        raise CroissantTasksError(f"{out} is inside the catalog. Write the release elsewhere.")
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise CroissantTasksError(f"{out} holds other files. Name a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    counts = count_statements(snapshot, progress)
    write_text(out / MANIFEST, dumps({"formatVersion": FORMAT_VERSION, "counts": counts}))
    for known in FORMATS.values():
        (out / f"catalog.{known.file_extension}").unlink(missing_ok=True)
    for name, form in names.items():
        prefixes = PREFIXES if form == ox.RdfFormat.TRIG else None
        quads = _quads(snapshot, progress, f"Writing {name}")
        ox.serialize(quads, out / name, form, prefixes=prefixes)
    hashes = {name: file_hash(out / name) for name in sorted([MANIFEST, *names])}
    write_text(out / SUMS, "".join(f"{digest}  {name}\n" for name, digest in hashes.items()))
    return Inventory(counts, (), hashes)


def check_sums(folder: Path) -> tuple[dict[str, str], list[str]]:
    """The files that a SHA256SUMS lists, and an error for each that is missing or changed."""
    listed, errors = {}, []
    text = (folder / SUMS).read_text("utf-8-sig", "replace")
    for number, line in enumerate(text.splitlines(), 1):
        if match := re.fullmatch(r"([0-9a-fA-F]{64}) [ *](?:\./)?([^\0]+)", line.rstrip()):
            listed[match[2]] = match[1].lower()
        elif line.strip():
            errors.append(f"{folder / SUMS}:{number}: expected a SHA-256, two spaces and a path.")
    for name, digest in listed.items():
        if reason := hash_error(folder, name, digest):
            errors.append(f"{folder / name} {reason} {SUMS}.")
    return listed, errors


def hash_error(folder: Path, name: str, digest: str) -> str | None:
    """What is wrong with a listed file, as the words between its name and the list's name."""
    path = folder / name
    if not os.path.isfile(path) or not path.resolve().is_relative_to(folder.resolve()):
        return "is missing, but is listed in"
    return None if file_hash(path) == digest else "has changed: its SHA-256 is not the one in"


def verify_release(folder: Path) -> Inventory:
    require_version(folder / MANIFEST, f"The release at {folder}")
    if not (folder / SUMS).is_file():
        return Inventory({}, (f"{folder / SUMS} is missing.",))
    listed, errors = check_sums(folder)
    present = {path.name for path in folder.iterdir() if path.name[0] != "."} - {SUMS}
    for name in sorted(present - listed.keys()):
        errors.append(f"{folder / name} is not listed in {SUMS}.")
    if errors:
        return Inventory({}, tuple(errors), listed)
    manifest = json.loads((folder / MANIFEST).read_bytes()) if MANIFEST in listed else {}
    counts = manifest.get("counts", {})
    for name in sorted(listed.keys() - {MANIFEST}):
        try:
            found = _count(ox.parse(path=folder / name))
        except (SyntaxError, ValueError) as error:
            errors.append(f"{folder / name} cannot be read: {error}")
            continue
        if found != counts:
            errors.append(f"{folder / name} holds {found}, not what {MANIFEST} says.")
    if len(listed) < 2:
        errors.append(f"{folder} holds no statements.")
    return Inventory(counts, tuple(errors), listed)
