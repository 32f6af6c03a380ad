"""A score that a model read, and the cell or sentence that it cites."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass
from typing import Any

_COUNTS = "zero one two three four five six seven eight nine ten".split()
# The 5 of "3-5 shot" is not the number of shots.
SHOTS = re.compile(
    rf"(?i)(?<![\w.])(?<!\d[-/\u2013])([0-9]{{1,6}}|{'|'.join(_COUNTS)})[ \u2010-\u2013-]?shots?\b"
)
SPLIT = re.compile(r"(?i)(dev|development|val|validation|test)( set| split)?")


@dataclass(frozen=True)
class Score:
    """`row` counts a table's body rows from 1, section rows included. `column` counts from 1 too."""

    system: str
    benchmark: str
    metric: str
    part: str
    setting: str
    value: str
    quote: str = ""
    place: str = ""
    table: str = ""
    row: int | None = None
    column: int | None = None
    unit: str = ""
    spread: str = ""
    direction: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return self.system, self.benchmark, self.metric, self.part, self.setting

    def to_dict(self) -> dict[str, Any]:
        absent = [key for key in ("unit", "spread", "direction") if not getattr(self, key)]
        absent += () if self.table else ("table", "row", "column")
        return {key: value for key, value in asdict(self).items() if key not in absent}


def digits(value: str) -> str:
    return (
        re.sub(r"(?<!\b0),(?=\d{3})", "", value)
        .strip()
        .removesuffix("%")
        .strip()
        .replace("\u2212", "-")
    )


def count_of(word: str) -> int | None:
    """The number that "5" or "five" stands for."""
    word = word.casefold()
    return int(word) if word.isdecimal() else _COUNTS.index(word) if word in _COUNTS else None
