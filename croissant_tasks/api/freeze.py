"""`ct freeze`: pins a contract, and writes it only if it then passes the frozen profile."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..base import resources
from ..base.paths import PathLike
from ..cards.card import Card
from ..cards.edit import moved, sealed
from ..cards.metrics import OF_ONE_CLASS, find_metric
from ..cards.model.contract import Contract
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..check.checker import check_cards, open_checked
from ..check.findings import CheckFailed, Finding, Report
from ..contracts import pins
from ..contracts.amendment import amended
from ..contracts.frozen import FrozenContract
from ..contracts.hidden_reference import commitment, hidden, is_secret, revealed, salted
from ..contracts.secret_truth import declared_secret, has_secret_truth, require_competition
from ..errors import CroissantTasksError, InputError
from ..scoring.evaluator import evaluate
from ..scoring.measures import each_metric

_LARGE_CODE_FILE = 20 * 2**20


@dataclass(frozen=True)
class Frozen:
    contract: Card
    hidden: Card | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        def summary(card: Card) -> dict[str, Any]:
            return {"id": card.id, "path": card.path and str(card.path), "hash": card.hash}

        hidden = self.hidden and summary(self.hidden)
        return {**summary(self.contract), "hidden": hidden, "notes": list(self.notes)}


def freeze(
    card: CardLike,
    out: PathLike | None = None,
    *,
    amend: str | None = None,
    id: str | None = None,
    hide_reference: bool = False,
    hide_truth: bool = False,
    reveal: bool = False,
    catalog: CatalogPath = None,
) -> Frozen:
    """Pins a contract and writes it to `out`, by default over itself.

    `amend` gives the reason for changing a frozen contract, and makes a new contract. With
    `hide_reference` the full contract stays in place, and `out` is the version for implementers.
    `reveal` makes a hidden reference public. Both also apply to the contract in `catalog`.

    `hide_truth` makes a competition. The full contract stays in place, `out` is the folder to
    publish, and `catalog` gets the contract so that it can score what entrants send.
    """
    resolver = Resolver(catalog)
    target = Path(out) if out else None
    if id and amend is None:
        logging.getLogger("croissant_tasks").warning("--id is ignored: it goes with --amend.")
    if reveal:
        if out or amend or hide_reference or hide_truth:
            raise CroissantTasksError("A reference is revealed in place, and by itself.")
        _write(secret := open_checked(card, resolver), [contract := revealed(secret)])
        return Frozen(contract, None, tuple(_reveal_in(catalog, contract)))
    draft = (
        open_checked(card, resolver) if amend is None else amended(resolver.open(card), amend, id)
    )
    if draft.kind != "contract":
        raise draft.error(f'Only contracts are frozen, and this is a {draft.kind}. See "ct new".')
    if hide_truth or has_secret_truth(draft):
        if hide_reference or commitment(draft):
            raise draft.error("A competition shows no reference, so leave --hide-reference out.")
        draft = declared_secret(draft)
    path = draft.path if hide_reference or hide_truth or not target else target
    if target and target.is_dir() and not hide_truth:
        raise CroissantTasksError(f"{target} is a folder. Name a file.")
    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
    if not draft.is_frozen:
        contract = pins.pinned(draft, resolver, path)
    elif path == draft.path:
        contract = draft
    else:
        contract = sealed(moved(draft, path), path)
        if contract.hash != draft.hash:
            raise CroissantTasksError(
                f"{draft.path} is already frozen, and its paths would change at {path}. "
                "Move its whole folder instead."
            )
    _require_frozen(contract, draft, catalog)

    notes = []
    view = FrozenContract.of(contract)
    try:
        if not view.evaluator.harness:
            each_metric(view.evaluator)
        view.plan_for(view.implementation, view.stages)
        if contract is not draft:
            _try_classes(view, resolver)
    except InputError as error:
        raise draft.error(str(error), "evaluator") from None
    if view.secret_truth:
        require_competition(contract)
        folder = (target or contract.folder / "public") if hide_truth else None
        return _competition(draft, contract, folder, catalog)
    if not view.references:
        notes.append("There is no referenceScore, so runs can be verified but never reproduced.")
    notes += _weights_in_code(view)
    public = None
    if hide_reference:
        contract = _salted(contract, catalog)
        public = hidden(contract, target or (path and path.with_suffix(".hidden.jsonld")))
        if not public.read(Contract).holds_out_truth:
            notes.append(
                'The contract says "heldOut": false, so solutions will still see the truth.'
            )
    _write(draft, [contract, *([public] if public else [])])
    if public:
        notes += _hide_in(catalog, contract, draft)
    return Frozen(contract, public, tuple(notes))


def _competition(draft: Card, contract: Card, out: Path | None, catalog: CatalogPath) -> Frozen:
    from ..catalog.catalog import Catalog
    from .competition import publishing

    if out is None:
        _write(draft, [contract])
        return Frozen(
            contract, None, ("It is a competition. --hide-truth writes what to publish.",)
        )
    with publishing(contract, Resolver(catalog), out) as (public, notes):
        _write(draft, [contract])
    if catalog:
        Catalog(catalog).add(contract.path or contract)
        notes.append(f"The catalog at {Path(catalog)} can now score submissions. Keep it private.")
    return Frozen(contract, public, tuple(notes))


def _weights_in_code(contract: FrozenContract) -> Iterator[str]:
    code = contract.implementation
    for name in code.files if code else ():
        path = contract.card.folder / ((code and code.repository) or "") / name
        if path.is_file() and path.stat().st_size > _LARGE_CODE_FILE:
            yield (
                f'"{name}" is large, and every run will hold a copy. If it is a model\'s weights, list '
                'it under "models".'
            )


def _existing(catalog: CatalogPath) -> Path | None:
    return Path(catalog) if catalog and Path(catalog).is_dir() else None


def _salted(contract: Card, catalog: CatalogPath) -> Card:
    from ..catalog.storage.references import salted_as_in

    folder = _existing(catalog)
    return salted_as_in(folder, contract) if folder else salted(contract)


def _hide_in(catalog: CatalogPath, contract: Card, before: Card) -> Iterator[str]:
    """Hides the reference in the catalog too, and yields each place that still shows it."""
    from ..catalog.storage.references import hide

    claimed = {str(reference.value) for reference in contract.read(Contract).references}
    if claimed.intersection(re.findall(r"\d+(?:\.\d+)?", contract.label)):
        yield f'The hidden version keeps the name "{contract.label}", which quotes the reference.'
    if before.is_frozen and not is_secret(before):
        yield "Runs, archives and embedded copies made until now still hold the reference."
    if folder := _existing(catalog):
        yield from hide(folder, contract)
    else:
        yield _unchanged(catalog, "STILL SHOWS the reference")


def _reveal_in(catalog: CatalogPath, contract: Card) -> Iterator[str]:
    from ..catalog.storage.references import reveal

    yield f"The reference in {contract.path or 'this card'} may be shared now."
    folder = _existing(catalog)
    yield reveal(folder, contract) if folder else _unchanged(catalog, "still hides the reference")


def _unchanged(catalog: CatalogPath, effect: str) -> str:
    cause = f"There is no catalog at {Path(catalog)}" if catalog else "No catalog was named"
    return (
        f"{cause}. One that holds this contract {effect}, until you repeat this with its --catalog."
    )


def _try_classes(contract: FrozenContract, resolver: Resolver) -> None:
    """Scores the truth against itself, to learn whether the metric needs a "positive" or "average"."""
    evaluator = contract.evaluator
    metric = find_metric(evaluator.metric)[0]
    is_per_class = metric and metric.id in OF_ONE_CLASS and not evaluator.implementation
    is_per_class = is_per_class and not evaluator.harness
    if is_per_class and evaluator.truth_field:
        from ..datasets.scope import ScopeReader
        from ..tables.reader import from_records

        records = ScopeReader(contract.data_scope, resolver, evaluator).truths()
        truth = from_records(records, "The truth", str)
        own = each_metric(evaluator).values()
        plain = replace(next(iter(own)), extract=evaluator.extract_truth, on_duplicate="error")
        evaluate(replace(plain, prediction_field=evaluator.truth_field), truth, truth)


def _require_frozen(contract: Card, draft: Card, catalog: CatalogPath) -> None:
    """An error that the draft has too is shown at its line there, since that is the author's file."""

    def faults(card: Card) -> Report:
        report = check_cards(card, profile="frozen", catalog=catalog)
        # A term that means nothing today could be defined later, which would change the hash.
        found = (
            f._replace(severity="error") if f.code.endswith("-term") else f for f in report.findings
        )
        return report._replace(findings=tuple(found))

    report = faults(contract)
    if report.conforms:
        return
    own = faults(draft).errors

    def placed(fault: Finding) -> Finding:
        unplaced = fault._replace(path=str(draft.source.path), line=1, column=1, excerpt="")
        return next((found for found in own if found.message == fault.message), unplaced)

    raise CheckFailed(report._replace(findings=tuple(map(placed, report.errors))))


def _write(draft: Card, cards: list[Card]) -> None:
    changed = [card for card in cards if card is not draft and card.path]
    if len({card.path.resolve() for card in cards if card.path}) < sum(bool(c.path) for c in cards):
        raise CroissantTasksError("The hidden version needs a file of its own. Name another.")
    for card in changed:
        assert card.path is not None
        was_frozen = draft.is_frozen or draft.read(Contract).amends
        if card.path.resolve().is_relative_to(resources.CATALOG) and was_frozen:
            raise CroissantTasksError(
                "The bundled catalog is read-only. Work on a copy of the card."
            )
        if card.path != draft.path and card.path.exists():
            existing = Resolver().read(card.path)
            if existing is None or existing.id != card.id:
                raise CroissantTasksError(f"{card.path} holds something else. Name another file.")
    for card in changed:
        card.save(card.path or "")
