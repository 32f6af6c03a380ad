"""`ct catalog verify`: checks every card and replays every run, or checks a release's hashes."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ..base.progress import Progress
from ..cards.discovery import RUN_FILE
from ..errors import InputError
from . import layout
from .index.index import Index, Snapshot
from .release import MANIFEST, SUMS, Inventory, count_statements, verify_release
from .reports.conflicts import id_conflicts


def verify(folder: Path | None, run_evaluators: bool, progress: Progress) -> Inventory:
    has = {name for name in (MANIFEST, SUMS, layout.MARKER) if folder and (folder / name).exists()}
    if folder and (MANIFEST in has or has == {SUMS}):
        return verify_release(folder)
    index = Index(folder, progress)
    with index.writing(rebuild=True):
        if run_evaluators:
            index.refresh(again=_replay_commands(index))
        with Snapshot(index) as snapshot:
            errors = [f"{index.path(f.path)}: {f.error}" for f in snapshot.database.with_errors()]
            errors += (conflict.message for conflict in id_conflicts(snapshot))
            return Inventory(count_statements(snapshot, progress), tuple(errors))


def _replay_commands(index: Index) -> list[str]:
    """Replays the runs that were left out, now with their evaluators, and returns their files."""
    from .index.indexer import IndexResolver
    from .index.runs import run_entry

    with Snapshot(index) as snapshot:
        resolver = IndexResolver(index, snapshot.database)
        names = [f.path for f in snapshot.database.with_errors() if f.path.endswith(RUN_FILE)]
        for name in names:
            with suppress(InputError):
                run_entry(index.path(name).parent, resolver, run_evaluators=True)
    return names
