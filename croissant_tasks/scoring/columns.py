"""A column of truth or predictions, and the ways in which metrics may read its values.

None stands for a prediction that is absent and counts as wrong.
"""

from __future__ import annotations

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.messages import quote
from ..errors import ScoringError
from ..tables.cells import Cells

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# A metric, ready to score any selection of the rows: all, one subtask's, or a resample.
Scorer = Callable[[Indices], float]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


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


@dataclass(frozen=True)
class Column:
    name: str
    cells: Cells
    # The file and line of a row, for errors.
    where: Callable[[int], str]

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
        for row in np.flatnonzero(~np.isfinite(numbers)).tolist():
            if self.cells[row] is not None:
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
        if commas and (unclear or any("." in text for _, text in texts)):
            row = commas[0][0]
            raise self.fail(row, "its comma may mark decimals or thousands. Use a point alone")

    def structured(self, kinds: tuple[type, ...] = (list,)) -> list[Any]:
        """Lists or objects, which a CSV cell may hold as JSON or as Python prints them."""
        found = []
        for row, value in enumerate(map(parse_cell, self.values)):
            if value is not None and not isinstance(value, kinds):
                raise self.fail(row, "a list such as [1, 2] is needed")
            found.append(value)
        return found


def parse_cell(cell: Any) -> Any:
    """The list or object that is written in a text cell. Any other cell is returned as it is."""
    if isinstance(cell, str) and cell.startswith(("[", "{", "(")):
        for read in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    value = read(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            return list(value) if isinstance(value, tuple) else value
    return cell


@dataclass(frozen=True)
class Rows:
    """Predictions joined to their truth. A metric adds to `notes` what the user should check."""

    ids: Cells
    prediction: Column
    given_truth: Column | None
    file: str = "predictions"
    notes: list[str] = field(default_factory=list)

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


def mean_of(per_row: Sequence[float] | Floats) -> Scorer:
    values = np.asarray(per_row, dtype=np.float64)
    return lambda rows: float(values[rows].mean())


def choice(name: str, value: Any, *allowed: Any) -> None:
    if value not in allowed:
        options = ", ".join(map(quote, allowed))
        raise ScoringError(f'The parameter "{name}" must be one of {options}, not {quote(value)}.')


def whole_number(name: str, value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ScoringError(
            f'The parameter "{name}" must be a whole number from 1, not {quote(value)}.'
        )
    return value
