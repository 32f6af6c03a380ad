"""Scores and items as rows of the index's database, from which our own reports are answered.

One row holds all the scores of an evaluation, since they differ only in a few fields. A row of a
score table also joins evaluations that differ only in their subset, of which a task may have thousands.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from ...cards.metrics import metric_name
from ...jsonld.namespaces import local_name
from ...results.record import Item, Part, ScoreRecord

# What the scores of one row do not share.
OWN = ("metric", "text", "value", "unit", "above_one", "lower_is_better", "uncertainty")
# The only metrics that are wanted, as `metric_name` spells them. None stands for all.
Metrics = Container[str] | None
_DEFAULTS = vars(ScoreRecord("", "", "", "", ""))


class ScoreRow(NamedTuple):
    task: str
    system: str
    verified: bool
    # How many scores it holds.
    size: int
    # All are JSON: each part's subset or else "", a stored record without its `OWN` fields, and a
    # list of `Part`.
    subsets: str
    shared: str
    own: str


class ItemRow(NamedTuple):
    id: str
    kind: str
    stored: str
    names: tuple[str, ...]
    uses: tuple[str, ...]


def score_rows(scores: Iterable[ScoreRecord]) -> tuple[ScoreRow, ...]:
    groups: dict[tuple[str, str, bool, str, str], list[list[Any]]] = {}
    for score in scores:
        subsets = json.dumps([score.setting.get("subset", "")])
        key = score.task, score.system, score.verified, subsets, score.stored(without=OWN)
        groups.setdefault(key, []).append([getattr(score, name) for name in OWN])
    return tuple(
        ScoreRow(*key[:3], len(own), *key[3:], json.dumps([(None, own)], separators=(",", ":")))
        for key, own in groups.items()
    )


def read_scores(shared: str, own: str, metrics: Metrics = None) -> Iterator[ScoreRecord]:
    return part_scores(shared, read_parts(own), metrics)


def part_scores(
    shared: str, parts: Iterable[Part], metrics: Metrics = None
) -> Iterator[ScoreRecord]:
    """The scores in some of a row's parts."""
    row = _DEFAULTS | json.loads(shared)
    for subset, found in parts:
        wanted = found if metrics is None else [s for s in found if metric_name(s[0]) in metrics]
        is_own = wanted and subset is not None
        common = row | {"setting": row["setting"] | {"subset": subset}} if is_own else row
        for each in wanted:
            fields = common.copy()
            fields.update(zip(OWN, each, strict=True))
            # Setting a frozen dataclass's fields one by one would take most of a report's time.
            record = object.__new__(ScoreRecord)
            object.__setattr__(record, "__dict__", fields)
            yield record


def read_parts(own: str) -> list[Part]:
    try:
        found: list[Part] = orjson.loads(own)
    except orjson.JSONDecodeError:  # It refuses Infinity, which a card's 1e999 becomes.
        found = list(json.loads(own))
    return found


def metric_counts(rows: Iterable[tuple[str, str]]) -> dict[str, Counter[str]]:
    """How many scores each task has by each metric, given the `task` and `own` of rows."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for task, own in rows:
        scores = chain.from_iterable(found for _, found in read_parts(own))
        counts[task].update(map(metric_name, map(itemgetter(0), scores)))
    return counts


def item_row(item: Item) -> ItemRow:
    names = dict.fromkeys([local_name(item.id).casefold(), item.name.casefold()])
    return ItemRow(item.id, item.kind, item.stored(), tuple(names), tuple(item.uses))
