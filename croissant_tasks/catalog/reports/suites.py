"""Averages each system's scores over a suite's members, and ranks those that have them all. No I/O.

Two averages share a board only if each member has the same setting in both. The one exception is
the dataset's version, which a note reports: MTEB's files give many for what is the same data.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from ...base.messages import first_few, plural
from ...base.units import convert, proportion_scale
from ...cards.metrics import metric_name
from ...jsonld.namespaces import name_from_id
from ...results.facets import Facets, evidence_of, facets
from ...results.numbers import mean
from ...results.record import REPORTED, Item, ScoreRecord
from .comparability import DIRECTION_ADVICE, direction, mixed_versions, with_unit
from .leaderboard import Board, Entry, differences, in_order, run_notes

# The parts of a setting that differ from task to task even within one evaluation of a system.
# A board shows the first three, since they change what a score means.
_SHOWN = ("split", "samples", "generation")
_PER_TASK = {*_SHOWN, "task definition", "dataset", "subset", "version", "records", "training"}
_TASK_VERSION = re.compile(r", task version [^,]*")
_PROMPTS_HASH = re.compile(r" [0-9a-f]{12}$")
_EVIDENCE = ("reported", "replayed", "executed")
_VARIES = "varies by task"
_Setting = tuple[tuple[str, str], ...]
# A system's scores for each member, in the members' order.
_Found = list[list[ScoreRecord]]


class Member(NamedTuple):
    label: str
    task: str
    metric: str
    setting: Mapping[str, str]
    weight: int


class _Average(NamedTuple):
    system: str
    # For each member, the score that counts, or one for each seed.
    counted: _Found
    # The members for which a score with another value was passed over.
    contested: list[str]


def member_metrics(suite: Item, usual: Mapping[str, set[str]], metric: str | None) -> list[Member]:
    """The members, each with `metric`, else the suite's, else its task's headline in `usual`."""
    names = [name_from_id(member["task"]) for member in suite.members]
    found: dict[str, Member] = {}
    for place, (name, member) in enumerate(zip(names, suite.members, strict=True), 1):
        task, setting = member["task"], member.get("setting", {})
        own = metric_name(metric or member.get("metric") or min(usual[task], default=""))
        label = (
            name if names.count(name) == 1 else f"{name} ({', '.join([own, *setting.values()])})"
        )
        label += f" #{place}" if label in found else ""
        found[label] = Member(label, task, own, setting, member.get("weight", 1))
    return list(found.values())


def suite_boards(
    suite: Item,
    members: list[Member],
    scores: Iterable[ScoreRecord],
    tasks: Mapping[str, Item],
    lower: bool | None = None,
    join_revisions: bool = False,
) -> list[Board]:
    """The first board also lists the systems that have no average, each with what it lacks."""
    systems = _by_system(members, scores, tasks, join_revisions)
    if not systems:
        return []
    lower, conflict = (lower, None) if lower is not None else _direction(members, systems, tasks)
    groups: dict[tuple[Any, ...], list[_Average]] = defaultdict(list)
    unranked = []
    for system, found in sorted(systems.items()):
        choices = _choices(found)
        faults = [conflict or _fault(members, choice) for choice in choices]
        for choice in (c for c, fault in zip(choices, faults, strict=True) if not fault):
            average = _average(system, members, choice, lower)
            settings = tuple(_compared(pool[0]) for pool in average.counted)
            groups[_scale(average.counted[0][0]), settings].append(average)
        if all(faults):
            text, lacks = faults[0] or ("", [])
            own = [score for pool in found for score in pool]
            entry = Entry(None, system, None, None, _status(own), text, lacks=tuple(lacks))
            unranked.append(replace(entry, scores=tuple(own)))
    ordered = sorted(groups.values(), key=lambda averages: -len(averages))
    boards = [_board(suite, members, averages, lower) for averages in ordered or [[]]]
    for place, averages in enumerate(ordered[1:], 1):
        boards[place] = replace(boards[place], apart=_apart(members, averages[0], ordered[0][0]))
    unranked.sort(key=lambda entry: len(entry.lacks))
    notes = (*boards[0].notes, *_revision_note(systems, unranked, join_revisions))
    boards[0] = replace(boards[0], entries=(*boards[0].entries, *unranked), notes=notes)
    return boards


def _model(system: str) -> str:
    return system.partition(" @ ")[0]


def _by_system(
    members: list[Member], scores: Iterable[ScoreRecord], tasks: Mapping[str, Item], joined: bool
) -> dict[str, _Found]:
    places = defaultdict(list)
    for place, member in enumerate(members):
        places[member.task, member.metric].append(place)
    systems: dict[str, _Found] = defaultdict(lambda: [[] for _ in members])
    for score in scores:
        for place in places.get((score.task, metric_name(score.metric)), ()):
            if score.value is not None and members[place].setting.items() <= score.setting.items():
                system = _model(score.system) if joined else score.system
                systems[system][place].append(with_unit(score, tasks.get(score.task)))
    return systems


def _direction(
    members: list[Member], systems: Mapping[str, _Found], tasks: Mapping[str, Item]
) -> tuple[bool | None, tuple[str, list[str]] | None]:
    """Whether lower is better, and the fault of every average if the members disagree on that."""
    by_side = defaultdict(list)
    for place, member in enumerate(members):
        if scores := [score for found in systems.values() for score in found[place]]:
            by_side[direction(scores, tasks.get(member.task))[0]].append(member.label)
    if True in by_side and False in by_side:
        lower, higher = by_side[True], by_side[False]
        return None, (f"lower is better for {lower[0]}, and higher for {higher[0]}", lower)
    return None if None in by_side else True in by_side, None


def _compared(score: ScoreRecord) -> _Setting:
    return tuple(sorted(pair for pair in score.setting.items() if pair[0] != "version"))


def _conditions(score: ScoreRecord) -> _Setting:
    """What one evaluation of a system has in common on all its tasks, such as the shots."""
    return _shared(tuple(score.setting.items()), bool(score.contract), score.harness)


@lru_cache(4096)
def _shared(setting: _Setting, has_contract: bool, harness: str | None) -> _Setting:
    own = {key: value for key, value in setting if key not in _PER_TASK}
    if has_contract:
        # A contract's evaluator and prompts are hashes, and so are each task's own.
        own["evaluator"] = harness or ""
        own["prompting"] = _PROMPTS_HASH.sub("", own.get("prompting", ""))
    own["evaluator"] = _TASK_VERSION.sub("", own.get("evaluator", ""))
    return tuple(sorted(pair for pair in own.items() if pair[1]))


def _choices(found: _Found) -> list[_Found]:
    """The scores under each set of conditions that covers every member; with none, all of them."""
    parts: dict[_Setting, _Found] = defaultdict(lambda: [[] for _ in found])
    for place, pool in enumerate(found):
        for score in pool:
            parts[_conditions(score)][place].append(score)
    return [part for _, part in sorted(parts.items()) if all(part)] or [found]


def _scale(score: ScoreRecord) -> str:
    if proportion_scale(score.unit):
        return "a proportion"
    unstated = "no unit and a scale above 1" if score.above_one else "no unit"
    return score.unit.casefold() if score.unit else unstated


def _fault(members: list[Member], found: _Found) -> tuple[str, list[str]] | None:
    """Why these scores have no average, and the members that are the cause."""
    pools = {member.label: pool for member, pool in zip(members, found, strict=True)}
    if absent := [label for label, pool in pools.items() if not pool]:
        return f"lacks {len(absent)} of {len(members)}: {first_few(absent, 3)}", absent
    settings = {label: sorted(set(map(_compared, pool))) for label, pool in pools.items()}
    if unclear := [label for label in pools if len(settings[label]) > 1]:
        one, other = map(dict, settings[unclear[0]][:2])
        key = min(key for key in one | other if one.get(key) != other.get(key))
        return f"has scores that differ in {key} for {first_few(unclear, 3)}", unclear
    scales: dict[str, dict[str, None]] = defaultdict(dict)
    for label, pool in pools.items():
        for score in pool:
            scales[_scale(score)][label] = None
    if len(scales) > 1:
        odd, *_, usual = sorted(scales, key=lambda scale: (len(scales[scale]), scale))
        labels = list(scales[odd])
        return f"has {odd} for {first_few(labels, 3)}, and {usual} for others", labels
    return None


def _fraction(score: ScoreRecord) -> float:
    return convert(score.value or 0, score.unit, "fraction")


def _average(system: str, members: list[Member], found: _Found, lower: bool | None) -> _Average:
    def standing(score: ScoreRecord) -> tuple[Any, ...]:
        worst = _fraction(score) * (1 if lower else -1)
        return _EVIDENCE.index(evidence_of(score)), score.date or "", worst

    if all(len(pool) == 1 for pool in found):
        return _Average(system, found, [])
    counted, contested = [], []
    for member, pool in zip(members, found, strict=True):
        pool = sorted(pool, key=standing)
        alike = (score for score in pool if standing(score)[0] == standing(pool[-1])[0])
        counted.append(list({score.seed: score for score in alike}.values()))
        if set(map(_fraction, pool)) != set(map(_fraction, counted[-1])):
            contested.append(member.label)
    return _Average(system, counted, contested)


def _status(scores: list[ScoreRecord]) -> str:
    """An average is no better checked than its least checked score, and is no contract's claim."""
    evidence = min(set(map(evidence_of, scores)), key=_EVIDENCE.index)
    return "verified" if evidence == "executed" else evidence


