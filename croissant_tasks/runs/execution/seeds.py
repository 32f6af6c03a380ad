"""`ct run --repeat`: runs a contract with several seeds, and can make the scores its reference."""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import Any

from ...base.json_text import Number
from ...base.paths import PathLike
from ...base.units import in_unit
from ...cards.card import Card
from ...cards.edit import editable
from ...cards.model.contract import Contract
from ...cards.resolver import CardLike, Resolver
from ...check.checker import open_checked
from ...errors import CroissantTasksError, InputError
from ..record import Run
from .prepare import claim_folder
from .runner import run

MAX_REPEATS = 1_000


def repeat(
    card: CardLike, out: PathLike, times: int, *, fill_reference: bool = False, **options: Any
) -> tuple[Run, ...]:
    """Runs into `out/seed-N`, with the keyword arguments of `run`. Seeds count up from the first.

    `fill_reference` writes the scores into the contract's file, which must not be frozen yet.
    """
    if not 1 <= times <= MAX_REPEATS:
        raise CroissantTasksError(f"A run can be repeated from 1 to {MAX_REPEATS:,} times.")
    opened = open_checked(card, Resolver(options.get("catalog")))
    if fill_reference:
        if opened.kind != "contract" or opened.is_frozen or opened.path is None:
            raise CroissantTasksError(
                "Only the file of a contract that is not yet frozen can be filled."
            )
        if times < 2 or options.get("smoke"):
            raise CroissantTasksError("A reference needs at least two full runs.")
    if not options.get("resume"):
        claim_folder(Path(out))
    first = options.pop("seed", None)
    first = (opened.read(Contract).seed or 0) if first is None else first
    runs = tuple(
        run(opened, Path(out, f"seed-{s}"), seed=s, **options) for s in range(first, first + times)
    )
    if fill_reference:
        _fill(opened, runs)
    return runs


def _fill(card: Card, runs: tuple[Run, ...]) -> None:
    scores = [done.score for done in runs if done.score and not done.score.missing]
    if len(scores) < len(runs):
        raise InputError(
            "Not every run gave a score for all records, so the reference was not filled."
        )
    data = editable(card)
    reference = dict(data.get("referenceScore") or {})
    unit = reference.get("unit") or scores[0].unit
    values = [in_unit(score.value, score.unit, unit) or Decimal(0) for score in scores]
    measured = f"{len(runs)} runs of this contract, with seeds {runs[0].seed} to {runs[-1].seed}"
    if "value" in reference and "source" in reference:
        measured = f"{reference['source']}; values from {measured}"
    reference |= {"values": [Number(f"{float(value):.12g}") for value in values], "unit": unit}
    reference |= {"tolerance": "interval", "source": measured}
    if data.get("scale") == "bounded":
        # The paper's number is for another scale, and is not what these runs measure.
        reference = {key: value for key, value in reference.items() if key != "value"} | {
            "scale": "bounded"
        }
    Card.from_dict({**data, "referenceScore": reference}, card.path).save(card.path or "")
