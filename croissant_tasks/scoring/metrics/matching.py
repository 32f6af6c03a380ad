"""Metrics that match whole answers, or the items of two lists."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...base.messages import agree, plural
from ..columns import Rows, Scorer, canonical, choice, label, mean_of, parse_cell, text_of
from ..corrections import corrected
from ..normalizers import normaliser
from .classification import indicators

__all__ = ["exact_match", "multiset_f1", "set_f1"]

Normalise = Callable[[str], str]
# Compare as SQuAD's script does: that of version 1, of version 2, or of whichever the truth is.
SQUAD_RULES = ("squad", "squad1", "squad2")
# One space at the edge of a CSV cell is padding. More is indentation.
_PADDING = re.compile(r"\A (?!\s)|(?<!\s) \Z")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# Each follows "2 predictions, such as this,". The verbs agree with that count.
_DOUBTS = {
    "order": "match{es} only if the order of a list's items is ignored, as it was. For sequences, "
    'declare the parameter "ordered": true',
    "text": "differ{s} from the truth as text, but not as lists or objects. To compare them as "
    'those, declare the parameter "ordered" as true or false',
    "spaces": "differ{s} from the truth only in spaces, or in the style of quotes or dashes, and "
    'count{s} as wrong. If spaces should not count, declare the parameter "normalize": '
    '"whitespace"',
    "shape": "{are} not a list or object where the truth is one, or the reverse, and count{s} as "
    "wrong",
}


def as_list(value: Any) -> Any:
    """Parses a cell that holds a list of texts. "[0, 1]" and "(2, 3)" are answers, and stay text."""
    found = parse_cell(value) if isinstance(value, str) and value.startswith("[") else value
    return found if isinstance(found, list) and all(isinstance(i, str) for i in found) else value


def accepted(truth: Any) -> list[Any] | None:
    """The answers that a truth accepts, or None if it is no text or list of texts.

    An empty list accepts the empty answer. SQuAD's objects give their "text".
    """
    if isinstance(truth, str) and "answer_start" in truth:
        truth = parse_cell(truth)
    answers = []
    for answer in found if isinstance(found := as_list(truth), list) else [truth]:
        if isinstance(answer, dict) and answer.keys() == {"text", "answer_start"}:
            answers += answer["text"] if isinstance(answer["text"], list) else [answer["text"]]
        else:
            answers.append(answer)
    is_flat = not any(answer is None or isinstance(answer, list | dict) for answer in answers)
    return (answers or [""]) if is_flat else None


def same_text(one: Any, other: Any, normalise: Normalise) -> bool:
    """4.0 is 4, but as text 3.10 is not 3.1."""
    if normalise(text_of(one)) == normalise(text_of(other)):
        return True
    is_variant = label(one) == label(other) and text_of(one).strip() != text_of(other).strip()
    return is_variant and not (
        isinstance(one, str) and isinstance(other, str) and "." in label(one)
    )


def _container(value: Any, other: Any) -> Any:
    """The list or object that a value is or spells, else None. "(1, 2)" is one only beside one."""
    if isinstance(value, str) and (value.startswith(("[", "{")) or not isinstance(other, str)):
        value = parse_cell(value)
    return value if isinstance(value, list | dict) else None


def _compare(truth: Any, given: Any, normalise: Normalise, ordered: Any) -> tuple[bool, str | None]:
    """Whether they match, and the key in `_DOUBTS` if the user may have meant otherwise."""
    true, found = _container(truth, given), _container(given, truth)
    is_listed = isinstance(truth, list) and isinstance(given, str) and given in truth
    if true is not None and found is not None and not is_listed:
        is_same = is_equal = canonical(true, normalise) == canonical(found, normalise)
        if not is_same and not ordered and isinstance(true, list) and isinstance(found, list):
            bags = [Counter(canonical(item, normalise) for item in side) for side in (true, found)]
            is_equal = bags[0] == bags[1]
        if ordered is None and isinstance(truth, str) and isinstance(given, str):
            # Text that only looks like a list, such as a program's output.
            is_same = same_text(truth, given, normalise)
            return is_same, "text" if is_equal and not is_same else None
        return is_equal, "order" if ordered is None and is_equal and not is_same else None
    answers = accepted(truth) if ordered is None or true is None else None
    if answers is None or isinstance(given, list | dict):
        return False, "shape"
    if any(same_text(answer, given, normalise) for answer in answers):
        return True, None
    is_object = isinstance(true, dict) and answers == [truth]
    is_judgement = isinstance(given, bool) and not _is_boolean(answers)
    if is_object or is_judgement or isinstance(as_list(given), list):
        return False, "shape"
    return False, "spaces" if _plain(given) in map(_plain, answers) else None


def _plain(value: Any) -> list[str]:
    return text_of(value).translate(_TYPOGRAPHY).split()


def _is_boolean(answers: list[Any]) -> bool:
    return any(label(answer) in ("true", "false") for answer in answers)


@corrected
def matches(
    rows: Rows, samples: list[list[Any]], normalise: Normalise, ordered: Any
) -> list[list[bool]]:
    """For each record, whether each of its samples matches its truth."""
    is_padded = rows.truth.is_untyped or rows.prediction.is_untyped
    doubts: dict[str, list[int]] = {}

    def unpadded(value: Any) -> Any:
        return _PADDING.sub("", value) if is_padded and type(value) is str else value

    def match(row: int, truth: Any, given: Any) -> bool:
        if given is None or (type(given) is str and given == truth):
            return given is not None
        is_right, doubt = _compare(unpadded(truth), unpadded(given), normalise, ordered)
        if doubt == "shape" and isinstance(given, list | dict) and isinstance(truth, str):
            raise rows.prediction.fail(row, "one answer is needed, since the truth is text")
        if doubt == "spaces" and unpadded(given) in map(unpadded, accepted(truth) or ()):
            return True
        if doubt and given != "":
            doubts.setdefault(doubt, []).append(row)
        return is_right

    pairs = enumerate(zip(rows.truth.values, samples, strict=True))
    found = [[match(row, truth, sample) for sample in given] for row, (truth, given) in pairs]
    misshapen = doubts.get("shape", [])
    if misshapen and len(misshapen) == sum(s not in (None, "") for row in samples for s in row):
        shown = str(rows.truth.cells[misshapen[0]])[:160]
        raise rows.prediction.fail(
            misshapen[0], f"an answer of the truth's shape is needed: {shown}"
        )
    for doubt, at in doubts.items():
        place = rows.prediction.where(at[0])
        n = len(at)
        said = _DOUBTS[doubt].format(
            s=agree(n, "s", ""), es=agree(n, "es", ""), are=agree(n, "is", "are")
        )
        rows.notes.append(f"{place}: {plural(n, 'prediction')}, such as this, {said}.")
    return found


def squad_answers(truths: list[list[str]], normalise: Normalise, rules: str) -> list[list[str]]:
    """SQuAD 2 drops answers such as "the" or ".". Its mark is that some questions have no answer."""
    if rules in ("squad1", "text") or (rules == "squad" and [""] not in truths):
        return truths
    return [[text for text in answers if normalise(text)] or [""] for answers in truths]


def _text_matches(rows: Rows, normalise: Normalise, rules: str) -> list[bool]:
    """Everything is text here: 4.0 is not 4, and "[1]" is no list."""
    truths = []
    for row, (truth, given) in enumerate(
        zip(rows.truth.values, rows.prediction.values, strict=True)
    ):
        if (answers := accepted(truth)) is None:
            raise rows.truth.fail(row, "a text, or a list of accepted texts, is needed")
        if isinstance(given, list | dict):
            raise rows.prediction.fail(row, "one text is needed")
        truths.append(list(map(text_of, answers)))
    pairs = zip(squad_answers(truths, normalise, rules), rows.prediction.values, strict=True)
    return [
        given is not None and normalise(text_of(given)) in map(normalise, answers)
        for answers, given in pairs
    ]


def exact_match(
    rows: Rows, *, normalize: Any = (), ordered: Any = None, rules: Any = None
) -> Scorer:
    choice("ordered", ordered, True, False, None)
    choice("rules", rules, *SQUAD_RULES, "text", None)
    if rules:
        return mean_of(_text_matches(rows, normaliser(normalize, compose=False), rules))
    samples = [[value] for value in rows.prediction.values]
    return mean_of([found[0] for found in matches(rows, samples, normaliser(normalize), ordered)])


def overlap(truth: Iterable[str], predicted: Iterable[str]) -> tuple[int, int]:
    """The numerator and denominator of F1: twice the shared items, and the items on both sides."""
    true, given = Counter(truth), Counter(predicted)
    return 2 * (true & given).total(), true.total() + given.total()


def ratio(shared: float, total: float) -> float:
    return shared / total if total else 1.0


@corrected
def check_not_indicators(rows: Rows) -> None:
    marks = indicators(rows.truth)
    if marks is not None and marks.shape[1] > 2:
        lengths = {len(found) for found in rows.prediction.structured() if found is not None}
        if lengths == {marks.shape[1]}:
            raise rows.truth.fail(0, "a list of items is needed. For rows of 0 and 1, use f1")


def _list_f1(
    rows: Rows, collect: Callable[[Iterable[str]], Any], average: str, normalize: Any
) -> Scorer:
    choice("average", average, "micro", "samples")
    check_not_indicators(rows)
    normalise = normaliser(normalize)

    def items(values: list[Any]) -> Any:
        return collect(canonical(value, normalise) for value in values)

    def count(truth: list[Any], given: list[Any] | None) -> tuple[int, int]:
        true = items(truth)
        return (0, max(len(true), 1)) if given is None else overlap(true, items(given))

    counts = np.array(list(map(count, rows.truth.structured(), rows.prediction.structured())))
    if average == "samples":
        return mean_of([ratio(*row) for row in counts])
    return lambda at: float(ratio(*counts[at].sum(axis=0)))


def set_f1(rows: Rows, *, average: str = "micro", normalize: Any = ()) -> Scorer:
    return _list_f1(rows, set, average, normalize)


def multiset_f1(rows: Rows, *, average: str = "micro", normalize: Any = ()) -> Scorer:
    return _list_f1(rows, list, average, normalize)
