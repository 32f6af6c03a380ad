"""Scores the predictions in a run folder."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from ..cards.model.contract import Contract
from ..contracts.plan import Plan
from ..scoring.evaluator import Score, evaluate, read_for
from ..tables.reader import Table
from .record import EVALUATOR, OUTPUTS, TRUTH, load_run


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
