"""Reads a file of predictions or truth into columns. No text is ever taken for another type here."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from ..base.suggestions import folded
from ..errors import CroissantTasksError, ScoringError
from .cells import Cells

MAX_BYTES = 4 * 2**30
_MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Table:
    path: Path | str
    names: Sequence[str]
    size: int
    fetch: Callable[[str], Any]
    # Where a row stands in the file, such as "line 7".
    place: Callable[[int], str]

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case and spacing."""
        found = [n for n in self.names if n == name] or [
            n for n in self.names if folded(n) == folded(name)
        ]
        if len(found) > 1:
            raise ScoringError(f'{self.path}: {len(found)} columns are named "{name}". Keep one.')
        return found[0] if found else None

    def column(self, name: str) -> Cells:
        if (found := self.find(name)) is not None:
            return Cells(self.fetch(found))
        near = get_close_matches(name, self.names, 1)
        known = ", ".join(f'"{other}"' for other in self.names[:20])
        hint = f'Did you mean "{near[0]}"?' if near else f"It has {known or 'no rows'}."
        raise ScoringError(f'{self.path}: there is no column "{name}". {hint}')


def read_table(path: Path, wanted: Sequence[str], shown: Path | str | None = None) -> Table:
    """`wanted` are columns to look for: in a CSV file, they tell the header from a title."""
    name = shown or path
    readers = {".json": _json, ".jsonl": _json_lines, ".ndjson": _json_lines}
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ScoringError(f"{name}: the file is larger than {MAX_BYTES // 2**30} GiB.")
        if suffix in (".parquet", ".pq"):
            return _parquet(path, name)
        if suffix not in (*readers, ".csv", ".tsv", ".txt", ".tab", ".md"):
            raise ScoringError(
                f"{name}: the name must end in .csv, .tsv, .json, .jsonl or .parquet."
            )
        raw = path.read_bytes()
    except OSError as error:
        raise CroissantTasksError(f"{name}: cannot be read: {error.strerror}.") from None
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ScoringError(
            f"{name}: line {line} is not UTF-8 text. Save the file as UTF-8."
        ) from None
    del raw
    if not text or text.isspace():
        raise ScoringError(f"{name}: the file is empty.")
    return readers[suffix](text, name) if suffix in readers else _delimited(text, name, wanted)


def from_records(records: Sequence[Any], path: Path | str, place: Callable[[int], str]) -> Table:
    names: dict[str, None] = {}
    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise ScoringError(f'{path}: {place(index)} must be an object such as {{"id": 1, …}}.')
        if record.keys() != names.keys():
            names.update(dict.fromkeys(record))
    return Table(path, list(names), len(records), lambda n: [r.get(n) for r in records], place)


