"""A column of truth or predictions, and the ways in which metrics may read its values.

None stands for a prediction that is absent and counts as wrong.
"""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.messages import quote
from ..cards.model.evaluator import Evaluator
from ..errors import ScoringError
from ..tables.cells import Cells, Selection
from ..tables.nested import read_literal
from .corrections import corrected

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# A metric, ready to score any selection of the rows: all, one subtask's, or a resample.
Scorer = Callable[[Indices], float]
NO_GROUP = "(empty)"

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
# How LIBSVM and NumPy write classes: +1 and 1.000e+00.
_SIGNED = re.compile(r"\+[1-9][0-9]{0,8}|-?[0-9]\.[0-9]{1,40}[eE][+-][0-9]{2}")
_PRINTED_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?[0-9][0-9.e+-]*+|True|False"""
_PRINTED_ARRAY = re.compile(rf"\[\s*+(?:{_PRINTED_ITEM})(?:\s++(?:{_PRINTED_ITEM}))++\s*\]")


def label(value: Any) -> str:
    """One spelling for 1, 1.0 and "1", and for true and "TRUE". Text such as 007 stays as it is."""
    if isinstance(value, list | dict):
        return json.dumps(value, sort_keys=True, default=str)
    text = f"{Decimal(repr(value)):f}" if isinstance(value, float) else str(value).strip()
    if not text.isascii():
        return unicodedata.normalize("NFC", text)
    if text.lower() in ("true", "false"):
        return text.lower()
    if "." in text and _NUMBER.fullmatch(text):
        text = text.rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else label(value)


def as_written(value: Any) -> str:
    """Like `label`, but text that looks like a number or a boolean keeps its spelling."""
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else label(value)


@corrected
def naming(known: Iterable[Any]) -> Callable[[Any], str]:
    """How to name classes or groups: by `label`, unless those known are codes such as 1.1 and 1.10."""
    spellings = {value.strip() for value in known if isinstance(value, str) and "." in value}
    names = [name for name in map(label, spellings) if "." in name]
    return as_written if len(set(names)) < len(names) else _class_name


@corrected
def group_names(values: list[Any]) -> list[str]:
    """The names of subtasks or clusters. A null and an empty cell are alike, in any format."""
    spell = naming(values)
    return [NO_GROUP if v is None or v != v else spell(v) or NO_GROUP for v in values]


def _class_name(value: Any) -> str:
    return label(float(value) if isinstance(value, str) and _SIGNED.fullmatch(value) else value)


@corrected
def canonical(value: Any, normalise: Callable[[str], str]) -> str:
    """A text that is the same for equal values, however deeply lists and objects hold them."""
    if isinstance(value, list | tuple):
        return repr([canonical(item, normalise) for item in value])
    if isinstance(value, dict):
        # Parquet gives every row the keys of all rows.
        filled = ((text_of(key), item) for key, item in value.items() if item is not None)
        return repr(sorted((key, canonical(item, normalise)) for key, item in filled)) + "{}"
    return "null" if value is None else repr(normalise(text_of(value)))


@dataclass(frozen=True)
class Column:
    name: str
    cells: Cells
    # The file and line of a row, for errors.
    where: Callable[[int], str]
    # From CSV or TSV, where the number 1 and the text "1" look the same.
    is_untyped: bool = False

    @property
    def values(self) -> list[Any]:
        return self.cells.values

    def fail(self, row: int, needed: str) -> ScoringError:
        value = self.cells[row]
        shown = quote(value) if isinstance(value, str) else str(value)[:160]
        return ScoringError(f'{self.where(row)}: "{self.name}" is {shown}, and {needed}.')

    def numbers(self) -> Floats:
        """Absent values become NaN."""
        numbers = self.cells.floats()
        if numbers is None:
            numbers = np.array([self._number(row) for row in range(len(self.cells))], np.float64)
            self._check_commas()
        odd = np.flatnonzero(~np.isfinite(numbers))
        for row, value in zip(odd.tolist(), self.cells.take(odd), strict=True):
            if value is not None:
                raise self.fail(row, "a finite number is needed")
        return numbers

    def _number(self, row: int) -> float:
        value = self.values[row]
        if isinstance(value, str):
            value = {"true": "1", "false": "0"}.get(value.lower(), value).replace("\u2212", "-")
            value = value.replace(",", ".") if _DECIMAL_COMMA.fullmatch(value) else value
        try:
            return math.nan if value is None else float(value)
        except (ValueError, TypeError, OverflowError):
            raise self.fail(row, "a plain number is needed") from None

    def _check_commas(self) -> None:
        """A decimal comma is accepted once some value shows that it is not a thousands mark."""
        texts = [(row, v) for row, v in enumerate(self.values) if isinstance(v, str)]
        commas = [(row, text) for row, text in texts if "," in text]
        unclear = all(_THOUSANDS.fullmatch(text) for _, text in commas)
        point = next((text for _, text in texts if "." in text), None)
        if commas and (unclear or point):
            beside = "" if unclear else f", since {quote(point)} has a point"
            needed = f"its comma may mark decimals or thousands{beside}. Use a point alone"
            raise self.fail(commas[0][0], needed)

    def structured(self, kinds: tuple[type, ...] = (list,)) -> list[Any]:
        """Lists or objects, which a CSV cell may hold as JSON or as Python prints them."""
        found = []
        for row, value in enumerate(map(parse_cell, self.values)):
            if value is not None and not isinstance(value, kinds):
                raise self.fail(row, "a list such as [1, 2] is needed")
            found.append(value)
        return found

    def single(self, needed: str) -> Column:
        """The column with one value in each row. A list of one gives its item; others are refused."""
        if (found := containers(self)) is None:
            return self
        items = [v[0] if isinstance(v, list) and len(v) == 1 and v != [None] else v for v in found]
        for row, item in enumerate(items):
            if isinstance(item, list | dict):
                raise self.fail(row, needed)
        return replace(self, cells=Cells(items))


@corrected
def containers(column: Column) -> list[Any] | None:
    """The parsed values if some are lists or objects, or all are text that spells one. Else None."""
    cells = column.cells
    if cells.types & {list, dict}:
        return list(map(parse_cell, cells.values))
    first = cells.first()
    if not isinstance(first, str) or not first.startswith(("[", "{")):
        return None
    found = list(map(parse_cell, cells.values))
    return found if all(v is None or isinstance(v, list | dict) for v in found) else None


@corrected
def parse_cell(cell: Any) -> Any:
    """The list or object that is written in a text cell. Any other cell is returned as it is."""
    if not isinstance(cell, str):
        return cell
    # NumPy prints no commas, and Python would read ['a' 'b'] as ['ab'].
    if _PRINTED_ARRAY.fullmatch(text := cell.strip()):
        text = f"[{', '.join(re.findall(_PRINTED_ITEM, text))}]"
    return found if isinstance(found := read_literal(text), list | dict | set) else cell


@dataclass(frozen=True)
class Rows:
    """Predictions joined to their truth. A metric adds to `notes` what the user should check."""

    evaluator: Evaluator
    ids: Cells
    prediction: Column
    given_truth: Column | None
    file: str = "predictions"
    notes: list[str] = field(default_factory=list)
    # Gives any other field of the records.
    record_field: Callable[[str], Column] | None = None

    @property
    def truth(self) -> Column:
        if self.given_truth is None:
            raise ScoringError('This metric needs the truth. Name its "truthField" (--truth).')
        return self.given_truth

    def complete_numbers(self) -> Floats:
        """The predictions, for a metric that has no worst value to give an absent one."""
        numbers = self.prediction.numbers()
        absent = np.flatnonzero(np.isnan(numbers))
        if absent.size:
            raise ScoringError(
                f"{self.file}: {absent.size} of the records have no usable prediction, such as id "
                f"{quote(self.ids[absent[0]])}, and this metric has no worst value to give them. "
                'Declare a "fillValue", or "skip" under "onMissing" and "onNull".'
            )
        return numbers


@dataclass(frozen=True)
class Mean:
    """The scorer of a metric that is the mean of each record's score."""

    values: Floats

    def __call__(self, rows: Selection) -> float:
        return float(self.values[rows].mean())


@dataclass(frozen=True)
class RootMean:
    """The scorer of RMSE, in which a record has no score of its own."""

    squares: Floats

    def __call__(self, rows: Selection) -> float:
        # This gives every digit of scikit-learn's, whose import takes longer than a million rows do.
        return float(np.sqrt(self.squares[rows][:, None].mean(0)[0]))


def mean_of(per_row: Sequence[float] | Floats) -> Scorer:
    return Mean(np.asarray(per_row, dtype=np.float64))


def choice(name: str, value: Any, *allowed: Any) -> None:
    if value not in allowed:
        options = ", ".join(quote(option) for option in allowed if option is not None)
        raise ScoringError(f'The parameter "{name}" must be one of {options}, not {quote(value)}.')


def whole_number(name: str, value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ScoringError(
            f'The parameter "{name}" must be a whole number from 1, not {quote(value)}.'
        )
    return value
