"""What version 1 of the metrics did where it has since been corrected.

These give wrong numbers on purpose: a run under a contract that pins version 1 must always replay
to the score that it stored. Nothing else may use them, and they never change.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from ..base import units
from ..cards.metrics import find_metric
from ..cards.model.evaluator import Evaluator
from ..tables.cells import Cells
from ..tables.nested import read_literal
from . import columns, reshape, text_rules
from .columns import Rows, label, text_of
from .corrections import Replacements, replacing
from .metrics import classification, matching, probabilistic, ranking, text

# What was corrected, for each group of metrics.
_FAULTS = {
    "accuracy mcc": 'took lists and probabilities for classes, and "1.10" for "1.1"',
    "precision recall f1": "took an unknown class for the negative one, lists and probabilities "
    'for classes, and "1.10" for "1.1"',
    "roc_auc average_precision log_loss": "guessed which class each score is for",
    "mean": "took percentages for fractions, and an absent judgement for 0 where lower is better",
    "ndcg mrr recall_at_k": 'took scores and lists for items, and "1.10" for "1.1"',
    "exact_match pass_at_k avg_at_k": 'took "" and "None" for null even where they are right, '
    "dropped a cell's indentation, and scored lists and objects as text",
    "set_f1 multiset_f1": "misread lists that are nested, printed by NumPy, or rows of 0 and 1",
    "token_f1 bleu rouge": 'took "" and "None" for null, scored lists and objects as text, and '
    "found no words in some scripts",
}
_READING_FAULTS = 'dropped the spaces around a cell, and took "1.10" for "1.1" and "None" for null'


def applies(evaluator: Evaluator) -> bool:
    metric = None if evaluator.implementation else find_metric(evaluator.metric)[0]
    if metric and metric.version != "1":
        return evaluator.version == "1"
    # Here the version is that of someone's code, or of a metric that needed no correction.
    return evaluator.version is not None and evaluator.schema_version is None


def in_force() -> AbstractContextManager[None]:
    return replacing(_REPLACEMENTS)


def correction(evaluator: Evaluator, outcome: str) -> str:
    """Tells the user that today's scoring has another `outcome`, and how to get it."""
    metric = None if evaluator.implementation else find_metric(evaluator.metric)[0]
    what = f"the first way of reading predictions, which {_READING_FAULTS}"
    for names, fault in _FAULTS.items():
        if metric and metric.id in names.split():
            what = f"version 1 of {metric.id}, which {fault}"
    if evaluator.group_field or evaluator.filter:
        what += '. It also took "1.10" for "1.1" in subtasks and filters, and a null for "None"'
    return (
        f"The contract pins {what}. That has been corrected, and {outcome} To use the correction, "
        "copy the contract and run: ct freeze COPY --amend REASON"
    )


def _nothing(*_: Any) -> None:
    return None


def _booleans(true: list[Any], given: list[Any]) -> tuple[list[Any], list[Any]]:
    known, offered, words = set(true), set(given) - {None}, {"1": "true", "0": "false"}
    if (known | offered) <= {*words, *words.values()} and not known & offered:
        return [words.get(n, n) for n in true], [words.get(n, n) for n in given]
    return true, given


def _class_order(_: Rows, names: dict[str, Any], __: list[Any]) -> list[str]:
    numbers = {name: units.decimal(name) for name in names}
    return sorted(names, key=lambda n: (math.inf if numbers[n] is None else float(n), n))


def _positive_column(names: list[str], positive: Any, _: bool) -> int:
    return 1 if positive is None else names.index(classification.positive_class(names, positive))


def _items(rows: Rows, row: int, truth: Any, ranked: list[Any]) -> tuple[Any, list[str]]:
    if not isinstance(truth, dict):
        truth = dict.fromkeys(map(label, truth if isinstance(truth, list) else [truth]), 1)
    return [(label(item), grade) for item, grade in truth.items()], list(map(label, ranked))


def _references(rows: Rows) -> list[list[str]]:
    lists = (v if isinstance(v, list) else [v] for v in map(matching.as_list, rows.truth.values))
    return [[*map(text_of, answers)] or [""] for answers in lists]


def _matches(rows: Rows, samples: list[Any], normalise: Callable[[str], str], _: Any) -> Any:
    def match(truth: Any, predicted: Any) -> bool:
        listed = matching.as_list(truth), matching.as_list(predicted)
        if isinstance(truth, str) and isinstance(predicted, list):
            listed = read_literal(truth), predicted
        elif isinstance(truth, list) and isinstance(predicted, str):
            listed = truth, predicted if predicted in truth else read_literal(predicted)
        if not all(isinstance(side, list) for side in listed):
            answers = listed[0] if isinstance(listed[0], list) else [truth]
            return predicted is not None and any(
                matching.same_text(answer, predicted, normalise) for answer in answers
            )
        if isinstance(truth, str) and isinstance(predicted, str):
            return matching.same_text(truth, predicted, normalise)
        true, given = (Counter(map(normalise, map(text_of, side))) for side in listed)
        return true == given

    pairs = zip(rows.truth.values, samples, strict=True)
    return [[match(truth, sample) for sample in found] for truth, found in pairs]


def _null_words(_: Evaluator, __: Cells, answers: Cells) -> set[str]:
    return {"", *(text_rules.NULL_WORDS - answers.among(text_rules.NULL_WORDS))}


_REPLACEMENTS: Replacements = {
    columns.parse_cell: read_literal,
    columns.naming: lambda known: label,
    columns.group_names: lambda values: list(map(label, values)),
    columns.containers: _nothing,
    columns.canonical: lambda value, normalise: normalise(text_of(value)),
    reshape.only_records: lambda table: table,
    text_rules.null_words: _null_words,
    text_rules.reads_text: lambda evaluator: False,
    text_rules.keeps_spaces: lambda evaluator: False,
    classification.with_same_booleans: _booleans,
    classification.check_not_scores: _nothing,
    classification.is_no_class: lambda predicted, known, target: predicted < 0,
    probabilistic.class_order: _class_order,
    probabilistic.check_classes: _nothing,
    probabilistic.positive_column: _positive_column,
    probabilistic.scale_and_worst: lambda rows, numbers: (1, 0),
    ranking.items: _items,
    matching.matches: _matches,
    matching.check_not_indicators: _nothing,
    text.references: _references,
    text.hypotheses: lambda rows: [v if v is None else text_of(v) for v in rows.prediction.values],
    text.check_script: _nothing,
}
