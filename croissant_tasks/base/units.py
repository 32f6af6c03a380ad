"""Parses, converts and prints durations, sizes and scores."""

from __future__ import annotations

import re
from decimal import Decimal

_N = r"(\d+(?:\.\d+)?)"
_DURATION = rf"P(?=.)(?:{_N}W)?(?:{_N}D)?(?:T(?=.)(?:{_N}H)?(?:{_N}M)?(?:{_N}S)?)?"
_SIZE = rf"{_N} ?(?:([KMGT])(I)?)?B"
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def seconds(duration: str) -> float | None:
    """Parses an ISO 8601 duration such as PT5M. Months and years vary in length, so they give None."""
    match = re.fullmatch(_DURATION, duration)
    if not match:
        return None
    lengths = (604_800, 86_400, 3_600, 60, 1)
    return sum(float(n or 0) * length for n, length in zip(match.groups(), lengths, strict=True))


def size_in_bytes(size: str) -> int | None:
    """A size such as 1 GiB (2^30 bytes) or 1 GB (10^9)."""
    match = re.fullmatch(_SIZE, size.upper())
    if not match:
        return None
    power = "KMGT".index(match[2]) + 1 if match[2] else 0
    return int(Decimal(match[1]) * (1024 if match[3] else 1000) ** power)


def decimal(text: str) -> Decimal | None:
    """A number with the digits as written, or None for other text."""
    return Decimal(text.strip()) if _DECIMAL.fullmatch(text.strip()) else None


def show_seconds(time: float) -> str:
    return f"{time:.3g} s" if time < 100 else f"{time:,.0f} s"


def show_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def show_score(value: float | Decimal, unit: str | None) -> str:
    number = str(value) if isinstance(value, Decimal) else f"{value:.6g}"
    if unit == "percent":
        return number + "%"
    return number if unit in (None, "", "fraction", "coefficient") else f"{number} {unit}"


_PROPORTIONS = {
    "fraction": 1, "proportion": 1, "coefficient": 1,
    "percent": 100, "percentage": 100, "per cent": 100, "%": 100
}  # fmt: skip


def proportion_scale(unit: str | None) -> int | None:
    """The value of a perfect score: 1 for a fraction, 100 for percent, None for other units."""
    return _PROPORTIONS.get((unit or "").strip().casefold())


def convertible(unit: str, other: str) -> bool:
    same = unit.strip().casefold() == other.strip().casefold()
    return same or bool(proportion_scale(unit) and proportion_scale(other))


def in_unit(value: float, unit: str, wanted: str | None) -> Decimal | None:
    """Converts a score exactly, or returns None if the units cannot be converted."""
    number = Decimal(repr(value))
    have, want = proportion_scale(unit), proportion_scale(wanted)
    if have and want:
        return number * want / have
    return number if not wanted or not unit or convertible(unit, wanted) else None


def convert(value: float, unit: str | None, wanted: str | None) -> float:
    """Converts between percent and fraction for display. Other units are left as they are."""
    have, want = proportion_scale(unit), proportion_scale(wanted)
    return float(f"{value * want / have:.15g}") if have and want and have != want else value
