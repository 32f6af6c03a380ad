"""A verdict as a card."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...base.format_version import FORMAT_VERSION
from ...cards.card import Card
from ...cards.discovery import VERDICT_FILE
from ..record import result_of
from .axes import Verdict


def verdict_card(verdict: Verdict) -> Card:
    data: dict[str, Any] = {
        "@id": f"{verdict.run}#verdict",
        "@type": "Verdict",
        "formatVersion": FORMAT_VERSION,
        "verdict": verdict.verdict,
        "run": verdict.run,
        "contract": verdict.contract,
        "contractHash": verdict.contract_hash,
        "evaluationResults": verdict.score and result_of(verdict.score),
        "axes": [
            {"@type": "Axis", "name": name, "status": axis.status, "reason": axis.reason}
            for name, axis in verdict.axes.items()
        ],
    }
    return Card.from_dict({key: value for key, value in data.items() if value is not None})


def save_verdict(verdict: Verdict, folder: Path) -> None:
    """For readers only: `verify` never takes a stored verdict's word."""
    verdict_card(verdict).save(folder / VERDICT_FILE, inline=True)
