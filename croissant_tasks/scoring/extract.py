"""Takes the answer out of a model's text, or out of a truth, in declared steps.

A step gives None if it finds nothing. Given a list of samples, it works on each of them, except
for `argmax` and `majority`, which make one answer of a list.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..base.messages import agree, plural, quote
from ..base.patterns import Pattern
from ..base.suggestions import did_you_mean
from ..errors import CroissantTasksError
from .columns import Column, Floats, Rows, label, parse_cell, text_of

Step = Callable[[Any], Any]

# A comma, as plain text and LaTeX write it, or a space that does not break.
_SEPARATOR = r"(?:,|\{,\}|,\\!|\\,|[\u00a0\u2009\u202f])"
_NUMBER = re.compile(
    # A dash after a word, a number or a bracket is a hyphen or a subtraction.
    r"(?:(?<![\w)\]%-])(?P<minus>[-\u2212])(?:\\?[$€£¥₹])?)?"
    rf"(?:(?P<whole>\d{{1,3}}(?:{_SEPARATOR}\d\d){{0,5}}(?:{_SEPARATOR}\d{{3}})+(?!\d)|\d+)"
    r"|(?<![\w.])(?=\.\d))(?:\.(?P<part>\d+))?(?P<rest>[eE][-+]?\d{1,3}\b|/\d+)?"
)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*(?:\{|(?<=\s)([^\s$]+))")
_THINKING = re.compile(r"<(/?)(?:think|thinking)>", re.IGNORECASE)
# Alone before a word, "A" and "I" are words themselves.
_LETTER = (
    r"(?:\(([A-Za-z])\)|(?![AI](?:'|\u2019| (?!because|since|as\b|is\b)[a-z]))([A-Z])(?!\w|[-']\w))"
)
_MARKS = r"(?:[\s*_$:\[{\"'`]|\\boxed|\\text(?:bf)?|\\\(|(?i:option|choice)){0,20}"
_CHOICES = [
    re.compile(
        rf"(?i:answer)[*_]{{0,2}}(?:(?i: is| would be| must be)| ?[:\uff1a]){_MARKS}{_LETTER}"
    ),
    re.compile(rf"\\boxed{_MARKS}{_LETTER}"),
    re.compile(rf"\A{_MARKS}(?:\(?([A-Za-z])[\s)\]*.:\"'$}}]*+\Z|\(?([A-Z])[).:]\**\s)"),
]


def _number(text: str) -> str | None:
    matches = list(_NUMBER.finditer(text))
    if not matches:
        return None
    found = matches[-1]
    whole, part = (
        "".join(str(int(c)) for c in found[n] or "" if c.isdecimal()) for n in ("whole", "part")
    )
    digits = f"{whole.lstrip('0') or 0}.{part}".rstrip("0").rstrip(".")
    return ("-" if found["minus"] and digits != "0" else "") + digits + (found["rest"] or "")


def _boxed(text: str) -> str | None:
    """What is in the last box. One that is never closed was cut off, and holds no answer."""
    boxes = list(_BOX.finditer(text))
    if not boxes or boxes[-1][1]:
        return boxes[-1][1] if boxes else None
    inside, depth = text[boxes[-1].end() :], 1
    for mark in re.finditer(r"\\.|[{}]", inside):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if not depth:
            return inside[: mark.start()].strip()
    return None


def _choice(text: str) -> str | None:
    """The last letter stated as the answer; else one that opens the text; else the only one named."""
    for pattern in _CHOICES:
        if found := pattern.findall(text):
            return "".join(found[-1]).upper()
    named = set(re.findall(r"\(([A-Z])\)", text))
    return named.pop() if len(named) == 1 else None


def _no_thinking(text: str) -> str | None:
    """What follows the reasoning. Reasoning that never ends was cut off, and holds no answer."""
    tags = list(_THINKING.finditer(text))
    if not tags:
        return text
    return text[tags[-1].end() :].strip() if tags[-1][1] else None


def _argmax(value: Any) -> Any:
    """The position of a list's largest number, or the key of an object's. The first wins a tie."""
    if isinstance(value, list) and value and all(isinstance(v, list | dict) for v in value):
        return list(map(_argmax, value))
    try:
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        scores = {key: float(score) for key, score in pairs if score is not None}
        if isinstance(value, str):
            raise TypeError
    except (TypeError, ValueError, OverflowError):
        raise TypeError("a list or object of numbers is needed for argmax") from None
    usable = scores and all(score == score for score in scores.values())
    return max(scores, key=scores.__getitem__) if usable else None


def _majority(value: Any) -> Any:
    """The most common answer. Samples without one have no vote, and the first wins a tie."""
    if not isinstance(value, list):
        raise TypeError("a list of samples is needed for majority")
    answers = [answer for answer in value if answer not in (None, "")]
    votes = Counter(map(label, answers))
    return max(answers, key=lambda answer: votes[label(answer)], default=None)


def _matched(which: str, pattern: Pattern) -> Callable[[str], str | None]:
    def step(text: str) -> str | None:
        found = pattern.search(text) if which == "first" else [None, *pattern.matches(text)][-1]
        if found is None:
            return None
        return (
            next((g for g in found.groups() if g is not None), None) if pattern.groups else found[0]
        )

    return step


def _removed(pattern: Pattern) -> Callable[[str], str]:
    def step(text: str) -> str:
        edges = [0, *(edge for found in pattern.matches(text) for edge in found.span()), len(text)]
        return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    return step


def _on_text(step: Callable[[str], str | None]) -> Step:
    def each(value: Any) -> Any:
        if isinstance(value, dict):
            raise TypeError("text is needed to extract from. Name the field inside it, as in a.b")
        if isinstance(value, list):
            return list(map(each, value))
        return None if value is None or value != value else step(text_of(value))

    return each


_ON_LISTS: dict[str, Step] = {"argmax": _argmax, "majority": _majority}
_ON_TEXT = {"number": _number, "boxed": _boxed, "choice": _choice, "no-thinking": _no_thinking}


def parse_step(written: str) -> Step:
    which, _, pattern = written.partition(":")
    if which in ("first", "last") and pattern:
        return _on_text(_matched(which, Pattern(pattern)))
    if which == "remove" and pattern:
        return _on_text(_removed(Pattern(pattern)))
    if written in _ON_LISTS or written in _ON_TEXT:
        return _ON_LISTS.get(written) or _on_text(_ON_TEXT[written])
    names = ["first:REGEX", "last:REGEX", "remove:REGEX", *_ON_TEXT, *_ON_LISTS]
    hint = did_you_mean(written, names, f"The steps are {', '.join(names)}.")
    raise CroissantTasksError(f"{quote(written)} is not a step of extraction. {hint}")


def extracted(column: Column, written: Sequence[str], *, has_samples: bool = False) -> list[Any]:
    """With `has_samples`, or a step that takes a list, text that spells a list is that list."""
    steps, found = list(map(parse_step, written)), []
    takes_lists = has_samples or not _ON_LISTS.keys().isdisjoint(written)
    for row, value in enumerate(column.values):
        value = parse_cell(value) if takes_lists else value
        try:
            for step in steps:
                value = None if value is None or value == "" else step(value)
        except TypeError as error:
            raise column.fail(row, str(error)) from None
        found.append(value)
    return found


def doubts_about_truth(rows: Rows, scores: Floats) -> Iterator[str]:
    """Notes on answers that count as wrong only because their truth is in another form.

    `number` and `choice` rewrite an answer, so it cannot equal a truth such as "1,000" or "(A)".
    """
    written = next((s for s in rows.evaluator.extract[::-1] if s in ("number", "choice")), None)
    if not written or not rows.given_truth or written in rows.evaluator.extract_truth:
        return
    step, truths, answers = cache(_ON_TEXT[written]), rows.truth.values, rows.prediction.values

    def would_match(row: int) -> bool:
        given = answers[row] if isinstance(answers[row], list) else [answers[row]]
        truth = step(truths[row]) if isinstance(truths[row], str) else None
        return truth is not None and truth in given

    def is_odd(row: int) -> bool:
        truth = label(truths[row])
        return not truth.startswith(("[", "{")) and step(truth) != truth

    wrong = np.flatnonzero(scores == 0).tolist()
    if found := list(filter(would_match, wrong)):
        yield (
            f"{rows.truth.where(found[0])}: {plural(len(found), 'truth')}, such as "
            f"{quote(truths[found[0]])}, {agree(len(found), 'differs', 'differ')} from the answer "
            f'only in form, so it counts as wrong. Add "{written}" to "extractTruth" '
            "(--extract-truth)."
        )
    elif "normalize" not in rows.evaluator.parameters and (odd := list(filter(is_odd, wrong))):
        yield (
            f"{rows.truth.where(odd[0])}: {plural(len(odd), 'truth')}, such as "
            f"{quote(label(truths[odd[0]]))}, {agree(len(odd), 'is', 'are')} in a form that "
            f'"{written}" never gives, so no answer can match.'
        )
