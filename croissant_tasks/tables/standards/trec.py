"""TREC runs and qrels, and BEIR's forms of them. A record is a query.

Its truth maps documents to grades, and its prediction lists documents in trec_eval's order.
"""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...base.messages import plural, quote
from ...base.suggestions import folded
from .. import json_lines
from . import lines
from .parsed import Parsed, Role

# Where it is, a query, a document, and its score or grade.
_Entries = Iterator[tuple[int, str, str, Any]]
_BEIR_HEADER = ["queryid", "corpusid", "score"]
_GRADE = re.compile(r"[+-]?[0-9]{1,9}(\.0+)?")


def parse(text: str, role: Role) -> Parsed:
    is_json, is_run = text.lstrip().startswith("{"), role == "prediction"
    queries: dict[str, dict[str, float]] = {}
    starts = []

    def where(at: int, query: str) -> str:
        return f"query {quote(query)}" if is_json else f"line {at}"

    for at, query, document, written in _from_json(text) if is_json else _from_lines(text, is_run):
        if (known := queries.get(query)) is None:
            known = queries[query] = {}
            starts.append(where(at, query))
        if (number := _score(written) if is_run else _grade(written)) is None:
            what = "score must be a number" if is_run else "grade must be a whole number"
            raise ValueError(f"{where(at, query)}: the {what}, not {quote(written)}.")
        if document in known and (is_run or known[document] != number):
            raise ValueError(
                f"{where(at, query)}: the query {quote(query)} already has the document "
                f"{quote(document)}. Keep one of the two lines."
            )
        known[document] = number
    if not queries:
        raise ValueError("it has no query.")
    values: list[Any] = [_ranked(found) if is_run else found for found in queries.values()]
    return Parsed(values, starts.__getitem__, list(queries))


def _ranked(scores: dict[str, float]) -> list[str]:
    """By falling score, then by falling document id. The run's own ranks are ignored.

    trec_eval 9 and pytrec_eval hold scores in single precision, so closer ones than that tie.
    """
    with np.errstate(over="ignore"):
        rounded = np.array(list(scores.values())).astype(np.float32).tolist()
    return [document for _, document in sorted(zip(rounded, scores, strict=True), reverse=True)]


def _score(written: str) -> float | None:
    try:
        number = float(written)
    except ValueError:
        return None
    return None if math.isnan(number) or "_" in written else number


def _grade(written: str) -> int | None:
    return int(float(written)) if _GRADE.fullmatch(written) else None


def _from_json(text: str) -> _Entries:
    for query, documents in json_lines.parse(text).items():
        if not isinstance(documents, dict):
            raise ValueError(f'query {quote(query)} must be an object such as {{"document": 1}}.')
        yield from ((0, query, name, str(number)) for name, number in documents.items())


def _from_lines(text: str, is_run: bool) -> _Entries:
    is_first, is_beir = True, False
    for at, line in lines.numbered(text):
        cells = lines.fields(line)
        if not cells or line.startswith("#"):
            continue
        if is_first and not is_run and list(map(folded, cells)) == _BEIR_HEADER:
            is_beir = True
        elif is_beir:
            yield at, *_beir_row(at, line)
        elif is_run and len(cells) >= 6:
            yield at, cells[0], cells[2], cells[4]
        elif not is_run and len(cells) == 4:
            yield at, cells[0], cells[2], cells[3]
        else:
            raise ValueError(_wrong_width(at, len(cells), is_run))
        is_first = False


def _beir_row(at: int, line: str) -> tuple[str, str, str]:
    try:
        query, document, grade = filter(None, next(csv.reader([line.strip()], delimiter="\t")))
    except (ValueError, csv.Error):
        raise ValueError(f"line {at} must have three cells, with tabs between them.") from None
    return query.strip(), document.strip(), grade.strip()


def _wrong_width(at: int, width: int, is_run: bool) -> str:
    form = "a run has 6: query Q0 document rank score name"
    if not is_run:
        form = "qrels have 4: query 0 document grade (or 3, under query-id corpus-id score)"
    swapped = " Are the run and the qrels swapped?" if width == (4 if is_run else 6) else ""
    return f"line {at} has {plural(width, 'field')} between spaces or tabs, and {form}.{swapped}"
