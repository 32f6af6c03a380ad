"""Turns a score table into its index entry. Its statements are not stored, but made when needed."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

import orjson

from ... import __version__
from ...base.digests import text_hash
from ...errors import CroissantTasksError, InputError
from ...results.imported import ImportedSolution
from ...results.model import System
from ...results.record import ScoreRecord
from ...results.table import ScoreTable
from ...results.table_records import score_groups, solution_item
from ...results.table_statements import solution_statements
from ..layout import TABLE
from .entries import IndexEntry, index_statements
from .record_rows import OWN, ScoreRow, item_row, read_scores


def read_table_entry(folder: Path, elsewhere: Container[str] = ()) -> IndexEntry:
    """Solutions that are `elsewhere` too are indexed there, so that no score counts twice."""
    owned, skipped, scores, items, spans = [], [], list[ScoreRow](), [], []
    try:
        table = ScoreTable(folder)
        for solution, span in table.solutions():
            owned.append(solution.id)
            if solution.id in elsewhere:
                skipped.append(solution.id)
                continue
            scores += _rows(solution)
            items.append(item_row(solution_item(solution)))
            keys = [scores_key(solution.system, task) for task in solution.tasks]
            spans += [(key, *span) for key in (*keys, file_key(solution.origin["sha256"]))]
    except (InputError, OSError) as error:
        return IndexEntry(rank=TABLE, error=str(error))
    return IndexEntry(
        sha=table.pin.sha256,
        id=table.pin.id,
        rank=TABLE,
        owned=(table.pin.id, *owned),
        # Another version may derive other statements from the same table.
        graph=f"urn:sha256:{text_hash(ascii((__version__, table.pin.sha256, skipped)))}",
        triples=None,
        scores=tuple(scores),
        items=tuple(items),
        spans=tuple(spans),
    )


def scores_key(system: System, task: str) -> str:
    """Finds the solutions in tables that have scores of this system on this task."""
    return text_hash(ascii((*system, task)))[:16]


def file_key(sha256: str) -> str:
    """Finds the solutions in tables that were read from this file."""
    return sha256[:16]


def _rows(solution: ImportedSolution) -> Iterator[ScoreRow]:
    for record, own in score_groups(solution):
        shared = record.stored(without=OWN)
        subsets = orjson.dumps([subset or "" for subset, _ in own]).decode()
        size = sum(len(found) for _, found in own)
        yield ScoreRow(
            record.task, record.system, False, size, subsets, shared, orjson.dumps(own).decode()
        )


def _records(solution: ImportedSolution) -> Iterator[ScoreRecord]:
    return (score for row in _rows(solution) for score in read_scores(row.shared, row.own))


def table_scores(folder: Path) -> list[ScoreRecord]:
    try:
        solutions = ScoreTable(folder).solutions()
        return [score for solution, _ in solutions for score in _records(solution)]
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None


def table_triples(folder: Path, wanted: Container[str]) -> Iterator[bytes]:
    """The statements of each wanted solution."""
    try:
        for solution, _ in ScoreTable(folder).solutions():
            if solution.id in wanted:
                blanks = map(f"_:b{text_hash(solution.id)[:16]}x{{}}".format, count())
                item = item_row(solution_item(solution))
                derived = index_statements(blanks, _records(solution), [item])
                yield "".join([*solution_statements(solution, blanks), *derived]).encode()
    except InputError as error:
        raise CroissantTasksError(f"{folder} changed while it was read: {error}") from None
