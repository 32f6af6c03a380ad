"""Removes cards and runs from a catalog, all or none."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ...base.progress import Progress
from ...cards.discovery import RUN_FILE, Role
from ...errors import CroissantTasksError
from ..index.database import COPY, File
from ..index.index import Index, Snapshot
from ..index.lookups import resolve
from . import journal, layout


def remove(folder: Path, names: Iterable[str], progress: Progress) -> tuple[str, ...]:
    """Returns the ids of what went. A contract goes only together with its runs."""
    index = Index(folder, progress)
    with index.writing():
        with closing(Snapshot(index)) as held, journal.changing(folder) as change:
            going: set[File] = set()
            for name in names:
                inside = os.path.relpath(name, folder)
                file = held.register.at(inside) or held.register.at(f"{inside}/{RUN_FILE}")
                going.update([file] if file else _holders(held, resolve(held, name)))
            paths = {file.path for file in going}
            for file in going:
                runs = [
                    p
                    for p in held.register.dependants(file.path)
                    if p.endswith(RUN_FILE) and p not in paths
                ]
                if runs and file.kind == "contract":
                    raise CroissantTasksError(
                        f"Runs rest on {file.id} ({len(runs)}, such as {index.path(runs[0]).parent}). "
                        "Name them too, or keep it."
                    )
                change.removed.add(layout.stored_unit(file))
        index.refresh()
    return tuple(sorted({file.id or file.path for file in going}))


def _holders(held: Snapshot, iri: str) -> list[File]:
    found = held.register.having(iri, Role.OWNS)
    own = [file for file in found if file.id == iri and not file.bundled and file.yields != COPY]
    if own:
        return own
    if found and found[0].yields == COPY:
        raise CroissantTasksError(f"{iri} is only a copy that another card needs: {found[0].path}.")
    if found and not found[0].bundled:
        raise CroissantTasksError(
            f"{iri} is a part of the card {found[0].id}. Remove or edit that."
        )
    cause = "is bundled, and cannot be removed" if found else "is not in the catalog"
    raise CroissantTasksError(f"{iri} {cause}.")
