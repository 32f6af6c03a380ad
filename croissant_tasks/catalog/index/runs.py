"""Indexes a run: its verdict, and its score by each metric."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ...base.digests import text_hash, tree_hash
from ...cards.card import Card
from ...cards.identity import Links
from ...cards.model.score import Score
from ...cards.resolver import Resolver
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import as_given_to_implementers, commitment, full_id, public
from ...errors import InputError
from ...results.items import model_pins, run_links, task_and_setting
from ...results.numbers import standard_error
from ...results.record import Item, ScoreRecord
from ...results.setting import OUTDATED, scored_metrics
from ...runs.record import CODE, CONTRACT, OUTPUTS, SCORES, Run, run_card
from ...runs.scores import read_lines
from ...runs.sender import sender_of
from ...runs.verification.copies import files_with_labels, stored_predictions
from ...runs.verification.verdict import VERIFIED, Verdict, verdict_card
from ..code_similarity import fingerprint
from .entries import IndexEntry, to_entry
from .replays import replay

_GIT_ADVICE = (
    " If git left it out, add anything to the original catalog, which repairs its .gitignore, and "
    "commit that again. Or add the run here again."
)


def contract_for_run(run: Run, *resolvers: Resolver) -> Card:
    """The frozen contract to judge a run by. A full contract is preferred to its hidden version."""
    for iri in dict.fromkeys([full_id(run.contract), run.contract]):
        for card in filter(None, (resolver.card_for(iri) for resolver in resolvers)):
            if card.is_frozen and card.id == iri and (iri == run.contract or commitment(card)):
                return card
    raise InputError(f"the catalog has no frozen contract {run.contract}. Add that first")


def run_entry(folder: Path, resolver: Resolver, run_evaluators: bool = False) -> IndexEntry:
    card = run_card(folder)
    run, links = card.read(Run), Links(resolver)
    needs = (run.contract, full_id(run.contract))
    try:
        contract = contract_for_run(run, resolver)
        verdict, sender = replay(folder, contract, run_evaluators), sender_of(run)
    except InputError as error:
        advice = _GIT_ADVICE if " is missing" in str(error) else ""
        return IndexEntry(needs=needs, error=f"{str(error).removesuffix('.')}.{advice}")
    frozen = FrozenContract.of(contract)
    copied = stored_predictions(run, frozen)
    code = (folder / CODE / name for name in run.under(CODE))
    contract_id, solution = run_links(card, contract, links)
    models = model_pins(run.system.models)
    item = Item(
        run.id,
        "run",
        run.system.name,
        uses={contract_id: "contract"}
        | ({solution: "solution"} if solution else {})
        | dict.fromkeys(models, "model"),
        pins=models,
        verdict=verdict.verdict,
        axes={name: [axis.status, axis.reason] for name, axis in verdict.axes.items()},
        likeness=None if frozen.secret_truth else fingerprint(code, run.system.words),
        copied=copied,
        unnamed=_is_unnamed(run, frozen) or None,
        replayed=verdict.is_replay or None,
        other_outputs=_has_other_outputs(run, frozen) or None,
        sender=sender.name if sender else None,
        sender_key=sender.key if sender else None,
        secret_truth=frozen.secret_truth or None,
    )
    scores = run_scores(card, contract, verdict, links) if verdict.verdict in VERIFIED else []
    if copied:
        # Its score is real, but it neither confirms nor disputes the claim.
        scores = [replace(s, status="verified", copied=copied, disputes=[]) for s in scores]
    links.needs.update(needs)
    return to_entry(card, [public(card), verdict_card(verdict)], scores, [item], links)


def run_scores(card: Card, contract: Card, verdict: Verdict, links: Links) -> list[ScoreRecord]:
    """A record for each metric, the primary one first."""
    run, frozen = card.read(Run), FrozenContract.of(contract)
    assert verdict.score
    contract_id, solution = run_links(card, contract, links)
    code, lasting = code_key(run), code_key(run, hidden_files=False)
    if verdict.is_replay:
        # With no code to go by, only their outputs tell two systems of one name apart.
        code = lasting = tree_hash(run.under(OUTPUTS))[:12]
    if frozen.secret_truth:
        # A plain hash of good predictions would test guesses of the labels. That file has the salt.
        code = lasting = text_hash(f"{run.files[CONTRACT]}:{code}")[:12]
    shown, sender = public(contract) if frozen.secret_truth else contract, sender_of(run)
    saw_labels = not verdict.is_replay and _saw_labels(run, frozen)
    status = "replayed" if _has_other_outputs(run, frozen) else verdict.verdict
    # A harness may give part marks, or any number, so its error comes from the records themselves.
    by_record = _by_record(run) if frozen.evaluator.harness and not frozen.secret_truth else None
    records = []
    for name, evaluator, score in scored_metrics(frozen.evaluator, verdict.score):
        task, setting = task_and_setting(shown, links, evaluator)
        if saw_labels:
            # Whatever the contract meant, this score cannot be ranked with those on held-out labels.
            setting.pop("labels", None)
        is_macro = evaluator.aggregation == "macro" and len(score.groups) > 1
        is_plain_mean = not (evaluator.cluster_field or is_macro)
        error = None
        if is_plain_mean and by_record is not None:
            error = _standard_error(by_record[score.metric], score.value)
        record = ScoreRecord(
            task=task or run.task,
            system=run.system.name,
            metric=name,
            text=repr(score.value),
            origin=run.id,
            status=status,
            value=score.value,
            unit=score.unit or None,
            lower_is_better=evaluator.lower_is_better,
            uncertainty=error,
            setting=setting | OUTDATED if verdict.score.outdated else setting,
            solution=solution,
            contract=contract_id,
            seed=run.seed,
            rows=score.rows,
            code=code,
            date=run.started_at[:10],
            saw_labels=saw_labels or None,
            unnamed=_is_unnamed(run, frozen) or None,
            visible_code=None if lasting == code else lasting,
            subtasks=dict(score.groups),
            replayed=verdict.is_replay or None,
            secondary=score is not verdict.score or None,
            not_binomial=not is_plain_mean or by_record is not None or None,
            disputes=_disputes(verdict, score) if status == "differs" else [],
            harness=evaluator.harness,
            sender=sender.name if sender else None,
            sender_key=sender.key if sender else None,
        )
        records.append(record)
    return records


def _by_record(run: Run) -> dict[str, list[float]]:
    """Each record's score, for the metrics that have such scores."""
    columns: dict[str, list[float]] = defaultdict(list)
    for line in read_lines(run.folder / SCORES) if SCORES in run.files else ():
        for metric, value in line.get("scores", {}).items():
            columns[metric].append(math.nan if value is None else value)
    return columns


