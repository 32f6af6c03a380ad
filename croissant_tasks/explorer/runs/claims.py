"""Words a contract's claims, and a run's verdict on them, in the site's unit and digits. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from ...base.messages import agree, plural
from ...base.units import proportion_scale
from ...cards.model.contract import ReferenceScore
from ...contracts.frozen import FrozenContract
from ...results.record import Item, ScoreRecord
from ...results.setting import metric_among
from ...runs.record import Run
from ...runs.verification.references import claims, reference_axis
from ...scoring.tolerance import bounds
from .. import digits

MAX_SUBTASKS = 1_000


class Tolerance(NamedTuple):
    """A claim with all the digits that decide agreement, how far off a run may be, and why."""

    centre: str
    margin: str
    rule: str


class Cell(NamedTuple):
    """`status` is that of the reference axis, for this one claim."""

    score: str = ""
    claim: str = ""
    status: str = ""


def tolerance(reference: ReferenceScore, unit: str | None) -> Tolerance:
    centre, half = (_scaled(number, unit) for number in bounds(reference))
    place = max(_deciding_place(half), int(centre.as_tuple().exponent))
    label = "points" if proportion_scale(unit) else digits.unit_label(unit)
    shown = f"{half:.2g}"
    margin = f"{digits.show_spread(float(shown), None)} {label}".rstrip()
    rules = {
        "rounding": "it must round to",
        "interval": (
            f"a {reference.confidence * 100:g}% interval of "
            f"{plural(len(reference.values), 'run')} around"
        ),
    }
    rule = rules.get(reference.tolerance, f"{reference.tolerance}, around")
    return Tolerance(_written(centre, place, unit), margin, rule)


def _scaled(number: Decimal, unit: str | None) -> Decimal:
    return number.scaleb(2) if proportion_scale(unit) == 1 else number


def _deciding_place(half: Decimal) -> int:
    return min(half.adjusted(), -2) if half else -6


def _written(number: Decimal, place: int, unit: str | None) -> str:
    label = "%" if proportion_scale(unit) else f" {digits.unit_label(unit)}".rstrip()
    return f"{number:z,.{max(-place, 0)}f}{label}"


class Judged:
    """A run's scores beside the claims that its verdict compared them with."""

    def __init__(
        self, item: Item, run: Run, contract: FrozenContract | None, scores: Sequence[ScoreRecord]
    ) -> None:
        self._item, self._run, self._scores = item, run, scores
        self._claims = []
        # The verdict is the index's. It is only reworded, and only if it is found again here.
        if contract and scores:
            axis = reference_axis(contract, run, run.score)
            if [axis.status, axis.reason] == item.axes["reference"]:
                references = (r for r in contract.references if r.scale == contract.scale)
                self._claims = list(zip(claims(contract, run, run.score), references, strict=False))

    def axes(self) -> Iterator[tuple[str, str, str]]:
        """Each axis's name, status and reason."""
        for name, (status, reason) in self._item.axes.items():
            if name == "replay" and (score := self._run.score):
                shown = digits.show_number(score.value, score.unit)
                label = digits.unit_label(score.unit)
                reason = reason.replace(str(score), f"{score.metric} {shown} {label}".rstrip())
            yield name, status, (name == "reference" and self._reference()) or reason

    def _reference(self) -> str | None:
        if not self._claims:
            return None
        if len(self._claims) > 1:
            differing = sum(claim.status == "fail" for claim, _ in self._claims)
            if differing:
                return (
                    f"{differing} of {plural(len(self._claims), 'claim')} "
                    f"{agree(differing, 'differs', 'differ')}, as the table of scores shows"
                )
        claim, reference = next(
            (pair for pair in self._claims if pair[0].status == "unknown"), self._claims[0]
        )
        own = self._unit(claim.metric)
        is_one = len(self._claims) == 1 or claim.status == "unknown"
        if not is_one or claim.value is None or claim.reported is None:
            return None
        unit = reference.unit or own
        terms, half = tolerance(reference, unit), _scaled(bounds(reference)[1], unit)
        value, claimed = (_scaled(Decimal(repr(n)), own) for n in (claim.value, claim.reported))
        # A score that is far off needs no more digits than show that.
        ours = _written(value, _deciding_place(max(half, abs(value - claimed) / 10)), own)
        where = "within" if claim.status == "pass" else "more than"
        of = "of" if claim.status == "pass" else "from"
        # What the verdict adds about the seed or the scale holds no score.
        tails = (claim.reason.partition(mark)[1:] for mark in (", but the claim", "; at bounded"))
        tail = "".join("".join(each) for each in tails)
        part = f"{claim.subtask}: " if claim.subtask else ""
        return f"{part}{ours} is {where} {terms.margin} {of} the claim, {terms.centre}{tail}"

    def _unit(self, metric: str) -> str | None:
        scores = self._run.score.scores if self._run.score else ()
        return next((score.unit for score in scores if score.metric == metric), None)

    def table(self) -> dict[str, list[Cell]]:
        """A row for all records, under the empty name, then one for each subtask."""
        names = [score.metric for score in self._scores]
        claimed = {
            (metric_among(claim.metric, names), claim.subtask or ""): (claim, reference)
            for claim, reference in self._claims
        }

        def cell(score: ScoreRecord, part: str, shown: str) -> Cell:
            claim, reference = claimed.get((score.metric, part), (None, None))
            if not (claim and reference and claim.reported is not None):
                return Cell(shown)
            written = None if reference.value is None else _plain(reference.value)
            text = digits.show_number(claim.reported, self._unit(claim.metric), written)
            return Cell(shown, text, claim.status)

        return {
            part: [cell(*pair) for pair in zip(self._scores, [part] * len(row), row, strict=True)]
            for part, row in by_subtask(self._scores).items()
        }


def _plain(number: Decimal | float | None) -> str:
    """Without the noise of a float that a source wrote out, as in 92.80000000000001."""
    return f"{float(number):.12g}" if number and len(str(number)) > 14 else str(number)


def by_subtask(scores: Sequence[ScoreRecord]) -> dict[str, list[str]]:
    """Each score as text: on all records, under the empty name, and on each subtask."""
    parts = sorted({part for score in scores for part in score.subtasks})[:MAX_SUBTASKS]

    def text(score: ScoreRecord, part: str) -> str:
        value = score.subtasks.get(part) if part else score.value
        written = None if score.verified else _plain(value) if part else score.text
        return "" if value is None else digits.show_number(value, score.unit, written)

    return {part: [text(score, part) for score in scores] for part in ("", *parts)}
