"""Verifies a run: choose the contract to trust, look at the files, replay the score, judge.

The run's solution is never run. A command evaluator is run only under a contract that the
verifier named or holds in a catalog, and only if the run's copy of it is what that contract pins.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ...base.paths import PathLike
from ...cards.card import Card, known_card, read_card
from ...cards.discovery import RUN_FILE
from ...cards.model.contract import Contract
from ...cards.resolver import CardLike, CatalogPath, Resolver, several
from ...check.checker import check_cards, open_checked
from ...contracts.code import is_pinned_code
from ...contracts.hidden_reference import commitment
from ...contracts.pins import derived_id, runnable_subtasks
from ...contracts.plan import Plan, plan
from ...errors import CardError, CroissantTasksError, InputError
from ...scoring.schema import check_schema
from .. import archive
from ..execution.prepare import frozen_contract
from ..folder import damaged_files, file_problem, unlisted_files
from ..outputs import read_predictions, score_outputs
from ..record import CONTRACT, EVALUATOR, OUTPUTS, TRUTH, Run, run_card
from .axes import Observed, judge, pinned_data
from .verdict import Verdict, unreadable

Trust = Literal["named", "catalog", "run"]

# A contract's copy is judged by its content; whether its sources are at hand here is no matter.
_ELSEWHERE = ("missing-file", "dangling-reference", "id-conflict", "wrong-hash", "bad-path")


def verify(
    run: PathLike,
    *,
    contract: CardLike | None = None,
    keys: Iterable[PathLike] = (),
    catalog: CatalogPath = None,
) -> Verdict:
    """Judges a run's folder or archive. With `keys`, one of them must have signed the run."""
    resolver = Resolver(catalog)
    named = None if contract is None else resolver.open_task(contract)
    try:
        with archive.opened(Path(run)) as folder:
            return _verify(folder, named, [Path(key) for key in several(keys)], resolver)
    except archive.UnsafeArchive as error:
        return unreadable(str(error))


def contract_of(run: Run, named: CardLike | None, resolver: Resolver) -> Card:
    """The frozen contract that `verify` judges a run by, where it lies with its data and code."""
    if named:
        return frozen_contract(resolver.open_task(named), resolver)
    held = resolver.by_id(run.contract)
    return frozen_contract(held.card if held else read_card(run.folder / CONTRACT), resolver)


def _trusted(card: Card, resolver: Resolver, run: Run) -> Card:
    if card.kind not in ("contract", "problem"):
        raise CroissantTasksError(f"{card.source.path} is a {card.kind} card, not a contract.")
    recorded = card.root.text("contentHash")
    if recorded is None:
        parts = runnable_subtasks(card.root).items() if card.kind == "problem" else ()
        subtask = next((name for name, node in parts if derived_id(node) == run.contract), None)
        return frozen_contract(open_checked(card, resolver), resolver, subtask)
    if fault := _contract_fault(card):
        raise CroissantTasksError(f"{card.source.path} cannot be trusted: it {fault}.")
    return card


def _contract_fault(card: Card) -> str | None:
    if known_card(card).kind != "contract" or card.root.text("contentHash") != card.hash:
        return "has changed since it was frozen"
    # Without a path, the check follows nothing that the card names on this disk.
    errors = check_cards(Card.from_dict(card.to_dict()), ignore=_ELSEWHERE).errors
    if errors := tuple(error for error in errors if error.path == "<card>"):
        return f"is not well formed: {errors[0].message}"
    view = Contract.read(card.root)
    return None if view.data_scope and view.evaluator and view.stages else "is not fully pinned"


