"""Reads the dates of one field, by its format or by the order that its values settle."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

import pandas as pd

_DAY_AND_MONTH = re.compile(r"(?<![\w/.:-])([0-3]?\d)([/. -])([0-3]?\d)[/. -](\d{4}|\d\d?\b(?!:))")
# The year comes first, or the month is a word.
_UNAMBIGUOUS = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|[\w ,-]*[A-Za-z]{3}[\w ,.-]*\d{4}")
_CLDR = dict(
    pair.split("=")
    for pair in "y=%Y yy=%y yyyy=%Y M=%m MM=%m MMM=%b MMMM=%B d=%d dd=%d DDD=%j E=%a EEE=%a "
    "EEEE=%A H=%H HH=%H h=%I hh=%I a=%p m=%M mm=%M s=%S ss=%S".split()
)


def strptime_format(format: str) -> str:
    """The specification writes formats as CLDR patterns, and its examples as strptime does."""

    def code(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1] or "'"
        if found[0] not in _CLDR and found[2] not in "SXxZ":
            raise ValueError(f'"{found[0]}" in the format "{format}" is not supported.')
        return _CLDR.get(found[0], "%f" if found[2] == "S" else "%z")

    if "%" in format:
        return format
    # Beside a month, YYYY and DD can only mean the year and the day, as in ISO 8601.
    pattern = (
        re.sub(r"Y+|(?<!D)DD?(?!D)", lambda m: m[0].lower(), format) if "M" in format else format
    )
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", code, pattern)


def read_time(value: Any, format: str | None) -> str:
    if isinstance(value, time):
        return value.isoformat()
    if format:
        return datetime.strptime(str(value), format).timetz().isoformat()
    if ":" not in str(value):
        raise ValueError(value)
    return time.fromisoformat(re.sub(r"\b\d\b(?<!\.\d)", r"0\g<0>", str(value))).isoformat()


class Dates:
    """`texts` gives all of the field's values. It is called only if a date could be read two ways.

    A date that does not fit the format is still read if it is unambiguous. If the format
    `is_transform`, it then keeps only the parts that the format names, as in mlcroissant.
    """

    def __init__(
        self, format: str | None, is_transform: bool, texts: Callable[[], Iterable[str]]
    ) -> None:
        self._format, self._is_transform, self._texts = format, is_transform, texts

    def read(self, value: Any) -> str | None:
        if isinstance(value, str) and value == "NaT":  # How pandas writes a missing date.
            return None
        if self._format:
            with suppress(ValueError):
                return datetime.strptime(str(value), self._format).isoformat()
            if not _UNAMBIGUOUS.match(str(value)):
                raise ValueError(value)
            if self._is_transform:
                text = pd.Timestamp(value).strftime(self._format)
                return datetime.strptime(text, self._format).isoformat()
        # Only nanoseconds since 1970 are so large.
        if isinstance(value, date) or (isinstance(value, int) and abs(value) >= 10**17):
            return pd.Timestamp(value).isoformat()
        text = str(value)
        # pandas would add today's date to a time, and the year 1 to a day and month.
        found = pd.Timestamp(_DAY_AND_MONTH.sub(self._month_first, text, count=1))
        has_no_day = re.fullmatch(
            r"(?i)now|today|nat|\d\d?:[\d:.]+ ?([ap]m|z|utc|[+-][\d:]+)?", text
        )
        if has_no_day or (found.year == 1 and "0001" not in text):
            raise ValueError(value)
        return found.isoformat()

    def _month_first(self, found: re.Match[str]) -> str:
        first, second = int(found[1]), int(found[3])
        if first == second or first > 31:
            return found[0]
        # 24-01-05 may start with its year.
        if len(self._orders) != 1 or (found[2] == "-" and len(found[4]) < 4 and second <= 12):
            raise ValueError(found[0])
        month, day = (second, first) if self._orders == {"day first"} else (first, second)
        return f"{month}/{day}/{found[4]}"

    @cached_property
    def _orders(self) -> set[str]:
        found = filter(None, map(_DAY_AND_MONTH.search, self._texts()))
        pairs = {(int(parts[1]), int(parts[3])) for parts in found}
        return {"day first" if a > 12 else "month first" for a, b in pairs if 12 < max(a, b) <= 31}
