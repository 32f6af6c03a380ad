"""Each contract's page."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from markupsafe import Markup

from ...base.diagrams import column_svg
from ...cards.model.contract import Contract
from ...catalog.index.paired_tests import PairedTests
from ...catalog.reports.contents import Listed
from ...catalog.reports.leaderboard import boards
from ...errors import CroissantTasksError
from ...pipelines.outline import outline
from ..boards.view import board_views
from ..runs.claims import by_subtask, tolerance
from ..runs.commands import reproduce_command
from ..runs.plot import contract_plot
from .section import ItemPages


class Contracts(ItemPages):
    kind = "contract"
    names = ("contracts",)

    def values(self, listed: Listed) -> dict[str, Any]:
        scores = self.context.scores_under(listed.id)
        card, stages = self.context.card(listed.id).shown, None
        contract = card.read(Contract, listed.id)
        # Only a contract that is the subject of its card can be planned.
        if card.id == listed.id or not card.describes(listed.id):
            with suppress(CroissantTasksError):
                found = outline(card, None, self.context.resolver, with_data=False)
                if found.has_code or not contract.accepts_outputs:
                    stages = Markup(column_svg(found.plan.graph()))
        runs = (score for score in scores if score.verified)
        claims = [score for score in scores if not score.verified]
        claim, reference = next(iter(claims), None), contract.reference
        tasks, tests = self.context.map.contents.tasks, PairedTests(self.context.snapshot)
        ranked = boards(runs, tasks, tests=tests)
        return {
            "contract": contract,
            "claim": claim,
            "tolerance": tolerance(reference, claim.unit) if claim and reference else None,
            "claims": claims,
            "claimed": by_subtask(claims),
            "standing": self.context.map.contents.standings[listed.id],
            "boards": board_views(self.context, ranked),
            "plot": contract_plot(self.context, listed.id, scores),
            "stages": stages,
            "commands": [reproduce_command(self.context, listed.id)],
        }
