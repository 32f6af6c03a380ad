"""`ct score` on a card that reports results: recomputes each result and compares the two."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..base.messages import listing
from ..base.units import in_unit, proportion_scale
from ..cards.card import Card
from ..cards.metrics import find_metric, metric_key
from ..cards.model.contract import ReferenceScore
from ..cards.model.evaluator import Evaluator
from ..cards.model.result import Result
from ..cards.model.score import Score
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..check.checker import open_checked
from ..errors import CroissantTasksError
from ..jsonld.namespaces import local_name
from ..results.scale import claim_is_percent
from ..scoring import tolerance
from .score import evaluator_of, score


@dataclass(frozen=True)
class Claim:
    """A reported result and its recomputed score. `score` is None if it cannot be computed."""

    result: Result
    score: Score | None
    agrees: bool | None
    reason: str

    def to_dict(self) -> dict[str, Any]:
        missing = {"metric": self.result.metric, "value": None}
        found = self.score.to_dict() if self.score else missing
        return {**found, "claimed": self.result.text, "agrees": self.agrees, "reason": self.reason}


def check_claims(
    card: CardLike,
    predictions: Path | str,
    references: Path | str | None = None,
    *,
    subtask: str | None = None,
    bootstrap: int = 0,
    catalog: CatalogPath = None,
    **settings: Any,
) -> tuple[Claim, ...]:
    """Recomputes the results that a card reports, and compares them to the digits it gives."""
    resolver = Resolver(catalog)
    opened = open_checked(card, resolver)
    try:
        declared: Evaluator | None = evaluator_of(opened, resolver)[0]
    except CroissantTasksError:
        declared = None
    results = _results_of(opened, subtask)
    if metric := settings.pop("metric", None):
        # The named metric says how to compute the card's result of that name, or its only one.
        named = [r for r in results if metric_key(r.metric) == metric_key(metric)]
        family = [r for r in results if metric_key(r.metric) in metric_key(metric)]
        results = named or family or (results if len(results) == 1 else [])
    claims = []
    for result in results:
        name = metric or result.metric
        fits = declared and metric_key(declared.metric) == metric_key(name)
        if result.value is None or not (metric or fits or find_metric(name)[0]):
            cause = "the card gives no number" if result.value is None else "not a built-in metric"
            claims.append(Claim(result, None, None, cause))
            continue
        evaluator = opened if fits else Evaluator(name)
        found = score(
            evaluator, predictions, references, bootstrap=bootstrap, catalog=catalog, **settings
        )
        claims.append(_compare(result, found, results))
    if not any(claim.score for claim in claims):
        names = listing(dict.fromkeys(result.metric for result in _results_of(opened, subtask)))
        raise CroissantTasksError(
            f"{opened.source.path}: cannot recompute {names or 'any result'}. Use --metric."
        )
    return tuple(claims)


def _results_of(card: Card, subtask: str | None) -> list[Result]:
    by_part: dict[str, list[Result]] = {}
    for result in card.results:
        part = local_name(result.evaluation or result.solution or "")
        by_part.setdefault(part, []).append(result)
    if subtask is None and len(by_part) < 2:
        return list(card.results)
    wanted = local_name(subtask or "")
    found = by_part.get(wanted) or [r for r in card.results if local_name(r.task or "") == wanted]
    if not found or not wanted:
        raise CroissantTasksError(
            f"{card.source.path}: say which results these predictions are for, with --subtask: "
            f"{', '.join(by_part)}."
        )
    return found


def _compare(result: Result, found: Score, siblings: list[Result]) -> Claim:
    assert result.value is not None
    unit, reference = result.unit, ReferenceScore(result.value)
    if unit is None and proportion_scale(found.unit):
        percent = in_unit(found.value, "fraction", "percent") or Decimal(0)
        agrees = tolerance.compare(percent, reference, None).agrees
        others = (other.value for other in siblings if other.value is not None)
        unit = "percent" if claim_is_percent(result.value, others, agrees) else found.unit
    if (converted := in_unit(found.value, found.unit, unit)) is None:
        reason = f'the card is in "{unit}" and the score in "{found.unit}"'
        return Claim(result, found, None, reason)
    agreement = tolerance.compare(converted, reference, unit or found.unit, "the card's value")
    return Claim(result, found, agreement.agrees, agreement.reason)
