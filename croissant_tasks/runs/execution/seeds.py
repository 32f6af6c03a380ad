"""`ct run --repeat`: runs a contract with several seeds, and can make the scores its reference."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...base.json_text import Number
from ...base.messages import plural
from ...base.paths import PathLike
from ...base.progress import Log, silent
from ...base.units import in_unit
from ...cards.card import Card
from ...cards.edit import editable
from ...cards.model.contract import Contract, ReferenceScore
from ...cards.resolver import CardLike, Resolver
from ...check.checker import open_checked
from ...errors import CroissantTasksError, InputError
from ..record import Run, own_contract
from ..verification.references import score_for, unit_of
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
        _fill(opened, runs, options.get("log", silent))
    return runs


def _fill(card: Card, runs: tuple[Run, ...], log: Log) -> None:
    scores = [done.score for done in runs if done.score and not done.score.missing]
    if len(scores) < len(runs):
        raise InputError(
            "Not every run gave a score for all records, so the reference was not filled."
        )
    data = editable(card)
    if isinstance(data.get("referenceScore"), list):
        raise InputError(
            "The contract has several references, and --fill-reference fills just one."
        )
    reference = dict(data.get("referenceScore") or {})
    contract = own_contract(runs[0].folder)
    stated = next(iter(contract.references), ReferenceScore())
    found = [score_for(stated, score) for score in scores]
    own, numbers = found[0][0], [value for _, value in found if value is not None]
    if own is None or len(numbers) < len(runs):
        raise InputError(
            'The runs have no score for the reference\'s "metric" and "subtask", so it was not filled.'
        )
    unit = unit_of(stated, contract, scores[0], own)
    measured = (
        f"{plural(len(runs), 'run')} of this contract, with seeds {runs[0].seed} to {runs[-1].seed}"
    )
    if in_unit(0, own.unit, unit) is None:
        log(f'Scores cannot be converted to "{unit}", so the reference is now in "{own.unit}".')
        if "value" in reference:
            published = (
                f"{reference.get('source', 'The source')} gives {reference.pop('value')} {unit}"
            )
            measured = f"{published}; values from {measured}"
        unit = own.unit
    converted = (in_unit(number, own.unit, unit) for number in numbers)
    values = [value for value in converted if value is not None]
    if "value" in reference and "source" in reference:
        measured = f"{reference['source']}; values from {measured}"
    reference |= {"values": [Number(f"{float(value):.12g}") for value in values], "unit": unit}
    reference |= {"tolerance": "interval", "source": measured}
    if data.get("scale") == "bounded":
        # The paper's number is for another scale, and is not what these runs measure.
        reference.pop("value", None)
        reference["scale"] = "bounded"
    Card.from_dict({**data, "referenceScore": reference}, card.path).save(card.path or "")
