"""Finds predictions that came with a solution's code. Such a run shows no computation."""

from __future__ import annotations

import gzip
import hashlib
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from ...cards.model.evaluator import Evaluator
from ...contracts.frozen import FrozenContract
from ...errors import CroissantTasksError
from ...scoring.columns import label
from ...scoring.evaluator import read_table_for
from ..folder import file_problem
from ..record import CODE, OUTPUTS, Run

_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet")
# Tables much larger than the predictions are data, and reading them would slow every verdict.
_MAX_RATIO, _MAX_TABLES = 20, 50


def stored_predictions(run: Run, contract: FrozenContract) -> str | None:
    """The file in the run's code that already has its predictions, if a stage could read it.

    It may be an exact copy, a copy in a gzip or zip file, or the same predictions in another table.
    """
    scored = OUTPUTS + contract.plan.predictions
    if scored not in run.files or file_problem(run.folder, scored):
        return None
    digest, size = run.files[scored], (run.folder / scored).stat().st_size
    names = [CODE + name for name in run.visible_code(contract)]
    names = [name for name in names if not file_problem(run.folder, name)]
    for name in names:
        if run.files[name] == digest or digest in _packed_hashes(run.folder / name, size):
            return name
    tables = [name for name in names if name.lower().endswith(_TABLES)]
    tables = [name for name in tables if (run.folder / name).stat().st_size < _MAX_RATIO * size]
    made = _predictions(run.folder / scored, contract.evaluator) if tables else None
    for name in tables[:_MAX_TABLES] if made else ():
        if _predictions(run.folder / name, contract.evaluator) == made:
            return name
    return None


def _packed_hashes(path: Path, size: int) -> list[str]:
    """The hashes of the packed files that have this size."""
    with suppress(OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                return [hashlib.sha256(file.read(size + 1)).hexdigest()]
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entries = [entry for entry in archive.infolist() if entry.file_size == size]
                return [hashlib.sha256(archive.read(e)).hexdigest() for e in entries[:_MAX_TABLES]]
    return []


def _predictions(path: Path, evaluator: Evaluator) -> dict[str, str] | None:
    """Each id's prediction, or None if the file is not such a table."""
    with suppress(CroissantTasksError):
        table = read_table_for(evaluator, path)
        column = evaluator.prediction_field or "prediction"
        ids, values = (table.column(name).values for name in (evaluator.key, column))
        return dict(zip(map(label, ids), map(label, values), strict=True))
    return None
