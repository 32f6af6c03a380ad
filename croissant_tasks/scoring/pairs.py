"""Pairs each record with its row of predictions, by id or by order."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..base.messages import agree, plural, quote
from ..cards.model.evaluator import Evaluator
from ..errors import ScoringError
from ..tables.cells import EVERY, Cells, Selection
from ..tables.lookup import Repeats, RowNumbers, look_up
from ..tables.parts import Parts
from ..tables.reader import Table
from .columns import label

# In the place of a row: the record has no prediction, or has several of which none counts.
ABSENT, _AMBIGUOUS = -1, -2


class Pairs(NamedTuple):
    """Each record's id, its row of truth and its row of predictions."""

    ids: Cells
    own: Selection
    found: RowNumbers
    duplicate: int = 0
    extra: int = 0


def pair(evaluator: Evaluator, predictions: Table, truth: Table | None) -> Pairs:
    """Without `truth`, each row of `predictions` holds its own truth."""
    if truth is None:
        return _with_itself(evaluator, predictions)
    if not truth.size:
        raise ScoringError(f"{truth.path}: there is a header, but no row.")
    return (_by_order if joins_by_order(evaluator) else _by_id)(evaluator, predictions, truth)


def joins_by_order(evaluator: Evaluator) -> bool:
    return evaluator.join == "order" or evaluator.output_format in ("lines", "conll")


def where(table: Table, row: int) -> str:
    return f"{table.path}: {table.place(row)}" if row >= 0 else 'The evaluator\'s "fillValue"'


def read_ids(table: Table, name: str) -> Cells:
    """Ids as text, so that 7 in JSON matches 7 in CSV, while 007 matches neither."""
    ids = table.column(name)
    if not ids.is_text:
        texts = Parts(is_text=True)
        for part in ids.parts():
            texts.append(list(map(_id_text, part)) if isinstance(part, list) else part)
        # Arrow takes any text but a lone surrogate.
        if any(isinstance(part, list) for part in texts):
            raise ScoringError(f'{table.path}: a value of "{name}" is not valid text.')
        ids = Cells(texts)
    if (empty := np.flatnonzero(ids.empty_or([""]))).size:
        raise ScoringError(f'{where(table, empty[0])}: "{name}" is empty. Every row needs its id.')
    return ids


