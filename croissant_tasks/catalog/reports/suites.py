"""Ranks systems by their average over a suite's members. No I/O.

Two averages share a board only if each member has the same setting in both. The one exception is
the dataset's version, which a note reports: MTEB's files give many for what is the same data.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...base.messages import first_few, plural
from ...base.units import proportion_scale
from ...results.record import Item, ScoreRecord
from .board import Board, Entry
from .comparability import differences, direction, mixed_versions
from .pooling import run_notes
from .ranking import in_order
from .suite_averages import (
    SHOWN,
    Average,
    Fault,
    Found,
    Member,
    average_of,
    by_system,
    choices_of,
    compared,
    conditions,
    entry_of,
    fault_of,
    model_of,
    scale_of,
    unranked_entry,
)

_VARIES = "varies by task"


def suite_boards(
    suite: Item,
    members: list[Member],
    scores: Iterable[ScoreRecord],
    tasks: Mapping[str, Item],
    lower: bool | None = None,
    join_revisions: bool = False,
) -> list[Board]:
    """The first board also lists the systems that have no average, each with what it lacks."""
    systems = by_system(members, scores, tasks, join_revisions)
    if not systems:
        return []
    lower, conflict = (lower, None) if lower is not None else _direction(members, systems, tasks)
    groups: dict[tuple[Any, ...], list[Average]] = defaultdict(list)
    unranked = []
    for system, found in sorted(systems.items()):
        choices = choices_of(found)
        faults = [conflict or fault_of(members, choice) for choice in choices]
        for choice in (c for c, fault in zip(choices, faults, strict=True) if not fault):
            average = average_of(system, members, choice, lower)
            settings = tuple(compared(pool[0]) for pool in average.counted)
            groups[scale_of(average.counted[0][0]), settings].append(average)
        if all(faults) and faults[0]:
            unranked.append(unranked_entry(system, found, faults[0]))
    ordered = sorted(groups.values(), key=lambda averages: -len(averages))
    boards = [_board(suite, members, averages, lower) for averages in ordered or [[]]]
    for place, averages in enumerate(ordered[1:], 1):
        boards[place] = replace(boards[place], apart=_apart(members, averages[0], ordered[0][0]))
    unranked.sort(key=lambda entry: len(entry.lacks))
    first = replace(boards[0], entries=(*boards[0].entries, *unranked))
    if not join_revisions and (models := _spread_over_revisions(systems, unranked)):
        note = f"These have every task, but spread over revisions: {first_few(models, 3)}."
        first = replace(first, notes=(*first.notes, note), can_join_revisions=True)
    return [first, *boards[1:]]


def _direction(
    members: list[Member], systems: Mapping[str, Found], tasks: Mapping[str, Item]
) -> tuple[bool | None, Fault | None]:
    """Whether lower is better, and the fault of every average if the members disagree on that."""
    by_side = defaultdict(list)
    for place, member in enumerate(members):
        if scores := [score for found in systems.values() for score in found[place]]:
            by_side[direction(scores, tasks.get(member.task))[0]].append(member.label)
    if True in by_side and False in by_side:
        lower, higher = by_side[True], by_side[False]
        return None, Fault(f"lower is better for {lower[0]}, and higher for {higher[0]}", lower)
    return None if None in by_side else True in by_side, None


def _board(
    suite: Item, members: list[Member], averages: list[Average], lower: bool | None
) -> Board:
    scores = [score for average in averages for pool in average.counted for score in pool]
    scales = {proportion_scale(score.unit) for score in scores}
    unit = "percent" if scales == {100} else "fraction" if 1 in scales else None
    unit = unit or (scores[0].unit if scores else None)
    entries = in_order([entry_of(average, members, unit) for average in averages], lower, unit)
    metrics = list(dict.fromkeys(member.metric for member in members))
    metric = metrics[0] if len(metrics) == 1 else "average"
    setting = _common([pool[0] for pool in averages[0].counted]) if averages else {}
    notes = list(_notes(members, averages, scores))
    if scores and unit is None:
        notes.append("No unit is stated, so the scores are averaged as written.")
    if scores and lower is None:
        notes.append("A member's direction is unknown, so there are no ranks.")
    board = Board(suite.id, suite.name, metric, unit, lower, setting, entries, notes=tuple(notes))
    return replace(board, members=tuple(member.label for member in members))


def _common(scores: list[ScoreRecord]) -> dict[str, str]:
    """The setting to show, given one score for each member."""
    each = [dict(conditions(s)) | {k: s.setting.get(k, "") for k in SHOWN} for s in scores]
    values = {key: {own.get(key, "") for own in each} for key in sorted(set().union(*each))}
    found = {key: _VARIES if len(own) > 1 else own.pop() for key, own in values.items()}
    return {key: value for key, value in found.items() if value}


def _notes(
    members: list[Member], averages: list[Average], scores: list[ScoreRecord]
) -> Iterator[str]:
    weights = ", weighted by their sizes" if len({m.weight for m in members}) > 1 else ""
    metrics = list(dict.fromkeys(member.metric for member in members if member.metric))
    mixed = f" They have different metrics: {first_few(metrics, 4)}." if len(metrics) > 1 else ""
    yield f"The score is the mean of {plural(len(members), 'task')}{weights}.{mixed}"
    versioned = [
        member.label
        for place, member in enumerate(members)
        if len({s.setting.get("version") for each in averages for s in each.counted[place]}) > 1
    ]
    if versioned:
        yield f"The entries differ in the dataset's version for {first_few(versioned, 3)}."
    if contested := [f"{a.system} on {label}" for a in averages for label in a.contested]:
        yield (
            "Of several scores for one task, the best checked counts, then the newest, then the "
            f"worst: {first_few(contested, 2)}."
        )
    if joined := [a.system for a in averages if len({p[0].system for p in a.counted}) > 1]:
        yield f"The scores of several revisions were joined for {first_few(joined, 3)}."
    if versions := mixed_versions(score.harness_version for score in scores):
        yield versions
    yield from run_notes([[score] for score in scores])


def _apart(members: list[Member], ours: Average, first: Average) -> str:
    pairs = [(a[0], b[0]) for a, b in zip(ours.counted, first.counted, strict=True)]
    reasons = {
        member.label: differences(*(dict(compared(score)) for score in pair))
        for member, pair in zip(members, pairs, strict=True)
    }
    if labels := [label for label in reasons if reasons[label]]:
        tasks = plural(len(members), "task")
        return f"on {len(labels)} of {tasks}. For {labels[0]}, {reasons[labels[0]]}"
    return f"the scores have {scale_of(pairs[0][0])} here and {scale_of(pairs[0][1])} there"


def _spread_over_revisions(systems: Mapping[str, Found], unranked: list[Entry]) -> list[str]:
    """The models that have every member, but under no single revision."""
    covered: dict[str, set[int]] = defaultdict(set)
    for system, found in systems.items():
        covered[model_of(system)].update(place for place, pool in enumerate(found) if pool)
    size = len(next(iter(systems.values())))
    whole = {model_of(system) for system, found in systems.items() if all(found)}
    models = sorted({model_of(entry.system) for entry in unranked} - whole)
    return [model for model in models if len(covered[model]) == size]
