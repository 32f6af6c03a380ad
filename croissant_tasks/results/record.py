"""The flat records that the index stores: one for each score, and one for each item.

They are stored as JSON text, so that every SPARQL server returns their digits unchanged. Users see
that text in queries and releases, so the field names must not change.
"""

from __future__ import annotations

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..base.jsonable import Jsonable

REPORTED = "reported"
# The status of a score whose run made its outputs elsewhere, and does not reach the claim.
DIFFERS_REPLAYED = "differs (replayed)"
# Scores in an index's row: their subset, if it overrides the row's, and the own fields of each.
Part = tuple[str | None, list[list[Any]]]
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class _Stored(Jsonable):
    def stored(self, without: Container[str] = ()) -> str:
        present = {key: value for key, value in vars(self).items() if value or value in (0, "")}
        return _ENCODER.encode({key: present[key] for key in present if key not in without})

    @classmethod
    def read(cls, text: str) -> Self:
        fields = cls.__annotations__
        return cls(**{key: value for key, value in json.loads(text).items() if key in fields})


@dataclass(frozen=True)
class ScoreRecord(_Stored):
    """A result in flat form. `text` is the score as written, and `value` its number, if any."""

    task: str
    system: str
    metric: str
    text: str
    # The evaluation, contract or run that states it.
    origin: str
    # "reported", or the verdict from the catalog's own replay of the run.
    status: str = REPORTED
    value: float | None = None
    unit: str | None = None
    # Set only for a score without a unit. See `scale.above_one`.
    above_one: bool | None = field(default=None, repr=False)
    lower_is_better: bool | None = None
    uncertainty: float | None = None
    # What else two scores of a task and metric must share to be compared.
    setting: Mapping[str, str] = field(default_factory=dict)
    solution: str | None = None
    contract: str | None = None
    # For a reported score: the contracts whose claims its solution says that it reproduces.
    reproduces: list[str] = field(default_factory=list, repr=False)
    seed: int | None = None
    rows: int | None = None
    code: str | None = field(default=None, repr=False)
    source: str | None = None
    date: str | None = None
    # The first 8 digits of the SHA-256 of the file that it was imported from.
    file: str | None = field(default=None, repr=False)
    harness_version: str | None = field(default=None, repr=False)
    # For a run: whether its solution was given the truth, and `copied` and `unnamed` as in `Item`.
    saw_labels: bool | None = field(default=None, repr=False)
    copied: str | None = field(default=None, repr=False)
    unnamed: bool | None = field(default=None, repr=False)
    # `code` without files such as .gitignore, if it has any. A catalog stores code without them.
    visible_code: str | None = field(default=None, repr=False)
    # The score of each subtask, in the same unit. A claim with only these has no `value`.
    subtasks: Mapping[str, float] = field(default_factory=dict)
    # For a run: whether its outputs were made elsewhere, and whether this is a further metric.
    replayed: bool | None = None
    secondary: bool | None = field(default=None, repr=False)
    # Whether a run's records may be clustered, weighted or partly right, so that the binomial
    # error does not hold.
    not_binomial: bool | None = field(default=None, repr=False)
    # The subtasks whose claims a run does not reach. The empty text stands for all records.
    disputes: list[str] = field(default_factory=list, repr=False)
    # For a run: the harness by whose rules it was scored.
    harness: str | None = field(default=None, repr=False)
    # For a submitted run: the name that it was sent under, and the id of the key that signed that.
    sender: str | None = None
    sender_key: str | None = None

    @property
    def verified(self) -> bool:
        return self.status != REPORTED


def status_text(status: str, replayed: bool | None) -> str:
    """The verdict "differs" alone does not say that nothing was executed."""
    return DIFFERS_REPLAYED if replayed and status == "differs" else status


@dataclass(frozen=True)
class Item(_Stored):
    """A task, contract, dataset, evaluator, solution, artifact or run, or an identity."""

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
    # The ids that it depends on, each with its role, such as "dataset".
    uses: Mapping[str, str] = field(default_factory=dict)
    # A dataset's or evaluator's current state, and the state of each that a contract pinned.
    facts: Mapping[str, str] = field(default_factory=dict)
    pins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # For a run: its verdict, each axis's status and reason, and a fingerprint of its code.
    verdict: str | None = None
    axes: Mapping[str, list[str]] = field(default_factory=dict)
    likeness: str | None = None
    # The file in a run's code that already held its predictions.
    copied: str | None = None
    # Whether a run's name is a stand-in, since its solution's card was not at hand.
    unnamed: bool | None = None
    # Whether a run's outputs were made elsewhere, and are others than those that its contract pins.
    replayed: bool | None = None
    other_outputs: bool | None = None
    # For a run: who sent it, as in `ScoreRecord`, and whether its contract's truth is secret.
    sender: str | None = None
    sender_key: str | None = None
    secret_truth: bool | None = None
    # For the identity of a system or benchmark: its other names, the ids of its tasks, and the
    # names or ids that it is not. `datasets` and `metrics` hold a benchmark's own.
    aliases: list[str] = field(default_factory=list)
    same_as: list[str] = field(default_factory=list)
    different_from: list[str] = field(default_factory=list)
    # For a suite: each member's `task`, and its `metric`, `setting` and `weight` where it has them.
    members: list[Mapping[str, Any]] = field(default_factory=list)
