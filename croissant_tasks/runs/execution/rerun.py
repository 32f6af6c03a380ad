"""`ct reproduce RUN`: runs a run again from its own code and records."""

from __future__ import annotations

import uuid
from dataclasses import replace
from pathlib import Path

from ...base.files import PRIVATE, copy_file
from ...base.progress import Log
from ...cards.model.run import EXTERNAL
from ...cards.resolver import CardLike, Resolver
from ...errors import InputError
from ...process.environment import Environment
from ...scoring.grading import Grading
from ...scoring.measures import require_grading
from .. import archive
from ..folder import file_problem
from ..record import INPUTS, JUDGEMENTS, OUTPUTS, Run, load_run, now, own_contract
from ..verification.verifier import verify
from .media import StageMedia
from .prepare import without_labels
from .runner import complete, locked_folder, require_secrets, use_isolation


def rerun(
    source: Path,
    folder: Path,
    contract: CardLike | None,
    resolver: Resolver,
    *,
    seed: int | None,
    grading: Grading,
    isolate: bool | None,
    environment: Path | None,
    log: Log,
) -> tuple[Run, str]:
    """Returns the new run, and a note that compares the predictions."""
    with archive.opened(source) as old:
        evidence = verify(old, contract=contract, catalog=resolver.catalog).axes["evidence"]
        if evidence.status != "pass":
            raise InputError(f"{source} was not run again: {evidence.reason}.")
        earlier = load_run(old)
        if earlier.engine == EXTERNAL:
            raise InputError(f"{source} holds no code: its outputs were made elsewhere.")
        own = own_contract(old)
        require_secrets(own.stages, grading.secrets)
        if JUDGEMENTS in earlier.files and not (grading.model or grading.judgements):
            grading = replace(grading, judgements=old / JUDGEMENTS)
        require_grading(own.evaluator, grading)
        given = Environment.at(environment) if environment else None
        isolated = use_isolation(isolate, log)
        StageMedia.of(own, [old / INPUTS / name for name in earlier.under(INPUTS)])
        with locked_folder(folder, exists=False):
            for name in earlier.inputs:
                # Archives do not keep the executable bit, so set it on every file.
                copy_file(old / name, folder / name, executable=True)
            if not file_problem(old, PRIVATE):
                copy_file(old / PRIVATE, folder / PRIVATE)
            current = Run(
                folder=folder,
                id=uuid.uuid4().urn,
                contract=earlier.contract,
                contract_hash=earlier.contract_hash,
                task=earlier.task,
                system=earlier.system,
                engine="local",
                seed=earlier.seed if seed is None else seed,
                smoke=earlier.smoke,
                started_at=now(),
                files=earlier.inputs,
                withheld=earlier.withheld,
                secret_truth=earlier.secret_truth,
            )
            current = without_labels(current, own)
            current.save()
            current = complete(current, own, isolated, log, given, grading)
    scored = OUTPUTS + own.plan.predictions
    if scored in current.files and current.files[scored] == earlier.files.get(scored):
        return current, f"The predictions are those of {source}, byte for byte."
    return current, f'The predictions are not those of {source}. "ct diff" shows how.'
