"""F1 of the spans that tags such as B-PER and I-PER mark, by the rule of conlleval and seqeval.

A value lists one sentence's tags. A span is right if its type and both its ends are.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.messages import plural, quote
from ...tables.standards.conll import TAG
from ..columns import Column, Indices, Rows, Scorer, choice, parse_cell

__all__ = ["span_f1"]

# Its type, its first token and its last.
_Span = tuple[str, int, int]
_SCHEMES = {"IOB2": "BI", "IOBES": "BIES", "BILOU": "BILU"}
_SAME_AS = {"L": "E", "U": "S"}


def _tags(column: Column, row: int, scheme: str | None) -> list[str] | None:
    value = parse_cell(column.values[row])
    tags = value.split() if isinstance(value, str) else value
    if not isinstance(tags, list | None):
        raise column.fail(row, 'a list of tags such as ["B-PER", "I-PER", "O"] is needed')
    for tag in tags or ():
        if tag != "O" and not (isinstance(tag, str) and TAG.fullmatch(tag)):
            raise column.fail(row, f"{quote(tag)} is not a tag such as O, B-PER or I-PER")
        if scheme and tag[0] not in "O" + _SCHEMES[scheme]:
            raise column.fail(row, f"{quote(tag)} is not a tag of the scheme {scheme}")
    return tags


def _spans(tags: list[str], scheme: str | None) -> set[_Span]:
    """Without a scheme, a stray I starts a span. With one, a span that breaks it is dropped."""
    marks = [_SAME_AS.get(tag[0], tag[0]) for tag in tags]
    found: list[_Span] = []
    for at, (tag, mark) in enumerate(zip(tags, marks, strict=True)):
        if mark in "IE" and at and marks[at - 1] in "BI" and found[-1][0] == tag[2:]:
            found[-1] = (*found[-1][:2], at)
        elif mark != "O":
            found.append((tag[2:], at, at))
    ends = "BI" if scheme == "IOB2" else "ES"
    return {s for s in found if not scheme or (marks[s[1]] in "BS" and marks[s[2]] in ends)}


def span_f1(rows: Rows, *, average: str = "micro", scheme: Any = None) -> Scorer:
    choice("average", average, "micro", "macro", "weighted")
    choice("scheme", scheme, *_SCHEMES, None)
    types: dict[str, int] = {}
    # The row and type of each true span, each predicted one, and each that is both.
    sides: list[list[tuple[int, int]]] = [[], [], []]
    for row in range(len(rows.ids)):
        truth, given = _tags(rows.truth, row, scheme) or [], _tags(rows.prediction, row, scheme)
        if given is not None and len(given) != len(truth):
            place = rows.truth.where(row)
            needed = (
                f"it has {plural(len(given), 'tag')}, where the truth has {len(truth)} ({place})"
            )
            raise rows.prediction.fail(row, needed)
        true, found = _spans(truth, scheme), _spans(given or [], scheme)
        for side, spans in zip(sides, (true, found, true & found), strict=True):
            side += [(row, types.setdefault(span[0], len(types))) for span in sorted(spans)]
    if not {kind for _, kind in sides[0]} & {kind for _, kind in sides[1]}:
        rows.notes.append(
            f"No type of span is both in the truth and predicted. There are {quote(list(types))}."
        )
    arrays = [np.array(side, np.intp).reshape(-1, 2).T for side in sides]

    def score(at: Indices) -> float:
        times = np.bincount(at, minlength=len(rows.ids))
        true, given, right = (np.bincount(kind, times[row], len(types)) for row, kind in arrays)
        if not right.any():
            return 0.0
        if average == "micro":
            return float(2 * right.sum() / (true.sum() + given.sum()))
        seen = true + given > 0
        weights = true[seen] if average == "weighted" else None
        return float(np.average(2 * right[seen] / (true + given)[seen], weights=weights))

    return score
