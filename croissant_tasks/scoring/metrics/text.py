"""Metrics on the words of generated text. A truth may list several references."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from importlib import import_module
from itertools import zip_longest
from types import SimpleNamespace
from typing import Any

from ...errors import ScoringError, missing_extra
from ..columns import Indices, Rows, Scorer, choice, containers, mean_of, text_of
from ..corrections import corrected
from ..normalizers import normaliser
from .matching import accepted, as_list, overlap, ratio

__all__ = ["bleu", "rouge", "token_f1"]

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Chinese characters.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)


@corrected
def references(rows: Rows) -> list[list[str]]:
    values, found = rows.truth.values, []
    # Text that spells objects is a saved column of them, unless predictions are such text too.
    parsed = containers(rows.truth)
    if parsed and isinstance(parsed[0], dict):
        is_text = any(isinstance(v, str) and "{" in v for v in rows.prediction.values)
        values = values if is_text else parsed
    for row, answers in enumerate(map(accepted, values)):
        if answers is None:
            raise rows.truth.fail(row, "a text, or a list of accepted texts, is needed")
        found.append([text_of(answer) for answer in answers])
    return found


@corrected
def hypotheses(rows: Rows) -> list[str | None]:
    """A text that spells a list stays text, unless most do: then it is a saved column of lists."""
    values = rows.prediction.values
    parsed = list(map(as_list, values))
    if 2 * sum(isinstance(value, list) for value in parsed) > len(values):
        values = parsed
    texts: list[str | None] = []
    for row, value in enumerate(values):
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            texts.append(value[0])
        elif isinstance(value, list | dict):
            raise rows.prediction.fail(row, "one text is needed")
        else:
            texts.append(value if value is None else text_of(value))
    return texts


def _is_unspaced(text: str) -> bool:
    """Whether it is mostly in a script without spaces, and has not been split into words."""
    count, words = len(_UNSPACED.findall(text)), len(text.split())
    return count > 1 and 2 * count > sum(map(str.isalpha, text)) and not count / 4 < words > 1


def _is_not_latin(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * sum(not letter.isascii() for letter in letters) > len(letters)


@corrected
def check_script(
    rows: Rows, texts: list[list[str]], is_lost: Callable[[str], bool], advice: str
) -> None:
    """Refuses references whose words the default tokenizer cannot find, or reports a stray few."""
    lost = [
        row for row, found in enumerate(texts) if any(not t.isascii() and is_lost(t) for t in found)
    ]
    needed = (
        f'the default tokenizer cannot find its words. Declare the parameter "tokenize": {advice}'
    )
    if 10 * len(lost) > len(texts):
        raise rows.truth.fail(lost[0], needed)
    if lost:
        rows.notes.append(str(rows.truth.fail(lost[0], needed)))


def _characters(text: str) -> list[str]:
    return list("".join(text.split()))


def token_f1(rows: Rows, *, normalize: Any = "squad", tokenize: Any = None) -> Scorer:
    choice("tokenize", tokenize, "whitespace", "char", None)
    normalise, texts = normaliser(normalize), references(rows)
    split = _characters if tokenize == "char" else str.split
    if tokenize is None:
        check_script(rows, texts, _is_unspaced, "tokenize=char, or whitespace to score it as it is")

    def best(answers: list[str], predicted: str | None) -> float:
        if predicted is None:
            return 0.0
        tokens = split(normalise(predicted))
        return max(ratio(*overlap(split(normalise(answer)), tokens)) for answer in answers)

    return mean_of(list(map(best, texts, hypotheses(rows))))


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise missing_extra("This metric", "text") from None


def _note_token_lists(rows: Rows, texts: list[list[str]]) -> None:
    if all(len(found) > 1 and len(" ".join(found).split()) == len(found) for found in texts):
        rows.notes.append(
            "Each truth is a list of single words, and each word was taken as a whole reference. "
            "If they are one sentence's tokens, join them with spaces."
        )


def bleu(rows: Rows, *, tokenize: Any = None, lowercase: bool = False) -> Scorer:
    # sacrebleu's other tokenizers download a model.
    choice("tokenize", tokenize, "13a", "intl", "zh", "char", "none", None)
    choice("lowercase", lowercase, True, False)
    metric = _library("sacrebleu").BLEU(tokenize=tokenize or "13a", lowercase=lowercase, force=True)
    given, texts = hypotheses(rows), references(rows)
    if tokenize is None:
        advice = "tokenize=zh for Chinese, char for other scripts, or 13a to score it as it is"
        check_script(rows, texts, _is_unspaced, advice)
        _note_token_lists(rows, texts)

    def score(at: Indices) -> float:
        streams = list(zip_longest(*(texts[row] for row in at)))
        percent = float(metric.corpus_score([given[row] or "" for row in at], streams).score)
        return min(1.0, percent / 100)

    return score


def _words(text: str) -> list[str]:
    """Runs of letters, digits and marks in any script, in lower case."""
    text = unicodedata.normalize("NFC", text).lower()
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()


def rouge(
    rows: Rows, *, variant: Any = None, stemmer: bool = False, tokenize: Any = None
) -> Scorer:
    if variant is None:
        raise ScoringError(
            'Say which ROUGE: the parameter "variant" is rouge1, rouge2, rougeL or rougeLsum.'
        )
    choice("variant", variant, "rouge1", "rouge2", "rougeL", "rougeLsum")
    choice("stemmer", stemmer, True, False)
    choice("tokenize", tokenize, "ascii", "unicode", "char", None)
    split = {"unicode": _words, "char": lambda text: list("".join(_words(text)))}.get(tokenize)
    if split and stemmer:
        raise ScoringError('The stemmer is for English, so it needs "tokenize": "ascii".')
    tokenizer = split and SimpleNamespace(tokenize=split)
    scorer = _library("rouge_score.rouge_scorer").RougeScorer(
        [variant], stemmer, tokenizer=tokenizer
    )
    texts = references(rows)
    if tokenize is None:
        advice = "tokenize=unicode, char for a script without spaces, or ascii to drop all but a-z"
        check_script(rows, texts, _is_not_latin, advice)
        _note_token_lists(rows, texts)
        if any(not c.isascii() and c.isalpha() for found in texts for text in found for c in text):
            rows.notes.append(
                "rouge-score drops letters outside a-z, which some references have. To keep them, "
                'declare the parameter "tokenize": "unicode".'
            )
    pairs = zip(texts, hypotheses(rows), strict=True)
    return mean_of(
        [scorer.score_multi(found, text or "")[variant].fmeasure for found, text in pairs]
    )
