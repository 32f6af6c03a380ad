"""Gathers a system's scores, under all its names and in all its variants."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ...base.jsonable import Jsonable
from ...base.messages import first_few, plural
from ...cards.metrics import metric_name
from ...errors import CroissantTasksError
from ...results.commits import Commits, is_short_for
from ...results.numbers import read_number
from ...results.record import Item, ScoreRecord, status_text
from ..frames import FLAG, TEXT, WHOLE, Tabular
from ..identities.benchmarks import OWN_HEADLINE, Benchmarks, harness_of, short_id
from ..identities.systems import Systems, Written
from ..index import lookups
from .answers import SCORE_COLUMNS, score_row
from .comparability import with_unit

_MOST_SUBSETS = 12
# A checkpoint among the words of a variant: "step143000", "step 500", "checkpoint-500".
STEP = re.compile(r"(?<![^ ])(?:global_step|step|checkpoint|ckpt)[ _=-]?(\d{1,15})(?![^ ])", re.I)


@dataclass(frozen=True)
class SystemScore(Jsonable):
    """`name` is that of the task's benchmark, or else its own. `system` is as the source wrote it."""

    task: str
    name: str
    metric: str
    value: float | None
    text: str
    unit: str | None
    uncertainty: float | None
    # Whether the task is quoted by this metric, before the others in this answer.
    headline: bool
    system: str
    variant: str | None
    step: int | None
    setting: Mapping[str, str]
    status: str
    date: str | None
    source: str | None
    # The benchmark's name, or the task's id if it has no identity.
    subject: str = field(repr=False)
    record: ScoreRecord = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Its values are plain already, and a system may have a million scores."""
        own = vars(self) | {"setting": dict(self.setting)}
        del own["subject"], own["record"]
        return own

    @property
    def shown(self) -> str:
        """A short score keeps the digits that it was reported with."""
        digits = read_number(self.text)[0]
        if self.value is None or (digits and len(digits) < 9):
            return digits or self.text
        return f"{self.value:.6g}"


@dataclass(frozen=True)
class SystemScores(Jsonable, Tabular):
    """`similar` lists systems whose names look like this one's. Their scores are not included."""

    name: str
    names: tuple[str, ...]
    similar: tuple[str, ...]
    scores: tuple[SystemScore, ...]
    notes: tuple[str, ...] = ()

    def _types(self) -> Mapping[str, str]:
        return {"name": TEXT, "headline": FLAG, "step": WHOLE, **SCORE_COLUMNS}

    def _records(self) -> Iterator[Mapping[str, Any]]:
        for score in self.scores:
            own = {"name": score.name, "headline": score.headline, "step": score.step}
            yield score_row(score.record) | own


class _Folded(NamedTuple):
    """The tasks that were left out, and those of which only the headline was kept."""

    tasks: set[str]
    metrics_of: set[str]


class SystemReport:
    """`fold` leaves out tasks with many subsets, and the other metrics of those that name a headline."""

    def __init__(
        self, source: lookups.Source, task: str | None, metric: str | None, fold: bool = False
    ) -> None:
        self._source, self._systems = source, Systems(source)
        self._benchmarks = Benchmarks(source)
        self._metrics = {metric_name(metric)} if metric else None
        self._fold = fold
        tops = self._benchmarks.tasks(task) if task else ()
        self._tasks = {iri for top in tops for iri in lookups.with_subtasks(source, top)}

    def of(self, name: str) -> SystemScores:
        """`name` may end in " @ " and one variant."""
        name, _, variant = (
            (name, "", "") if name in self._systems.written else name.partition(" @ ")
        )
        own = self._systems.resolve(name)
        written = self._systems.written.get(own, [])
        variant = variant and _whole_variant(own, variant, written)
        folded = _Folded(set(), set())
        found = [
            (each, record)
            for each in written
            if not variant or each.variant == variant
            for record in self._records(each, folded)
        ]
        sources = {record.source for _, record in found if record.source}
        notes = identity_notes(self._systems, own, len(sources))
        if folded.tasks:
            wide = first_few(sorted(map(short_id, folded.tasks)), 3)
            notes.append(
                f"Tasks with over {_MOST_SUBSETS} subsets are folded: {wide}. Pass --task, or --all."
            )
        if folded.metrics_of:
            notes.append(f"Only {OWN_HEADLINE} is shown where a task has it. --all shows the rest.")
        return SystemScores(
            f"{own} @ {variant}" if variant else own,
            tuple(dict.fromkeys(each.name for each in written)),
            tuple(self._systems.similar(own)),
            system_scores(self._source, self._benchmarks, found),
            tuple(notes),
        )

    def _records(self, written: Written, folded: _Folded) -> list[ScoreRecord]:
        rows = self._source.ask("tasks-of-system", system=written.stored)
        subsets = {task: int(count) for task, count in rows}
        tasks = subsets.keys() & self._tasks if self._tasks else set(subsets)
        if self._fold and not self._tasks:
            folded.tasks.update(task for task in tasks if subsets[task] > _MOST_SUBSETS)
            tasks -= folded.tasks

        def read(ids: set[str], metrics: set[str] | None) -> list[ScoreRecord]:
            values: dict[str, Any] = {"system": written.stored, "ids": sorted(ids)}
            found = self._source.scores("scores-of-system", metrics, **values) if ids else ()
            # A score that several cards repeat exactly counts once.
            return list({particulars(score): score for score in found}.values())

        heads = read(tasks, {OWN_HEADLINE}) if self._fold and not self._metrics else []
        folded.metrics_of.update(with_head := {score.task for score in heads})
        return heads + read(tasks - with_head, self._metrics)


