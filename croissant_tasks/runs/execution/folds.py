"""Cross-validation: runs a stage once for each fold, and records that as one stage.

A run keeps the records without their truth, and the truth, once each and under the contract's
hashes. A fold's two files are made from those whenever a stage runs. Folds share no other file.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.digests import file_hash
from ...base.progress import Log
from ...cards.model.run import StageRecord
from ...cards.model.solution import Stage
from ...cards.model.task import in_fold
from ...cards.vocabulary import FOLD
from ...contracts.frozen import FrozenContract
from ...datasets.description import Record, short
from ...datasets.folds import members
from ...datasets.lines import record_line
from ...datasets.nested_fields import with_value
from ...errors import ScoringError
from ..record import INPUTS, OUTPUTS, TRUTH, Run, input_files
from .fold_predictions import SUFFIXES, FoldPredictions

# A stage's record, and why it failed if it did.
Outcome = tuple[StageRecord, str | None]


@dataclass(frozen=True)
class Fold:
    """`own` has the positions of its records among the lines of all."""

    number: int
    own: Sequence[int]
    contract: FrozenContract
    unlabelled: Sequence[bytes]
    labelled: Sequence[bytes]

    @property
    def outputs(self) -> str:
        return OUTPUTS + in_fold(self.number, "")

    def write_records(self, folder: Path) -> None:
        """Writes this fold without its truth, and all the others with theirs."""
        own = set(self.own)
        with (folder / _scored_file(self.contract)).open("wb") as file:
            file.writelines(self.unlabelled[position] for position in self.own)
        with (folder / training_file(self.contract)).open("wb") as file:
            file.writelines(line for at, line in enumerate(self.labelled) if at not in own)


def _scored_file(contract: FrozenContract) -> str:
    return input_files(contract)[0].removeprefix(INPUTS)


def training_file(contract: FrozenContract) -> str:
    return _scored_file(contract).removesuffix(".jsonl") + ".training.jsonl"


def require_foldable(contract: FrozenContract) -> None:
    scope, name = contract.data_scope, contract.plan.predictions
    if contract.training_data:
        message = 'With folds, the other folds are the training data. Remove "trainingData".'
        raise scope.error(message)
    if contract.evaluator.output_format or not name.lower().endswith(SUFFIXES):
        raise scope.error(
            f'The folds\' predictions cannot be put together as "{name}". Have a stage deliver a '
            "CSV, TSV, JSON, JSON Lines or Parquet table."
        )


def run_folds(
    run: Run,
    contract: FrozenContract,
    stage: Stage,
    run_once: Callable[[Run, Path, Fold], Outcome],
    log_path: Path,
    log: Log,
) -> Outcome:
    """Stops at the first fold that fails."""
    truths, scored = _read(run.folder / TRUTH), contract.plan.predictions
    folds = _folds(contract, _read(run.folder / input_files(contract)[0]), truths)
    predictions = FoldPredictions(contract.evaluator, [t[contract.evaluator.key] for t in truths])
    records: list[StageRecord] = []
    fold_log = log_path.with_suffix(".fold")
    log_path.parent.mkdir(exist_ok=True)
    log_path.write_bytes(b"")
    for fold in folds:
        log(f"Fold {fold.number} ({fold.number + 1} of {len(folds)})")
        # The earlier folds have used some of the budget's time.
        record, fault = run_once(replace(run, stages=(*run.stages, *records)), fold_log, fold)
        records.append(record)
        with log_path.open("ab") as file:
            file.write(f"[Fold {fold.number}]\n".encode() + fold_log.read_bytes())
        fold_log.unlink()
        try:
            if scored in stage.delivers and not fault:
                predictions.add(run.folder / fold.outputs / scored, fold.outputs + scored, fold.own)
        except ScoringError as error:
            fault = str(error).removesuffix(".")
        if fault:
            return _as_one(records), f"in fold {fold.number}, {fault}"
    record = _as_one(records)
    if scored not in stage.delivers:
        return record, None
    try:
        predictions.write(run.folder / OUTPUTS / scored)
    except ScoringError as error:
        return record, str(error)
    together = {OUTPUTS + scored: file_hash(run.folder / OUTPUTS / scored)}
    return replace(record, generated={**record.generated, **together}), None


def _read(path: Path) -> list[Record]:
    with path.open("rb") as lines:
        return list(map(json.loads, lines))


def _folds(contract: FrozenContract, records: list[Record], truths: list[Record]) -> list[Fold]:
    scope, parts = contract.data_scope, members([record[FOLD] for record in records])
    if short(scope.fold_field or "", scope.record_set or "") != FOLD:
        for record in records:
            del record[FOLD]  # A solution that learns from every field would learn from this one.
    unlabelled = list(map(record_line, records))
    if field := contract.evaluator.truth_field:
        path = short(field, scope.record_set or "")
        records = [with_value(r, path, t[field]) for r, t in zip(records, truths, strict=True)]
    labelled = list(map(record_line, records))
    return [Fold(number, own, contract, unlabelled, labelled) for number, own in enumerate(parts)]


def _as_one(records: Sequence[StageRecord]) -> StageRecord:
    """Times add up. Memory and storage are the most that any fold took."""
    return replace(
        records[-1],
        started_at=records[0].started_at,
        seconds=round(sum(record.seconds for record in records), 6),
        cpu_seconds=round(sum(record.cpu_seconds for record in records), 6),
        peak_memory=max(record.peak_memory for record in records),
        peak_storage=max(record.peak_storage for record in records),
        used={name: digest for r in records for name, digest in r.used.items()},
        generated={name: digest for r in records for name, digest in r.generated.items()},
    )
