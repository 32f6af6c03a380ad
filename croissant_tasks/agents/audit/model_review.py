"""A model's audit: one pass proposes findings, another refutes, and both must cite what is there."""

from __future__ import annotations

from pydantic import BaseModel

from ...base.llm import Session
from ..quotes import Line, Quotable
from .evidence import Dossier, Kind, Lead

_MAX_CODE, _MAX_LOG, _MAX_PROPOSALS = 60_000, 3_000, 12


class Proposal(BaseModel):
    kind: Kind
    message: str
    file: str
    quote: str


class Proposals(BaseModel):
    findings: list[Proposal]


class Refutation(BaseModel):
    finding: int
    reason: str
    file: str
    quote: str


class Refutations(BaseModel):
    refuted: list[Refutation]


def review(
    case: Dossier, session: Session, is_secret: bool
) -> tuple[tuple[Lead, ...], tuple[str, ...]]:
    """The findings that stand, and a line for each that does not."""
    shown, room = {}, _MAX_CODE
    for name, text in case.programs.items():
        shown[name], room = (
            text[: max(room, 0)] + ("\n[cut]" if len(text) > room else ""),
            room - len(text),
        )
    shown |= {name: text[-_MAX_LOG:] for name, text in case.logs.items()}
    whole = case.programs | case.logs | {"contract": case.method}

    def line_of(file: str, quote: str) -> int | None:
        place = Quotable(
            Line(str(n), text) for n, text in enumerate(whole.get(file, "").split("\n"), 1)
        ).find(quote)
        return int(place) if place else None

    values = {
        "case": case,
        "files": shown,
        "reference": None if is_secret else case.contract.reference,
    }
    proposed, dismissed = [], []
    for found in session.ask("propose", __package__, Proposals, **values).findings[:_MAX_PROPOSALS]:
        if found.file != "contract" and (line := line_of(found.file, found.quote)):
            proposed.append(
                Lead(
                    found.kind,
                    found.message[:600],
                    found.file,
                    line,
                    found.quote,
                    session.usage.model.name,
                )
            )
        else:
            dismissed.append(f"{found.message[:300]} (Its quote is not in {found.file[:100]}.)")
    refutations = (
        session.ask("refute", __package__, Refutations, findings=proposed, **values).refuted
        if proposed
        else []
    )
    refuted = {each.finding: each.reason for each in refutations if line_of(each.file, each.quote)}
    dismissed += (
        f"{lead.message} (Refuted: {refuted[n][:300]})"
        for n, lead in enumerate(proposed, 1)
        if n in refuted
    )
    return tuple(lead for n, lead in enumerate(proposed, 1) if n not in refuted), tuple(dismissed)