def _whole_variant(own: str, asked: str, written: Sequence[Written]) -> str:
    """A commit may be given by its start, as reports show it."""
    known = sorted({each.variant for each in written if each.variant})
    found = [asked] if asked in known else [each for each in known if is_short_for(asked, each)]
    if len(found) == 1:
        return found[0]
    names = first_few(list(map(Commits(known).short, found or known)), 8) or "none"
    if found:
        several = plural(len(found), "variant")
        raise CroissantTasksError(f'"{asked}" names {several} of {own}: {names}.')
    raise CroissantTasksError(f'{own} has no variant "{asked}". It has {names}.')


def system_scores(
    source: lookups.Source, benchmarks: Benchmarks, found: Sequence[tuple[Written, ScoreRecord]]
) -> tuple[SystemScore, ...]:
    """In the same order from any source."""
    metrics = defaultdict(set)
    for _, record in found:
        metrics[record.task].add(record.metric)
    items = lookups.items_by_id(source, metrics)
    names = task_names(benchmarks, {task: items.get(task) for task in metrics})
    by_metric = defaultdict(list)
    for written, record in found:
        by_metric[record.task, record.metric].append((written, record))
    heads = {task: benchmarks.headline(task, own) for task, own in metrics.items()}
    # Many short sorts are much quicker than one of all the scores.
    groups: dict[tuple[str, str, bool, str], list[SystemScore]] = defaultdict(list)
    for (task, metric), own in by_metric.items():
        name, identity, head = names[task], benchmarks.of(task), heads[task]
        subject = identity.name if identity else task
        is_headline = head is not None and metric_name(head) == metric_name(metric)
        groups[name.casefold(), subject, not is_headline, metric] += (
            _score(written, with_unit(record, items.get(task)), name, subject, is_headline)
            for written, record in own
        )
    return tuple(score for key in sorted(groups) for score in sorted(groups[key], key=_position))


def _score(
    written: Written, record: ScoreRecord, name: str, subject: str, is_headline: bool
) -> SystemScore:
    return SystemScore(
        task=record.task,
        name=name,
        metric=record.metric,
        value=record.value,
        text=record.text,
        unit=record.unit,
        uncertainty=record.uncertainty,
        headline=is_headline,
        system=written.name,
        variant=written.variant,
        step=step_of(written.variant),
        setting=record.setting,
        status=status_text(record.status, record.replayed),
        date=record.date,
        source=record.source,
        subject=subject,
        record=record,
    )


def task_names(benchmarks: Benchmarks, tasks: Mapping[str, Item | None]) -> dict[str, str]:
    """What to call each of one system's tasks."""
    names = {task: benchmarks.title(task, item) for task, item in tasks.items()}
    # A benchmark's name would not tell apart two of its tasks in one harness.
    counts = Counter((name, harness_of(task)) for task, name in names.items())
    return {
        task: short_id(task) if harness_of(task) and counts[name, harness_of(task)] > 1 else name
        for task, name in names.items()
    }


def identity_notes(systems: Systems, own: str, sources: int) -> list[str]:
    """Why a system's scores may be too few, or not all its own."""
    notes = [
        f'"{each}" is left out, since another identity claims it too.'
        for each in systems.identity(own).aliases
        if not systems.names.holder(each)
    ]
    if sources > 1 and not systems.has_evidence(own):
        notes.append(
            f"{plural(sources, 'source uses', 'sources use')} this name, and may not mean one "
            "system by it."
        )
    return notes


@lru_cache(maxsize=4096)
def step_of(variant: str | None) -> int | None:
    match = STEP.search(variant or "")
    return int(match[1]) if match else None


def particulars(s: ScoreRecord) -> tuple[Any, ...]:
    where = s.task, s.metric, s.origin, s.seed, s.date, s.source, *s.setting.items()
    return *where, s.text, s.unit, s.uncertainty


def _position(score: SystemScore) -> tuple[Any, ...]:
    system = score.step or 0, score.variant or "", score.system
    rest = score.task, score.date or "", score.source or "", score.text, score.record.origin
    return sorted(score.setting.items()), system, rest
