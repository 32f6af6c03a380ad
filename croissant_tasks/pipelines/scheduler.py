"""Converts a budget to a scheduler's resource request, with some extra for the runner."""

from __future__ import annotations

import math

from ..cards.model.contract import Budget

_RUNNER_MB = 300
_RUNNER_MINUTES = 10


def resources(budget: Budget) -> dict[str, int]:
    """Uses Snakemake's names. What the budget does not limit is left out."""
    asked = {
        "mem_mb": budget.memory and math.ceil(budget.memory / 1e6) + _RUNNER_MB,
        "disk_mb": budget.storage and math.ceil(budget.storage / 1e6),
        "runtime": budget.wall_time and math.ceil(budget.wall_time / 60) + _RUNNER_MINUTES,
        "gpu": budget.gpus,
    }
    return {name: int(amount) for name, amount in asked.items() if amount}