def _entry(average: _Average, members: list[Member], unit: str | None) -> Entry:
    values = {
        member.label: mean([convert(s.value or 0, s.unit, unit) for s in pool])
        for member, pool in zip(members, average.counted, strict=True)
    }
    total = math.fsum(member.weight * values[member.label] for member in members)
    value = total / sum(member.weight for member in members)
    scores = [score for pool in average.counted for score in pool]
    status, each = _status(scores), zip(*map(facets, scores), strict=True)
    shared = Facets._make(column[0] if len(set(column)) == 1 else None for column in each)
    return Entry(
        *(None, average.system, value, None, status, repr(value)),
        runs=() if status == REPORTED else tuple(sorted({score.origin for score in scores})),
        executed=status == "verified",
        subtasks=values,
        scores=tuple(scores),
        facets=shared._replace(evidence="executed" if status == "verified" else status),
    )


def _board(
    suite: Item, members: list[Member], averages: list[_Average], lower: bool | None
) -> Board:
    scores = [score for average in averages for pool in average.counted for score in pool]
    scales = {proportion_scale(score.unit) for score in scores}
    unit = "percent" if scales == {100} else "fraction" if 1 in scales else None
    unit = unit or (scores[0].unit if scores else None)
    entries = in_order([_entry(average, members, unit) for average in averages], lower)
    metrics = list(dict.fromkeys(member.metric for member in members))
    metric = metrics[0] if len(metrics) == 1 else "average"
    setting = _common([pool[0] for pool in averages[0].counted]) if averages else {}
    notes = list(_notes(members, averages, scores))
    if scores and unit is None:
        notes.append("No unit is stated, so the scores are averaged as written.")
    if scores and lower is None:
        notes.append("A member's direction is unknown, so there are no ranks." + DIRECTION_ADVICE)
    board = Board(suite.id, suite.name, metric, unit, lower, setting, entries, notes=tuple(notes))
    return replace(board, members=tuple(member.label for member in members))