def _standard_error(values: list[float], score: float) -> float | None:
    """None unless the score is the mean of the values, which a macro average is not."""
    is_mean = values and math.isclose(sum(values) / len(values), score, abs_tol=1e-12)
    return standard_error(values) if is_mean else None


def _disputes(verdict: Verdict, score: Score) -> list[str]:
    if not verdict.claims:
        # A verdict that version 0.1.0 cached lists no claims, and had only one.
        return [""] if score is verdict.score else []
    own = (claim for claim in verdict.claims if claim.metric == score.metric)
    return sorted({claim.subtask or "" for claim in own if claim.status == "fail"})


def _has_other_outputs(run: Run, contract: FrozenContract) -> bool:
    """Anyone can make a file of wrong answers, so only the claim's own outputs can dispute it."""
    is_pinned = bool(contract.outputs) and run.is_replay(contract)
    return is_pinned and not run.has_published_outputs(contract)


def _saw_labels(run: Run, contract: FrozenContract) -> bool:
    """A run of the hidden version may have had less than the full contract gives."""
    given = contract if run.contract == contract.id else as_given_to_implementers(contract)
    return bool(given.labels_note or files_with_labels(run, given))


def _is_unnamed(run: Run, contract: FrozenContract) -> bool:
    """A run of the contract's solution takes a stand-in name if that solution's card is absent."""
    stand_ins = (contract.card.label, contract.implementation and contract.implementation.name)
    return (
        bool(run.system.id) and run.system.id == contract.solution and run.system.name in stand_ins
    )


def code_key(run: Run, *, hidden_files: bool = True) -> str:
    """Equal for runs of the same files and commands. Releases store it, so its text is fixed."""
    stages = [
        f"Stage(name={stage.name!r}, command={stage.command!r}, "
        "needs=(), delivers=(), network=False, secrets=())"
        for stage in run.system.stages
    ]
    listed = f"({stages[0]},)" if len(stages) == 1 else f"({', '.join(stages)})"
    files = {
        name: sha for name, sha in run.under(CODE).items() if hidden_files or "/." not in f"/{name}"
    }
    return text_hash(tree_hash(files) + listed)[:12]
