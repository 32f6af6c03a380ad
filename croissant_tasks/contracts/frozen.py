"""The frozen and hidden states of a contract.

A frozen contract holds everything that a verdict depends on, so it needs no other card.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ..base.digests import tree_hash
from ..base.json_text import Json
from ..base.messages import quote
from ..base.paths import is_local
from ..cards.card import Card
from ..cards.edit import editable
from ..cards.model.contract import Budget, Contract, ReferenceScore
from ..cards.model.evaluator import Evaluator
from ..cards.model.models import UsedModel
from ..cards.model.solution import Implementation, Stage
from ..cards.model.task import DataScope
from .plan import Plan, make_plan
from .secret_truth import SALT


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

    def models_for(self, own: Iterable[UsedModel]) -> tuple[UsedModel, ...]:
        """The contract's models, and a solution's `own`, which replace any of the same name."""
        return tuple({model.variable: model for model in (*self.models, *own)}.values())

    def plan_for(self, code: Implementation | None, commands: tuple[Stage, ...]) -> Plan:
        """The stages with the commands of another solution."""
        return make_plan(self.id, self.stages, self.evaluator, code, commands)

    @property
    def labels_note(self) -> str | None:
        """Says so if solutions get the right answers along with the records."""
        truth = self.evaluator.truth_field
        if self.holds_out_truth or not truth:
            return None
        return f'Solutions can read the labels ({quote(truth)}): the data scope is not "heldOut".'

    def usable_code(self, files: Mapping[str, str]) -> list[str]:
        """Of a solution's files and their hashes, all but ready-made outputs and held-out data."""
        outputs = {name for stage in self.stages for name in stage.delivers}
        held_out = set(self.data_scope.files.values()) if self.holds_out_truth else set()
        return [name for name, sha in files.items() if name not in outputs and sha not in held_out]


@dataclass(frozen=True, kw_only=True)
class HiddenContract(FrozenContract):
    """The version for implementers. Its reference has a commitment in place of a value."""

    reference: Annotated[ReferenceScore, "referenceScore"]


def is_pinned_code(pinned: Implementation, files: Mapping[str, str]) -> bool:
    return tree_hash(files) == (pinned.tree_hash or tree_hash(pinned.files))


def has_same_terms(one: FrozenContract, other: FrozenContract) -> bool:
    """Whether two pinnings of a draft agree, apart from where they found the data and code.

    The evaluator's version is left out too, since a later release may have corrected its metric.
    """
    return _terms_hash(one) == _terms_hash(other)


class PinnedParts(NamedTuple):
    """The objects in a contract's JSON that have hashes. `code` has its own and its evaluator's."""

    scopes: list[Json]
    code: list[Json]
    models: list[Json]


def pinned_parts(data: Json) -> PinnedParts:
    owners = [data, *_objects([data], "evaluator")]
    code = _objects(owners, "implementation")
    scopes = _objects([data], "dataScope") + _objects([data], "trainingData")
    return PinnedParts(scopes, code, _objects([*owners, *code], "models"))


def _objects(owners: Iterable[Json], key: str) -> list[Json]:
    values = (owner.get(key) for owner in owners)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, dict)]


def _terms_hash(contract: FrozenContract) -> str:
    data = editable(contract.card)
    parts = pinned_parts(data)
    for scope in parts.scopes:
        _drop(scope, "dataset", "datasetId", "files", "treeHash")
    _drop(data.get("evaluator"), "version", "schemaVersion")
    _drop(data, SALT)
    local_models = (model for model in parts.models if is_local(model["source"]))
    for located in (*_objects([data], "outputs"), *local_models):
        _drop(located, "source")
    for code in parts.code:
        files = {file["path"]: file["sha256"] for file in _objects([code], "files")}
        code["treeHash"] = code.get("treeHash") or tree_hash(files)
        _drop(code, "codeRepository", "revision", "files")
    return Card.from_dict(data).hash


def _drop(part: object, *keys: str) -> None:
    if isinstance(part, dict):
        for key in keys:
            part.pop(key, None)
