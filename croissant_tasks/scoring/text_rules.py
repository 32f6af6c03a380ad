"""How an evaluator's metric reads text: which words mean "no answer", and whether spaces count."""

from __future__ import annotations

import re

import numpy as np

from ..cards.metrics import find_metric
from ..cards.model.evaluator import Evaluator
from ..tables.cells import Cells
from .corrections import corrected
from .metrics import matching, text

# What pandas, R and spreadsheets write for "no value". A word that the truth uses is text.
NULL_WORDS = frozenset("NaN nan NAN null NULL None NA N/A n/a #N/A <NA>".split())


def built_in(evaluator: Evaluator) -> str | None:
    """The id of the metric, if it is one of ours."""
    metric = None if evaluator.implementation else find_metric(evaluator.metric)[0]
    return metric.id if metric else None


def takes_samples(evaluator: Evaluator) -> bool:
    return built_in(evaluator) in ("pass_at_k", "avg_at_k")


def compares_answers(evaluator: Evaluator) -> bool:
    """Whether a record is right if its answer equals its truth."""
    is_matched = takes_samples(evaluator) and not evaluator.code_tests
    return is_matched or built_in(evaluator) in ("accuracy", "exact_match")


@corrected
def reads_text(evaluator: Evaluator) -> bool:
    return bool(evaluator.judge) or built_in(evaluator) in ("exact_match", *text.__all__)


@corrected
def keeps_spaces(evaluator: Evaluator) -> bool:
    """Whether the spaces around a CSV cell can matter, as they do in code."""
    return built_in(evaluator) in ("exact_match", "pass_at_k", "avg_at_k", None)


@corrected
def null_words(evaluator: Evaluator, values: Cells, answers: Cells) -> set[str]:
    """The texts that stand for no prediction: those that the truth never uses."""
    words = {"", *NULL_WORDS}
    is_text = reads_text(evaluator) or not built_in(evaluator)
    if not (is_text or "normalize" in evaluator.parameters or list in answers.types):
        return words - answers.among(NULL_WORDS)
    suspects = values.take(np.flatnonzero(values.empty_or(words))).values
    if not (given := {value.strip() for value in suspects if isinstance(value, str)}):
        return words
    truths = [value for value in answers.values if value not in (None, "") and value == value]
    if is_text and "" in given and any("" in (matching.accepted(v) or ()) for v in truths):
        words.remove("")
    joined = "\n".join(map(str, truths)).lower() if given - {""} else ""
    return words - {
        word for word in given - {""} if re.search(rf"(?<!\w){word.lower()}(?!\w)", joined)
    }