def _id_text(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    return "" if value is None or value != value else label(value)


def _every_row(size: int) -> RowNumbers:
    return np.arange(size, dtype=np.int32)


def _with_itself(evaluator: Evaluator, table: Table) -> Pairs:
    if not evaluator.id_field:
        return Pairs(Cells(range(table.size)), EVERY, _every_row(table.size))
    ids = read_ids(table, evaluator.id_field)
    repeats = look_up(ids, Cells([])).wanted_repeats
    if not repeats.rows.size:
        return Pairs(ids, EVERY, _every_row(table.size))
    firsts = np.delete(_every_row(table.size), repeats.rows)
    found = _rows_that_count(evaluator.on_duplicate, ids, repeats, table)[firsts]
    return Pairs(ids.take(firsts), np.where(found < 0, firsts, found), found, len(repeats.rows))


def _by_order(evaluator: Evaluator, predictions: Table, truth: Table) -> Pairs:
    """The nth prediction is for the nth record: of its subtask, if the predictions name that."""
    has_ids = evaluator.id_field or truth.find(evaluator.key)
    ids = read_ids(truth, evaluator.key) if has_ids else Cells(range(truth.size))
    group = evaluator.group_field if predictions.find(evaluator.group_field or "") else None
    records, found = _members(truth, group), np.full(truth.size, ABSENT, np.int32)
    for name, rows in _members(predictions, group).items():
        if len(wanted := records.get(name, [])) != len(rows):
            part = f" in {quote(name)}" if group else ""
            raise ScoringError(
                f"{predictions.path}: there {agree(len(rows), 'is', 'are')} "
                f"{plural(len(rows), 'prediction')}{part}, and {truth.path} has "
                f"{plural(len(wanted), 'record')}. To be joined by order, they must be as many."
            )
        found[wanted] = rows
    if evaluator.id_field and predictions.find(evaluator.id_field):
        given = read_ids(predictions, evaluator.id_field).take(found)
        for row, (wanted_id, given_id) in enumerate(zip(ids, given, strict=True)):
            if given_id not in (None, wanted_id):
                raise ScoringError(
                    f"{where(predictions, int(found[row]))}: the id is {quote(given_id)} where the "
                    f"truth has {quote(wanted_id)}, so they are in another order. Join them by id."
                )
    return Pairs(ids, EVERY, found)


def _members(table: Table, group: str | None) -> dict[str, Any]:
    """The rows of each subtask."""
    if not group:
        return {"": _every_row(table.size)} if table.size else {}
    members: dict[str, list[int]] = {}
    for row, name in enumerate(map(label, table.column(group))):
        members.setdefault(name, []).append(row)
    return members


def _by_id(evaluator: Evaluator, predictions: Table, truth: Table) -> Pairs:
    ids = read_ids(truth, evaluator.key)
    offered = read_ids(predictions, evaluator.key) if predictions.size else Cells([])
    found, firsts, truth_repeats, repeats = look_up(ids, offered)
    if truth_repeats.rows.size:
        raise _repeated(ids, truth_repeats, truth)
    unknown = firsts
    if repeats.rows.size:
        counting = _rows_that_count(evaluator.on_duplicate, offered, repeats, predictions)
        found, unknown = counting[found], counting[firsts]
    if firsts.size and (found == ABSENT).any():
        keys = offered.take(firsts).values
        rows = dict(zip(keys, unknown.tolist(), strict=True))
        _match_variants(ids, found, rows, predictions)
        firsts = firsts[[key in rows for key in keys]]
    if firsts.size and (evaluator.on_extra == "error" or (found == ABSENT).all()):
        raise ScoringError(
            f"{where(predictions, firsts[0])}: the id {quote(offered[firsts[0]])} is not in "
            f"{truth.path}, whose ids look like {quote(ids[0])}. {len(firsts)} of "
            f"{plural(len(offered), 'id')} {agree(len(firsts), 'is', 'are')} unknown."
        )
    return Pairs(ids, EVERY, found, len(repeats.rows), len(firsts))


def _rows_that_count(on_duplicate: str, ids: Cells, repeats: Repeats, table: Table) -> RowNumbers:
    """By the first row of an id, the row that counts for it. `ABSENT` gives itself."""
    if on_duplicate == "error":
        raise _repeated(ids, repeats, table)
    rows = _every_row(table.size + 1)
    rows[ABSENT] = ABSENT
    if on_duplicate == "last":
        np.maximum.at(rows, repeats.firsts, repeats.rows)
    elif on_duplicate != "first":
        rows[repeats.firsts] = _AMBIGUOUS
    return rows


def _repeated(ids: Cells, repeats: Repeats, table: Table) -> ScoringError:
    first = int(repeats.firsts.min())
    second = int(repeats.rows[repeats.firsts == first].min())
    return ScoringError(
        f"{where(table, second)}: the id {quote(ids[first])} is already on {table.place(first)}. "
        'Keep one row per id, or declare "onDuplicate": "samples" if each row is one sample of '
        "its record."
    )


def _match_variants(ids: Cells, found: RowNumbers, rows: dict[str, int], table: Table) -> None:
    """Matches 7.0 to the id 7. But 7 for 007, or A1 for a1, means a damaged file, and is an error."""

    def loosely(key: str) -> str:
        return label(key).casefold().lstrip("0")

    def whole(key: str) -> str:
        stem, point, zeros = key.strip().partition(".")
        return stem if point and stem.isdigit() and not zeros.strip("0") else key.strip()

    open_rows = np.flatnonzero(found == ABSENT)
    unanswered = dict(zip(ids.take(open_rows), open_rows.tolist(), strict=True))
    exact = {whole(key): row for key, row in unanswered.items()}
    loose = {loosely(key): row for key, row in unanswered.items()}
    for key in list(rows):
        if whole(key) in exact:
            found[exact.pop(whole(key))] = rows.pop(key)
    for key, at in rows.items():
        if (row := loose.get(loosely(key))) is not None and found[row] == ABSENT:
            raise ScoringError(
                f"{where(table, max(at, 0))}: the id {quote(key)} is {quote(ids[row])} in the "
                "truth. A spreadsheet may have changed its zeros or letter case: write ids as they are."
            )
