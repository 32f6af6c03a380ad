"""Scoring as users call it: with an evaluator, or with a card that holds or implies one."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..cards.card import Card
from ..cards.model.contract import Evaluator
from ..cards.node import Node
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..check.checker import open_checked
from ..errors import CroissantTasksError
from ..scoring.evaluator import Score, evaluate, read_for
from ..tables.reader import Table, from_records


def score(
    evaluator: Evaluator | CardLike,
    predictions: Path | str,
    references: Path | str | None = None,
    *,
    bootstrap: int = 0,
    catalog: CatalogPath = None,
    **settings: Any,
) -> Score:
    """Scores a file of predictions. `settings` override fields of the `Evaluator`.

    The truth comes from `references`; else from the card's data scope; else from the
    predictions' own rows. `bootstrap` is the number of resamples for a 95% interval.
    """
    resolver, node, scope = Resolver(catalog), None, None
    if not isinstance(evaluator, Evaluator):
        node, scope = evaluator_of(open_checked(evaluator, resolver), resolver)
        evaluator = Evaluator.read(node)
        if not node.card.root.has("contentHash"):
            evaluator = replace(evaluator, version=None)
    evaluator = _with(evaluator, settings)
    table = read_for(evaluator, Path(predictions))
    truth = None
    if references is not None:
        truth = read_for(evaluator, Path(references))
        if not evaluator.id_field and not truth.find(evaluator.key):
            evaluator = replace(evaluator, id_field=_usual_id(truth, table))
    elif scope is not None:
        from ..datasets.scope import ScopeReader

        reader = ScopeReader(scope, resolver, evaluator)
        reader.file_hashes()
        records = [{name: r[name] for name in evaluator.truth_fields} for r in reader.records()]
        truth = from_records(
            records, reader.dataset.node.card.source.path, lambda r: f"record {r + 1}"
        )
    with _code_of(node, evaluator) as code:
        return evaluate(evaluator, table, truth, code=code, resamples=bootstrap)


def _with(evaluator: Evaluator, settings: dict[str, Any]) -> Evaluator:
    parameters = {**evaluator.parameters, **settings.pop("parameters", {})}
    return replace(evaluator, parameters=parameters, **settings)


def _usual_id(truth: Table, predictions: Table) -> str:
    if truth.find("id") and predictions.find("id"):
        return "id"
    raise CroissantTasksError("Rows are joined by id, never by order. Name the id column (--id).")


@contextmanager
def _code_of(node: Node | None, evaluator: Evaluator) -> Iterator[Path | None]:
    if evaluator.implementation is None:
        yield None
        return
    if node is None:
        raise CroissantTasksError(
            "A command evaluator must come from a card, which says where its code is."
        )
    from ..contracts.code import take_code

    with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
        take_code(node.nodes("implementation")[0], Path(scratch))
        yield Path(scratch)


def evaluator_of(card: Card, resolver: Resolver) -> tuple[Node, Node | None]:
    """The card's evaluator, and the data scope that holds the truth if it names one."""
    if card.kind == "evaluator":
        return card.root, None
    task = card.root.node("task") or card.root.node("isBasedOn")
    owners = [card.root, *filter(None, [task and resolver.resolve(task)])]
    written = next(filter(None, (owner.node("evaluator") for owner in owners)), None)
    found = written and resolver.resolve(written)
    if not found:
        raise CroissantTasksError(
            f'{card.source.path}: no "evaluator" was found for it. Use --metric.'
        )
    return found, next(filter(None, (owner.node("dataScope") for owner in owners)), None)
