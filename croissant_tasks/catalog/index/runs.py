"""Indexes a run. Its verdict comes from replaying it here, and never from a stored verdict.

A command evaluator is untrusted code, so it runs only when asked. Its result is then saved in the
user's cache, under the hashes of the run and contract, where a catalog's files cannot forge it.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.digests import text_hash, tree_hash
from ...base.files import write_text
from ...base.format_version import FORMAT_VERSION
from ...base.resources import user_cache
from ...cards.card import Card
from ...cards.identity import Links
from ...cards.model.score import Score
from ...cards.model.view import About
from ...cards.resolver import Resolver
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import as_given_to_implementers, commitment, full_id, is_secret
from ...errors import InputError
from ...results.items import run_links, task_and_setting
from ...results.record import Item, ScoreRecord
from ...results.setting import OUTDATED
from ...runs.folder import require_intact
from ...runs.record import CODE, Run, run_card
from ...runs.verification.copies import files_with_labels, stored_predictions
from ...runs.verification.verdict import VERIFIED, Axis, Verdict, verdict_card
from ...runs.verification.verifier import verify
from ..code_similarity import fingerprint
from .entries import IndexEntry, to_entry

_HIDDEN = Axis("unknown", "the reference is hidden")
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


def replay(folder: Path, contract: Card, run_evaluators: bool) -> Verdict:
    """Raises `InputError` with the reason if the run is invalid, or cannot be replayed here."""
    card = run_card(folder)
    if len(card.read_all(About, "Run", "Verdict", "Contract", "TaskProblem", "EvaluationTask")) > 1:
        raise InputError("its record has a verdict, contract or score besides the run's own")
    is_command = FrozenContract.of(contract).evaluator.implementation is not None
    cached = user_cache() / "replays" / f"{text_hash(card.source.text + contract.hash)}.json"
    if is_command and not run_evaluators:
        verdict = _cached_verdict(cached, card.read(Run), contract)
    else:
        verdict = verify(folder, contract=contract)
    if verdict.verdict == "invalid":
        require_verified(without_reference(verdict) if is_secret(contract) else verdict)
    if is_command and run_evaluators:
        found = verdict.score
        score = [found.metric, found.value, found.unit, found.rows] if found else None
        data = {"formatVersion": FORMAT_VERSION, "axes": _axes(verdict), "score": score}
        data["outdated"] = bool(found and found.outdated)
        write_text(cached, json.dumps(data))
    return without_reference(verdict) if is_secret(contract) else verdict


def without_reference(verdict: Verdict) -> Verdict:
    """The verdict as others may see it, while the contract's reference is hidden."""
    evidence = verdict.axes["evidence"]
    # A fault may quote how the run's contract differs from the secret one.
    before, *quoted = evidence.reason.split("referenceScore")
    evidence = replace(evidence, reason=f"{before}the references differ") if quoted else evidence
    return replace(verdict, axes={**verdict.axes, "evidence": evidence, "reference": _HIDDEN})


def require_verified(verdict: Verdict) -> Verdict:
    if verdict.verdict not in VERIFIED:
        axes = sorted(verdict.axes.items(), key=lambda pair: pair[1].status != "fail")
        name, axis = next(pair for pair in axes if pair[1].status != "pass")
        raise InputError(f"it is {verdict.verdict} ({name}: {axis.reason})")
    return verdict


def _cached_verdict(cached: Path, run: Run, contract: Card) -> Verdict:
    require_intact(run, "the run is invalid", run.id)
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = json.loads(cached.read_bytes())
        axes = {name: Axis(*axis) for name, axis in found["axes"].items()}
        score = Score(*found["score"]) if found["score"] else None
        score = score and replace(score, outdated=found.get("outdated", False))
        return Verdict(axes, run.id, contract.id, contract.hash, "catalog", score)
    raise InputError(
        "its evaluator is a command, which a catalog runs only when asked. If you trust "
        f'{contract.id}, pass --run-evaluators to "ct catalog add" or "ct catalog verify"'
    )


def _axes(verdict: Verdict) -> dict[str, list[str]]:
    return {name: [axis.status, axis.reason] for name, axis in verdict.axes.items()}


def run_entry(folder: Path, resolver: Resolver, run_evaluators: bool = False) -> IndexEntry:
    card = run_card(folder)
    run, links = card.read(Run), Links(resolver)
    needs = (run.contract, full_id(run.contract))
    try:
        contract = contract_for_run(run, resolver)
        verdict = replay(folder, contract, run_evaluators)
    except InputError as error:
        advice = _GIT_ADVICE if " is missing" in str(error) else ""
        return IndexEntry(needs=needs, error=f"{str(error).removesuffix('.')}.{advice}")
    frozen = FrozenContract.of(contract)
    copied = stored_predictions(run, frozen)
    contract_id, solution = run_links(card, contract, links)
    item = Item(
        run.id,
        "run",
        run.system.name,
        uses={contract_id: "contract"} | ({solution: "solution"} if solution else {}),
        verdict=verdict.verdict,
        axes=_axes(verdict),
        likeness=fingerprint((folder / CODE / name for name in run.under(CODE)), run.system.words),
        copied=copied,
        unnamed=_is_unnamed(run, frozen) or None,
    )
    scores = [run_score(card, contract, verdict, links)] if verdict.verdict in VERIFIED else []
    if copied:
        # Its score is real, but it neither confirms nor disputes the claim.
        scores = [replace(score, status="verified", copied=copied) for score in scores]
    links.needs.update(needs)
    return to_entry(card, [card, verdict_card(verdict)], scores, [item], links)


def run_score(card: Card, contract: Card, verdict: Verdict, links: Links) -> ScoreRecord:
    run, frozen, score = card.read(Run), FrozenContract.of(contract), verdict.score
    evaluator, lasting = frozen.evaluator, code_key(run, hidden_files=False)
    assert score
    task, setting = task_and_setting(contract, links)
    contract_id, solution = run_links(card, contract, links)
    if saw_labels := _saw_labels(run, frozen):
        # Whatever the contract meant, this score cannot be ranked with those on held-out labels.
        setting.pop("labels", None)
    return ScoreRecord(
        task=task or run.task,
        system=run.system.name,
        metric=evaluator.metric,
        text=repr(score.value),
        origin=run.id,
        status=verdict.verdict,
        value=score.value,
        unit=score.unit or None,
        lower_is_better=evaluator.lower_is_better,
        setting=setting | OUTDATED if score.outdated else setting,
        solution=solution,
        contract=contract_id,
        seed=run.seed,
        rows=score.rows,
        code=code_key(run),
        date=run.started_at[:10],
        saw_labels=saw_labels or None,
        unnamed=_is_unnamed(run, frozen) or None,
        visible_code=None if lasting == code_key(run) else lasting,
    )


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
