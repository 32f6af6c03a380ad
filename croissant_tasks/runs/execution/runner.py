"""Runs a contract: prepare, each stage in order, score. The record is saved after every step."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ...base.digests import file_hash
from ...base.llm import Model
from ...base.messages import first_few
from ...base.paths import PathLike
from ...base.progress import Log, silent
from ...cards.discovery import RUN_FILE
from ...cards.model.solution import Stage
from ...cards.resolver import CardLike, CatalogPath, Resolver
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import is_secret
from ...errors import CroissantTasksError, InputError
from ...process import nvidia, sandbox
from ...process.environment import Environment, environment_for
from ...process.gpu_memory import GpuMemory
from ...process.gpus import leased
from ...process.supervisor import require_linux
from ...scoring.grading import NOTHING_GRANTED, Grading
from ...scoring.measures import require_grading
from ...scoring.records import summarise
from ..outputs import score_outputs
from ..record import CODE, JUDGEMENTS, SCORES, Run, now
from ..scores import write_scores
from .job import Job, make_job
from .prepare import claim_folder, prepare
from .resume import resume_run
from .stage import execute


class ScoringNote(str):
    """A line of the log that the run's verdict has among its notes too."""


def run(
    card: CardLike,
    out: PathLike,
    *,
    solution: CardLike | None = None,
    subtask: str | None = None,
    seed: int | None = None,
    smoke: bool = False,
    resume: bool = False,
    secrets: Iterable[str] = (),
    model: Model | None = None,
    judgements: PathLike | None = None,
    isolate: bool | None = None,
    environment: PathLike | None = None,
    catalog: CatalogPath = None,
    log: Log = silent,
) -> Run:
    """Runs a contract's code, or another `solution`, and keeps the evidence in `out`.

    A stage that fails is recorded, not raised. `secrets` names the environment variables that the
    contract may have. `isolate` demands or declines bubblewrap; by default it is used if it works.
    `environment` is a virtual environment for the stages, in place of the one that is declared.
    An evaluator's judge is reached as `model`, for what the file `judgements` does not have.
    """
    job, folder = make_job(card, solution, Resolver(catalog), subtask), Path(out)
    require_commands(job)
    grading = Grading.of(secrets, model, judgements)
    require_secrets(job.plan.stages, grading.secrets)
    require_grading(job.contract.evaluator, grading)
    given = Environment.at(Path(environment)) if environment else None
    isolated = use_isolation(isolate, log)
    resuming = resume and (folder / RUN_FILE).exists()
    with locked_folder(folder, resuming):
        current = begin(job, folder, resuming, engine="local", seed=seed, smoke=smoke, log=log)
        return complete(current, job.contract, isolated, log, given, grading)


def begin(
    job: Job, folder: Path, resuming: bool, *, engine: str, seed: int | None, smoke: bool, log: Log
) -> Run:
    """Fills the folder for a new run, or picks up the interrupted run that is in it."""
    if not job.was_frozen:
        log('The contract is not frozen, so it is pinned as it stands now. See "ct freeze".')
    if job.contract.secret_truth:
        log("This run holds the secret truth of a competition. Never share its folder.")
    elif is_secret(job.contract.card):
        is_own = job.system.id == job.contract.solution
        also = ", and its score is likely the reference" if is_own else ""
        log(f"This run holds the hidden reference{also}. Share only runs of the hidden version.")
    if job.contract.labels_note:
        log(ScoringNote(job.contract.labels_note))
    if resuming:
        current = resume_run(job, folder, seed, smoke, log)
    else:
        log("Checking the data and code")
        chosen = (job.contract.seed or 0) if seed is None else seed
        current = prepare(job, folder, engine=engine, seed=chosen, smoke=smoke, log=log)
        if current.withheld:
            log(f"The truth is held out, so stages do not get {first_few(current.withheld, 3)}")
    if current.status == "unfinished":
        current.save()
    return current


