"""Reads a file of predictions, truth or results into columns. Text is never converted here."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.suggestions import did_you_mean, folded
from ..errors import CroissantTasksError, ScoringError
from . import json_lines
from .cells import Cells
from .delimited import LenientText

MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Table:
    path: Path | str
    names: Sequence[str]
    size: int
    fetch: Callable[[str], Any]
    # Where a row is in the file, such as "line 7".
    place: Callable[[int], str]
    # Only for CSV and TSV: fetches a column without trimming its cells.
    fetch_untrimmed: Callable[[str], Any] | None = None
    # Why the rows could be split in another way.
    ambiguity: str | None = None

    def check_unambiguous(self) -> None:
        if self.ambiguity:
            raise ScoringError(f"{self.path}: {self.ambiguity}")

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case and spacing."""
        found = [n for n in self.names if n == name] or [
            n for n in self.names if folded(n) == folded(name)
        ]
        if len(found) > 1:
            raise ScoringError(f'{self.path}: {len(found)} columns are named "{name}". Keep one.')
        return found[0] if found else None

    def column(self, name: str, *, trim: bool = True) -> Cells:
        if (found := self.find(name)) is not None:
            return Cells((self.fetch if trim else self.fetch_untrimmed or self.fetch)(found))
        known = ", ".join(f'"{other}"' for other in self.names[:20])
        hint = did_you_mean(name, self.names, f"It has {known or 'no rows'}.")
        raise ScoringError(f'{self.path}: there is no column "{name}". {hint}')


def read_table(path: Path, wanted: Sequence[str], shown: Path | str | None = None) -> Table:
    """In a CSV file, the `wanted` columns tell the header from a title. Errors name `shown`."""
    table = read_unchecked(path, wanted, shown)
    table.check_unambiguous()
    return table


def read_unchecked(path: Path, wanted: Sequence[str], shown: Path | str | None = None) -> Table:
    """Like `read_table`, but leaves the table's `ambiguity` to the caller."""
    name, suffix = shown or path, path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"the file is larger than {MAX_BYTES // 2**30} GiB.")
        if suffix in (".parquet", ".pq"):
            return _parquet(path, name)
        if suffix == ".json":
            return _json(_read_text(path), name)
        if suffix in (".jsonl", ".ndjson"):
            return _json_lines(_read_text(path), name)
        if suffix in (".csv", ".tsv", ".txt", ".tab", ".md"):
            return _delimited(_read_text(path), name, wanted)
        raise ValueError("the name must end in .csv, .tsv, .json, .jsonl or .parquet.")
    except OSError as error:
        raise CroissantTasksError(f"{name}: cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise ScoringError(f"{name}: {error}") from None


def _read_text(path: Path) -> str:
    raw = path.read_bytes()
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None
    if not text or text.isspace():
        raise ValueError("the file is empty.")
    return text


def from_records(records: Sequence[Any], path: Path | str, place: Callable[[int], str]) -> Table:
    names: dict[str, None] = {}
    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise ScoringError(f'{path}: {place(index)} must be an object such as {{"id": 1, …}}.')
        if record.keys() != names.keys():
            names.update(dict.fromkeys(record))
    return Table(path, list(names), len(records), lambda n: [r.get(n) for r in records], place)


def _json(text: str, path: Path | str) -> Table:
    if text.lstrip().startswith("{") and "}\n{" in text.replace("\r", ""):
        return _json_lines(text, path)
    data = json_lines.parse(text)
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        of_records = [found for found in lists if found and isinstance(found[0], dict)]
        if len(of_records) == 1:
            data = of_records[0]
        elif lists and len(lists) == len(data) and len(set(map(len, lists))) == 1:
            data = [dict(zip(data, row, strict=True)) for row in zip(*lists, strict=True)]
    if not isinstance(data, list):
        raise ScoringError(f'{path}: the JSON must be a list of objects such as {{"id": 1, …}}.')
    return from_records(data, path, lambda row: f"entry {row + 1}")


def _json_lines(text: str, path: Path | str) -> Table:
    if text.lstrip().startswith("["):
        return _json(text, path)

    def place(row: int) -> str:
        lines = json_lines.numbered(io.StringIO(text, newline=None))
        return f"line {next(islice(lines, row, None))[0]}"

    return from_records(json_lines.read_values(text), path, place)


def _parquet(path: Path, name: Path | str) -> Table:
    import pyarrow.parquet as pq

    def fetch(column: str) -> Any:
        try:
            values = file.read([column]).column(0)
            if pa.types.is_map(values.type):
                return [pairs and dict(pairs) for pairs in values.to_pylist()]
            if pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
                values = values.cast(pa.string())
            return values if pa.types.is_string(values.type) else values.to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise ScoringError(f'{name}: the column "{column}" is damaged: {error}') from None

    try:
        file = pq.ParquetFile(path)
    except pa.ArrowException as error:
        raise ScoringError(f"{name}: this is not a Parquet file: {error}") from None
    names, size = file.schema_arrow.names, file.metadata.num_rows
    return Table(name, names, size, fetch, lambda row: f"row {row + 1}")


def _delimited(text: str, path: Path | str, wanted: Sequence[str]) -> Table:
    if "\0" in text[:4]:
        raise ValueError("line 1 is not UTF-8 text. Save the file as UTF-8.")
    file = LenientText(text, wanted)
    names, columns = file.columns()
    untrimmed = cache(lambda: dict(zip(*file.columns(trim=False), strict=False)))
    return Table(
        path,
        names,
        len(columns[0]),
        dict(zip(names, columns, strict=False)).__getitem__,
        lambda row: f"line {file.line_of(row)}",
        lambda name: untrimmed()[name],
        file.ambiguity(),
    )
