"""`--resume`: continues a run that was interrupted."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...base.cache import cached
from ...base.progress import Log
from ...cards.discovery import VERDICT_FILE
from ...contracts.code import code_pins
from ...contracts.models import pinned_model
from ...errors import CroissantTasksError, InputError
from ..folder import damaged_files
from ..record import CODE, Run, load_run
from .job import Job
from .prepare import code_of
from .stage import log_file


class OtherRun(CroissantTasksError):
    """A folder holds a run that cannot be continued as the one asked for."""


def resume_run(job: Job, folder: Path, seed: int | None, smoke: bool, log: Log) -> Run:
    """Returns the run with only the stages that succeeded and whose files are unchanged."""
    earlier = load_run(folder)
    if (earlier.contract_hash, earlier.system.id) != (job.contract.card.hash, job.system.id):
        raise OtherRun(f"{folder} is a run of another contract or solution. Name another folder.")
    if seed not in (None, earlier.seed) or smoke != earlier.smoke or not _same_code(job, earlier):
        raise OtherRun(
            f"{folder} is a run with another seed, or other code or models. Name another folder."
        )
    if set(job.system.reproduces) != set(earlier.system.reproduces):
        raise OtherRun(
            f'{folder} was run when its solution had another "reproduces". Name another folder.'
        )
    if earlier.status == "failed":
        # Trying again in place would hide a failed attempt from the record and from the budget.
        raise OtherRun(f"{folder} has failed, and stays as it is. Start a run in another folder.")
    if earlier.status == "finished":
        return earlier
    damaged = damaged_files(earlier)
    if basic := [path for path in damaged if path in earlier.inputs]:
        raise InputError(f"{folder / basic[0]} {damaged[basic[0]]}, so this run cannot be resumed.")
    files, kept = earlier.inputs, []
    large: dict[str, str] = {}
    for number, (record, stage) in enumerate(zip(earlier.stages, job.plan.stages, strict=False)):
        own = [*record.generated, log_file(number, stage)]
        moved = {path: earlier.large_files[path] for path in own if path in earlier.large_files}
        if damaged.keys() & own or not all(map(cached, moved.values())):
            break
        files |= {path: earlier.files[path] for path in own if path not in moved}
        large |= moved
        kept.append(record)
        log(f"Stage {number + 1} of {len(job.plan.stages)}: {stage.name} is done and unchanged")
    (folder / VERDICT_FILE).unlink(missing_ok=True)
    return replace(earlier, stages=tuple(kept), files=files, large_files=large)


def _same_code(job: Job, earlier: Run) -> bool:
    if job.code is None or job.system.stages != earlier.system.stages:
        return False
    if job.system.requirements != earlier.system.requirements:
        return False
    now = {model.name: pinned_model(model).files for model in job.system.models}
    is_same = now == {model.name: model.files for model in earlier.system.models}
    return is_same and code_pins(code_of(job, job.code)).files == earlier.under(CODE)
