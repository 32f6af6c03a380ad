"""Marks which of a board's entries are significantly behind the best one that has outputs.

The best was picked from the data, so any pair could have been the one tested. Holm's correction
therefore counts every pair of entries, and those that were not tested count as having p = 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ...base.messages import plural
from ...cards.metrics import metric_name
from ..index.paired_tests import PairedTests, Question
from .board import Board

_ALPHA = 0.05


def holm(values: Sequence[float], family: int) -> list[float]:
    """Holm's adjusted p-values, for some of the tests of a family."""
    adjusted, largest = [1.0] * len(values), 0.0
    for step, place in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        adjusted[place] = largest = min(1.0, max(largest, values[place] * (family - step)))
    return adjusted


def marked(board: Board, tests: PairedTests) -> Board:
    entries = list(board.entries)
    places = [place for place, entry in enumerate(entries) if entry.runs and entry.rank]
    if len(places) < 2:
        return board
    best, metric = entries[places[0]], metric_name(board.metric)
    answers = tests.answers([Question(metric, best.runs, entries[n].runs) for n in places[1:]])
    sign = -1 if board.lower_is_better else 1
    # On the records that both have, an entry may even be ahead.
    found = {
        place: answer.p if sign * answer.difference > 0 else 1.0
        for place, answer in zip(places[1:], answers, strict=True)
        if answer
    }
    if not found:
        return board
    family = math.comb(len(found) + 1, 2)
    entries[places[0]] = replace(best, behind_best=False)
    for place, p in zip(found, holm(list(found.values()), family), strict=True):
        entries[place] = replace(entries[place], behind_best=p < _ALPHA, adjusted_p=p)
    note = f'"vs best" is by a paired test against {best.system}, at 5%'
    note += f", with Holm's correction for all {plural(family, 'pair')}." if family > 1 else "."
    return replace(board, entries=tuple(entries), notes=(*board.notes, note))
