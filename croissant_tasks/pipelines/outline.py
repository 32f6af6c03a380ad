"""What an emitter needs to know of a card. No data is read, and what is lacking is listed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..cards.card import Card
from ..cards.model.contract import (
    ROW,
    Budget,
    Contract,
    DataScope,
    Evaluator,
    Field,
    Solution,
    Stage,
    output_fields,
)
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..contracts.pins import DEFAULT_PREDICTIONS, DEFAULT_STAGE, runnable_subtasks
from ..contracts.plan import Plan, plan
from ..datasets.dataset import Dataset, field_type, is_croissant
from ..jsonld.context import ours
from ..jsonld.namespaces import CONTEXT_URL, local_name

_ADVICE = {
    "dataScope": '"dataScope": {"dataset": "<a Croissant file>", "recordSet": …, "split": …}',
    "evaluator": '"evaluator": {"metric": …, "truthField": …}, with an "idField" if records have one',
}


@dataclass(frozen=True)
class Outline:
    card: Card
    plan: Plan
    budget: Budget
    seeds: tuple[int, ...]
    subtasks: tuple[str, ...]
    evaluator: Evaluator
    dataset: Path | None
    record_set: str | None
    record_fields: tuple[Field, ...]
    output_fields: tuple[Field, ...]
    has_code: bool
    gaps: tuple[str, ...]


def outline(
    card: Card, solution: Card | None, resolver: Resolver, *, with_data: bool = True
) -> Outline:
    root = card.root
    if card.kind not in ("contract", "problem"):
        raise root.error(f"This is a {card.kind} card, and a contract or problem is needed.")

    follow = resolver.follow
    subtasks = runnable_subtasks(root) if card.kind == "problem" else {}
    owners = [root, *filter(None, [follow(root, "task")]), *list(subtasks.values())[:1]]

    def stated(key: str) -> Node:
        return next((owner for owner in owners if owner.has(key)), root)

    gaps = [f"Add {advice}." for key, advice in _ADVICE.items() if not stated(key).has(key)]
    if gaps and card.sites[0].context.term("dataScope") != ours().term("dataScope"):
        gaps.insert(
            0, f'Make the "@context" a list that starts with "{CONTEXT_URL}", for these keys.'
        )
    fields = next(filter(None, map(output_fields, owners)), ())
    if not fields:
        gaps.append('Give the "output" a "schema" with fields.')
    scorer, scope = follow(stated("evaluator"), "evaluator"), stated("dataScope").node("dataScope")
    evaluator = Evaluator.read(scorer) if scorer else Evaluator("")
    source = follow(scope, "dataset")
    dataset = Dataset(source) if with_data and source and is_croissant(source) else None
    if scope and not dataset:
        gaps.append('Save the dataset\'s Croissant file, and give its path under "dataset".')
    record_set = (scope and DataScope.read(scope).record_set) or next(
        iter(dataset.record_sets if dataset else ()), None
    )

    own = (
        root if root.has("implementation") or root.has("contentHash") else follow(root, "solution")
    )
    method = Solution.read(solution.root if solution else own or root)
    code = (
        method.implementation
        if method.implementation and method.implementation.repository
        else None
    )
    required = tuple(map(Stage.read, stated("stages").nodes("stages")))
    required = required or method.stages or (Stage(DEFAULT_STAGE),)
    if not any(stage.delivers for stage in required):
        required = (*required[:-1], replace(required[-1], delivers=(DEFAULT_PREDICTIONS,)))
    contract = replace(
        Contract.read(root), stages=required, evaluator=evaluator, implementation=None
    )
    budget, first = stated("budget").node("budget"), contract.seed or 0
    return Outline(
        card=card,
        plan=plan(contract, code, method.stages),
        budget=Budget.read(budget) if budget else Budget(),
        seeds=(first,),
        subtasks=tuple(subtasks),
        evaluator=evaluator,
        dataset=dataset.node.card.path if dataset else None,
        record_set=record_set,
        record_fields=_record_fields(dataset, record_set, evaluator),
        output_fields=tuple(
            replace(f, name=local_name(f.name) if "://" in f.name else f.name) for f in fields
        ),
        has_code=code is not None,
        gaps=tuple(gaps),
    )


def _record_fields(
    dataset: Dataset | None, record_set: str | None, evaluator: Evaluator
) -> tuple[Field, ...]:
    if dataset is None or record_set is None or record_set not in dataset.record_sets:
        return ()
    found = {
        name: Field(
            name, None if f.sub_fields else field_type(f), bool(f.repeated), None, f.description
        )
        for name, f in dataset.fields(record_set).items()
    }
    if not evaluator.id_field:
        found.setdefault(ROW, Field(ROW, "Integer"))
    return tuple(found[name] for name in sorted(found))
