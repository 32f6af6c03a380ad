"""Puts the predictions of a run's folds together in one file, which is scored like any other."""

from __future__ import annotations

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...base.messages import plural, quote
from ...cards.model.evaluator import Evaluator
from ...datasets.description import Record
from ...errors import ScoringError
from ...scoring.columns import label, text_of
from ...scoring.inputs import read_table_for
from ...tables.cells import Cells
from ...tables.reader import Table

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")


class FoldPredictions:
    """`ids` are those of all records, in their order."""

    def __init__(self, evaluator: Evaluator, ids: Sequence[Any]) -> None:
        self._evaluator, self._ids = evaluator, list(map(text_of, ids))
        self._positions = {id: position for position, id in enumerate(self._ids)}
        self._rows: list[tuple[int, Record]] = []

    def add(self, path: Path, shown: str, own: Sequence[int]) -> None:
        """Takes a fold's file. It may predict only its `own` records: it saw the others' truth."""
        table = read_table_for(self._evaluator, path, shown)
        if not table.size:
            raise ScoringError(f"{shown} has no rows")
        if len(set(table.names)) < len(table.names):
            raise ScoringError(f"{shown} has two columns of the same name")
        columns = [Cells((table.fetch_untrimmed or table.fetch)(n)).values for n in table.names]
        for row, position in enumerate(self._positions_in(table, own)):
            cells = (column[row] for column in columns)
            self._rows.append((position, dict(zip(table.names, cells, strict=True))))

    def _positions_in(self, table: Table, own: Sequence[int]) -> Sequence[int]:
        if self._evaluator.join == "order":
            if table.size != len(own):
                raise ScoringError(
                    f"{table.path} has {plural(table.size, 'row')}, and this fold has "
                    f"{plural(len(own), 'record')}"
                )
            return own
        # Scoring takes 7.0 for the id 7, unless that is an id too.
        allowed, variants = set(own), {label(self._ids[position]): position for position in own}
        found = []
        for row, id in enumerate(map(text_of, table.column(self._evaluator.key).values)):
            found.append(self._positions.get(id, variants.get(label(id), -1)))
            if found[-1] not in allowed:
                raise ScoringError(
                    f"{table.path}: {table.place(row)}: the id {quote(id)} is not in this fold. "
                    "Predict only the records in CT_DATA"
                )
        return found

    def write(self, path: Path) -> None:
        """Writes the rows in the order of the records, in the format that the name gives."""
        rows = [row for _, row in sorted(self._rows, key=lambda pair: pair[0])]
        names = list(dict.fromkeys(name for row in rows for name in row))
        suffix = path.suffix.lower()
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".parquet":
            _write_parquet({name: [row.get(name) for row in rows] for name in names}, path)
        elif suffix in (".csv", ".tsv"):
            with path.open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, names, delimiter="," if suffix == ".csv" else "\t")
                writer.writeheader()
                writer.writerows(rows)
        else:
            lines = [rows] if suffix == ".json" else rows
            path.write_bytes("".join(json.dumps(line) + "\n" for line in lines).encode())


def _write_parquet(columns: Mapping[str, Sequence[Any]], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        pq.write_table(pa.table(columns), path)
    except (pa.ArrowException, OverflowError) as error:
        raise ScoringError(f"the folds' files differ in the type of a column: {error}") from None
