"""Reads numbers, dates and flags as people type them. What could be read in two ways is refused."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

from dateutil import parser as dates

from ...base.suggestions import folded
from ...results.numbers import read_number
from ..model import is_absent

# In 1,133 and in 1.133, the mark may be a decimal one or may set the thousands apart.
_AMBIGUOUS = {m: re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}[{m}]\d{{3}}(?![\d.,])") for m in ",."}
_DECIMAL = {m: re.compile(rf"\d[{m}](\d\d?|\d{{4,}})(?!\d)|(?<![\d.,])0[{m}]\d") for m in ",."}


def plain_digits(cell: str) -> str:
    """Removes emphasis and thousands separators, and uses a decimal point and an ASCII minus."""
    cell = re.sub(r"</?(?:u|ins|b|strong|i|em)>", "", cell) if "<" in cell else cell
    cell = cell.strip("*").strip().replace("\u2212", "-").replace("\u00a0", " ")
    if re.fullmatch(r"[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})", cell):
        return cell.replace(",", "")
    if re.fullmatch(r"[1-9]\d{0,2}(([. ]\d{3})+,\d+|( \d{3})+)", cell):
        return re.sub("[. ]", "", cell).replace(",", ".")
    if "." not in cell and cell.count(",") <= 1 + cell.count("±"):
        return re.sub(r"(?<=\d),(?=\d)", ".", cell)
    return cell


def ambiguous_numbers(cells: Iterable[str]) -> set[str]:
    """The cells such as 1,133, unless the others show that the table has only decimal commas.

    In such a table it is 1.133 that is ambiguous.
    """
    texts = set(cells)

    def numbers(pattern: re.Pattern[str]) -> Iterator[str]:
        return (t for t in filter(pattern.search, texts) if read_number(plain_digits(t))[0])

    has_only_commas = any(numbers(_DECIMAL[","])) and not any(numbers(_DECIMAL["."]))
    return set(numbers(_AMBIGUOUS["." if has_only_commas else ","]))


def read_setting(cell: str) -> Any:
    """A number is the same setting however it is spelled. One such as 4,096 stays as it is written."""
    digits = plain_digits(cell)
    if read_number(digits)[0] != digits or _AMBIGUOUS[","].search(cell):
        return cell
    return int(number) if (number := float(digits)).is_integer() else number


def read_standard_error(cell: str, score: str, unit: str | None) -> float | None:
    if is_absent(text := cell.removeprefix("±").removeprefix("+/-")):
        return None
    digits, _, is_percent = read_number(plain_digits(text))
    if digits is None:
        raise ValueError(f'the standard error "{text}" is not a number')
    if is_percent and unit != "percent":
        value, _, has_sign = read_number(score)
        if value and not has_sign and abs(float(value)) <= 1:
            raise ValueError(
                f'the standard error "{text}" is in percent, and its score may not be. Give both '
                "in one unit"
            )
    return float(digits)


def read_direction(text: str | None) -> bool | None:
    if not text or is_absent(text):
        return None
    if folded(text) not in ("true", "yes", "y", "1", "false", "no", "n", "0"):
        raise ValueError(f'the direction must be true or false, not "{text}"')
    return folded(text) in ("true", "yes", "y", "1")


def read_date(text: str) -> str:
    if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", text):
        return text

    def parse(default: datetime, day_first: bool = False) -> date:
        return dates.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()

    try:
        # Two defaults show which parts the text left out, and two orders whether it is ambiguous.
        day, other_default = parse(datetime(2000, 1, 1)), parse(datetime(2004, 3, 3))
        other_order = parse(datetime(2000, 1, 1), day_first=not text[:4].isdigit())
    except (ValueError, OverflowError):
        raise ValueError(f'"{text}" is not a date. Use YYYY-MM-DD') from None
    if day != other_order or day.year != other_default.year:
        raise ValueError(f'the date "{text}" is ambiguous. Use YYYY-MM-DD')
    return day.isoformat() if day == other_default else day.isoformat()[:7]
