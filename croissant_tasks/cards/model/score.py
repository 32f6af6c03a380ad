"""A score that we computed from predictions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...base import units
from ...base.json_text import Json
from ...base.jsonable import Jsonable, without_empty
from ..node import Node

_COUNTS = ("rows", "missing", "null", "duplicate", "extra")


@dataclass(frozen=True)
class Score(Jsonable):
    """`value` is a fraction whenever the metric is one, even if a card shows it in percent."""

    metric: str
    value: float
    unit: str
    rows: int
    missing: int = 0
    null: int = 0
    duplicate: int = 0
    extra: int = 0
    groups: Mapping[str, float] = field(default_factory=dict)
    interval: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()
    # Whether the contract pins an old version of the metric, and today's gives another result.
    outdated: bool = field(default=False, repr=False)
    # The scores by the evaluator's other metrics.
    others: tuple[Score, ...] = field(default=(), repr=False)

    @property
    def scores(self) -> tuple[Score, ...]:
        """The score by each metric, the primary one first."""
        return (self, *self.others)

    def to_dict(self) -> Json:
        keys = ("metric", "value", "unit", "groups", "interval")
        each = [Jsonable.to_dict(score) for score in self.scores]
        return {**each[0], "scores": [{key: found[key] for key in keys} for found in each]}

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in _COUNTS}

    def __str__(self) -> str:
        unit = None if self.unit == self.metric else self.unit
        return f"{self.metric} {units.show_score(self.value, unit)}"

    def to_card(self) -> Json:
        said = {"metric": self.metric, "value": self.value, "unit": self.unit}
        said |= without_empty({"counts": self.counts, "groupScores": dict(self.groups)})
        others = [other.to_card() for other in self.others]
        return {"@type": "EvaluationResult", **said, **without_empty({"otherResults": others})}

    @classmethod
    def read(cls, node: Node, is_primary: bool = True) -> Score:
        counts = (node.mapping("counts").get(name, 0) for name in _COUNTS)
        metric, unit = node.text("metric") or "", node.text("unit") or ""
        groups = node.mapping("groupScores")
        if not all(type(value) in (int, float) for value in groups.values()):
            raise node.error('"groupScores" must give a number for each group.', "groupScores")
        score = cls(metric, node.real("value") or 0.0, unit, *counts)
        others = tuple(cls.read(other, False) for other in node.nodes("otherResults") if is_primary)
        return replace(score, groups={n: float(v) for n, v in groups.items()}, others=others)