def _loads(text: str, path: Path | str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        from ..jsonld.syntax_errors import explain_text

        offset, cause = explain_text(text, error)
        line = first_line + text.count("\n", 0, offset)
    except KeyError as error:
        line, cause = (
            first_line,
            f"The key {json.dumps(error.args[0])} is given twice in an object.",
        )
    except (RecursionError, ValueError):
        line, cause = first_line, "A value is nested too deeply, or a number is too long."
    raise ScoringError(f"{path}: line {line}: {cause}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) != len(pairs):
        seen: set[str] = set()
        raise KeyError(next(key for key, _ in pairs if key in seen or seen.add(key)))  # type: ignore[func-returns-value]
    return record


def _json(text: str, path: Path | str) -> Table:
    if text.lstrip().startswith("{") and text.strip().replace("\r", "").count("}\n{"):
        return _json_lines(text, path)
    data = _loads(text, path)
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
    lines = [line for line in io.StringIO(text, newline=None) if not line.isspace()]

    def numbers() -> Iterator[int]:
        return (
            n for n, line in enumerate(io.StringIO(text, newline=None), 1) if not line.isspace()
        )

    # One call for all lines is three times as fast; line by line finds the fault if there is one.
    try:
        records = _loads("[" + ",".join(lines) + "]", path)
    except ScoringError:
        records = []
    if len(records) != len(lines):
        records = [_loads(line.strip(), path, n) for n, line in zip(numbers(), lines, strict=True)]
    return from_records(records, path, lambda row: f"line {next(islice(numbers(), row, None))}")


def _parquet(path: Path, name: Path | str) -> Table:
    import pyarrow.parquet as pq

    def fetch(column: str) -> Any:
        try:
            values = file.read([column]).column(0)
            if pa.types.is_map(values.type):
                return [pairs and dict(pairs) for pairs in values.to_pylist()]
            if pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
                values = values.cast(pa.string())
            return (
                values.combine_chunks() if pa.types.is_string(values.type) else values.to_pylist()
            )
        except (pa.ArrowException, OSError) as error:
            raise ScoringError(f'{name}: the column "{column}" is damaged: {error}') from None

    try:
        file = pq.ParquetFile(path)
    except pa.ArrowException as error:
        raise ScoringError(f"{name}: this is not a Parquet file: {error}") from None
    return Table(
        name, file.schema_arrow.names, file.metadata.num_rows, fetch, lambda r: f"row {r + 1}"
    )


def _header(lines: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line, and the separator, under which most of the wanted columns appear."""
    names = {folded(name) for name in wanted}
    readings = [
        (
            number,
            separator,
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []),
        )
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    best = max(readings, key=lambda r: (len(names & set(map(folded, r[2]))), -r[0], len(r[2])))
    return best[0], best[1], [cell.strip() for cell in best[2]]


def _delimited(text: str, path: Path | str, wanted: Sequence[str]) -> Table:

    if "\0" in text[:4]:
        raise ScoringError(f"{path}: line 1 is not UTF-8 text. Save the file as UTF-8.")
    start = list(islice(io.StringIO(text[:1_000_000], newline=""), _MAX_TITLE_LINES))
    skipped, separator, names = _header([line.replace("\0", "") for line in start], wanted)
    offset = sum(map(len, start[: skipped + 1]))

    def rows() -> Iterator[tuple[int, list[str]]]:
        """The slow reading, which knows line numbers and is lenient about stray spaces."""
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(
            io.StringIO(text[offset:], newline=""),
            delimiter=separator,
            skipinitialspace=separator != "\t",
            strict=True,
        )
        line = skipped + 2
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield line, cells
                line = skipped + reader.line_num + 2
        except csv.Error as error:
            raise ScoringError(
                f"{path}: line {line} has a stray or unclosed quote ({error})."
            ) from None

    def place(row: int) -> str:
        return f"line {next(islice(rows(), row, None))[0]}"

    # Arrow lets a stray quote or an empty row pass, where the slow reading would not.
    edge = rf"[^{separator}\r\n]"
    if text.find('"', offset) < 0 or '"' not in re.sub(
        rf'"(?<!{edge}")[^"\r\n]*"(?!{edge})', "", text[offset:]
    ):
        columns = [str(index) for index in range(len(names))]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(text[offset:].encode()),
                arrow_csv.ReadOptions(column_names=columns),
                arrow_csv.ParseOptions(delimiter=separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
            )
            cells = [pc.utf8_trim_whitespace(column) for column in table.columns]
            if not pc.any(pc.equal(cells[0], "")).as_py():
                return Table(
                    path,
                    names,
                    table.num_rows,
                    lambda n: cells[names.index(n)].combine_chunks(),
                    place,
                )
        except pa.ArrowInvalid:
            pass  # The slow reading says what is wrong, or finds that nothing is.

    width = max((index for index, name in enumerate(names) if name), default=0) + 1
    kept = []
    for line, row in rows():
        if len(row) < width or any(cell.strip() for cell in row[len(names) :]):
            raise ScoringError(
                f"{path}: line {line} has {len(row)} cells, and the header has {len(names)}. "
                "Remove the line if it is a note, or put quotes round any cell that holds "
                f"{separator!r}."
            )
        kept.append(row)

    def fetch(name: str) -> list[Any]:
        index = names.index(name)
        return [row[index].strip() for row in kept]

    return Table(path, names[:width], len(kept), fetch, place)
