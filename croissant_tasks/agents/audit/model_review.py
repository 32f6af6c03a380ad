"""A model's audit. One pass proposes findings and another refutes them; both must quote the files."""

from __future__ import annotations

from pydantic import BaseModel

from ...base.llm import Session
from ...base.templates import render
from ..quotes import Line, Quotable
from .evidence import AuditCase, Kind, Lead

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
    case: AuditCase, session: Session, is_secret: bool
) -> tuple[tuple[Lead, ...], tuple[str, ...]]:
    """The findings that are upheld, and a line about each one that is dismissed."""
    shown, room = {}, _MAX_CODE
    for name, text in case.programs.items():
        shown[name] = text if len(text) <= room else text[: max(room, 0)] + "\n[cut]"
        room -= len(text)
    shown |= {name: text[-_MAX_LOG:] for name, text in case.logs.items()}
    whole = case.programs | case.logs | {"contract": case.method}
    reference = None if is_secret else case.contract.reference

    def line_of(file: str, quote: str) -> int | None:
        lines = enumerate(whole.get(file, "").split("\n"), 1)
        place = Quotable(Line(str(number), text) for number, text in lines).find(quote)
        return int(place) if place else None

    def prompt(name: str, **more: object) -> str:
        return render(
            name, __package__, case=case, files=shown, reference=reference, **more
        ).decode()

    proposed, dismissed, by = [], [], session.usage.model.name
    for each in session.ask(prompt("propose.md"), Proposals).findings[:_MAX_PROPOSALS]:
        if each.file != "contract" and (line := line_of(each.file, each.quote)):
            proposed.append(Lead(each.kind, each.message[:600], each.file, line, each.quote, by))
        else:
            dismissed.append(f"{each.message[:300]} (Its quote is not in {each.file[:100]}.)")
    if not proposed:
        return (), tuple(dismissed)
    refutations = session.ask(prompt("refute.md", findings=proposed), Refutations).refuted
    refuted = {each.finding: each.reason for each in refutations if line_of(each.file, each.quote)}
    upheld = []
    for number, lead in enumerate(proposed, 1):
        if number in refuted:
            dismissed.append(f"{lead.message} (Refuted: {refuted[number][:300]})")
        else:
            upheld.append(lead)
    return tuple(upheld), tuple(dismissed)
