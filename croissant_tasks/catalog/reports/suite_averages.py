"""Picks the scores that count for a system's average over a suite, or says why it has none. No I/O."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ...base.messages import first_few
from ...base.units import convert, proportion_scale
from ...cards.metrics import metric_name
from ...jsonld.namespaces import name_from_id
from ...results.facets import Facets, evidence_of, facets
from ...results.numbers import mean
from ...results.record import REPORTED, Item, ScoreRecord
from .board import Entry
from .comparability import with_unit

# The parts of a setting that differ from task to task even within one evaluation of a system.
# A board shows the first three, since they change what a score means.
SHOWN = ("split", "samples", "generation")
_PER_TASK = {*SHOWN, "task definition", "dataset", "subset", "version", "records", "training"}
_TASK_VERSION = re.compile(r", task version [^,]*")
_PROMPTS_HASH = re.compile(r" [0-9a-f]{12}$")
_EVIDENCE = ("reported", "replayed", "executed")
_Setting = tuple[tuple[str, str], ...]
# A system's scores for each member, in the members' order.
Found = list[list[ScoreRecord]]


class Member(NamedTuple):
    label: str
    task: str
    metric: str
    setting: Mapping[str, str]
    weight: int


class Average(NamedTuple):
    system: str
    # For each member, the score that counts, or one for each seed.
    counted: Found
    # The members for which a score with another value was passed over.
    contested: list[str]


class Fault(NamedTuple):
    """Why a system has no average, and the members that are the cause."""

    text: str
    members: list[str]
    is_incomplete: bool = False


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


def model_of(system: str) -> str:
    return system.partition(" @ ")[0]


def by_system(
    members: list[Member], scores: Iterable[ScoreRecord], tasks: Mapping[str, Item], joined: bool
) -> dict[str, Found]:
    places = defaultdict(list)
    for place, member in enumerate(members):
        places[member.task, member.metric].append(place)
    systems: dict[str, Found] = defaultdict(lambda: [[] for _ in members])
    for score in scores:
        for place in places.get((score.task, metric_name(score.metric)), ()):
            if score.value is not None and members[place].setting.items() <= score.setting.items():
                system = model_of(score.system) if joined else score.system
                systems[system][place].append(with_unit(score, tasks.get(score.task)))
    return systems


def compared(score: ScoreRecord) -> _Setting:
    return tuple(sorted(pair for pair in score.setting.items() if pair[0] != "version"))


def conditions(score: ScoreRecord) -> _Setting:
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


def choices_of(found: Found) -> list[Found]:
    """The scores under each set of conditions that covers every member; with none, all of them."""
    parts: dict[_Setting, Found] = defaultdict(lambda: [[] for _ in found])
    for place, pool in enumerate(found):
        for score in pool:
            parts[conditions(score)][place].append(score)
    return [part for _, part in sorted(parts.items()) if all(part)] or [found]


def scale_of(score: ScoreRecord) -> str:
    if proportion_scale(score.unit):
        return "a proportion"
    unstated = "no unit and a scale above 1" if score.above_one else "no unit"
    return score.unit.casefold() if score.unit else unstated


def fault_of(members: list[Member], found: Found) -> Fault | None:
    pools = {member.label: pool for member, pool in zip(members, found, strict=True)}
    if absent := [label for label, pool in pools.items() if not pool]:
        return Fault(f"lacks {len(absent)} of {len(members)}: {first_few(absent, 3)}", absent, True)
    settings = {label: sorted(set(map(compared, pool))) for label, pool in pools.items()}
    if unclear := [label for label in pools if len(settings[label]) > 1]:
        one, other = map(dict, settings[unclear[0]][:2])
        key = min(key for key in one | other if one.get(key) != other.get(key))
        return Fault(f"has scores that differ in {key} for {first_few(unclear, 3)}", unclear)
    scales: dict[str, dict[str, None]] = defaultdict(dict)
    for label, pool in pools.items():
        for score in pool:
            scales[scale_of(score)][label] = None
    if len(scales) > 1:
        odd, *_, usual = sorted(scales, key=lambda scale: (len(scales[scale]), scale))
        labels = list(scales[odd])
        return Fault(f"has {odd} for {first_few(labels, 3)}, and {usual} for others", labels)
    return None


def _fraction(score: ScoreRecord) -> float:
    return convert(score.value or 0, score.unit, "fraction")


def average_of(system: str, members: list[Member], found: Found, lower: bool | None) -> Average:
    def standing(score: ScoreRecord) -> tuple[Any, ...]:
        worst = _fraction(score) * (1 if lower else -1)
        return _EVIDENCE.index(evidence_of(score)), score.date or "", worst

    if all(len(pool) == 1 for pool in found):
        return Average(system, found, [])
    counted, contested = [], []
    for member, pool in zip(members, found, strict=True):
        pool = sorted(pool, key=standing)
        alike = (score for score in pool if standing(score)[0] == standing(pool[-1])[0])
        counted.append(list({score.seed: score for score in alike}.values()))
        if set(map(_fraction, pool)) != set(map(_fraction, counted[-1])):
            contested.append(member.label)
    return Average(system, counted, contested)


def _status(scores: list[ScoreRecord]) -> str:
    """An average is no better checked than its least checked score, and is no contract's claim."""
    evidence = min(set(map(evidence_of, scores)), key=_EVIDENCE.index)
    return "verified" if evidence == "executed" else evidence


def entry_of(average: Average, members: list[Member], unit: str | None) -> Entry:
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


def unranked_entry(system: str, found: Found, fault: Fault) -> Entry:
    scores = [score for pool in found for score in pool]
    return Entry(
        *(None, system, None, None, _status(scores), fault.text),
        lacks=tuple(fault.members),
        is_incomplete=fault.is_incomplete,
        scores=tuple(scores),
    )
