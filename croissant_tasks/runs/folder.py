"""Looks at a run's files. No path in a run's record is followed out of its folder."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from ..cards.hash import file_hash
from ..cards.model.contract import Contract, Field
from ..check.findings import quote
from ..contracts.plan import Plan
from ..errors import ScoringError
from ..scoring.columns import Column, label, parsed
from ..scoring.evaluator import Score, evaluate, read_for
from ..scoring.join import nulls
from ..tables.cells import Cells
from ..tables.reader import Table
from .record import CODE, EVALUATOR, INPUTS, OUTPUTS, TRUTH, Run, load_run

_INTEGERS = re.compile(r"integer|long|u?int\d*")
_FLOATS = re.compile(r"float\d*|double|decimal|number")


def fault_of(folder: Path, name: str) -> str | None:
    """Why a listed file cannot be read as part of the run."""
    root = folder.resolve()
    parts = PurePosixPath(name)
    if parts.is_absolute() or ".." in parts.parts or "\0" in name or "\\" in name:
        return "lies outside the run"
    try:
        if (root / name).resolve() != root / name:
            return "is a link"
        return None if (root / name).is_file() else "is missing"
    except (OSError, RuntimeError):
        return "cannot be read"


def damaged_files(run: Run) -> dict[str, str]:
    """Each listed file that is not as recorded, with what is wrong."""
    faults = {
        name: fault_of(run.folder, name)
        or ("has changed" if file_hash(run.folder / name) != digest else None)
        for name, digest in run.files.items()
    }
    return {name: fault for name, fault in faults.items() if fault}


def unlisted_files(run: Run) -> list[str]:
    """Files that someone has put among the evidence."""
    folders = [run.folder / name for name in (CODE, EVALUATOR, INPUTS, OUTPUTS)]
    paths = (
        Path(top, name)
        for f in folders
        if not f.is_symlink()
        for top, _, names in os.walk(f)
        for name in names
    )
    return sorted({path.relative_to(run.folder).as_posix() for path in paths} - run.files.keys())


def read_predictions(folder: Path, contract: Contract, plan: Plan) -> Table:
    assert contract.evaluator is not None
    return read_for(
        contract.evaluator, folder / OUTPUTS / plan.predictions, OUTPUTS + plan.predictions
    )


def score_outputs(
    folder: Path, contract: Contract, plan: Plan, predictions: Table | None = None
) -> Score:
    """Runs a command evaluator from the run's copy, so its caller must have checked that copy."""
    evaluator = contract.evaluator
    assert evaluator is not None
    table = predictions or read_predictions(folder, contract, plan)
    truth = read_for(evaluator, folder / TRUTH, TRUTH)
    if evaluator.implementation is None:
        return evaluate(evaluator, table, truth)
    with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
        # Only listed files: one slipped in beside them could be imported in place of a library.
        for name in load_run(folder).under(EVALUATOR):
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / EVALUATOR / name, Path(scratch, name))
            Path(scratch, name).chmod(0o755)
        return evaluate(evaluator, table, truth, code=Path(scratch))


def check_schema(table: Table, fields: tuple[Field, ...]) -> None:
    """Raises `ScoringError` at the first value that the output schema does not allow."""
    for field in fields if table.size else ():
        cells = table.column(field.name)
        values = cells.values
        column = Column(field.name, cells, lambda row: f"{table.path}: {table.place(row)}")
        seen: set[Any] = set()
        for row, (value, is_null) in enumerate(
            zip(values, nulls(cells, Cells([])).tolist(), strict=True)
        ):
            if is_null or (type(value) is str and value in seen):
                continue
            if type(value) is str:
                seen.add(value)
            listed = field.is_array or field.data_type == "BoundingBox"
            items = (parsed(value) if isinstance(value, str) else value) if listed else [value]
            if not isinstance(items, list):
                raise column.fail(row, "the output schema asks for a list")
            for item in items:
                if need := _unmet(field, item):
                    raise column.fail(row, f"the output schema asks for {need}")


def _unmet(field: Field, value: Any) -> str | None:
    kind, text = (field.data_type or "").lower(), label(value)
    if _INTEGERS.fullmatch(kind) and not re.fullmatch(r"[+-]?\d+", text):
        return "a whole number"
    if kind in ("boolean", "bool") and text not in ("true", "false", "0", "1"):
        return "true or false"
    if _FLOATS.fullmatch(kind):
        try:
            float(text.replace(",", "."))
        except ValueError:
            return "a number"
    try:
        if field.pattern and not re.search(field.pattern, str(value)):
            return f"text that matches {quote(field.pattern)}"
    except re.error as error:
        raise ScoringError(
            f'The "valuePattern" of "{field.name}" is not a pattern: {error}.'
        ) from None
    return None
