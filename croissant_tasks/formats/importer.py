"""Imports other tools' files as cards, into a catalog or a folder. It runs and fetches nothing."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..base.digests import file_hash
from ..base.json_text import Json, dumps
from ..base.jsonable import Jsonable
from ..base.paths import PathLike
from ..base.progress import Progress, counted
from ..base.resources import CATALOG_PREFIX
from ..cards.card import read_card
from ..cards.discovery import CardFolder
from ..cards.model.view import View
from ..cards.resolver import CatalogPath, several
from ..catalog.catalog import reading
from ..catalog.index import lookups
from ..catalog.layout import stored_name
from ..catalog.storage import add
from ..catalog.storage.transaction import OnConflict, RunTerms
from ..check.card_check import Options
from ..check.findings import CheckFailed, Report
from ..check.parallel import check_each
from ..errors import CroissantTasksError, InputError
from ..jsonld.namespaces import CONTEXT_URL, local_name
from ..results.model import ReportedScore, System, Task
from ..results.record import Item
from ..results.reported import read_number
from . import registry, to_cards
from .json_yaml import Part
from .model import (
    IMPORTED,
    UNNAMED_METRIC,
    Described,
    Found,
    Given,
    LeftOut,
    Within,
    named_dataset,
    typed_task,
)

_NO_SYSTEM = "Some scores name no system, and are listed as unnamed. --system names it."
_NO_METRIC = f'Some scores name no metric, and are listed as "{UNNAMED_METRIC}". --metric names it.'
_NO_UNIT = "Some scores state no unit. --unit percent or --unit fraction gives them one."
_NOT_NUMBERS = 'Some scores are not numbers, and will not be ranked, such as "{}".'


@dataclass(frozen=True)
class Imported(Jsonable):
    """`scores` counts new scores, and `known` those imported before. `notes` list omissions."""

    files: int
    scores: int
    known: int
    cards: tuple[str, ...]
    notes: tuple[str, ...]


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
    on_conflict: OnConflict = "refuse",
    progress: Progress = None,
) -> Imported:
    """Adds the cards to `catalog`, or writes them into the folder `out`: all of them or none.

    `system`, `dataset`, `metric` and `unit` fill in what the files do not say. `task` files all
    scores under one task: one in the catalog, or a new one of that name.
    """
    if not out and not catalog:
        raise CroissantTasksError("Say where the cards go: --catalog DIR, or --out DIR.")
    module, home = registry.module(format), Path(out or catalog or "")
    existing = Path(catalog) if catalog and os.path.isdir(catalog) else None
    files = list(_files(several(paths), module.PATTERNS))
    with tempfile.TemporaryDirectory(prefix="ct-import-") as scratch:
        job = _Import(Path(scratch), home, existing, format, progress)
        given = Given(system, job.task(typed_task(task)) if task else None, dataset, metric, unit)
        for path in counted(files, "Reading", progress):
            job.add(path, module.read(path, given), given)
        done, written = job.finish(len(files))
        if not written and not done.known:
            message = f"{files[0]}: nothing here is {format} data to import."
            raise InputError("\n".join([message, *done.notes]))
        del job  # Frees its memory before the cards are checked.
        if out:
            return replace(done, cards=_write_out(written, home, on_conflict, progress))
        added = add.add(home, list(written), on_conflict, RunTerms(), progress, cross_card=False)
        return replace(done, cards=added.added, notes=done.notes + added.conflicts)


def _files(paths: Iterable[PathLike], patterns: tuple[str, ...]) -> Iterator[Path]:
    for path in map(Path, paths):
        if not os.path.exists(path):
            raise CroissantTasksError(f"{path}: there is no such file or folder.")
        found = {file for pattern in patterns for file in path.rglob(pattern) if file.is_file()}
        if path.is_dir() and patterns and not found:
            raise CroissantTasksError(f"{path}: contains no file like {' or '.join(patterns)}.")
        yield from sorted(found) or [path]


class _Import:
    """One import in progress. It writes its cards into a scratch folder."""

    def __init__(
        self, scratch: Path, home: Path, catalog: Path | None, format: str, progress: Progress
    ) -> None:
        self._scratch, self._catalog = scratch, catalog
        self._format, self._progress = format, progress
        self._target = CardFolder(home, True)
        self._written: dict[Path, str] = {}
        self._tasks: dict[str, Task] = {}
        self._datasets: dict[str, set[str]] = defaultdict(set)
        self._matched: dict[Task, Task] = {}
        self._is_all_numbers = True
        self._seen: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._left_out: dict[str, tuple[str, int]] = {}
        self._notes: dict[str, None] = {}

    def task(self, task: Task) -> Task:
        """The catalog's task of the same name if there is exactly one, or else the task as given."""
        if task not in self._matched:
            found = self._known_tasks.get(task.name.casefold(), [])
            # If an earlier import made this task, keep it, so that its scores are recognised.
            found = [] if task.id in [item.id for item in found] else found
            own = [item for item in found if not item.id.startswith(IMPORTED)] or found
            self._matched[task] = Task(own[0].id, own[0].name) if len(own) == 1 else task
            if len(own) == 1:
                self._notes[f'"{task.name}" is taken to be the catalog\'s task {own[0].id}.'] = None
        return self._matched[task]

    @cached_property
    def _known_tasks(self) -> dict[str, list[Item]]:
        known: dict[str, list[Item]] = {}
        with reading(self._catalog, self._progress) as index:
            for item in lookups.items_of_kind(index, "task").values():
                names = (item.id, item.name, local_name(item.id))
                for name in set(map(str.casefold, names)):
                    known.setdefault(name, []).append(item)
        return known

    def add(self, path: Path, found: Iterable[Found], given: Given) -> None:
        by_system: dict[System, list[ReportedScore]] = {}
        for each in found:
            if isinstance(each, LeftOut):
                self._leave_out(each.reason, each.place or str(path))
            elif isinstance(each, Within):
                self.add(each.source, each.found, given)
            elif isinstance(each, Described):
                origin = self._origin(path)
                self._write({"@context": CONTEXT_URL, **each.card, "wasDerivedFrom": origin})
            else:
                score = self._complete(each, given)
                by_system.setdefault(score.system, []).append(score)
        if by_system:
            total, origin = len(by_system), self._origin(path)
            for card in to_cards.result_cards(by_system, origin, self._is_new):
                self._write(card)
                if self._progress and total > 1:
                    self._progress("Writing cards", total - len(by_system), total)

    def _complete(self, score: ReportedScore, given: Given) -> ReportedScore:
        setting = score.setting
        is_typed = setting.task.id.startswith(IMPORTED + "table/")
        task = given.task or (self.task(setting.task) if is_typed else setting.task)
        dataset = setting.dataset or named_dataset(given.dataset or "")
        if (task, dataset) != (setting.task, setting.dataset):
            # Scores of different tasks stay apart, even when they are filed under one.
            apart = setting.task.name if given.task and setting.task != given.task else None
            subset = " ".join(filter(None, (apart, setting.subset))) or None
            setting = setting._replace(task=task, dataset=dataset, subset=subset)
            score = score._replace(setting=setting)
        self._tasks.setdefault(task.id, task)
        self._datasets[task.id].update([dataset] if dataset else ())
        if not score.system.name and given.system:
            score = score._replace(system=score.system._replace(name=given.system))
        if (given.metric and not score.metric) or (given.unit and not score.unit):
            metric, unit = score.metric or given.metric, score.unit or given.unit
            score = score._replace(metric=metric, unit=unit)
        if not score.system.name:
            self._notes[_NO_SYSTEM] = None
        if not score.metric:
            self._notes[_NO_METRIC] = None
        if self._is_all_numbers and read_number(score.value)[0] is None:
            self._is_all_numbers = False
            self._notes[_NOT_NUMBERS.format(score.value[:60])] = None
        if not score.unit and "%" not in score.value:
            self._notes[_NO_UNIT] = None
        return score

    def _leave_out(self, reason: str, place: Part | str) -> None:
        if reason not in self._left_out:
            self._left_out[reason] = place if isinstance(place, str) else place.place, 0
        first, count = self._left_out[reason]
        self._left_out[reason] = first, count + 1

    def _origin(self, path: Path) -> Json:
        return {
            "@type": "FileObject",
            "name": path.name.encode(errors="replace").decode(),
            "encodingFormat": self._format,
            "sha256": file_hash(path),
        }

    def _is_new(self, iri: str) -> bool:
        new = local_name(iri) not in self._seen and not any(self._target.describing(iri))
        self._seen.add(local_name(iri))
        self._counts["scores" if new else "known"] += 1
        return new

    def _write(self, card: Json) -> None:
        iri = card.get("@graph", [card])[0]["@id"]
        path = self._scratch / f"{stored_name(iri)}.jsonld"
        text = dumps(card).encode(errors="replace")
        if path in self._written and path.read_bytes() != text:
            path = path.with_stem(f"{path.stem}-{len(self._written)}")
        path.write_bytes(text)
        self._written[path] = iri

    def finish(self, files: int) -> tuple[Imported, dict[Path, str]]:
        described = set(self._written.values())
        for task in self._tasks.values():
            has_card = task.id in described or task.id.startswith(CATALOG_PREFIX)
            if not has_card and not self._target_describes(task.id):
                self._write(to_cards.stub(task, self._datasets[task.id]))
        left = [
            f"Left out: {reason} ({place}{f', and {count - 1:,} more' if count > 1 else ''})."
            for reason, (place, count) in self._left_out.items()
        ]
        new, known = self._counts["scores"], self._counts["known"]
        return Imported(files, new, known, (), (*left, *self._notes)), self._written

    def _target_describes(self, iri: str) -> bool:
        return any(read_card(path).describes(iri) for path in self._target.describing(iri))


@dataclass(frozen=True)
class _Status(View):
    creative_work_status: str | None


def _write_out(
    written: dict[Path, str], out: Path, on_conflict: str, progress: Progress
) -> tuple[str, ...]:
    checks = check_each(list(written), Options(cross_card=False))
    results = counted(checks, "Checking", progress, len(written))
    if errors := tuple(finding for checked in results for finding in checked.findings):
        raise CheckFailed(Report("core", len(written), errors, {}))
    targets = {}
    for path in written:
        target = out / path.name
        if target.exists() and target.read_bytes() == path.read_bytes():
            continue
        if target.exists() and read_card(target).read(_Status).creative_work_status != "Stub":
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
    return tuple(written[path] for path in targets)
