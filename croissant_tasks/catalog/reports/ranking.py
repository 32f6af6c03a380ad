"""Puts a board's entries in order, and gives them ranks. No I/O.

One result can be on a board three times: as a reported score, as the claim that was made from it,
and as the run that repeats that claim. The three share a rank, and take up one place.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from ...base.units import convert
from ...results.numbers import read_number
from ...scoring.tolerance import is_within, rounding_margin
from .board import Entry

# Too many scores would round to a claim of 1 or of 0.9.
_FEWEST_DIGITS = 3


def in_order(entries: list[Entry], lower: bool | None, unit: str | None) -> tuple[Entry, ...]:
    """The best first, with ranks if the direction is known. `unit` is that of their values."""
    numbers = [entry for entry in entries if entry.value is not None]
    # For each entry that only repeats another, by its `id`: the value that it is ranked by.
    levels: dict[int, float] = {}
    claims: dict[tuple[str | None, float], Entry] = {}
    for claim, level in _repeated_claims(numbers, unit):
        levels[id(claim)], claims[_contract(claim), level] = level, claim
    repeated = set(levels)
    for score, claim in _claimed_scores(numbers):
        levels[id(score)] = levels.get(id(claim), _rounded(claim))

    sign = 1 if lower else -1
    placed = [(levels.get(id(entry), _rounded(entry)), entry) for entry in entries]
    placed.sort(key=lambda p: (p[1].value is None, sign * p[0], not p[1].verified, p[1].system))
    ranks: dict[float, int] = {}
    ranked, ahead = [], 0
    for level, entry in placed:
        has_rank = lower is not None and entry.value is not None
        rank = ranks.setdefault(level, ahead + 1) if has_rank else None
        ahead += id(entry) not in levels
        met = claims.get((_contract(entry), level)) if _can_repeat(entry) else None
        ranked.append(replace(entry, rank=rank, repeats=met, is_repeated=id(entry) in repeated))
    return tuple(ranked)


def _rounded(entry: Entry) -> float:
    """Rounds a value, so that scores tie if they differ only by floating-point error."""
    return float(f"{entry.value or 0:.12g}")


def _contract(entry: Entry) -> str | None:
    """None for a reported score, and for a suite's average over several contracts."""
    found = {score.contract for score in entry.scores} - {None}
    return found.pop() if len(found) == 1 else None


def _can_repeat(entry: Entry) -> bool:
    return entry.verified and entry.status != "differs" and bool(_contract(entry))


def _repeated_claims(numbers: list[Entry], unit: str | None) -> Iterator[tuple[Entry, float]]:
    """Each claim that a run of its contract gives to the last digit, with that run's value.

    A claim of 96.1 is not ahead of the 96.07 that it was rounded from, so the two share a rank,
    unless another score lies between them.
    """
    runs = list(filter(_can_repeat, numbers))
    for claim in (entry for entry in numbers if runs and not entry.verified):
        stated = _rounded(claim)
        own = (_rounded(run) for run in runs if _contract(run) == _contract(claim))
        if (nearest := min(own, key=lambda level: abs(level - stated), default=None)) is None:
            continue
        low, high = sorted([nearest, stated])
        is_next = not any(low < _rounded(other) < high for other in numbers)
        if low == high or (is_next and _rounds_to(nearest, unit, claim)):
            yield claim, nearest


def _rounds_to(value: float, unit: str | None, claim: Entry) -> bool:
    written = Decimal(read_number(claim.text)[0] or 0)
    own = Decimal(repr(convert(value, unit, claim.scores[0].unit)))
    is_precise = len(written.as_tuple().digits) >= _FEWEST_DIGITS
    return is_precise and is_within(own, written, rounding_margin(written))


def _claimed_scores(numbers: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each reported score with the claim that its solution links to, if both cite the same number."""
    cited = [entry for entry in numbers if entry.source and not entry.verified]
    claims = {(_contract(e), e.source, _rounded(e)): e for e in cited if _contract(e)}
    for score in cited:
        for contract in score.scores[0].reproduces:
            if claim := claims.get((contract, score.source, _rounded(score))):
                yield score, claim
