"""How well the catalog's runs support each claim."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...base.jsonable import Jsonable
from ...base.messages import plural
from ...contracts.hidden_reference import full_id
from ...results.record import REPORTED, Item
from ..index import lookups

# From the weakest to the strongest; a dispute outweighs all.
STATUSES = (REPORTED, "replayed", "reproduced", "independent", "disputed")


@dataclass(frozen=True)
class Standing(Jsonable):
    """`implementations` counts those that reproduce the claim and are not copies of each other."""

    contract: str
    status: str
    implementations: int = 0
    reproduced: tuple[str, ...] = ()
    differing: tuple[str, ...] = ()
    # Runs that neither confirm nor dispute: of new systems, under a hidden reference, with
    # predictions that came with their code, or of outputs that were made elsewhere.
    replayed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    made_elsewhere: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        if self.status == "independent":
            return f"reproduced independently by {plural(self.implementations, 'implementation')}"
        if self.status == "disputed":
            total = len(self.differing + self.reproduced)
            return f"disputed by {len(self.differing)} of {plural(total, 'run')}"
        return self.status

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "summary": str(self)}


def copied_note(subject: str, file: str) -> str:
    return (
        f"{subject} shows no execution, since its predictions were already in {file}. It neither "
        "confirms nor disputes a claim. If that file is an earlier output, take it out of the code "
        "and run again."
    )


def _counts_as(run: Item) -> str | None:
    is_scored = run.verdict in ("reproduced", "differs", "verified", "replayed")
    if is_scored and (run.copied or run.other_outputs or run.verdict == "replayed"):
        return "verified"
    return run.verdict if is_scored else None


def _notes(run: Item) -> Iterator[str]:
    if run.copied:
        yield copied_note(f"The run {run.id}", run.copied)
    elif run.other_outputs and run.verdict == "differs":
        yield (
            f"The run {run.id} does not reach the claim. It is no dispute, since its outputs are "
            "not those that the contract pins."
        )
    elif run.replayed and run.verdict == "differs":
        yield f"The run {run.id} executed nothing. It scored outputs that were made elsewhere."


def standing_of(contract: str, runs: list[Item]) -> Standing:
    runs = list(filter(_counts_as, runs))
    agree, differ, other = (
        tuple(run.id for run in runs if _counts_as(run) == verdict)
        for verdict in ("reproduced", "differs", "verified")
    )
    implementations = len(agree)
    if implementations > 1:
        from ..code_similarity import families

        implementations = max(len(families([r.likeness or "" for r in runs if r.id in agree])), 1)
    reached = (True, other, agree, implementations > 1, differ)
    status = [name for name, holds in zip(STATUSES, reached, strict=True) if holds][-1]
    notes = tuple(note for run in runs for note in _notes(run))
    made_elsewhere = tuple(run.id for run in runs if run.replayed)
    return Standing(contract, status, implementations, agree, differ, other, notes, made_elsewhere)


def standings(source: lookups.Source, contracts: Iterable[str]) -> dict[str, Standing]:
    """If the catalog has the full contract, its runs count for the hidden version too."""
    names = {contract: {contract, full_id(contract)} for contract in contracts}
    runs: dict[str, list[Item]] = {iri: [] for both in names.values() for iri in both}
    for item in lookups.users_of(source, runs).values():
        if item.kind == "run":
            for used in item.uses.keys() & runs.keys():
                runs[used].append(item)
    return {
        contract: standing_of(contract, [run for iri in sorted(both) for run in runs[iri]])
        for contract, both in names.items()
    }
