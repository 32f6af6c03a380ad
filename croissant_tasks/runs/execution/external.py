"""`ct run --outputs`: makes a run from outputs that were made elsewhere."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...base.digests import file_hash
from ...base.files import copy_file
from ...base.paths import PathLike
from ...base.progress import Log, silent
from ...cards.model.run import EXTERNAL
from ...cards.resolver import CardLike, CatalogPath, Resolver
from ...errors import CroissantTasksError, InputError
from ..record import OUTPUTS, Run
from .job import make_job
from .prepare import prepare
from .runner import locked_folder, score_run


def adopt(
    card: CardLike,
    outputs: PathLike,
    out: PathLike,
    *,
    solution: CardLike | None = None,
    catalog: CatalogPath = None,
    log: Log = silent,
) -> Run:
    """Makes a run of outputs that were made elsewhere: a predictions file, or a folder of deliveries.

    Nothing is known of how they were made, so `stages` and `budget` will be unknown.
    """
    job, folder, source = make_job(card, solution, Resolver(catalog)), Path(out), Path(outputs)
    wanted = Path(job.plan.predictions)
    if source.is_dir():
        names = [name for stage in job.plan.stages for name in stage.delivers]
        given = {name: source / name for name in names if (source / name).is_file()}
    else:
        given = {job.plan.predictions: source}
    if not given.get(job.plan.predictions, source / wanted).is_file():
        raise CroissantTasksError(f"{source}: there is no {wanted} here.")
    if source.is_file() and source.suffix.lower() != wanted.suffix.lower():
        raise InputError(f"{source}: the contract asks for {wanted}, a {wanted.suffix} file.")
    with locked_folder(folder, exists=False):
        current = prepare(job, folder, engine=EXTERNAL)
        files = dict(current.files)
        for name, path in given.items():
            copy_file(path, folder / OUTPUTS / name)
            files[OUTPUTS + name] = file_hash(folder / OUTPUTS / name)
        system = replace(current.system, stages=())
        if solution is None:
            system = replace(system, id=None, name=f"{source.name}, made elsewhere")
        current = score_run(replace(current, files=files, system=system), job.contract, log)
        current.save()
    return current
