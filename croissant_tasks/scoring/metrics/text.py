"""Metrics on generated text and on lists of items. A text's truth may list several references."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import zip_longest
from typing import Any

import numpy as np

from ...errors import ScoringError, missing_extra
from ..columns import Indices, Rows, Scorer, choice, label, mean_of, parse_cell
from ..normalizers import normaliser

__all__ = ["bleu", "exact_match", "multiset_f1", "rouge", "set_f1", "token_f1"]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else label(value)


def _as_list(value: Any) -> Any:
    """Parses a cell that holds a list of texts. "[0, 1]" and "(2, 3)" are answers, and stay text."""
    found = parse_cell(value) if isinstance(value, str) and value.startswith("[") else value
    return found if isinstance(found, list) and all(isinstance(i, str) for i in found) else value


def _references(rows: Rows) -> list[list[str]]:
    lists = (v if isinstance(v, list) else [v] for v in map(_as_list, rows.truth.values))
    return [[*map(_text, answers)] or [""] for answers in lists]


def _hypotheses(rows: Rows) -> list[str]:
    return ["" if value is None else _text(value) for value in rows.prediction.values]


def matcher(normalize: Any) -> Callable[[Any, Any], bool]:
    """Two lists match as multisets; a text matches a list that has it as one of its references."""
    normalise = normaliser(normalize)

    def same(one: Any, other: Any) -> bool:
        """4.0 is 4, but as text 3.10 is not 3.1."""
        is_variant = label(one) == label(other) and _text(one).strip() != _text(other).strip()
        both_text = isinstance(one, str) and isinstance(other, str)
        equal_texts = normalise(_text(one)) == normalise(_text(other))
        return equal_texts or (is_variant and not (both_text and "." in label(one)))

    def matches(truth: Any, predicted: Any) -> bool:
        listed = _as_list(truth), _as_list(predicted)
        if isinstance(truth, str) and isinstance(predicted, list):
            listed = parse_cell(truth), predicted
        elif isinstance(truth, list) and isinstance(predicted, str):
            listed = truth, predicted if predicted in truth else parse_cell(predicted)
        if not all(isinstance(side, list) for side in listed):
            answers = listed[0] if isinstance(listed[0], list) else [truth]
            return predicted is not None and any(same(answer, predicted) for answer in answers)
        if isinstance(truth, str) and isinstance(predicted, str):
            # Text that only looks like a list, such as a program's output.
            return same(truth, predicted)
        true, given = (Counter(map(normalise, map(_text, side))) for side in listed)
        return true == given

    return matches


def exact_match(rows: Rows, *, normalize: Any = ()) -> Scorer:
    return mean_of(list(map(matcher(normalize), rows.truth.values, rows.prediction.values)))


def _overlap(truth: Iterable[str], predicted: Iterable[str]) -> tuple[int, int]:
    """The numerator and denominator of F1: twice the shared items, and the items on both sides."""
    true, given = Counter(truth), Counter(predicted)
    return 2 * (true & given).total(), true.total() + given.total()


def _ratio(shared: float, total: float) -> float:
    return shared / total if total else 1.0


def token_f1(rows: Rows, *, normalize: Any = "squad") -> Scorer:
    normalise = normaliser(normalize)

    def best(answers: list[str], predicted: Any) -> float:
        if predicted is None:
            return 0.0
        tokens = normalise(_text(predicted)).split()
        return max(_ratio(*_overlap(normalise(answer).split(), tokens)) for answer in answers)

    return mean_of(list(map(best, _references(rows), rows.prediction.values)))


def _list_f1(
    rows: Rows, collect: Callable[[Iterable[str]], Any], average: str, normalize: Any
) -> Scorer:
    choice("average", average, "micro", "samples")
    normalise = normaliser(normalize)

    def items(values: list[Any]) -> Any:
        return collect(normalise(_text(value)) for value in values)

    def overlap(truth: list[Any], given: list[Any] | None) -> tuple[int, int]:
        true = items(truth)
        return (0, max(len(true), 1)) if given is None else _overlap(true, items(given))

    counts = np.array(list(map(overlap, rows.truth.structured(), rows.prediction.structured())))
    if average == "samples":
        return mean_of([_ratio(*row) for row in counts])
    return lambda at: float(_ratio(*counts[at].sum(axis=0)))


def set_f1(rows: Rows, *, average: str = "micro", normalize: Any = ()) -> Scorer:
    return _list_f1(rows, set, average, normalize)


def multiset_f1(rows: Rows, *, average: str = "micro", normalize: Any = ()) -> Scorer:
    return _list_f1(rows, list, average, normalize)


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise missing_extra("This metric", "text") from None


def bleu(rows: Rows, *, tokenize: str = "13a", lowercase: bool = False) -> Scorer:
    # sacrebleu's other tokenizers download a model.
    choice("tokenize", tokenize, "13a", "intl", "zh", "char", "none")
    choice("lowercase", lowercase, True, False)
    metric = _library("sacrebleu").BLEU(tokenize=tokenize, lowercase=lowercase, force=True)
    hypotheses, references = _hypotheses(rows), _references(rows)

    def score(at: Indices) -> float:
        streams = list(zip_longest(*(references[row] for row in at)))
        percent = float(metric.corpus_score([hypotheses[row] for row in at], streams).score)
        return min(1.0, percent / 100)

    return score


def rouge(rows: Rows, *, variant: Any = None, stemmer: bool = False) -> Scorer:
    if variant is None:
        raise ScoringError(
            'Say which ROUGE: the parameter "variant" is rouge1, rouge2, rougeL or rougeLsum.'
        )
    choice("variant", variant, "rouge1", "rouge2", "rougeL", "rougeLsum")
    choice("stemmer", stemmer, True, False)
    scorer = _library("rouge_score.rouge_scorer").RougeScorer([variant], use_stemmer=stemmer)
    references = _references(rows)
    if any(not c.isascii() and c.isalpha() for r in references for text in r for c in text):
        rows.notes.append("rouge-score drops letters outside a-z, which some references have.")
    pairs = zip(references, _hypotheses(rows), strict=True)
    return mean_of([scorer.score_multi(answers, text)[variant].fmeasure for answers, text in pairs])
