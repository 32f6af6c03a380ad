"""Removes cards and runs from a catalog, all or none."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from ...base.progress import Progress
from ...cards.discovery import RUN_FILE
from ...cards.file_table import Role
from ...errors import CroissantTasksError
from .. import journal, layout
from ..index.database import COPY, File
from ..index.index import Index, Snapshot
from ..index.lookups import resolve


def remove(folder: Path, names: Iterable[str], progress: Progress) -> tuple[str, ...]:
    """Returns the removed ids. A contract can be removed only together with its runs."""
    index = Index(folder, progress)
    with index.writing():
        with Snapshot(index) as snapshot, journal.changing(folder) as change:
            files: set[File] = set()
            for name in names:
                inside = os.path.relpath(name, folder)
                file = snapshot.database.at(inside) or snapshot.database.at(f"{inside}/{RUN_FILE}")
                files.update([file] if file else _files_of(snapshot, resolve(snapshot, name)))
            paths = {file.path for file in files}
            for file in files:
                dependents = snapshot.database.dependents(file.path)
                runs = [p for p in dependents if p.endswith(RUN_FILE) and p not in paths]
                if runs and file.kind == "contract" and not file.renamed:
                    raise CroissantTasksError(
                        f"Cannot remove {file.id}: runs depend on it ({len(runs)}, such as "
                        f"{index.path(runs[0]).parent}). Remove them in the same command."
                    )
                change.removed.add(file.removal_path)
        layout.protect_from_git(folder)
        index.refresh()
    return tuple(sorted({file.id or file.path for file in files}))


def _files_of(snapshot: Snapshot, iri: str) -> list[File]:
    found = snapshot.database.having(iri, Role.OWNS)
    if not found and "~" in iri:
        iri, _, suffix = iri.rpartition("~")
        owners = snapshot.database.having(iri, Role.OWNS)
        found = [file for file in owners if file.renamed and file.sha[:8] == suffix]
    own = [file for file in found if file.id == iri and not file.bundled and file.rank != COPY]
    if own:
        return own
    if found and found[0].rank == COPY:
        raise CroissantTasksError(f"{iri} is only a copy that another card needs: {found[0].path}.")
    if found and not found[0].bundled:
        raise CroissantTasksError(f"{iri} is part of {found[0].id}. Remove or edit that card.")
    cause = "is bundled, and cannot be removed" if found else "is not in the catalog"
    raise CroissantTasksError(f"{iri} {cause}.")
