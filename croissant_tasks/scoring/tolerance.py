"""Whether a score agrees with a reference. Pure, and exact in the digits that were written."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from decimal import Decimal

from ..base.messages import plural
from ..base.units import show_score
from ..cards.model.contract import ReferenceScore

# A score that should fall on a boundary may miss it by a float's rounding.
_NOISE = Decimal("1e-14")


@dataclass(frozen=True)
class Agreement:
    agrees: bool
    reason: str


def rounding_margin(written: Decimal) -> Decimal:
    """Half a unit of the last digit that was written."""
    return Decimal(5).scaleb(int(written.as_tuple().exponent) - 1)


def is_within(score: Decimal, centre: Decimal, half: Decimal) -> bool:
    return abs(score - centre) <= half + abs(centre) * _NOISE


def bounds(reference: ReferenceScore) -> tuple[Decimal, Decimal]:
    """The centre and half-width of the range of scores that agree, in the reference's unit."""
    values = reference.values
    if reference.tolerance == "interval":
        from scipy.special import stdtrit  # The quantile of t, without the slow scipy.stats.

        mean, n = statistics.mean(values), len(values)
        quantile = Decimal(float(stdtrit(n - 1, (1 + reference.confidence) / 2)))
        spread = quantile * statistics.stdev(values) * (1 + Decimal(1) / n).sqrt()
        return mean, max(spread, abs(mean) / 100)
    centre = statistics.mean(values) if reference.value is None else reference.value
    if reference.tolerance == "rounding":
        return centre, rounding_margin(centre)
    margin = reference.margin or Decimal(0)
    return centre, margin * abs(centre) if reference.tolerance == "relative" else margin


def stability(reference: ReferenceScore) -> str | None:
    """Repeated runs are stable if they span at most a tenth of the published value (or their mean)."""
    values = reference.values
    if len(values) < 2:
        return None
    published = statistics.mean(values) if reference.value is None else reference.value
    return "stable" if max(values) - min(values) <= abs(published) / 10 else "variable"


def compare(
    score: Decimal, reference: ReferenceScore, unit: str | None, name: str = "the reference"
) -> Agreement:
    """`score` is already in `unit`, the reference's. `name` is what the reason calls the reference."""
    centre, half = bounds(reference)
    agrees = is_within(score, centre, half)
    if reference.tolerance == "rounding":
        places = max(-int(centre.as_tuple().exponent), 0)
        # Two more digits, as far as a float has them.
        ours = show_score(Decimal(f"{score:.{max(min(places + 2, 15), places)}f}"), unit)
        verb = "rounds to" if agrees else "does not round to"
        return Agreement(agrees, f"{ours} {verb} {name}, {show_score(centre, unit)}")
    places = min(max(3 - half.adjusted(), 0), 17) if half else 6
    ours, middle = (show_score(Decimal(f"{n:.{places}f}"), unit) for n in (score, centre))
    rule = f"{reference.tolerance} tolerance"
    if reference.tolerance == "interval":
        level = f"{reference.confidence * 100:g}%"
        runs = plural(len(reference.values), f"{stability(reference)} run")
        rule = f"{level} interval of {runs}"
    where = "within" if agrees else "outside"
    return Agreement(agrees, f"{ours} is {where} {middle} ± {half:.4g} ({rule})")
