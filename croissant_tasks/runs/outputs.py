"""Scores the predictions in a run folder."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ..base.files import copy_file
from ..cards.model.score import Score
from ..contracts.frozen import FrozenContract
from ..scoring.evaluator import evaluate, read_table_for
from ..tables.reader import Table
from .record import EVALUATOR, OUTPUTS, TRUTH, Run


def read_predictions(run: Run, contract: FrozenContract) -> Table:
    name = OUTPUTS + contract.plan.predictions
    return read_table_for(contract.evaluator, run.folder / name, name)


def score_outputs(run: Run, contract: FrozenContract, predictions: Table | None = None) -> Score:
    """A command evaluator is run from the run's copy, so the caller must have checked that copy."""
    evaluator = contract.evaluator
    table = predictions or read_predictions(run, contract)
    truth = read_table_for(evaluator, run.folder / TRUTH, TRUTH)
    if evaluator.implementation is None:
        return evaluate(evaluator, table, truth)
    with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
        # Copy only the listed files. An extra one could be imported in place of a library.
        for name in run.under(EVALUATOR):
            copy_file(run.folder / EVALUATOR / name, Path(scratch, name), executable=True)
        return evaluate(evaluator, table, truth, code=Path(scratch))
