"""Hides or reveals a contract's reference in a catalog, and says what the catalog then shows."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from ...base.paths import host_of
from ...base.units import in_unit
from ...cards.card import Card
from ...cards.file_table import Role
from ...cards.identity import card_id
from ...cards.model.contract import ReferenceScore
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import commitment, hidden_id, is_secret, revealed, salted
from ...errors import CroissantTasksError
from ...results.record import ScoreRecord
from ...results.setting import metric_among, ranked_metrics
from ...scoring import tolerance
from .. import layout
from ..index import lookups
from ..index.index import Index, Snapshot
from ..layout import COPY
from .add import add
from .transaction import RunTerms

_PUBLISHED = "A site, release or server stays as it was until you write it again."


def salted_as_in(folder: Path, contract: Card) -> Card:
    """The contract with a salt. If the catalog's copy has one already, its runs depend on that."""
    with Index(folder).reading() as snapshot:
        held = [card for _, card in _own_copies(snapshot, contract)]
    contract = salted(contract, *held)
    for card in held:
        if commitment(card) not in (None, commitment(contract)):
            raise CroissantTasksError(
                f"{card.path} is this contract with another salt, so it would refuse runs of a new "
                f'hidden version. Name the catalog\'s copy instead: "{card.id}".'
            )
    return contract


def hide(folder: Path, contract: Card) -> Iterator[str]:
    """`contract` has its salt. Yields what the user must know."""
    _update(folder, contract)
    with Index(folder).reading() as snapshot:
        files = snapshot.database.having(card_id(contract), Role.OWNS)
        # Of several cards with one id, answers show the first, and those that were renamed.
        shown = [file for at, file in enumerate(files) if not at or file.renamed]
        public = [snapshot.index.path(f.path) for f in shown if not is_secret(snapshot.card(f))]
        telling = _telling_scores(snapshot, FrozenContract.of(contract))
    for path in public:
        yield f"The catalog at {folder} STILL SHOWS the reference, since {path} states it."
    if files and not public:
        yield (
            f"The catalog at {folder} no longer states the reference. Its folder still holds it, so "
            f"keep that private. {_PUBLISHED}"
        )
    if origins := sorted({score.origin for score in telling} - {card_id(contract)}):
        yield (
            f"Scores in the catalog at {folder} STILL GIVE THE REFERENCE AWAY, since they come from "
            "the contract's own solution or agree with it. To remove them: ct catalog remove "
            f"{shlex.join([*origins, '--catalog', str(folder)])}"
        )


def reveal(folder: Path, contract: Card) -> str:
    """`contract` is revealed already. Returns what the catalog shows now."""
    _update(folder, contract)
    with Index(folder).reading() as snapshot:
        files = snapshot.database.having(card_id(contract), Role.OWNS)
        held = snapshot.card(files[0]) if files else None
    if held is None:
        return f'The catalog at {folder} does not hold this contract. "ct catalog add" adds it.'
    if held.hash != contract.hash:
        return f"The catalog at {folder} does not show it, since {held.path} has its id."
    return f"The catalog at {folder} shows it, and compares its runs with it. {_PUBLISHED}"


def _own_copies(snapshot: Snapshot, contract: Card) -> Iterator[tuple[Path, Card]]:
    """The catalog's files that are this frozen contract, and that can be written."""
    for file in snapshot.database.having(card_id(contract), Role.OWNS):
        path = snapshot.index.path(file.path)
        if not file.bundled and not host_of(path):
            card = snapshot.card(file)
            if card.is_frozen and card.hash == contract.hash:
                yield path, card


def _update(folder: Path, contract: Card) -> None:
    """Makes the catalog's copies as secret as the contract is."""
    index = Index(folder)
    with index.writing():
        with Snapshot(index) as snapshot:
            copies = list(_own_copies(snapshot, contract))
            ids = (card_id(contract), hidden_id(contract.id))
            full, hidden = (snapshot.database.having(iri, Role.OWNS) for iri in ids)
        for path, card in copies:
            if commitment(card) is None or is_secret(card) != is_secret(contract):
                card = salted(card, contract)
                (card if is_secret(contract) else revealed(card)).save(path)
                layout.protect_from_git(folder)
    # An embedded copy or a hidden version cannot be edited, so the contract itself must join them.
    if full[0].rank == COPY if full else hidden and not is_secret(contract):
        add(folder, [contract], "refuse", RunTerms(), None)


def _telling_scores(snapshot: Snapshot, contract: FrozenContract) -> list[ScoreRecord]:
    metrics = ranked_metrics(contract.evaluator)

    def agrees(score: ScoreRecord, reference: ReferenceScore) -> bool:
        name = metric_among(reference.metric, metrics)
        # A reported score may spell the primary metric in any way.
        if (score.secondary or name != next(iter(metrics))) and name != score.metric:
            return False
        unit = reference.unit or metrics[name or ""].unit
        found = score.value if reference.subtask is None else score.subtasks.get(reference.subtask)
        value = None if found is None else in_unit(found, score.unit or "", unit)
        return value is not None and tolerance.compare(value, reference, unit).agrees

    def tells(score: ScoreRecord) -> bool:
        is_own_solution = score.solution == contract.solution
        if is_own_solution and (score.solution or score.contract in (contract.id, contract.amends)):
            return True
        return any(agrees(score, reference) for reference in contract.references)

    return list(filter(tells, lookups.scores_of(snapshot, [contract.task or ""])))
