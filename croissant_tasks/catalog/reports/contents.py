"""Lists what a catalog holds. A task counts what its subtasks and contracts have, and they what it has."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...base.jsonable import Jsonable
from ...cards.metrics import metric_name
from ...errors import CroissantTasksError
from ...jsonld.namespaces import local_name
from ...results.record import REPORTED, Item
from ..index import lookups
from .standing import STATUSES, standings


@dataclass(frozen=True)
class Listed(Jsonable):
    """`status` is a claim's standing; of a task, the furthest of its contracts; of a run, its verdict."""

    id: str
    kind: str
    name: str
    description: str | None = None
    papers: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    # Each dataset's name, by its id.
    datasets: dict[str, str] = field(default_factory=dict)
    scales: tuple[str, ...] = ()
    status: str | None = None
    scores: int = 0
    # The task that a subtask, contract or solution belongs to.
    task: str | None = None

    def matches(self, key: str, wanted: str) -> bool:
        if key == "metric":
            return metric_name(wanted) in self.metrics
        if key in ("scale", "status"):
            found = self.scales if key == "scale" else (self.status,)
            return wanted in found or (wanted, self.status) == ("reproduced", "independent")
        texts = {
            "paper": self.papers,
            "domain": self.domains,
            "dataset": (*self.datasets, *self.datasets.values()),
            "search": (self.name, self.id, self.description or ""),
        }
        return any(wanted.casefold() in text.casefold() for text in texts[key])


class Contents:
    def __init__(self, source: lookups.Source) -> None:
        self._source = source
        self.tasks = lookups.items_of_kind(source, "task")
        self.contracts = lookups.items_of_kind(source, "contract")
        self.standings = standings(source, self.contracts)
        self._datasets = lookups.items_of_kind(source, "dataset")
        self._measured: dict[str, Counter[str]] = defaultdict(Counter)
        for task, metric, count in lookups.ask(source, "measured"):
            self._measured[task][metric] = int(count)
            self.tasks.setdefault(task, Item(task, "task", local_name(task)))
        self._parents = {part: task.id for task in self.tasks.values() for part in task.subtasks}
        self._contracts_of: dict[str | None, list[Item]] = defaultdict(list)
        for contract in self.contracts.values():
            self._contracts_of[self._task_of(contract)].append(contract)

    def _task_of(self, item: Item) -> str | None:
        used = next((iri for iri, role in item.uses.items() if role == "task"), None)
        return used or self._parents.get(item.id)

    def family(self, task: Item) -> list[Item]:
        """A task and all the tasks below it."""
        found = [task]
        seen = {task.id}
        for member in found:
            parts = [p for p in member.subtasks if p in self.tasks and p not in seen]
            seen.update(parts)
            found += (self.tasks[part] for part in parts)
        return found

    def listed(self, kind: str) -> Iterator[Listed]:
        if kind not in lookups.KINDS:
            raise CroissantTasksError(
                f'There is no kind "{kind}". The kinds are {", ".join(lookups.KINDS)}.'
            )
        held = {"task": self.tasks, "contract": self.contracts, "dataset": self._datasets}
        items = held[kind] if kind in held else lookups.items_of_kind(self._source, kind)
        return map(
            self._listed, sorted(items.values(), key=lambda item: (item.name.casefold(), item.id))
        )

    def _listed(self, item: Item) -> Listed:
        family = self.family(item) if item.kind == "task" else []
        own = (
            [item]
            if item.kind == "contract"
            else [self.contracts[i] for i in item.uses if i in self.contracts]
        )
        contracts = [c for task in family for c in self._contracts_of[task.id]] or own
        task = self._task_of(item) or (self._task_of(own[0]) if own else None)
        related = [item, *family, *contracts, *([self.tasks[task]] if task in self.tasks else [])]
        measured = sum((self._measured.get(member.id, Counter()) for member in family), Counter())
        statuses = [self.standings[contract.id].status for contract in contracts]
        datasets = [iri for each in related for iri in each.datasets] + [item.id] * (
            item.kind == "dataset"
        )
        metrics = [name for each in related for name in each.metrics]
        return Listed(
            id=item.id,
            kind=item.kind,
            name=item.name,
            description=item.description,
            papers=tuple(dict.fromkeys(paper for each in related for paper in each.papers)),
            domains=tuple(dict.fromkeys(domain for each in related for domain in each.domains)),
            metrics=tuple(sorted({*measured, *map(metric_name, metrics)})),
            datasets={
                i: self._datasets[i].name if i in self._datasets else local_name(i)
                for i in datasets
            },
            scales=tuple(sorted({contract.scale or "paper" for contract in contracts})),
            status=item.verdict
            or max(statuses, key=STATUSES.index, default=REPORTED if measured else None),
            scores=measured.total(),
            task=task,
        )
