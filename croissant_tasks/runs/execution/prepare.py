"""Fills a run folder with the frozen contract, the code, the records and the truth."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...base.digests import file_hash
from ...base.files import PRIVATE, require_empty, write_text
from ...base.packed import packed_files
from ...base.progress import Log, silent
from ...cards.model.run import EXTERNAL
from ...cards.model.solution import Implementation
from ...cards.resolver import Resolver
from ...contracts.code import take_code
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import is_secret, unsalted
from ...contracts.models import pinned_model
from ...datasets.media_sets import media_sets
from ...datasets.record_hashes import Copies, pin_records
from ...datasets.scope import ScopeReader, dataset_files
from ..record import CODE, CONTRACT, EVALUATOR, INPUTS, TRUTH, Run, input_files, now
from ..verification.copies import files_with_labels
from .folds import require_foldable
from .job import Job
from .media import StageMedia, contract_has_media

SMOKE_RECORDS = 20


def claim_folder(folder: Path) -> bool:
    """Makes sure that the folder exists and is empty. Returns whether it had to be made."""
    existed = folder.exists()
    require_empty(
        folder,
        "A run is never overwritten: name another folder, or continue an unfinished run with --resume.",
    )
    folder.mkdir(parents=True, exist_ok=True)
    return not existed


@contextmanager
def emptied_on_error(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise


def prepare(
    job: Job, folder: Path, *, engine: str, seed: int = 0, smoke: bool = False, log: Log = silent
) -> Run:
    """Fills an empty folder. If that fails, the folder is left empty."""
    contract, system = job.contract, job.system
    if contract.data_scope.has_folds and engine != EXTERNAL:
        require_foldable(contract)
    with emptied_on_error(folder):
        _write_contract(contract, folder)
        files = {CONTRACT: file_hash(folder / CONTRACT)}
        if job.code and engine != EXTERNAL:
            code = take_code(code_of(job, job.code), folder / CODE)
            files |= {CODE + name: digest for name, digest in code.files.items()}
            models = tuple(pinned_model(model, log) for model in system.models)
            system = replace(system, revision=code.commit, models=models)
        elif engine == EXTERNAL:
            system = replace(system, models=())
        if contract.evaluator.implementation:
            code = take_code(contract.evaluator.implementation, folder / EVALUATOR)
            files |= {EVALUATOR + name: digest for name, digest in code.files.items()}
        limit = SMOKE_RECORDS if smoke else None
        files |= write_records(contract, job.resolver, folder, limit, engine != EXTERNAL)
        own = {name.removeprefix(CODE): folder / name for name in files if name.startswith(CODE)}
        withheld = held_out_files(contract, job.resolver, own, folder / TRUTH)
        run = Run(
            folder=folder,
            id=uuid.uuid4().urn,
            contract=contract.id,
            contract_hash=contract.card.hash,
            task=contract.task or "",
            system=system,
            engine=engine,
            seed=seed,
            smoke=smoke,
            started_at=now(),
            files=files,
            withheld=withheld,
            secret_truth=contract.secret_truth,
        )
        return without_labels(run, contract)


def _write_contract(contract: FrozenContract, folder: Path) -> None:
    unsalted(contract.card).save(folder / CONTRACT, inline=True)
    if contract.secret_truth:
        write_text(folder / PRIVATE, "This folder holds the secret truth of a competition.\n")
    elif is_secret(contract.card):
        write_text(
            folder / PRIVATE, "This run's contract holds a reference that was hidden then.\n"
        )


def write_records(
    contract: FrozenContract,
    resolver: Resolver,
    folder: Path,
    limit: int | None = None,
    for_stages: bool = True,
) -> dict[str, str]:
    """Writes the truth, and the records as stages get them. Returns each file's hash.

    With `for_stages`, their media are laid out too, so that a missing file stops a run early.
    """
    (folder / INPUTS).mkdir()
    (name, *training), held_out = input_files(contract), contract.holds_out_truth
    copies = Copies(
        truth=folder / TRUTH, **{"unlabelled" if held_out else "records": folder / name}
    )
    reader = ScopeReader(contract.data_scope, resolver, contract.evaluator)
    local = reader.dataset.local_sets
    local.require(contract.data_scope)
    pins = pin_records(reader, copies, limit)
    files = {name: pins.unlabelled_hash if held_out else pins.records_hash, TRUTH: pins.truth_hash}
    for name, scope in zip(training, contract.training_data, strict=True):
        other = ScopeReader(scope, resolver, None)
        if other.dataset.card.path == reader.dataset.card.path:
            other.dataset.local_sets = local
        other.dataset.local_sets.require(scope)
        files[name] = pin_records(other, Copies(folder / name), limit).records_hash
    if for_stages and contract_has_media(contract):
        StageMedia.of(contract, (folder / INPUTS).iterdir(), local.hashes)
    return files


def code_of(job: Job, code: Implementation) -> Implementation:
    """The code without the media and labels of the contract's data, which may lie in its folder."""
    if code.files:
        return code
    scopes = (job.contract.data_scope, *job.contract.training_data)
    media = {path for local in media_sets(scopes, job.resolver) for path in local.with_labels()}
    return replace(code, weights=(*code.weights, *media))


def held_out_files(
    contract: FrozenContract,
    resolver: Resolver,
    code: Mapping[str, Path],
    truth: Path | None = None,
) -> tuple[str, ...]:
    """The files of the code that give held-out labels away.

    These are copies of the dataset's files or of a run's `truth`, whether packed or unpacked. A copy
    of its media, or any listing of them, has the names that may be their labels.
    """
    if not (contract.holds_out_truth and code):
        return ()
    secrets = {truth} if truth else set()
    for scope in (contract.data_scope, *contract.training_data):
        secrets.update(dataset_files(scope, resolver))
    # The hash and size of each file of the code, and of each file packed inside it.
    contents = {n: {file_hash(p): p.stat().st_size} | packed_files(p) for n, p in code.items()}
    # An empty file gives nothing away, and the code may need its own, such as __init__.py.
    sizes = {size for found in contents.values() for size in found.values()} - {0}
    hashes = {file_hash(path) for path in secrets if path.stat().st_size in sizes}
    hashes.update(digest for path in secrets for digest in packed_files(path, sizes))
    for local in media_sets([contract.data_scope], resolver):
        hashes |= local.telling_hashes(code)
    return tuple(name for name in sorted(code) if not hashes.isdisjoint(contents[name]))


def without_labels(run: Run, contract: FrozenContract) -> Run:
    """Also withholds the tables in the code that have the labels in any other layout."""
    more = (name.removeprefix(CODE) for name in files_with_labels(run, contract))
    return replace(run, withheld=tuple(sorted({*run.withheld, *more})))
