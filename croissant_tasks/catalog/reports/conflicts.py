"""Finds where the catalog contradicts itself."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ...base.jsonable import Jsonable
from ...base.messages import first_few
from ...base.units import proportion_scale, show_score
from ...jsonld.namespaces import name_from_id
from ...results.numbers import read_number
from ...results.record import Item, ScoreRecord
from ...scoring.tolerance import rounding_margin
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
    origins = {_format(score): name_from_id(score.origin) for score in group}
    shown = ", ".join(f"{value} in {origin}" for value, origin in origins.items())
    name = task.name if task else name_from_id(first.task)
    message = f"{first.system} on {name}, {first.metric}: {shown}."
    if _agree([_interval(score, default_scale=100 if score.above_one else 1) for score in group]):
        message += " They agree if one is a fraction and the other percent: state their units."
    yield Conflict("score", first.system, message, tuple(sorted({s.origin for s in group})))


def _format(score: ScoreRecord) -> str:
    if score.verified:
        seen = "replayed" if score.replayed else "verified"
        return f"{show_score(score.value or 0, score.unit)} ({seen})"
    return show_score(Decimal(read_number(score.text)[0] or 0), score.unit)


def _interval(score: ScoreRecord, default_scale: int = 1) -> tuple[Decimal, Decimal]:
    """All the numbers that would round to the score as it was written."""
    number = Decimal(read_number(score.text)[0] or 0)
    # A score with all of a float's digits has its error too.
    half = Decimal("1e-12") * abs(number)
    if not score.verified:
        half = max(half, rounding_margin(number))
    scale = proportion_scale(score.unit) or default_scale
    return (number - half) / scale, (number + half) / scale


def _agree(spans: list[tuple[Decimal, Decimal]]) -> bool:
    low, high = max(span[0] for span in spans), min(span[1] for span in spans)
    return low < high or len(set(spans)) == 1


def _claim_conflicts(scores: list[ScoreRecord]) -> Iterator[Conflict]:
    claims = {(s.origin, s.metric): s for s in scores if s.origin == s.contract}
    explained = {score.origin for score in scores if score.disputes}
    for run in (score for score in scores if score.status == "differs"):
        claim = claims.get((run.contract or "", run.metric))
        if claim and (run.disputes or not (run.secondary or run.origin in explained)):
            between = (claim.origin, run.origin)
            yield Conflict("claim", claim.origin, _dispute(claim, run), between)


def _dispute(claim: ScoreRecord, run: ScoreRecord) -> str:
    metric = f" for {claim.metric}" if claim.secondary else ""
    if "" in run.disputes:
        return (
            f"{claim.system} claims {_format(claim)}{metric}, and {run.system} gave {_format(run)}."
        )
    if run.disputes:
        parts = first_few(run.disputes, 3)
        return f"{run.system} does not give what {claim.system} claims{metric} on {parts}."
    return f'The evidence of {run.system} contradicts {claim.system}. "ct verify" says where.'
