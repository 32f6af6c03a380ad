"""Scores the raw responses of a harness's log by that harness's rules, without importing it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import ScoringError

if TYPE_CHECKING:
    from ...cards.model.evaluator import Evaluator
    from ..records import RecordTable

# Each has a scorer of this name here, and a reader in `formats/NAME/log.py`.
MODULES = {"lm-eval": "lm_eval", "inspect": "inspect_ai"}
_kept: ContextVar[dict[Any, RecordTable] | None] = ContextVar("kept", default=None)


@contextmanager
def scoring_once() -> Iterator[None]:
    """For making a run and verifying it at once: files that were not touched are scored once."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def score_log(evaluator: Evaluator, outputs: Path, truth: Path) -> RecordTable:
    if evaluator.harness not in MODULES:
        raise ScoringError(f'"harness" must be {" or ".join(MODULES)}, not "{evaluator.harness}".')
    scorer = import_module(f"{__name__}.{MODULES[evaluator.harness]}")
    kept, files = _kept.get(), (outputs.stat(), truth.stat())
    kept = {} if kept is None else kept
    key = repr(evaluator), *((file.st_ino, file.st_size, file.st_ctime_ns) for file in files)
    if key not in kept:
        kept[key] = scorer.score_log(evaluator, outputs, truth)
    return kept[key]
