"""Finds where the catalog contradicts itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ...base.jsonable import Jsonable
from ...base.units import proportion_scale, show_score
from ...jsonld.namespaces import local_name
from ...results.record import Item, ScoreRecord
from ...results.reported import read_number
from ..index import lookups
from ..index.index import Snapshot
from ..storage.id_conflicts import clashes
from .comparability import setting_key, with_unit

_TASKS_AT_ONCE = 50


@dataclass(frozen=True)
class Conflict(Jsonable):
    """`kind` is id, score or claim. `between` names the files, evaluations or runs at odds."""

    kind: str
    subject: str
    message: str
    between: tuple[str, ...]


def id_conflicts(held: Snapshot) -> Iterator[Conflict]:
    for file in held.register.apart():
        for rival in held.register.rivals(file.path):
            if rival.sha == file.sha:
                break
            if found := clashes(held.card(rival), held.card(file)):
                paths = tuple(str(held.index.path(each.path)) for each in (rival, file))
                message = (
                    f"{paths[1]} has the id of {paths[0]}, with other content ({found[0].change}). "
                    f'In answers its ids end in "~{file.sha[:8]}".'
                )
                yield Conflict("id", found[0].id, message, paths)
                break


def score_conflicts(source: lookups.Source) -> Iterator[Conflict]:
    ids = sorted(row[0] for row in lookups.ask(source, "tasks-with-scores"))
    for at in range(0, len(ids), _TASKS_AT_ONCE):
        some = ids[at : at + _TASKS_AT_ONCE]
        tasks, scores = lookups.items_by_id(source, some), lookups.scores_of(source, some)
        groups: dict[tuple[Any, ...], list[ScoreRecord]] = {}
        for score in scores:
            if score.value is not None:
                # Runs may differ by their seeds.
                key = (setting_key(score), score.system.casefold(), score.seed)
                groups.setdefault(key, []).append(score)
        for _, group in sorted(groups.items(), key=str):
            if group[1:]:
                yield from _differing(group, tasks.get(group[0].task))
        yield from _disputed(scores)


def _differing(group: list[ScoreRecord], task: Item | None) -> Iterator[Conflict]:
    group = [with_unit(score, task) for score in group]
    if _agree([_span(score) for score in group]):
        return
    first = group[0]
    shown = ", ".join({_shown(s): f"{_shown(s)} in {local_name(s.origin)}" for s in group}.values())
    message = f"{first.system} on {task.name if task else local_name(first.task)}, {first.metric}: {shown}."
    if _agree([_span(score, unless_stated=100 if score.above_one else 1) for score in group]):
        message += " They agree if one is a fraction and the other percent: state their units."
    yield Conflict("score", first.system, message, tuple(sorted({s.origin for s in group})))


def _shown(score: ScoreRecord) -> str:
    if score.verified:
        return f"{show_score(score.value or 0, score.unit)} (verified)"
    return show_score(Decimal(read_number(score.text)[0] or 0), score.unit)


def _span(score: ScoreRecord, unless_stated: int = 1) -> tuple[Decimal, Decimal]:
    """All the numbers that would round to the score as it was written."""
    number = Decimal(read_number(score.text)[0] or 0)
    half = Decimal("1e-12") * abs(number)
    if not score.verified:
        half += Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    scale = proportion_scale(score.unit) or unless_stated
    return (number - half) / scale, (number + half) / scale


def _agree(spans: list[tuple[Decimal, Decimal]]) -> bool:
    low, high = max(span[0] for span in spans), min(span[1] for span in spans)
    return low < high or len(set(spans)) == 1


def _disputed(scores: list[ScoreRecord]) -> Iterator[Conflict]:
    claims = {score.origin: score for score in scores if score.origin == score.contract}
    for run in scores:
        if run.status == "differs" and (claim := claims.get(run.contract or "")):
            message = f"{claim.system} claims {_shown(claim)}, and {run.system} gave {_shown(run)}."
            yield Conflict("claim", claim.origin, message, (claim.origin, run.origin))
