"""Reads a file of predictions, truth or results into columns. Text is never converted here."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.messages import plural, quote
from ..base.suggestions import closest, did_you_mean, folded
from ..errors import CroissantTasksError, ScoringError
from . import json_lines, nested, packed
from .arrow import file_of
from .cells import Cells
from .json_blocks import JsonColumns
from .lenient_csv import LenientCsv
from .parts import STEP, Part, Parts
from .spool import Blocks

MAX_BYTES = 4 * 2**30
# A few bytes of Parquet can stand for any number of rows.
MAX_PARQUET_ROWS = 10**9
# A block of JSON becomes Python objects, which should fit the CPU's cache.
# Arrow shares a block of CSV among cores.
_JSON_BLOCK_BYTES, _CSV_BLOCK_BYTES = 2**18, 2**21
_PARQUET, _JSON_LINES, _TABS = (".parquet", ".pq"), (".jsonl", ".ndjson"), (".tsv", ".tab")
_SUFFIXES = (*_PARQUET, *_JSON_LINES, *_TABS, ".json", ".csv", ".txt", ".md")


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
        """The name of the column, or the path itself if it leads into the cells of one."""
        found = self._named(name)
        return name if found is None and self._nested(name) is not None else found

    def column(self, name: str, *, trim: bool = True) -> Cells:
        """A column of that very name, or else what the path (a.b, a.0) leads to in each row."""
        if (found := self._named(name)) is not None:
            return Cells((self.fetch if trim else self.fetch_untrimmed or self.fetch)(found))
        if (values := self._nested(name)) is not None:
            return Cells(values)
        if inner := self._paths_like(name):
            hint = did_you_mean(name, inner, f"There is {_some(inner)}.")
            raise ScoringError(f'{self.path}: no record has "{name}". {hint}')
        hint = did_you_mean(name, self.names, f"It has {_some(self.names) or 'no rows'}.")
        raise ScoringError(f'{self.path}: there is no column "{name}". {hint}')

    def _named(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case and spacing."""
        found = [n for n in self.names if n == name] or [
            n for n in self.names if folded(n) == folded(name)
        ]
        if len(found) > 1:
            raise ScoringError(
                f'{self.path}: {plural(len(found), "column is", "columns are")} named "{name}". '
                "Keep one."
            )
        return found[0] if found else None

    def _nested(self, path: str) -> list[Any] | None:
        """None if no row has the path. A row that lacks it gives null."""
        for start, rest in nested.splits(path):
            if (name := self._named(start)) is not None:
                found = [nested.follow(cell, rest) for cell in Cells(self.fetch(name)).values]
                if any(value is not nested.ABSENT for value in found):
                    return [None if value is nested.ABSENT else value for value in found]
        return None

    def _paths_like(self, path: str) -> list[str]:
        """The first rows' paths in the column where this path starts, or in one of a similar name."""
        starts = (
            self._named(start) or closest(start, self.names) for start, _ in nested.splits(path)
        )
        if (name := next(filter(None, starts), None)) is None:
            return []
        cells, depth = Cells(self.fetch(name)).values[:20], min(path.count(".") + 1, 5)
        found = (inner for cell in cells for inner in nested.paths_in(cell, name, depth))
        return list(dict.fromkeys(islice(found, 2000)))


def _some(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:20])


