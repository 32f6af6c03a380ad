"""What the index works out from cards: one flat record for each score, and one for each item.

Records are stored as JSON text, so that every SPARQL server gives them back digit for digit.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..base.jsonable import Jsonable

REPORTED = "reported"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class _Stored(Jsonable):
    def stored(self) -> str:
        said = {key: value for key, value in vars(self).items() if value or value in (0, "")}
        return _ENCODER.encode(said)

    @classmethod
    def read(cls, text: str) -> Self:
        fields = cls.__annotations__
        return cls(**{key: value for key, value in json.loads(text).items() if key in fields})


@dataclass(frozen=True)
class ScoreRecord(_Stored):
    """`text` is the score as written, and `value` its number in `unit`, if it has one."""

    task: str
    system: str
    metric: str
    text: str
    # The evaluation, contract or run that states it.
    origin: str
    # reported, or the verdict that the catalog reached by replaying the run.
    status: str = REPORTED
    value: float | None = None
    unit: str | None = None
    # Without a unit: whether this score, or others like it in its card, exceed 1.
    above_one: bool | None = field(default=None, repr=False)
    lower_is_better: bool | None = None
    uncertainty: float | None = None
    # What else two scores of a task and metric must share to be compared.
    setting: Mapping[str, str] = field(default_factory=dict)
    solution: str | None = None
    contract: str | None = None
    seed: int | None = None
    rows: int | None = None
    code: str | None = field(default=None, repr=False)
    source: str | None = None
    date: str | None = None
    # The start of the hash of the file that it was imported from.
    file: str | None = field(default=None, repr=False)

    @property
    def verified(self) -> bool:
        return self.status != REPORTED


@dataclass(frozen=True)
class Item(_Stored):
    """A task, contract, dataset, evaluator, solution, artifact or run."""

    id: str
    kind: str
    name: str
    description: str | None = None
    domains: list[str] = field(default_factory=list)
    papers: list[str] = field(default_factory=list)
    # Each metric's name, with its unit and direction where they are stated.
    metrics: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    datasets: list[str] = field(default_factory=list)
    scale: str | None = None
    subtasks: list[str] = field(default_factory=list)
    # The ids that it rests on, each with the part that it plays.
    uses: Mapping[str, str] = field(default_factory=dict)
    # What a dataset or evaluator is now; and what a contract pinned of each when it was frozen.
    facts: Mapping[str, str] = field(default_factory=dict)
    pins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Of a run: its verdict, each axis with its status and reason, and what its code looks like.
    verdict: str | None = None
    axes: Mapping[str, list[str]] = field(default_factory=dict)
    likeness: str | None = None
