"""Sets up a run folder: the frozen contract, the code, the records and the truth, each with its hash."""

from __future__ import annotations

import shutil
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.digests import file_hash
from ...base.files import require_empty, write_text
from ...base.paths import is_local
from ...cards.card import Card
from ...cards.model.contract import Contract, Solution, Stage
from ...cards.node import Node
from ...cards.resolver import CardLike, Resolver
from ...check.checker import open_checked
from ...contracts.code import code_pins, is_pinned_code, take_code
from ...contracts.hidden_reference import unsalted
from ...contracts.pins import pinned
from ...contracts.plan import Plan, plan
from ...datasets.scope import Copies, ScopeReader
from ...errors import CroissantTasksError
from ...jsonld.namespaces import LOCAL_BASE
from ..record import CODE, CONTRACT, EVALUATOR, INPUTS, PRIVATE, TRUTH, Run, System, input_file, now

SMOKE_RECORDS = 20


@dataclass(frozen=True)
class Job:
    """A frozen contract, and the solution that is to run against it."""

    card: Card
    contract: Contract
    plan: Plan
    system: System
    code: Node | None
    was_frozen: bool


def frozen_contract(card: Card, resolver: Resolver, subtask: str | None = None) -> Card:
    """A draft is pinned as it stands, so that every run has a fixed contract to be judged by."""
    is_frozen = card.kind == "contract" and card.root.has("contentHash") and not subtask
    frozen = card if is_frozen else pinned(card, resolver, subtask=subtask)
    contract = Contract.read(frozen.root)
    if not (contract.id and contract.data_scope and contract.evaluator and contract.stages):
        raise frozen.root.error(
            'A contract needs an "@id", "dataScope", "evaluator" and "stages" to be run.'
        )
    return frozen


def make_job(
    card: CardLike, solution: CardLike | None, resolver: Resolver, subtask: str | None = None
) -> Job:
    given, solution = contract_and_solution(card, solution, resolver)
    frozen = frozen_contract(given, resolver, subtask)
    contract = Contract.read(frozen.root)
    other = None if solution is None else open_checked(solution, resolver)
    if other is not None and other.kind != "solution":
        raise CroissantTasksError(f"{other.source.path} is a {other.kind} card, not a solution.")
    if other is None or (other.id and other.id == contract.solution):
        if other is not None:
            _require_pinned(other, contract)
        code, steps = frozen.root.node("implementation"), plan(contract)
        named = resolver.follow(frozen.root, "solution")
        name = (named and named.text("name")) or (code and code.text("name")) or frozen.root.label
        system = System(contract.solution, name, (contract.id or "",))
    else:
        view = Solution.read(other.root)
        found = resolver.follow(other.root, "isBasedOn")
        if contract.task not in (view.problem, found and found.id):
            message = f'This solves "{view.problem}", and the contract is about "{contract.task}".'
            raise other.root.error(message, "isBasedOn")
        code = resolver.follow(other.root, "implementation")
        if view.implementation is None:
            raise other.root.error(
                'Add an "implementation" with a "codeRepository" and a "command".'
            )
        steps = plan(contract, view.implementation, view.stages)
        claims = tuple(
            (resolver.resolve(node) or node).id for node in other.root.nodes("reproduces")
        )
        own_id = other.id or LOCAL_BASE + f"solution-{other.hash[:12]}"
        system = System(own_id, other.root.label or own_id, claims)
    location = (code and code.text("codeRepository")) or ""
    system = replace(
        system,
        stages=tuple(Stage(stage.name, stage.command) for stage in steps.stages),
        repository=location if location and not is_local(location) else None,
        requirements=code.text("requirements") if code else None,
    )
    return Job(frozen, contract, steps, system, code, frozen is given)


def _require_pinned(solution: Card, contract: Contract) -> None:
    """A card with the id of the contract's solution must be that solution."""
    view, pins = Solution.read(solution.root), contract.implementation
    taken = [code_pins(code) for code in solution.root.nodes("implementation")]
    same_code = pins and taken and is_pinned_code(pins, taken[0].files)
    if not same_code or plan(contract, view.implementation, view.stages) != plan(contract):
        raise solution.root.error(
            "This has the id of the contract's own solution, but other code or commands. "
            'Give it an "@id" of its own.'
        )


def contract_and_solution(
    card: CardLike, solution: CardLike | None, resolver: Resolver
) -> tuple[Card, CardLike | None]:
    """A solution given alone runs against the claim that it reproduces, or else its problem."""
    given = open_checked(card, resolver)
    if given.kind != "solution" or solution is not None:
        return given, solution
    claims = given.root.nodes("reproduces")
    written = claims[0] if len(claims) == 1 else given.root.node("isBasedOn")
    found = resolver.resolve(written) if written else None
    if found is None or found != found.card.root:
        raise CroissantTasksError(
            "Name the contract to run, and give this card as the solution (--solution)."
        )
    return open_checked(found.card, resolver), given


def claim_folder(folder: Path) -> bool:
    """Says whether the folder had to be made."""
    existed = folder.exists()
    require_empty(
        folder,
        "A run is never overwritten: name another folder, or continue an unfinished run with --resume.",
    )
    folder.mkdir(parents=True, exist_ok=True)
    return not existed


def prepare(
    job: Job,
    folder: Path,
    resolver: Resolver,
    *,
    engine: str,
    seed: int,
    smoke: bool,
    with_code: bool,
) -> Run:
    """Fills an empty folder. If that fails, the folder is left empty."""
    try:
        return _prepare(job, folder, resolver, engine, seed, smoke, with_code)
    except BaseException:
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise


def _prepare(
    job: Job, folder: Path, resolver: Resolver, engine: str, seed: int, smoke: bool, with_code: bool
) -> Run:
    contract, root = job.contract, job.card.root
    unsalted(job.card).save(folder / CONTRACT, inline=True)
    if job.card.root.has("salt"):
        write_text(
            folder / PRIVATE, "This run's contract holds a reference that was hidden then.\n"
        )
    files = {CONTRACT: file_hash(folder / CONTRACT)}
    system = job.system
    if with_code and job.code:
        code = take_code(job.code, folder / CODE)
        files |= {CODE + name: digest for name, digest in code.files.items()}
        system = replace(system, revision=code.commit)
    for node in root.nodes("evaluator")[0].nodes("implementation"):
        files |= {EVALUATOR + n: d for n, d in take_code(node, folder / EVALUATOR).files.items()}

    (folder / INPUTS).mkdir()
    limit = SMOKE_RECORDS if smoke else None
    for key, evaluator in (("dataScope", contract.evaluator), ("trainingData", None)):
        for node in root.nodes(key):
            reader = ScopeReader(node, resolver, evaluator)
            name = input_file(reader.scope.name)
            truth = folder / TRUTH if evaluator else None
            unlabelled = evaluator is not None and contract.holds_out_truth
            copies = (
                Copies(None, folder / name, truth)
                if unlabelled
                else Copies(folder / name, None, truth)
            )
            pins = reader.pin(copies, limit)
            files[name] = pins.unlabelled_hash if unlabelled else pins.records_hash
            if evaluator:
                files[TRUTH] = pins.truth_hash
    return Run(
        folder=folder,
        id=uuid.uuid4().urn,
        contract=contract.id or "",
        contract_hash=job.card.hash,
        task=contract.task or "",
        system=system,
        status="unfinished",
        engine=engine,
        seed=seed,
        smoke=smoke,
        started_at=now(),
        files=files,
    )
