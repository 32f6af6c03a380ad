"""Fills in what a file does not say of a score, from the user's options and the catalog's tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from ...base.messages import first_few, quote
from ...cards.metrics import reported_metric
from ...catalog.index import lookups
from ...catalog.reports.comparability import mixed_versions
from ...jsonld.namespaces import local_name
from ...results.imported import is_decimal
from ...results.model import ReportedScore, Setting, Task
from ...results.numbers import read_number
from ...results.record import Item
from ..model import IMPORTED, UNNAMED_METRIC, Given, named_dataset

_NO_SYSTEM = "Some scores name no system, and are listed as unnamed. --system names it."
_NO_METRIC = f'Some scores name no metric, and are listed as "{UNNAMED_METRIC}". --metric names it.'
_OTHER_METRIC = 'The scores of "{}" are not taken for {}, since they are ranked the other way.'
_NO_UNIT = "Some scores of {} state no unit. If they all have the same one, give it with --unit."
_NOT_NUMBERS = 'Some scores are not numbers, and will not be ranked, such as "{}".'


class Defaults:
    """`index` opens that of the catalog. What is still missing from a score is added to `notes`."""

    def __init__(
        self, given: Given, index: Callable[[], lookups.Source], notes: dict[str, None]
    ) -> None:
        self._index, self._notes = index, notes
        self._matched: dict[Task, Task] = {}
        self.given = given._replace(task=given.task and self._task(given.task))
        # The tasks that have scores, and the datasets of each.
        self.tasks: dict[str, Task] = {}
        self.datasets: dict[str, set[str]] = defaultdict(set)
        self._versions: set[str] = set()
        self._without_unit: set[str] = set()
        self._is_all_numbers = True
        # The last setting that a reader gave, and what it became.
        self._setting: tuple[Setting, Setting] | None = None

    def complete(self, score: ReportedScore) -> ReportedScore:
        if not self._setting or self._setting[0] is not score.setting:
            self._setting = score.setting, self._complete_setting(score.setting)
        if self._setting[1] is not score.setting:
            score = score._replace(setting=self._setting[1])
        if not score.system.name and self.given.system:
            score = score._replace(system=score.system._replace(name=self.given.system))
        if not score.metric and self._is_other_metric(score):
            self._notes[_OTHER_METRIC.format(score.setting.task.name, self.given.metric)] = None
        elif (self.given.metric and not score.metric) or (self.given.unit and not score.unit):
            metric, unit = score.metric or self.given.metric, score.unit or self.given.unit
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

    def _is_other_metric(self, score: ReportedScore) -> bool:
        """Whether the file's arrow, as in "PPL ↓", points against the metric that the user gave."""
        if score.lower_is_better is None or not self.given.metric:
            return False
        known = reported_metric(self.given.metric)
        return bool(known and known.lower_is_better is (not score.lower_is_better))

    def finish(self) -> None:
        if metrics := sorted(map(quote, self._without_unit)):
            self._notes[_NO_UNIT.format(first_few(metrics, 5))] = None
        if note := mixed_versions(self._versions):
            self._notes[note] = None

    def _complete_setting(self, setting: Setting) -> Setting:
        is_typed = setting.task.id.startswith(IMPORTED + "table/")
        task = self.given.task or (self._task(setting.task) if is_typed else setting.task)
        dataset = setting.dataset or named_dataset(self.given.dataset or "")
        self.tasks.setdefault(task.id, task)
        self.datasets[task.id].update([dataset] if dataset else ())
        if setting.harness_version:
            self._versions.add(setting.harness_version)
        if (task, dataset) == (setting.task, setting.dataset):
            return setting
        # Scores of different tasks stay apart, even when they are filed under one.
        apart = setting.task.name if self.given.task and setting.task != self.given.task else None
        subset = " ".join(filter(None, (apart, setting.subset))) or None
        return setting._replace(task=task, dataset=dataset, subset=subset)

    def _task(self, task: Task) -> Task:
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