def _common(scores: list[ScoreRecord]) -> dict[str, str]:
    """The setting to show, given one score for each member."""
    each = [dict(_conditions(s)) | {k: s.setting.get(k, "") for k in _SHOWN} for s in scores]
    values = {key: {own.get(key, "") for own in each} for key in sorted(set().union(*each))}
    found = {key: _VARIES if len(own) > 1 else own.pop() for key, own in values.items()}
    return {key: value for key, value in found.items() if value}


def _notes(
    members: list[Member], averages: list[_Average], scores: list[ScoreRecord]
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


def _apart(members: list[Member], ours: _Average, first: _Average) -> str:
    pairs = [(a[0], b[0]) for a, b in zip(ours.counted, first.counted, strict=True)]
    reasons = {
        member.label: differences(*(dict(_compared(score)) for score in pair))
        for member, pair in zip(members, pairs, strict=True)
    }
    if labels := [label for label in reasons if reasons[label]]:
        return (
            f"on {len(labels)} of {plural(len(members), 'task')}. For {labels[0]}, "
            f"{reasons[labels[0]]}"
        )
    return f"the scores have {_scale(pairs[0][0])} here and {_scale(pairs[0][1])} there"


def _revision_note(systems: Mapping[str, _Found], unranked: list[Entry], joined: bool) -> list[str]:
    """Names the models that have every member, but under no single revision."""
    covered: dict[str, set[int]] = defaultdict(set)
    for system, found in systems.items():
        covered[_model(system)].update(place for place, pool in enumerate(found) if pool)
    size = len(next(iter(systems.values())))
    whole = {_model(system) for system, found in systems.items() if all(found)}
    models = sorted({_model(entry.system) for entry in unranked} - whole)
    if joined or not (split := [model for model in models if len(covered[model]) == size]):
        return []
    return [
        f"These have every task, but spread over revisions: {first_few(split, 3)}. "
        "--join-revisions ranks them."
    ]
