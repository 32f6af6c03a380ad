"""Puts an import's cards into a catalog or a folder, and takes away those that they replace."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...base.digests import file_hash
from ...base.progress import Progress, counted
from ...cards.card import read_card
from ...cards.model.view import View
from ...catalog.storage.add import Added, add
from ...catalog.storage.transaction import OnConflict, RunTerms
from ...check.card_check import Options
from ...check.findings import CheckFailed, Report
from ...check.parallel import check_each
from ...errors import InputError
from ...results.table_card import read_pin


class Change(NamedTuple):
    # The id of each card in the scratch folder.
    written: dict[Path, str]
    # Those of them that correct a task's stored card, with that card.
    corrected: dict[Path, Path]
    # The stored cards and tables whose scores were replaced, or were moved to a new one.
    outdated: set[Path]
    # The folders of the score tables in the scratch folder.
    tables: list[Path]
    # The ids of the new solutions in those tables.
    tabled: list[str]


def write_catalog(
    change: Change, folder: Path, on_conflict: OnConflict, progress: Progress
) -> Added:
    """Scores come and go in one change. Corrected tasks follow, since they replace others."""
    store = partial(add, folder, terms=RunTerms(), progress=progress, cross_card=False)
    cards = [path for path in change.written if path not in change.corrected]
    done = store([*cards, *change.tables], on_conflict, outdated=change.outdated)
    # A caller gets the ids that it would get if there were no tables.
    tables = {read_pin(table).id for table in change.tables}
    added = (*change.tabled, *(iri for iri in done.added if iri not in tables))
    if change.corrected:
        added += store([*change.corrected], "replace").added
    return replace(done, added=added)


@dataclass(frozen=True)
class _Status(View):
    creative_work_status: str | None


def write_out(
    change: Change, out: Path, on_conflict: OnConflict, progress: Progress
) -> tuple[str, ...]:
    written, replaced = change.written, change.outdated | set(change.corrected.values())
    checks = check_each(list(written), Options(cross_card=False))
    results = counted(checks, "Checking", progress, len(written))
    if errors := tuple(finding for checked in results for finding in checked.findings):
        raise CheckFailed(Report("core", len(written), errors, {}))
    targets = {}
    for path in written:
        target = out / path.name
        is_taken = target.exists() and target not in replaced
        if is_taken and target.read_bytes() == path.read_bytes():
            continue
        if is_taken and read_card(target).read(_Status).creative_work_status != "Stub":
            if on_conflict == "refuse":
                raise InputError(
                    f"{target} exists with other content. Nothing was written. Pass "
                    "--on-conflict replace, skip or keep."
                )
            if on_conflict == "skip":
                continue
            if on_conflict == "keep":
                target = target.with_stem(f"{target.stem}-{file_hash(path)[:8]}")
        targets[path] = target
    out.mkdir(parents=True, exist_ok=True)
    for path, target in targets.items():
        shutil.copyfile(path, target)
    for path in replaced.difference(targets.values()):
        path.unlink()
    return tuple(written[path] for path in targets)
