"""Audits a run with rules, and then with a model if one is given. Findings never change the verdict."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.llm import Model, Session, Usage
from ...base.paths import PathLike
from ...cards.model.view import About
from ...cards.resolver import CardLike, CatalogPath, Resolver
from ...contracts.hidden_reference import is_secret
from ...contracts.resolve import resolve
from ...errors import CroissantTasksError, InputError
from ...runs.archive import opened
from ...runs.record import load_run
from ...runs.verification.verdict import Verdict
from ...runs.verification.verifier import contract_of, verify
from .code_rules import check_code
from .evidence import AuditCase, Lead
from .run_rules import check_logs, check_record, check_reference_in_code, check_shipped_ids


@dataclass(frozen=True)
class Audit:
    """`dismissed` are a model's proposals that cited nothing real, or that its second pass refuted."""

    verdict: Verdict
    trail: tuple[str, ...]
    findings: tuple[Lead, ...]
    dismissed: tuple[str, ...] = ()
    usage: Usage | None = None
    # Why the model's review failed, if it did.
    failure: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.verdict.to_dict(),
            "trail": list(self.trail),
            "findings": [lead.to_dict() for lead in self.findings],
            "dismissed": list(self.dismissed),
            "failure": self.failure,
            "usage": self.usage and self.usage.to_dict(),
        }


def audit(
    run: PathLike,
    *,
    contract: CardLike | None = None,
    model: Model | None = None,
    catalog: CatalogPath = None,
) -> Audit:
    """Verifies a run's folder or archive, and looks for misconduct. Its code and logs go to `model`."""
    resolver = Resolver(catalog)
    with opened(Path(run)) as folder:
        verdict = verify(folder, contract=contract, catalog=catalog)
        if verdict.contract_hash is None:
            raise InputError(f"{Path(run)} cannot be audited: {verdict.axes['evidence'].reason}.")
        record = load_run(folder)
        frozen = contract_of(record, contract, resolver)
        draft = resolve(frozen.card, resolver)
        described = filter(None, [frozen.card.read(About), draft.solution, draft.task])
        method = " ".join(f"{about.label}. {about.description or ''}" for about in described)
        case = AuditCase(record, frozen, verdict, method)
        rules = (check_record, check_reference_in_code, check_shipped_ids, check_logs, check_code)
        findings = tuple(lead for rule in rules for lead in rule(case))
        if model is None:
            return Audit(verdict, tuple(case.trail()), findings)
        session = Session(model)
        from .model_review import review

        try:
            upheld, dismissed = review(case, session, is_secret=is_secret(frozen.card))
        except CroissantTasksError as error:
            return Audit(verdict, tuple(case.trail()), findings, (), session.usage, str(error))
        return Audit(verdict, tuple(case.trail()), findings + upheld, dismissed, session.usage)
