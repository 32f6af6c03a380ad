"""Imports other tools' files as cards, into a catalog or a folder. It runs and fetches nothing."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...base.digests import file_hash
from ...base.json_text import Json
from ...base.jsonable import Jsonable
from ...base.paths import PathLike
from ...base.progress import Progress, counted
from ...base.resources import CATALOG_PREFIX
from ...cards.discovery import is_table_card
from ...cards.resolver import CatalogPath, several
from ...catalog.catalog import reading
from ...catalog.index import lookups
from ...catalog.reports.comparability import is_error_metric
from ...catalog.storage.transaction import OnConflict
from ...errors import CroissantTasksError, InputError
from ...jsonld.namespaces import CONTEXT_URL
from ...results.model import ReportedScore, System
from .. import registry, to_cards
from ..json_yaml import Part
from ..model import (
    Described,
    Found,
    Given,
    LeftOut,
    Note,
    Within,
    typed_task,
)
from .corrections import Corrections, table_without_scores, without_scores
from .defaults import Defaults
from .destination import Change, write_catalog, write_out
from .folders import find_files
from .intake import FileNotTaken, Intake
from .repeats import Repeats
from .scratch import Scratch
from .stored import StoredImports

_REPEAT = "a repeat of a score, with the same system, setting and value"
_DOUBTED = 'the claim that a higher "{}" is better, since that metric measures error'
_CORRECTED = "Corrected: scores that an earlier import read differently were replaced ({:,})."
_CORRECTED_TASKS = "Corrected: tasks that an earlier import read differently were replaced ({:,})."
_REMOVED = "Corrected: values that an earlier import mistook for scores were removed ({:,})."


@dataclass(frozen=True)
class Imported(Jsonable):
    """`scores` counts new scores, and `known` those imported before, even if now corrected.

    `notes` say what was left out or corrected. Of the `files`, those in `skipped` are bad, those in
    `unused` hold nothing to import, and the rest were taken.
    """

    files: int
    scores: int
    known: int
    cards: tuple[str, ...]
    notes: tuple[str, ...]
    skipped: tuple[FileNotTaken, ...] = ()
    unused: tuple[FileNotTaken, ...] = ()


def import_files(
    paths: PathLike | Iterable[PathLike],
    format: str,
    *,
    catalog: CatalogPath = None,
    out: PathLike | None = None,
    system: str | None = None,
    task: str | None = None,
    dataset: str | None = None,
    metric: str | None = None,
    unit: str | None = None,
    only_metrics: str | Iterable[str] = (),
    skip_bad: bool = False,
    on_conflict: OnConflict = "refuse",
    progress: Progress = None,
) -> Imported:
    """Adds the cards to `catalog`, or writes them into the folder `out`: all of them or none.

    `system`, `dataset`, `metric` and `unit` fill in what the files do not say. `task` files all
    scores under one task: one in the catalog, or a new one of that name. `only_metrics` keeps the
    scores of those metrics alone. A bad file stops the import, unless `skip_bad` is true.
    """
    if not out and not catalog:
        raise CroissantTasksError("Say where the cards go: --catalog DIR, or --out DIR.")
    module, home = registry.module(format), Path(out or catalog or "")
    existing = Path(catalog) if catalog and os.path.isdir(catalog) else None
    files, passed_over = find_files(several(paths), module.PATTERNS)
    with tempfile.TemporaryDirectory(prefix="ct-import-") as scratch, ExitStack() as opened:
        index = cache(lambda: opened.enter_context(reading(existing, progress)))
        stored = StoredImports(home, format, index().database if existing and not out else None)
        repeats = opened.enter_context(closing(Repeats(stored)))
        given = Given(system, typed_task(task) if task else None, dataset, metric, unit)
        job = _Import(
            Scratch(Path(scratch), progress, with_tables=not out), stored, repeats, given, index
        )
        intake = Intake(module.read, job.defaults.given, only_metrics, skip_bad)
        for path, found in intake.files(counted(files, "Reading", progress)):
            job.add(path, found)
        done, change = job.finish(len(files))
        notes = (*passed_over, *intake.notes(), *done.notes)
        done = replace(done, notes=notes, skipped=(*intake.skipped,), unused=(*intake.unused,))
        if not any(change) and not done.known:
            message = f"{files[0]}: nothing here is {format} data to import."
            raise InputError("\n".join([message, *done.notes]))
        data_files = job.data_files
        opened.close()  # A writer waits for every reader of the index, and so for this one.
        del job, stored, repeats  # Frees their memory before the cards are checked.
        if out:
            cards = write_out(change, home, on_conflict, progress)
            for name in data_files:
                shutil.copyfile(Path(scratch, name), home / name)
            return replace(done, cards=cards)
        added = write_catalog(change, home, on_conflict, progress)
        return replace(done, cards=added.added, notes=done.notes + added.conflicts)


class _Import:
    """One import in progress. `index` opens that of the catalog."""

    def __init__(
        self,
        scratch: Scratch,
        stored: StoredImports,
        repeats: Repeats,
        given: Given,
        index: Callable[[], lookups.Source],
    ) -> None:
        self._scratch, self._change = scratch, scratch.change
        self._stored, self._corrections, self._repeats = stored, Corrections(stored), repeats
        self._notes: dict[str, None] = {}
        self.defaults = Defaults(given, index, self._notes)
        self._counts: Counter[str] = Counter()
        self._left_out: dict[str, tuple[str, int]] = {}
        self.data_files: set[str] = set()

    def add(self, path: Path, found: Iterable[Found]) -> None:
        by_system: dict[System, list[ReportedScore]] = {}
        no_scores: set[str] = set()
        for each in found:
            if isinstance(each, ReportedScore):
                score = self.defaults.complete(each)
                if score.lower_is_better is False and is_error_metric(score.metric or ""):
                    self._leave_out(_DOUBTED.format(score.metric), str(path))
                    score = score._replace(lower_is_better=None)
                by_system.setdefault(score.system, []).append(score)
                continue
            if isinstance(each, LeftOut | Note) and each.mistaken_for:
                no_scores.add(each.mistaken_for)
            if isinstance(each, LeftOut):
                self._leave_out(each.reason, each.place or str(path))
            elif isinstance(each, Note):
                self._notes[each.text] = None
            elif isinstance(each, Within):
                self.add(each.source, each.found)
            elif isinstance(each, Described) and each.files:
                for name, source in each.files:
                    shutil.copyfile(source, self._scratch.folder / name)
                    self.data_files.add(name)
                self._scratch.write(each.card)
            elif isinstance(each, Described):
                card = {"@context": CONTEXT_URL, **each.card, "wasDerivedFrom": self._origin(path)}
                written = self._scratch.write(card)
                self._change.corrected.update(
                    (written, old) for old in self._corrections.misread(card)
                )
        if not by_system and not no_scores:
            return
        origin = self._origin(path)
        self._repeats.keep_unnamed_apart(by_system, origin)
        self._corrections.compare(origin, by_system, no_scores)
        total = len(by_system)
        # Each system's scores are let go once they are written, to save memory.
        fresh = (self._new_scores(by_system.pop(system), str(path)) for system in list(by_system))
        self._scratch.add_scores(fresh, origin, total)

    def _leave_out(self, reason: str, place: Part | str) -> None:
        if reason not in self._left_out:
            self._left_out[reason] = place if isinstance(place, str) else place.place, 0
        first, count = self._left_out[reason]
        self._left_out[reason] = first, count + 1

    def _origin(self, path: Path) -> Json:
        return {
            "@type": "FileObject",
            "name": path.name.encode(errors="replace").decode(),
            "encodingFormat": self._stored.format,
            "sha256": file_hash(path),
        }

    def _new_scores(self, scores: list[ReportedScore], place: str) -> dict[str, ReportedScore]:
        found, repeats = self._repeats.sift(scores)
        for _ in range(repeats):
            self._leave_out(_REPEAT, place)
        self._counts.update(scores=len(found), known=len(scores) - len(found))
        return found

    def finish(self, files: int) -> tuple[Imported, Change]:
        corrected = self._replace_outdated()
        self._scratch.finish()
        described = set(self._change.written.values())
        for task in self.defaults.tasks.values():
            has_card = task.id in described or task.id.startswith(CATALOG_PREFIX)
            if not has_card and not self._stored.describes(task.id):
                self._scratch.write(to_cards.stub(task, self.defaults.datasets[task.id]))
        left = [
            f"Left out: {reason} ({place}{f', and {count - 1:,} more' if count > 1 else ''})."
            for reason, (place, count) in self._left_out.items()
        ]
        self.defaults.finish()
        new, known = self._counts["scores"] - corrected, self._counts["known"] + corrected
        return Imported(files, new, known, (), (*left, *self._notes)), self._change

    def _replace_outdated(self) -> int:
        """Rewrites the cards that have outdated scores. Returns how many new ids replace old ones."""
        successors: list[str | None] = []
        met = self._repeats.among(self._corrections.in_question())
        for path, ids in self._corrections.outdated(met).items():
            self._change.outdated.add(path)
            successors += ids.values()
            if is_table_card(path):
                self._scratch.add_to_tables(table_without_scores(path.parent, ids))
            elif rest := without_scores(path, ids):
                self._scratch.write(rest)
        removed = successors.count(None)
        for note, count in (
            (_CORRECTED, len(successors) - removed),
            (_REMOVED, removed),
            (_CORRECTED_TASKS, len(self._change.corrected)),
        ):
            if count:
                self._notes[note.format(count)] = None
        return len({iri for iri in successors if iri and met[iri]})
