"""Scoring as users call it: with an evaluator, or with a card that holds or implies one."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..cards import vocabulary
from ..cards.card import Card
from ..cards.model.contract import Evaluator, ReferenceScore, Result
from ..cards.node import Node
from ..cards.resolver import CardLike, CatalogPath, Finder
from ..check.checker import open_checked
from ..check.findings import listing
from ..errors import CroissantTasksError
from ..jsonld.namespaces import local_name
from ..scoring import tolerance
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
    finder, node, scope = Finder(catalog), None, None
    if not isinstance(evaluator, Evaluator):
        node, scope = _evaluator_of(open_checked(evaluator, finder), finder)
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

        reader = ScopeReader(scope, finder, evaluator)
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


def _evaluator_of(card: Card, finder: Finder) -> tuple[Node, Node | None]:
    """The card's evaluator, and the data scope that holds the truth if it names one."""
    if card.kind == "evaluator":
        return card.root, None
    task = card.root.node("task") or card.root.node("isBasedOn")
    owners = [card.root, *filter(None, [task and finder.resolve(task)])]
    written = next(filter(None, (owner.node("evaluator") for owner in owners)), None)
    found = written and finder.resolve(written)
    if not found:
        raise CroissantTasksError(
            f'{card.source.path}: no "evaluator" was found for it. Use --metric.'
        )
    return found, next(filter(None, (owner.node("dataScope") for owner in owners)), None)


@dataclass(frozen=True)
class Claim:
    """A value that a card reports, beside what the predictions give. No score means no such metric."""

    result: Result
    score: Score | None
    agrees: bool | None
    reason: str

    def to_dict(self) -> dict[str, Any]:
        found = (
            self.score.to_dict() if self.score else {"metric": self.result.metric, "value": None}
        )
        return {**found, "claimed": self.result.text, "agrees": self.agrees, "reason": self.reason}


def check_claims(
    card: CardLike,
    predictions: Path | str,
    references: Path | str | None = None,
    *,
    subtask: str | None = None,
    bootstrap: int = 0,
    catalog: CatalogPath = None,
    **settings: Any,
) -> tuple[Claim, ...]:
    """Recomputes the results that a card reports, and compares them to the digits it gives."""
    finder = Finder(catalog)
    opened = open_checked(card, finder)
    try:
        declared: Evaluator | None = Evaluator.read(_evaluator_of(opened, finder)[0])
    except CroissantTasksError:
        declared = None
    results = _results_of(opened, subtask)
    if metric := settings.pop("metric", None):
        # The named metric says how to compute the card's result of that name, or its only one.
        named = [
            r for r in results if vocabulary.metric_key(r.metric) == vocabulary.metric_key(metric)
        ]
        family = [
            r for r in results if vocabulary.metric_key(r.metric) in vocabulary.metric_key(metric)
        ]
        results = named or family or results[: len(results) == 1]
    claims = []
    for result in results:
        name = metric or result.metric
        fits = declared and vocabulary.metric_key(declared.metric) == vocabulary.metric_key(name)
        if result.value is None or not (metric or fits or vocabulary.find_metric(name)[0]):
            cause = "the card gives no number" if result.value is None else "not a built-in metric"
            claims.append(Claim(result, None, None, cause))
            continue
        evaluator = opened if fits else Evaluator(name)
        found = score(
            evaluator, predictions, references, bootstrap=bootstrap, catalog=catalog, **settings
        )
        claims.append(_judged(result, found, results))
    if not any(claim.score for claim in claims):
        names = listing(dict.fromkeys(result.metric for result in _results_of(opened, subtask)))
        raise CroissantTasksError(
            f"{opened.source.path}: cannot recompute {names or 'any result'}. Use --metric."
        )
    return tuple(claims)


def _results_of(card: Card, subtask: str | None) -> list[Result]:
    by_part: dict[str, list[Result]] = {}
    for result in card.results:
        by_part.setdefault(local_name(result.evaluation or result.solution or ""), []).append(
            result
        )
    if subtask is None and len(by_part) < 2:
        return list(card.results)
    wanted = local_name(subtask or "")
    found = by_part.get(wanted) or [r for r in card.results if local_name(r.task or "") == wanted]
    if not found or not wanted:
        raise CroissantTasksError(
            f"{card.source.path}: say which results these predictions are for, with --subtask: "
            f"{', '.join(by_part)}."
        )
    return found


def _judged(result: Result, found: Score, siblings: list[Result]) -> Claim:
    assert result.value is not None
    unit, reference = result.unit, ReferenceScore(result.value)
    if unit is None and vocabulary.proportion_scale(found.unit):
        # With no unit given, a card is in percent if any score beside this one is above 1.
        as_percent = tolerance.compare(
            tolerance.in_unit(found.value, "fraction", "percent") or result.value * 0,
            reference,
            None,
        )
        large = any(other.value is not None and abs(other.value) > 1 for other in siblings)
        unit = "percent" if large or (as_percent.agrees and result.value) else found.unit
    converted = tolerance.in_unit(found.value, found.unit, unit)
    if converted is None:
        return Claim(
            result, found, None, f'the card is in "{unit}" and the score in "{found.unit}"'
        )
    agreement = tolerance.compare(converted, reference, unit or found.unit)
    return Claim(
        result,
        found,
        agreement.agrees,
        agreement.reason.replace("the reference", "the card's value"),
    )
