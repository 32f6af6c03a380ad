"""Durations, sizes and scores as cards write them."""

from __future__ import annotations

import re
from decimal import Decimal

_N = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(rf"P(?=.)(?:{_N}W)?(?:{_N}D)?(?:T(?=.)(?:{_N}H)?(?:{_N}M)?(?:{_N}S)?)?")
_SIZE = re.compile(rf"{_N} ?(?:([KMGT])(I)?)?B")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def seconds(duration: str) -> float | None:
    """An ISO 8601 duration such as PT5M. Months and years have no fixed length, so are refused."""
    match = _DURATION.fullmatch(duration)
    if not match:
        return None
    lengths = (604_800, 86_400, 3_600, 60, 1)
    return sum(float(n or 0) * length for n, length in zip(match.groups(), lengths, strict=True))


def size_in_bytes(size: str) -> int | None:
    """A size such as 1 GiB (2^30 bytes) or 1 GB (10^9)."""
    match = _SIZE.fullmatch(size.upper())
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
