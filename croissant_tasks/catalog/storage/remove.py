"""Removes cards and runs from a catalog, all or none."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from ...base.progress import Progress
from ...cards.discovery import RUN_FILE, TABLE_CARD
from ...cards.file_table import Role
from ...errors import CroissantTasksError
from .. import journal, layout
from ..index.database import File
from ..index.index import Index, Snapshot
from ..index.lookups import resolve
from ..layout import COPY, ORIGINAL, STUB, TABLE
from .tables import remove_solutions


def remove(folder: Path, names: Iterable[str], progress: Progress) -> tuple[str, ...]:
    """Returns the removed ids. A contract can be removed only together with its runs."""
    index = Index(folder, progress)
    with index.writing():
        with Snapshot(index) as snapshot, journal.changing(folder) as change:
            files: set[File] = set()
            # The ids that are named in each table.
            in_tables: dict[File, set[str]] = {}
            for name in names:
                inside = os.path.relpath(name, folder)
                places = (inside, f"{inside}/{RUN_FILE}", f"{inside}/{TABLE_CARD}")
                if named := next(filter(None, map(snapshot.database.at, places)), None):
                    files.add(named)
                    continue
                iri = resolve(snapshot, name)
                for file in _files_of(snapshot, iri):
                    if file.rank == TABLE and file.id != iri:
                        in_tables.setdefault(file, set()).add(iri)
                    else:
                        files.add(file)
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
            change.removed.update(file.removal_path for file in in_tables)
            for file in in_tables.keys() - files:
                remove_solutions(file, in_tables[file], snapshot, change)
        layout.protect_from_git(folder)
        index.refresh()
    return tuple(sorted({file.id or file.path for file in files}.union(*in_tables.values())))


def _files_of(snapshot: Snapshot, iri: str) -> list[File]:
    found = snapshot.database.having(iri, Role.OWNS)
    if not found and "~" in iri:
        iri, _, suffix = iri.rpartition("~")
        owners = snapshot.database.having(iri, Role.OWNS)
        found = [file for file in owners if file.renamed and file.sha[:8] == suffix]
    own = [
        file
        for file in found
        if file.id == iri and not file.bundled and file.rank in (ORIGINAL, STUB)
    ]
    if own := own + [file for file in found if file.rank == TABLE]:
        return own
    if found and found[0].rank == COPY:
        raise CroissantTasksError(f"{iri} is only a copy that another card needs: {found[0].path}.")
    if found and not found[0].bundled:
        raise CroissantTasksError(f"{iri} is part of {found[0].id}. Remove or edit that card.")
    cause = "is bundled, and cannot be removed" if found else "is not in the catalog"
    raise CroissantTasksError(f"{iri} {cause}.")
