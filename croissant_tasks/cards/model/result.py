"""The view of a score that a card reports."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from ...base import units
from ...jsonld.graph import Literal
from ..node import Node


@dataclass(frozen=True)
class Result:
    """A score that a card reports. `value` is None when `text` is not a number."""

    metric: str
    text: str
    value: Decimal | None
    unit: str | None
    evaluation: str | None
    task: str | None
    solution: str | None

    @classmethod
    def read(cls, node: Node, evaluation: Node) -> Result:
        text, unit = reported_value(node)
        return cls(
            metric=node.text("metric") or "",
            text=text,
            value=units.decimal(text),
            unit=unit,
            evaluation=evaluation.iri,
            task=evaluation.reference("isBasedOn"),
            solution=evaluation.reference("evaluatedSolution"),
        )


def reported_value(result: Node) -> tuple[str, str | None]:
    """A result's value and unit, whether given plainly or as a QuantitativeValue."""
    value = next(iter(result.values("value")), Literal(""))
    if isinstance(value, Literal):
        return value.text, result.text("unit")
    quantity = Node(result.card, value)
    return quantity.text("sc:value") or "", quantity.text("unit") or result.text("unit")