def table_suffix(path: Path) -> str:
    """The end of a file's name that tells how to read it, such as ".csv", ".jsonl.gz" or ".zip"."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    return inner + suffix if suffix == ".gz" and inner in _SUFFIXES else suffix


def read_table(
    path: Path, wanted: Sequence[str], shown: Path | str | None = None, likely: Sequence[str] = ()
) -> Table:
    """In a CSV file, the `wanted` columns tell the header from a title. Errors name `shown`.

    In JSON Lines, a column that is neither `wanted` nor `likely` costs another parse when fetched.
    """
    table = read_unchecked(path, wanted, shown, likely)
    table.check_unambiguous()
    return table


def read_unchecked(
    path: Path, wanted: Sequence[str], shown: Path | str | None = None, likely: Sequence[str] = ()
) -> Table:
    """Like `read_table`, but leaves the table's `ambiguity` to the caller."""
    name = shown or path
    with errors_naming(name):
        inner, content = _unpacked(path)
        suffix = Path(inner).suffix.lower()
        if suffix not in _SUFFIXES:
            whose = "the name" if content is None else f"the packed file's name, {quote(inner)},"
            raise ValueError(f"{whose} must end in .csv, .tsv, .json, .jsonl or .parquet.")
        if suffix in _PARQUET:
            return _parquet(path if content is None else file_of(content), name)
        with path.open("rb") if content is None else io.BytesIO(content) as file:
            if suffix == ".json":
                return _json(_text(file.read()), name)
            blocks = Blocks(file, _JSON_BLOCK_BYTES if suffix in _JSON_LINES else _CSV_BLOCK_BYTES)
        if suffix not in _JSON_LINES:
            return _delimited(blocks, name, wanted, "\t" if suffix in _TABS else ",")
        # A faulty file is read again as a whole, which tells the first fault and its line.
        with suppress(ValueError):
            found = JsonColumns(blocks, [*wanted, *likely])
            return Table(name, list(found.names), found.size, found.fetch, found.place)
        return _json_lines(_text(b"".join(blocks)), name)


def _text(raw: bytes) -> str:
    text = _decoded(raw)
    if not text or text.isspace():
        raise ValueError("the file is empty.")
    return text


@contextmanager
def errors_naming(name: Path | str) -> Iterator[None]:
    """Turns a parser's `ValueError` into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise CroissantTasksError(f"{name}: cannot be read: {error.strerror or error}.") from None
    except ValueError as error:
        raise ScoringError(f"{name}: {error}") from None


def read_text(path: Path) -> str:
    """The text of a file, or of the one that it packs, with its line endings as they are."""
    content = _unpacked(path)[1]
    return _decoded(path.read_bytes() if content is None else content)


def _unpacked(path: Path) -> tuple[str, bytes | None]:
    """The file's own name and None, unless it packs another."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the file is larger than {MAX_BYTES // 2**30} GiB.")
    return packed.unpack(path) if path.suffix.lower() in packed.SUFFIXES else (path.name, None)


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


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
        return json_lines.place(io.StringIO(text, newline=None), row)

    return from_records(json_lines.read_values(text), path, place)


def _parquet(path: Path | pa.BufferReader, name: Path | str) -> Table:
    import pyarrow.parquet as pq

    def fetch(column: str) -> Parts:
        parts = Parts()
        try:
            for batch in file.iter_batches(STEP, columns=[column], use_threads=False):
                part = _parquet_part(batch.column(0))
                parts.is_text = not isinstance(part, list)
                parts.append(part)
        except (pa.ArrowException, OSError) as error:
            raise ScoringError(f'{name}: the column "{column}" is damaged: {error}') from None
        return parts

    try:
        file = pq.ParquetFile(path)
    except pa.ArrowException as error:
        raise ScoringError(f"{name}: this is not a Parquet file: {error}") from None
    names, size = file.schema_arrow.names, file.metadata.num_rows
    if size > MAX_PARQUET_ROWS:
        raise ScoringError(f"{name}: the file has more than {MAX_PARQUET_ROWS:,} rows.")
    return Table(name, names, size, fetch, lambda row: f"row {row + 1}")


def _parquet_part(values: pa.Array) -> Part:
    if pa.types.is_map(values.type):
        return [pairs and dict(pairs) for pairs in values.to_pylist()]
    if pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
        values = values.cast(pa.string())
    return values if pa.types.is_string(values.type) else values.to_pylist()


def _delimited(blocks: Blocks, path: Path | str, wanted: Sequence[str], usual: str) -> Table:
    try:
        file = LenientCsv(blocks, wanted, usual)
        names, columns = file.columns()
    except ValueError:
        _text(b"".join(blocks))  # A wrong encoding is the fault to report, wherever it shows.
        raise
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
