"""Imports other tools' files as cards, into a catalog or a folder. It runs and fetches nothing."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ...base.digests import file_hash
from ...base.json_text import Json
from ...base.jsonable import Jsonable
from ...base.messages import first_few, quote
from ...base.paths import PathLike
from ...base.progress import Progress, counted
from ...base.resources import CATALOG_PREFIX
from ...cards.discovery import is_table_card
from ...cards.resolver import CatalogPath, several
from ...catalog.catalog import reading
from ...catalog.index import lookups
from ...catalog.reports.comparability import is_error_metric, mixed_versions
from ...catalog.storage.transaction import OnConflict
from ...errors import CroissantTasksError, InputError
from ...jsonld.namespaces import CONTEXT_URL, local_name
from ...results.imported import is_decimal, result_ids
from ...results.model import ReportedScore, Setting, System, Task
from ...results.numbers import read_number
from ...results.record import Item
from .. import registry, to_cards
from ..json_yaml import Part
from ..model import (
    IMPORTED,
    UNNAMED_METRIC,
    Described,
    Found,
    Given,
    LeftOut,
    Note,
    Within,
    named_dataset,
    typed_task,
)
from .destination import Change, write_catalog, write_out
from .earlier import EarlierImports, table_without_scores, without_scores
from .folders import find_files
from .intake import FileNotTaken, Intake
from .repeats import SeenScores
from .scratch import Scratch

_NO_SYSTEM = "Some scores name no system, and are listed as unnamed. --system names it."
_NO_METRIC = f'Some scores name no metric, and are listed as "{UNNAMED_METRIC}". --metric names it.'
_NO_UNIT = "Some scores of {} state no unit. If they all have the same one, give it with --unit."
_NOT_NUMBERS = 'Some scores are not numbers, and will not be ranked, such as "{}".'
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
        earlier = EarlierImports(home, format, index().database if existing and not out else None)
        seen = opened.enter_context(closing(SeenScores()))
        job = _Import(
            Scratch(Path(scratch), progress, with_tables=not out), earlier, seen, index, format
        )
        given = Given(system, job.task(typed_task(task)) if task else None, dataset, metric, unit)
        intake = Intake(module.read, given, only_metrics, skip_bad)
        for path, found in intake.files(counted(files, "Reading", progress)):
            job.add(path, found, given)
        done, change = job.finish(len(files))
        notes = (*passed_over, *intake.notes(), *done.notes)
        done = replace(done, notes=notes, skipped=(*intake.skipped,), unused=(*intake.unused,))
        if not any(change) and not done.known:
            message = f"{files[0]}: nothing here is {format} data to import."
            raise InputError("\n".join([message, *done.notes]))
        data_files = job.data_files
        opened.close()  # A writer waits for every reader of the index, and so for this one.
        del job, earlier  # Frees their memory before the cards are checked.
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
        earlier: EarlierImports,
        seen: SeenScores,
        index: Callable[[], lookups.Source],
        format: str,
    ) -> None:
        self._scratch, self._change = scratch, scratch.change
        self._earlier, self._seen, self._index, self._format = earlier, seen, index, format
        self._tasks: dict[str, Task] = {}
        self._datasets: dict[str, set[str]] = defaultdict(set)
        self._matched: dict[Task, Task] = {}
        self._is_all_numbers = True
        # The last setting that a reader gave, and what it became.
        self._setting: tuple[Setting, Setting] | None = None
        # For each score without a system, the hash of the file that it came from.
        self._unnamed: dict[str, str] = {}
        self._versions: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._left_out: dict[str, tuple[str, int]] = {}
        self._notes: dict[str, None] = {}
        self._without_unit: set[str] = set()
        self.data_files: set[str] = set()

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
        for item in lookups.items_of_kind(self._index(), "task").values():
            names = (item.id, item.name, local_name(item.id))
            for name in set(map(str.casefold, names)):
                known.setdefault(name, []).append(item)
        return known

    def add(self, path: Path, found: Iterable[Found], given: Given) -> None:
        by_system: dict[System, list[ReportedScore]] = {}
        no_scores: set[str] = set()
        for each in found:
            if isinstance(each, ReportedScore):
                score = self._complete(each, given)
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
                self.add(each.source, each.found, given)
            elif isinstance(each, Described) and each.files:
                for name, source in each.files:
                    shutil.copyfile(source, self._scratch.folder / name)
                    self.data_files.add(name)
                self._scratch.write(each.card)
            elif isinstance(each, Described):
                card = {"@context": CONTEXT_URL, **each.card, "wasDerivedFrom": self._origin(path)}
                written = self._scratch.write(card)
                self._change.corrected.update((written, old) for old in self._earlier.misread(card))
        if not by_system and not no_scores:
            return
        origin = self._origin(path)
        self._keep_unnamed_apart(by_system, origin)
        self._earlier.compare(origin, by_system, no_scores)
        total = len(by_system)
        # Each system's scores are let go once they are written, to save memory.
        fresh = (self._new_scores(by_system.pop(system), str(path)) for system in list(by_system))
        self._scratch.add_scores(fresh, origin, total)

    def _keep_unnamed_apart(
        self, by_system: dict[System, list[ReportedScore]], origin: Json
    ) -> None:
        """Two files that name no system may be of two systems, so a tie between them is no repeat."""
        sha: str = origin["sha256"]
        for system in [system for system in by_system if not system.name and not system.paper]:
            own = System(version=" ".join(filter(None, (system.version, f"file {sha[:8]}"))))
            ids = list(result_ids(by_system[system]))
            apart = [score._replace(system=own) for score in by_system[system]]
            if self._earlier.holds(apart[0]) or any(
                self._unnamed.get(iri, sha) != sha
                or self._earlier.holds_from_another_file(score, iri, origin)
                for iri, score in zip(ids, by_system[system], strict=True)
            ):
                del by_system[system]
                by_system[own] = apart
            else:
                self._unnamed |= dict.fromkeys(ids, sha)

    def _complete_setting(self, setting: Setting, given: Given) -> Setting:
        is_typed = setting.task.id.startswith(IMPORTED + "table/")
        task = given.task or (self.task(setting.task) if is_typed else setting.task)
        dataset = setting.dataset or named_dataset(given.dataset or "")
        self._tasks.setdefault(task.id, task)
        self._datasets[task.id].update([dataset] if dataset else ())
        if setting.harness_version:
            self._versions.add(setting.harness_version)
        if (task, dataset) == (setting.task, setting.dataset):
            return setting
        # Scores of different tasks stay apart, even when they are filed under one.
        apart = setting.task.name if given.task and setting.task != given.task else None
        subset = " ".join(filter(None, (apart, setting.subset))) or None
        return setting._replace(task=task, dataset=dataset, subset=subset)

    def _complete(self, score: ReportedScore, given: Given) -> ReportedScore:
        if not self._setting or self._setting[0] is not score.setting:
            self._setting = score.setting, self._complete_setting(score.setting, given)
        if self._setting[1] is not score.setting:
            score = score._replace(setting=self._setting[1])
        if not score.system.name and given.system:
            score = score._replace(system=score.system._replace(name=given.system))
        if (given.metric and not score.metric) or (given.unit and not score.unit):
            metric, unit = score.metric or given.metric, score.unit or given.unit
            score = score._replace(metric=metric, unit=unit)
        if not score.system.name:
            self._notes[_NO_SYSTEM] = None
        if not score.metric:
            self._notes[_NO_METRIC] = None
        if (
            self._is_all_numbers
            and not is_decimal(score.value)
            and read_number(score.value)[0] is None
        ):
            self._is_all_numbers = False
            self._notes[_NOT_NUMBERS.format(score.value[:60])] = None
        if not score.unit and "%" not in score.value:
            self._without_unit.add(score.metric or UNNAMED_METRIC)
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

    def _new_scores(self, scores: list[ReportedScore], place: str) -> dict[str, ReportedScore]:
        """Of one system's scores, those that neither this import nor an earlier one has, by id."""
        system = scores[0].system
        found: dict[str, ReportedScore] = {}
        by_task: dict[str, list[str]] = defaultdict(list)
        for iri, score in zip(result_ids(scores), scores, strict=True):
            if found.setdefault(iri, score) is score:
                by_task[score.setting.task.id].append(iri)
        repeats = len(scores)
        for task, ids in by_task.items():
            met = self._seen.of(system, task)
            first = [iri for iri in dict.fromkeys(ids) if iri not in met]
            held = self._earlier.held(system, task, first)
            new = [iri for iri in first if iri not in held]
            self._seen.add(system, task, held, is_new=False)
            self._seen.add(system, task, new, is_new=True)
            for iri in set(ids).difference(new) if len(new) < len(ids) else ():
                del found[iri]
            repeats -= len(first)
        for _ in range(repeats):
            self._leave_out(_REPEAT, place)
        self._counts.update(scores=len(found), known=len(scores) - len(found))
        return found

    def finish(self, files: int) -> tuple[Imported, Change]:
        corrected = self._replace_outdated()
        self._scratch.finish()
        described = set(self._change.written.values())
        for task in self._tasks.values():
            has_card = task.id in described or task.id.startswith(CATALOG_PREFIX)
            if not has_card and not self._earlier.describes(task.id):
                self._scratch.write(to_cards.stub(task, self._datasets[task.id]))
        left = [
            f"Left out: {reason} ({place}{f', and {count - 1:,} more' if count > 1 else ''})."
            for reason, (place, count) in self._left_out.items()
        ]
        if metrics := sorted(map(quote, self._without_unit)):
            self._notes[_NO_UNIT.format(first_few(metrics, 5))] = None
        if note := mixed_versions(self._versions):
            self._notes[note] = None
        new, known = self._counts["scores"] - corrected, self._counts["known"] + corrected
        return Imported(files, new, known, (), (*left, *self._notes)), self._change

    def _replace_outdated(self) -> int:
        """Rewrites the cards that have outdated scores. Returns how many new ids replace old ones."""
        successors: list[str | None] = []
        met = self._seen.among(self._earlier.in_question())
        for path, ids in self._earlier.outdated(met).items():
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
