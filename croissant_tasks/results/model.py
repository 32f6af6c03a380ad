"""The model of a result: a system's score on one metric, in one setting, as its source states it.

Importers produce it, and cards are written from it and read into it. `ScoreRecord` is its flat
form for the index. These are tuples because an import may hold a million of them.
"""

from __future__ import annotations

from typing import NamedTuple


class Task(NamedTuple):
    """An import makes a stub card from the other fields if no card has this `id`."""

    id: str
    name: str = ""
    keywords: tuple[str, ...] = ()
    subtasks: tuple[str, ...] = ()


class Setting(NamedTuple):
    """The conditions of one evaluation. `protocol` is JSON text, so that it can be hashed."""

    task: Task
    dataset: str | None = None
    subset: str | None = None
    version: str | None = None
    split: str | None = None
    protocol: str | None = None
    harness: str | None = None
    source: str | None = None
    date: str | None = None
    description: str | None = None
    seed: int | None = None
    # The release of the harness. It keeps no scores apart, but a board notes a mix.
    harness_version: str | None = None


class System(NamedTuple):
    name: str | None = None
    version: str | None = None
    paper: str | None = None


class ReportedScore(NamedTuple):
    """`value` is the text as written. `harness` overrides that of the setting."""

    system: System
    setting: Setting
    metric: str | None
    value: str
    unit: str | None = None
    lower_is_better: bool | None = None
    standard_error: float | None = None
    harness: str | None = None
    name: str | None = None
