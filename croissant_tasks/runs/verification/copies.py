"""Finds predictions that came with a solution's code. Such a run shows no computation."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from ...base.packed import packed_hashes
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
_MAX_QUOTED = 2**20


def stored_predictions(run: Run, contract: FrozenContract) -> str | None:
    """The file in the run's code that already has its predictions, if a stage could read it.

    It may be an exact copy, a copy in a gzip or zip file or in a string, or another table of them.
    """
    scored = OUTPUTS + contract.plan.predictions
    if scored not in run.files or file_problem(run.folder, scored):
        return None
    digest, size = run.files[scored], (run.folder / scored).stat().st_size
    names = [CODE + name for name in run.visible_code(contract)]
    names = [name for name in names if not file_problem(run.folder, name)]
    for name in names:
        if run.files[name] == digest or digest in packed_hashes(run.folder / name, {size}):
            return name
    if size < _MAX_QUOTED:
        # A program may also have the whole file in a string.
        text = _flat((run.folder / scored).read_bytes())
        if text and text in _flat(" ".join(run.system.words).encode()):
            return "its command"
        small = (name for name in names if (run.folder / name).stat().st_size < 4 * _MAX_QUOTED)
        for name in small if text else ():
            if text in _flat((run.folder / name).read_bytes()):
                return name
    tables = [name for name in names if name.lower().endswith(_TABLES)]
    tables = [name for name in tables if (run.folder / name).stat().st_size < _MAX_RATIO * size]
    made = _predictions(run.folder / scored, contract.evaluator) if tables else None
    for name in tables[:_MAX_TABLES] if made else ():
        if _predictions(run.folder / name, contract.evaluator) == made:
            return name
    return None


def _flat(text: bytes) -> bytes:
    """Without line breaks, whether real or escaped, and without other backslashes."""
    return re.sub(rb"\\[rn]|[\r\n\\]", b"", text)


def _predictions(path: Path, evaluator: Evaluator) -> dict[str, str] | None:
    """Each id's prediction, or None if the file is not such a table."""
    with suppress(CroissantTasksError):
        table = read_table_for(evaluator, path)
        column = evaluator.prediction_field or "prediction"
        ids, values = (table.column(name).values for name in (evaluator.key, column))
        return dict(zip(map(label, ids), map(label, values), strict=True))
    return None
