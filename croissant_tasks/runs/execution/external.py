"""Makes a run from outputs that were made elsewhere: the user's, or those that a contract pins."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from ...base.digests import file_hash
from ...base.files import copy_file
from ...base.llm import Model
from ...base.messages import first_few
from ...base.paths import PathLike
from ...base.progress import Log, silent
from ...cards.model.run import EXTERNAL, RunSystem
from ...cards.resolver import CardLike, CatalogPath, Resolver
from ...contracts.frozen import FrozenContract
from ...contracts.outputs import file_name, published_file
from ...errors import CroissantTasksError, InputError
from ...scoring.columns import label
from ...scoring.grading import Grading
from ...scoring.inputs import read_table_for
from ...scoring.measures import require_grading
from ...tables.reader import table_suffix
from ..record import JUDGEMENTS, OUTPUTS, TRUTH, Run
from .job import Job, make_job
from .prepare import emptied_on_error, prepare
from .runner import locked_folder, score_run

# The name under which a run keeps outputs that the contract accepts: a file's stem, or a folder.
_KEPT = "predictions"


def adopt(
    card: CardLike,
    outputs: PathLike | None,
    out: PathLike,
    *,
    solution: CardLike | None = None,
    system: str | None = None,
    secrets: Iterable[str] = (),
    model: Model | None = None,
    judgements: PathLike | None = None,
    catalog: CatalogPath = None,
    log: Log = silent,
) -> Run:
    """Makes a run of outputs that were made elsewhere: a predictions file, or a folder of deliveries.

    Without `outputs`, it takes the published ones that the contract pins. `system` names another
    system that made them, which has no `solution` card and does not claim the contract's score.
    Nothing is known of how they were made, so `stages` and `budget` will be unknown.
    `secrets`, `model` and `judgements` are for the evaluator, as in `run`.
    """
    job, folder = make_job(card, solution, Resolver(catalog)), Path(out)
    contract, source = job.contract, None if outputs is None else Path(outputs)
    if system is not None and (solution is not None or source is None):
        raise CroissantTasksError(
            "--system goes with --outputs, and takes the place of --solution."
        )
    if source is None and not contract.outputs:
        raise CroissantTasksError("The contract pins no outputs. Give some with --outputs.")
    if source is not None and not source.exists():
        raise CroissantTasksError(f"{source} does not exist.")
    if contract.evaluator.judge and source and (source / JUDGEMENTS).is_file():
        judgements = judgements or source / JUDGEMENTS
    grading = Grading.of(secrets, model, judgements)
    require_grading(contract.evaluator, grading)
    with locked_folder(folder, exists=False), emptied_on_error(folder):
        current = prepare(job, folder, engine=EXTERNAL)
        if source is None:
            given = _published(contract, log)
        elif contract.accepts_outputs and not (source / job.plan.predictions).is_file():
            given = _accepted(source, contract, folder)
        else:
            given = _deliveries(source, job)
        files = dict(current.files)
        for name, path in given.items():
            copy_file(path, folder / OUTPUTS / name)
            files[OUTPUTS + name] = file_hash(folder / OUTPUTS / name)
        scored = None if job.plan.predictions in given else min(given).partition("/")[0]
        current = replace(current, files=files, predictions=scored)
        maker = replace(current.system, stages=())
        if system is not None:
            maker = RunSystem(None, system)
        elif solution is None and source and not current.has_published_outputs(contract):
            maker = replace(maker, id=None, name=f"{source.name}, made elsewhere")
        current = score_run(replace(current, system=maker), contract, log, grading)
        current.save()
    return current


def _deliveries(source: Path, job: Job) -> dict[str, Path]:
    """The files that the contract's stages would have delivered."""
    wanted = Path(job.plan.predictions)
    if source.is_dir():
        if not (source / wanted).is_file():
            raise CroissantTasksError(f"{source}: there is no {wanted} here.")
        names = [name for stage in job.plan.stages for name in stage.delivers]
        return {name: source / name for name in names if (source / name).is_file()}
    if table_suffix(source) != table_suffix(wanted):
        raise InputError(f"{source}: the contract asks for {wanted}, a {wanted.suffix} file.")
    return {job.plan.predictions: source}


def _kept_name(subtask: str | None, name: str) -> str:
    part = "" if subtask is None else "/" + quote(subtask, safe="").replace(".", "%2E")
    return _KEPT + part + re.sub(r"[^\w.]", "", table_suffix(Path(name)))


def _published(contract: FrozenContract, log: Log) -> dict[str, Path]:
    pins = contract.outputs
    return {_kept_name(pin.subtask, file_name(pin)): published_file(pin, log) for pin in pins}


def _accepted(source: Path, contract: FrozenContract, folder: Path) -> dict[str, Path]:
    """One file in any format, or a folder with one file for each subtask, named after it."""
    if source.is_file():
        return {_kept_name(None, source.name): source}
    files = sorted(path for path in source.iterdir() if path.is_file() and path.name[0] != ".")
    files = [path for path in files if not (contract.evaluator.judge and path.name == JUDGEMENTS)]
    pinned = {file_name(pin): pin.subtask for pin in contract.outputs}
    found = {pinned[path.name]: path for path in files if path.name in pinned}
    if not found and (group := contract.evaluator.group_field):
        truth = read_table_for(contract.evaluator, folder / TRUTH, TRUTH)
        found = _by_subtask(files, set(map(label, truth.column(group).values)))
    if not found and len(files) != 1:
        names = first_few([path.name for path in files], 3) or "no file"
        raise CroissantTasksError(
            f"{source} has {names}. Name the one file to score, or name each after its subtask."
        )
    return {_kept_name(part, path.name): path for part, path in (found or {None: files[0]}).items()}


def _by_subtask(files: Iterable[Path], subtasks: set[str]) -> dict[str | None, Path]:
    found: dict[str | None, Path] = {}
    for path in files:
        fits = [s for s in subtasks if re.match(rf"{re.escape(s)}(?![^\W_])", path.name)]
        if fits and (other := found.setdefault(max(fits, key=len), path)) != path:
            raise CroissantTasksError(
                f'Both {other} and {path.name} are named after "{max(fits, key=len)}". Keep one.'
            )
    return found
