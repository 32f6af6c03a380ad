"""The public view of a score that a card reports, with its ids as they were written.

`results/reported.py` reads the full result, which needs other cards to resolve those ids.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from ...base import units
from ...jsonld.graph import Literal
from ..node import Node

_NO_VALUE = Literal("")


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
    """A result's value as written, and its unit. The value may be a QuantitativeValue."""
    value = next(iter(result.values("value")), _NO_VALUE)
    if isinstance(value, Literal):
        return value.text, result.text("unit")
    quantity = Node(result.card, value)
    return quantity.text("sc:value") or "", quantity.text("unit") or result.text("unit")