def require_commands(job: Job) -> None:
    for stage in job.plan.stages:
        if job.code is None and job.contract.accepts_outputs:
            own = ', or replay its own with "ct reproduce"' if job.contract.outputs else ""
            raise CroissantTasksError(f"The contract has no code. Give it --outputs{own}.")
        if job.code is None or not stage.command:
            raise CroissantTasksError(
                f'Nothing says how to run the stage "{stage.name}". Name a solution (--solution) '
                'whose implementation has a "codeRepository" and a "command".'
            )


def require_secrets(stages: Iterable[Stage], granted: Collection[str]) -> None:
    for stage in stages:
        Grading(granted).secret_values(stage.secrets, f'The stage "{stage.name}"')


def use_isolation(wanted: bool | None, log: Log) -> bool:
    require_linux()
    isolated = wanted is not False and sandbox.available()
    if wanted and not isolated:
        raise CroissantTasksError(f"Isolation needs bubblewrap (bwrap). {sandbox.obstacle()}")
    if not isolated:
        why = "That was asked for, with --no-isolate." if wanted is False else sandbox.obstacle()
        log(f"Not isolated: stages can reach your files and the network. {why}")
    return isolated


@contextmanager
def locked_folder(folder: Path, exists: bool) -> Iterator[None]:
    """Locks a run folder against other runners. The kernel releases the lock if we are killed."""
    made = not exists and claim_folder(folder)
    with ExitStack() as held:
        # Where there is no fcntl no stage runs, and a folder is only filled once.
        with suppress(ImportError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CroissantTasksError(f"{folder} is in use by another run.") from None
        try:
            yield
        finally:
            if made and not any(folder.iterdir()):
                folder.rmdir()


def complete(
    current: Run,
    contract: FrozenContract,
    isolated: bool,
    log: Log,
    given: Environment | None,
    grading: Grading,
) -> Run:
    """Runs every step that is left."""
    while current.status == "unfinished":
        current = advance(current, contract, isolated, log, given, grading)
    return current


def advance(
    current: Run,
    contract: FrozenContract,
    isolated: bool,
    log: Log,
    given: Environment | None = None,
    grading: Grading = NOTHING_GRANTED,
) -> Run:
    """Runs the next stage or, after the last one, the evaluator. Then saves the record."""
    number, stages = len(current.stages), contract.plan_for(None, current.system.stages).stages
    if number == len(stages):
        current = score_run(current, contract, log, grading)
    else:
        environment = given or environment_for(
            current.system.requirements, current.folder / CODE, log
        )
        log(f"Stage {number + 1} of {len(stages)}: {stages[number].name}")
        current = replace(current, platform=current.platform or environment.describe())
        current = _execute_on_gpus(current, contract, stages[number], environment, isolated, log)
    current.save()
    return current


def _execute_on_gpus(
    current: Run,
    contract: FrozenContract,
    stage: Stage,
    environment: Environment,
    isolated: bool,
    log: Log,
) -> Run:
    """Holds the budget's GPUs, if it has any, while the stage runs. Then records what they were."""
    with leased(contract.budget.gpus or 0, log) as lease, GpuMemory(lease.gpus) as memory:
        environment = replace(environment, devices=lease.variables)
        current = execute(current, contract, stage, environment, isolated, log)
    if not contract.budget.gpus:
        return current
    record = replace(
        current.stages[-1],
        gpus=len(lease.devices),
        gpu_models=tuple(sorted({gpu.name for gpu in lease.gpus})),
        gpu_driver=nvidia.driver() if lease.devices else None,
        peak_gpu_memory=memory.peak,
    )
    return replace(current, stages=(*current.stages[:-1], record))


def score_run(
    current: Run, contract: FrozenContract, log: Log, grading: Grading = NOTHING_GRANTED
) -> Run:
    grading = replace(grading, evidence=current.folder / JUDGEMENTS, log=log)
    try:
        table = score_outputs(current, contract, grading=grading)
        score = summarise(table)
    except InputError as error:
        return current.failed(str(error))
    for note in score.notes:
        log(ScoringNote(note))
    write_scores(table, current.folder / SCORES)
    made = [name for name in (SCORES, JUDGEMENTS) if (current.folder / name).exists()]
    files = {**current.files, **{name: file_hash(current.folder / name) for name in made}}
    return replace(current, status="finished", score=score, files=files, ended_at=now())
