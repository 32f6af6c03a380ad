"""Runs a run again from its own code and records, for a reviewer who has nothing else."""

from __future__ import annotations

import shutil
import uuid
from dataclasses import replace
from pathlib import Path

from ...base.progress import Log
from ...cards.card import Card
from ...cards.resolver import CardLike, Resolver
from ...errors import InputError
from .. import archive
from ..record import EXTERNAL, LOGS, OUTPUTS, Run, load_run, now
from ..verification.verifier import contract_of, verify
from .environment import Environment
from .runner import advance, locked_folder, require_secrets, use_isolation
from .steps import planned


def rerun(
    source: Path,
    folder: Path,
    contract: CardLike | None,
    resolver: Resolver,
    *,
    seed: int | None,
    secrets: set[str],
    isolate: bool | None,
    environment: Path | None,
    log: Log,
) -> tuple[Run, Card, str]:
    """The new run, the contract to judge it by, and how its outputs compare with the old ones."""
    with archive.opened(source) as old:
        evidence = verify(old, contract=contract, catalog=resolver.catalog).axes["evidence"]
        if evidence.status != "pass":
            raise InputError(f"{source} was not run again: {evidence.reason}.")
        earlier = load_run(old)
        if earlier.engine == EXTERNAL:
            raise InputError(f"{source} holds no code: its outputs were made elsewhere.")
        trusted, (own, steps) = contract_of(earlier, contract, resolver), planned(earlier)
        require_secrets(steps.stages, secrets)
        given = Environment.at(environment) if environment else None
        isolated = use_isolation(isolate, log)
        kept = {n: pin for n, pin in earlier.files.items() if not n.startswith((OUTPUTS, LOGS))}
        with locked_folder(folder, exists=False):
            for name in kept:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(old / name, folder / name)
                # An archive does not keep the right to run a script.
                (folder / name).chmod(0o755)
            current = replace(
                earlier,
                folder=folder,
                id=uuid.uuid4().urn,
                status="unfinished",
                engine="local",
                seed=earlier.seed if seed is None else seed,
                started_at=now(),
                ended_at=None,
                platform={},
                stages=(),
                files=kept,
                score=None,
                reason=None,
            )
            current.save()
            while current.status == "unfinished":
                current = advance(current, own, steps, isolated, log, given)
    scored = OUTPUTS + steps.predictions
    if scored in current.files and current.files[scored] == earlier.files.get(scored):
        return current, trusted, f"The predictions are those of {source}, byte for byte."
    return current, trusted, f'The predictions are not those of {source}. "ct diff" shows how.'
