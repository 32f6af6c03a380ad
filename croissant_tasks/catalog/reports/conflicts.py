"""Finds where the catalog contradicts itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ...base.jsonable import Jsonable
from ...base.units import proportion_scale, show_score
from ...jsonld.namespaces import local_name
from ...results.numbers import read_number
from ...results.record import Item, ScoreRecord
from ..index import lookups
from ..index.id_conflicts import conflicting_ids
from ..index.index import Snapshot
from .comparability import setting_key, with_unit

_TASKS_AT_ONCE = 50


@dataclass(frozen=True)
class Conflict(Jsonable):
    """`kind` is id, score or claim. `between` names the files, evaluations or runs that disagree."""

    kind: str
    subject: str
    message: str
    between: tuple[str, ...]


def id_conflicts(snapshot: Snapshot) -> Iterator[Conflict]:
    for file in snapshot.database.with_renamed_ids():
        for other in snapshot.database.sharing_ids(file.path):
            if other.sha == file.sha:
                break
            if found := conflicting_ids(snapshot.card(other), snapshot.card(file)):
                iri, change = found[0]
                paths = tuple(str(snapshot.index.path(each.path)) for each in (other, file))
                message = (
                    f"{paths[1]} has the id of {paths[0]}, with other content ({change}). "
                    f'In answers its ids end in "~{file.sha[:8]}".'
                )
                yield Conflict("id", iri, message, paths)
                break


def score_conflicts(source: lookups.Source) -> Iterator[Conflict]:
    ids = lookups.tasks_with_scores(source)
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
            if len(group) > 1:
                yield from _score_conflict(group, tasks.get(group[0].task))
        yield from _claim_conflicts(scores)


def _score_conflict(group: list[ScoreRecord], task: Item | None) -> Iterator[Conflict]:
    group = [with_unit(score, task) for score in group]
    if _agree([_interval(score) for score in group]):
        return
    first = group[0]
    origins = {_format(score): local_name(score.origin) for score in group}
    shown = ", ".join(f"{value} in {origin}" for value, origin in origins.items())
    name = task.name if task else local_name(first.task)
    message = f"{first.system} on {name}, {first.metric}: {shown}."
    if _agree([_interval(score, default_scale=100 if score.above_one else 1) for score in group]):
        message += " They agree if one is a fraction and the other percent: state their units."
    yield Conflict("score", first.system, message, tuple(sorted({s.origin for s in group})))


def _format(score: ScoreRecord) -> str:
    if score.verified:
        return f"{show_score(score.value or 0, score.unit)} (verified)"
    return show_score(Decimal(read_number(score.text)[0] or 0), score.unit)


def _interval(score: ScoreRecord, default_scale: int = 1) -> tuple[Decimal, Decimal]:
    """All the numbers that would round to the score as it was written."""
    number = Decimal(read_number(score.text)[0] or 0)
    half = Decimal("1e-12") * abs(number)
    if not score.verified:
        half += Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    scale = proportion_scale(score.unit) or default_scale
    return (number - half) / scale, (number + half) / scale


def _agree(spans: list[tuple[Decimal, Decimal]]) -> bool:
    low, high = max(span[0] for span in spans), min(span[1] for span in spans)
    return low < high or len(set(spans)) == 1


def _claim_conflicts(scores: list[ScoreRecord]) -> Iterator[Conflict]:
    claims = {score.origin: score for score in scores if score.origin == score.contract}
    for run in scores:
        if run.status == "differs" and (claim := claims.get(run.contract or "")):
            claimed, found = _format(claim), _format(run)
            message = f"{claim.system} claims {claimed}, and {run.system} gave {found}."
            yield Conflict("claim", claim.origin, message, (claim.origin, run.origin))
