"""`ct score`: scores predictions with an evaluator, or with a card that has or inherits one."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.llm import Model
from ..base.progress import Log, silent
from ..cards.card import Card
from ..cards.metrics import metric_key
from ..cards.model.evaluator import Evaluator
from ..cards.model.score import Score
from ..cards.model.task import DataScope
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..errors import CroissantTasksError
from ..scoring.evaluator import evaluate
from ..scoring.grading import Grading
from ..scoring.inputs import read_outputs, read_references, read_table_for
from ..scoring.measures import require_grading, with_own_graders
from ..scoring.pairs import joins_by_order
from ..tables.reader import Table, from_records


def score(
    evaluator: Evaluator | CardLike,
    predictions: Path | str,
    references: Path | str | Sequence[Path | str] | None = None,
    *,
    bootstrap: int = 0,
    secrets: Iterable[str] = (),
    model: Model | None = None,
    judgements: Path | str | None = None,
    catalog: CatalogPath = None,
    log: Log = silent,
    **settings: Any,
) -> Score:
    """Scores a file of predictions. `settings` override fields of the `Evaluator`.

    The truth comes from `references`; else from the card's data scope; else from the
    predictions' own rows. `bootstrap` is the number of resamples for a 95% interval.
    `secrets` names the environment variables that a command may have. A judge is reached as
    `model`, for what the file `judgements` does not have, and that file then gains the rest.
    """
    resolver, scope = Resolver(catalog), None
    if not isinstance(evaluator, Evaluator):
        from ..check.checker import open_checked

        evaluator, scope = evaluator_of(open_checked(evaluator, resolver), resolver)
    declared = evaluator
    if metric_key(settings.get("metric", evaluator.metric)) != metric_key(evaluator.metric):
        # These describe the metric that is being replaced.
        evaluator = replace(evaluator, version=None, unit=None, lower_is_better=None)
        evaluator = replace(evaluator, implementation=None, secrets=(), network=False)
        evaluator = with_own_graders(replace(evaluator, metric=settings["metric"]))
    if "metric" in settings:
        settings.setdefault("other_metrics", ())
    for name in settings.keys() & {"parameters", "code_tests", "judge"}:
        settings[name] = {**getattr(evaluator, name), **settings[name]}
    evaluator = replace(evaluator, **settings)
    grading = Grading.of(secrets, model, judgements, log)
    if model and grading.judgements:
        if grading.judgements.suffix.lower() != ".jsonl":
            raise CroissantTasksError(f"{judgements}: to gain judgements, it must end in .jsonl.")
        grading = replace(grading, evidence=grading.judgements)
    require_grading(evaluator, grading)
    if evaluator.harness:
        raise CroissantTasksError('This evaluator scores a harness\'s log. Use "ct replay".')
    if evaluator.output_format and not evaluator.truth_field:
        evaluator = replace(evaluator, truth_field="truth")
    given = [references] if isinstance(references, str | os.PathLike) else references or ()
    paths, truth = [Path(path) for path in given], None
    table = read_outputs(evaluator, Path(predictions))
    if evaluator.output_format and (paths or scope is None):
        truth = read_references(evaluator, paths, Path(predictions))
    elif len(paths) > 1:
        raise CroissantTasksError("Several files of references go with --from lines.")
    elif paths:
        truth = read_table_for(evaluator, paths[0])
        if not (evaluator.id_field or truth.find(evaluator.key) or joins_by_order(evaluator)):
            evaluator = replace(evaluator, id_field=_usual_id(truth, table))
    elif scope is not None:
        from ..datasets.record_hashes import pin_records
        from ..datasets.scope import ScopeReader

        reader = ScopeReader(scope, resolver, evaluator)
        if scope.records_hash:
            # This raises if they are not the frozen records.
            pin_records(ScopeReader(scope, resolver, declared))
        else:
            reader.file_hashes()
        records = reader.truths()
        truth = from_records(records, reader.dataset.card.source.path, lambda r: f"record {r + 1}")
    if evaluator.implementation is None:
        return evaluate(evaluator, table, truth, grading=grading, resamples=bootstrap)
    from ..contracts.code import take_code

    with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
        take_code(evaluator.implementation, Path(scratch))
        grading = replace(grading, code=Path(scratch))
        return evaluate(evaluator, table, truth, grading=grading, resamples=bootstrap)


def _usual_id(truth: Table, predictions: Table) -> str:
    if truth.find("id") and predictions.find("id"):
        return "id"
    raise CroissantTasksError(
        "Rows are joined by id, never by order unless you say so. Name the id column (--id), or "
        "pass --join order."
    )


def evaluator_of(card: Card, resolver: Resolver) -> tuple[Evaluator, DataScope | None]:
    """The card's evaluator, and the data scope that holds the truth if the card names one."""
    from ..contracts.resolve import resolve_with_problem

    if card.kind == "evaluator":
        return replace(card.read(Evaluator), version=None), None
    draft = resolve_with_problem(card, resolver)
    if (evaluator := draft.evaluator) is None:
        raise CroissantTasksError(
            f'{card.source.path}: no "evaluator" was found for it. Use --metric.'
        )
    # Only a frozen contract pins the version of its metric.
    version = evaluator.version if draft.evaluator_is_frozen else None
    return replace(evaluator, version=version), draft.data_scope
