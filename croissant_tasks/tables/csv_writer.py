"""Writes CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable

from ..base import units


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _is_formula(cell: str) -> bool:
    return cell.lstrip("' ").startswith(tuple("=+-@\t\r")) and units.decimal(cell) is None


def csv_cell(cell: str) -> str:
    """Removes the apostrophe that `csv_text` adds."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell
