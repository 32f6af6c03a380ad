"""The frozen and hidden states of a contract.

A frozen contract holds everything that a verdict depends on, so it needs no other card.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from ..cards.card import Card
from ..cards.model.contract import Budget, Contract, ReferenceScore
from ..cards.model.evaluator import Evaluator
from ..cards.model.solution import Implementation, Stage
from ..cards.model.task import DataScope
from ..cards.resolver import Resolver
from .pins import pinned
from .plan import Plan, make_plan


@dataclass(frozen=True, kw_only=True)
class FrozenContract(Contract):
    """A contract whose data, evaluator and stages are all present and pinned."""

    id: Annotated[str, lambda node, _: node.iri]
    data_scope: DataScope
    evaluator: Evaluator
    budget: Budget = Budget()  # noqa: RUF009 (it is immutable)

    @staticmethod
    def of(card: Card) -> FrozenContract:
        """Reads a frozen card. Its hash is not checked here."""
        contract = FrozenContract.read(card.root)
        if not (contract.id and contract.data_scope and contract.evaluator and contract.stages):
            raise card.error(
                'A contract needs an "@id", "dataScope", "evaluator" and "stages" to be run.'
            )
        is_hidden = contract.reference and contract.reference.commitment
        return HiddenContract(**vars(contract)) if is_hidden else contract

    @property
    def plan(self) -> Plan:
        """The stages with the contract's own commands."""
        return self.plan_for(self.implementation, self.stages)

    def plan_for(self, code: Implementation | None, commands: tuple[Stage, ...]) -> Plan:
        """The stages with the commands of another solution."""
        return make_plan(self.id, self.stages, self.evaluator, code, commands)

    def usable_code(self, files: Mapping[str, str]) -> list[str]:
        """Of a solution's files and their hashes, all but ready-made outputs and held-out data."""
        outputs = {name for stage in self.stages for name in stage.delivers}
        held_out = set(self.data_scope.files.values()) if self.holds_out_truth else set()
        return [name for name, sha in files.items() if name not in outputs and sha not in held_out]


@dataclass(frozen=True, kw_only=True)
class HiddenContract(FrozenContract):
    """The version for implementers. Its reference has a commitment in place of a value."""

    reference: Annotated[ReferenceScore, "referenceScore"]


def frozen_contract(card: Card, resolver: Resolver, subtask: str | None = None) -> FrozenContract:
    """Pins a draft as it is now, so that every run has a fixed contract to be judged by."""
    is_ready = card.is_frozen and not subtask
    return FrozenContract.of(card if is_ready else pinned(card, resolver, subtask=subtask))
