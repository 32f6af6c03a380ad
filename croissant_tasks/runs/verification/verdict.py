"""The verdict: its six axes, the word that sums them up, and its stored form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...base.format_version import FORMAT_VERSION
from ...base.jsonable import without_empty
from ...cards.card import Card
from ...cards.discovery import VERDICT_FILE
from ...cards.model.score import Score

Status = Literal["pass", "fail", "unknown"]

AXES = ("evidence", "stages", "budget", "artifacts", "replay", "reference")
VERIFIED = ("differs", "verified", "reproduced")


@dataclass(frozen=True)
class Axis:
    status: Status
    reason: str


@dataclass(frozen=True)
class Verdict:
    """`score` is the one that the verifier computed. `trust` says where the contract came from."""

    axes: Mapping[str, Axis]
    run: str | None = None
    contract: str | None = None
    contract_hash: str | None = None
    trust: Literal["named", "catalog", "run"] = "run"
    score: Score | None = None
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        status = {name: axis.status for name, axis in self.axes.items()}
        if "fail" in (status["evidence"], status["replay"]):
            return "invalid"
        five = [status[name] for name in AXES[:5]]
        if "fail" in five:
            return "incomplete"
        if "unknown" in five:
            return "unverified"
        return {"fail": "differs", "unknown": "verified", "pass": "reproduced"}[status["reference"]]

    @property
    def passed(self) -> bool:
        return self.verdict in ("reproduced", "verified")

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "score": self.score and self.score.value,
            "metric": self.score and self.score.metric,
            "unit": self.score and self.score.unit,
            "axes": {
                name: {"status": a.status, "reason": a.reason} for name, a in self.axes.items()
            },
            "run": self.run,
            "contract": self.contract,
            "contractHash": self.contract_hash,
            "trust": self.trust,
            "notes": list(self.notes),
        }


def unreadable(reason: str) -> Verdict:
    unknown = Axis("unknown", "the run's record cannot be used")
    return Verdict({name: Axis("fail", reason) if name == "evidence" else unknown for name in AXES})


def verdict_card(verdict: Verdict) -> Card:
    data: dict[str, Any] = {
        "@id": f"{verdict.run}#verdict",
        "@type": "Verdict",
        "formatVersion": FORMAT_VERSION,
        "verdict": verdict.verdict,
        "run": verdict.run,
        "contract": verdict.contract,
        "contractHash": verdict.contract_hash,
        "evaluationResults": verdict.score and verdict.score.to_card(),
        "axes": [
            {"@type": "Axis", "name": name, "status": axis.status, "reason": axis.reason}
            for name, axis in verdict.axes.items()
        ],
    }
    return Card.from_dict(without_empty(data))


def save_verdict(verdict: Verdict, folder: Path) -> None:
    """The file is for people to read. `verify` never uses it."""
    verdict_card(verdict).save(folder / VERDICT_FILE, inline=True)