def _verify(folder: Path, named: Card | None, keys: list[Path], resolver: Resolver) -> Verdict:
    if (folder / RUN_FILE).is_symlink():
        return unreadable(f"{RUN_FILE} is a link")
    try:
        card = run_card(folder)
        run = Run.read(card)
        faults = [] if card.hash == card.root.text("contentHash") else [f"{RUN_FILE} has changed"]
    except CardError as error:
        return unreadable(f"{RUN_FILE}:{error.line}: {error.message}")
    own, own_fault = _own_contract(folder)
    faults += [f"{CONTRACT} {own_fault}"] if own_fault else []

    trust: Trust = "named"
    trusted = named and _trusted(named, resolver, run)
    if trusted is None and (held := resolver.by_id(run.contract)) and held.is_a("Contract"):
        trust, trusted = "catalog", _trusted(held.card, resolver, run)
    if trusted is None:
        trust, trusted = "run", own
    if trusted is None:
        return replace(unreadable(faults[-1]), run=run.id, contract=run.contract)
    contract = Contract.read(trusted.root)
    if own and (mismatch := _mismatch(run, own, trusted)):
        faults.append(mismatch)
    elif own and own.hash != trusted.hash and contract.data_scope:
        # The hidden version withholds the truth unless the contract says otherwise.
        held_out = contract.data_scope.held_out is not False
        contract = replace(contract, data_scope=replace(contract.data_scope, held_out=held_out))
    try:
        steps = plan(contract)
    except InputError as error:
        return replace(unreadable(str(error)), run=run.id, contract=run.contract)

    signer = None
    if keys:
        from ..signature import signature_check

        signer, fault = signature_check(folder, keys)
        faults += [fault] if fault else []
    seen = Observed(damaged_files(run), tuple(faults), signer, trust != "run")
    seen = _replayed(run, contract, steps, seen, trust)
    notes = list(seen.replayed.notes) if seen.replayed else []
    if strays := unlisted_files(run):
        notes.append(
            f"{len(strays)} files here are no part of the run, and were ignored, such as {strays[0]}."
        )
    if not keys and not file_problem(folder, archive.SIGNATURE):
        notes.append(
            "The run carries a signature, which was not checked. --key FILE.pub does that."
        )
    if trust == "run":
        notes.append(
            "No contract was named and the catalog has none of this id, so the run was judged by "
            f"its own copy. Compare its hash with one that you trust: {trusted.hash}"
        )
    axes = judge(contract, steps, run, seen)
    return Verdict(axes, run.id, contract.id, trusted.hash, trust, seen.replayed, tuple(notes))


def _own_contract(folder: Path) -> tuple[Card | None, str | None]:
    try:
        fault = file_problem(folder, CONTRACT)
        card = None if fault else read_card(folder / CONTRACT)
        fault = _contract_fault(card) if card else fault
    except CardError as error:
        return None, f"cannot be read: {error.message}"
    return (None, fault) if fault else (card, None)


def _mismatch(run: Run, own: Card, trusted: Card) -> str | None:
    if (own.hash, own.id, own.root.reference("task")) != (
        run.contract_hash,
        run.contract,
        run.task,
    ):
        return f"{CONTRACT} is not the contract that the run recorded"
    reference = own.root.node("referenceScore")
    opens = (
        reference
        and reference.has("commitment")
        and reference.text("commitment") == commitment(trusted)
    )
    if own.hash == trusted.hash or opens:
        return None
    from ...cards.diff import differences

    change = next((d for d in differences(trusted.root, own.root) if d.where != "contentHash"), "")
    return (
        f"{CONTRACT} ({own.hash[:12]}) is not the trusted contract ({trusted.hash[:12]}): {change}"
    )


def _replayed(run: Run, contract: Contract, steps: Plan, seen: Observed, trust: Trust) -> Observed:
    scored = OUTPUTS + steps.predictions
    if scored not in run.files or file_problem(run.folder, scored):
        return replace(seen, not_replayed="there are no predictions to score")
    if (
        TRUTH in seen.damaged
        or TRUTH not in run.files
        or (not run.smoke and run.files[TRUTH] != pinned_data(contract)[TRUTH])
    ):
        return replace(seen, not_replayed=f"{TRUTH} is not the contract's truth")
    try:
        table = read_predictions(run.folder, contract, steps)
    except InputError as error:
        return replace(seen, output_fault=str(error))
    try:
        check_schema(table, contract.output_fields)
    except InputError as error:
        seen = replace(seen, output_fault=str(error))
    if refusal := _refusal(run, contract, seen, trust):
        return replace(seen, not_replayed=refusal)
    try:
        return replace(seen, replayed=score_outputs(run.folder, contract, steps, table))
    except InputError as error:
        return replace(seen, output_fault=seen.output_fault or str(error))
    except CroissantTasksError as error:
        return replace(seen, not_replayed=str(error))


def _refusal(run: Run, contract: Contract, seen: Observed, trust: Trust) -> str | None:
    code = contract.evaluator.implementation if contract.evaluator else None
    if code is None:
        return None
    if trust == "run":
        return (
            "the evaluator is a command, which runs only from a contract that you name (--contract)"
        )
    intact = not any(name.startswith(EVALUATOR) for name in seen.damaged)
    return (
        None
        if intact and is_pinned_code(code, run.under(EVALUATOR))
        else "the run lacks the pinned evaluator"
    )
