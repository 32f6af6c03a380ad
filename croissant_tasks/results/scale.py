"""Decides whether a score without a unit is in percent or is a fraction."""

from __future__ import annotations


def mixes_scales(numbers: list[float]) -> bool:
    """0.85 beside 78 is a mix of scales; 0.9 beside 3.5 and 28 is just a low percentage."""
    least_percent = min((number for number in numbers if number > 1), default=0)
    return least_percent >= 30 and any(0.1 <= number < 1 for number in numbers)
