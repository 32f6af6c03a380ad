"""Ranks verified scores, apart for each setting in which they can be compared."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .index import Index

_SETTING = (
    "task",
    "metric",
    "unit",
    "lowerIsBetter",
    "records",
    "truth",
    "parameters",
    "protocol",
    "amendment",
)


@dataclass(frozen=True)
class Entry:
    rank: int
    system: str
    value: float
    verdict: str
    run: str


@dataclass(frozen=True)
class Board:
    task: str
    name: str
    metric: str
    unit: str
    entries: tuple[Entry, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def boards(index: Index, task: str | None) -> tuple[Board, ...]:
    settings: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for row in index.query("verified-scores").rows:
        if task in (None, row["task"]):
            settings.setdefault(tuple(row.get(key, "") for key in _SETTING), []).append(row)
    return tuple(_board(rows) for _, rows in sorted(settings.items()))


def _board(rows: list[dict[str, str]]) -> Board:
    first = rows[0]
    sign = 1 if first.get("lowerIsBetter") == "true" else -1
    rows.sort(key=lambda row: (sign * float(row["value"]), row["system"]))
    values = [float(row["value"]) for row in rows]
    entries = tuple(
        Entry(values.index(value) + 1, row["system"], value, row["verdict"], row["run"])
        for row, value in zip(rows, values, strict=True)
    )
    name = first.get("name") or first.get("contractName") or first["task"]
    name += f" (as amended in {first['contract']})" if "amendment" in first else ""
    return Board(first["task"], name, first["metric"], first["unit"], entries)
