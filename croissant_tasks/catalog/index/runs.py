"""A run's place in the catalog comes from replaying it here, never from a stored verdict.

A command evaluator is a card's code, so it runs only when asked. What it gave is then kept in
this user's cache under the hashes of the run and contract, where no catalog's files can put it.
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
from ...cards.model.contract import Contract
from ...cards.model.score import Score
from ...cards.resolver import Resolver
from ...contracts.hidden_reference import commitment
from ...errors import InputError
from ...results.record import Item, ScoreRecord
from ...results.setting import contract_setting
from ...runs.folder import damaged_files
from ...runs.record import CODE, Run, run_card
from ...runs.verification.verdict import VERIFIED, Axis, Verdict, verdict_card
from ...runs.verification.verifier import verify
from ..reports.code_similarity import likeness
from .triples import Entry, to_entry

_HIDDEN = Axis("unknown", "the reference is hidden")


def held_contract(run: Run, *resolvers: Resolver) -> Card:
    """The holder of a full contract can judge runs of its hidden version too."""
    for iri in dict.fromkeys([run.contract.removesuffix("-hidden"), run.contract]):
        for resolver in resolvers:
            held = resolver.by_id(iri)
            is_frozen = held and held.card.kind == "contract" and held.has("contentHash")
            if held and is_frozen and (iri == run.contract or commitment(held.card)):
                return held.card
    raise InputError(f"the catalog has no frozen contract {run.contract}. Add that first")


def replay(folder: Path, contract: Card, run_evaluators: bool) -> Verdict:
    """Raises `InputError` with the reason if the run is invalid, or cannot be replayed here."""
    card = run_card(folder)
    if len(card.nodes("Run", "Verdict", "Contract", "TaskProblem", "EvaluationTask")) > 1:
        raise InputError("its record holds a verdict, contract or score beside the run's own")
    evaluator = Contract.read(contract.root).evaluator
    is_command = evaluator is not None and evaluator.implementation is not None
    kept = user_cache() / "replays" / f"{text_hash(card.source.text + contract.hash)}.json"
    if is_command and not run_evaluators:
        verdict = _recalled(kept, card.read(Run), contract)
    else:
        verdict = verify(folder, contract=contract)
    if verdict.verdict == "invalid":
        require_verified(verdict)
    if is_command and run_evaluators:
        axes = {name: [axis.status, axis.reason] for name, axis in verdict.axes.items()}
        found = verdict.score
        score = found and [found.metric, found.value, found.unit, found.rows]
        write_text(
            kept, json.dumps({"formatVersion": FORMAT_VERSION, "axes": axes, "score": score})
        )
    if contract.root.has("salt"):
        verdict = replace(verdict, axes={**verdict.axes, "reference": _HIDDEN})
    return verdict


def require_verified(verdict: Verdict) -> Verdict:
    if verdict.verdict not in VERIFIED:
        axes = sorted(verdict.axes.items(), key=lambda pair: pair[1].status != "fail")
        name, axis = next(pair for pair in axes if pair[1].status != "pass")
        raise InputError(f"it is {verdict.verdict} ({name}: {axis.reason})")
    return verdict


def _recalled(kept: Path, run: Run, contract: Card) -> Verdict:
    if damaged := damaged_files(run):
        raise InputError("it is invalid ({} {})".format(*next(iter(damaged.items()))))
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = json.loads(kept.read_bytes())
        axes = {name: Axis(*axis) for name, axis in found["axes"].items()}
        return Verdict(
            axes,
            run.id,
            contract.id,
            contract.hash,
            "catalog",
            found["score"] and Score(*found["score"]),
        )
    raise InputError(
        "its evaluator is a command, which a catalog runs only when asked. If you trust "
        f'{contract.id}, pass --run-evaluators to "ct catalog add" or "ct catalog verify"'
    )


def run_entry(folder: Path, resolver: Resolver, run_evaluators: bool = False) -> Entry:
    card = run_card(folder)
    run, links = card.read(Run), Links(resolver)
    needs = (run.contract, run.contract.removesuffix("-hidden"))
    try:
        contract = held_contract(run, resolver)
        verdict = replay(folder, contract, run_evaluators)
    except InputError as error:
        return Entry(needs=needs, fault=f"{error}.")
    solution = links.id(card.root, "solution")
    item = Item(
        run.id,
        "run",
        run.system.name,
        uses={links.identity(contract.root): "contract"}
        | ({solution: "solution"} if solution else {}),
        verdict=verdict.verdict,
        axes={name: [axis.status, axis.reason] for name, axis in verdict.axes.items()},
        likeness=likeness(folder / CODE / name for name in run.under(CODE)),
    )
    scores = [run_score(card, contract, verdict, links)] if verdict.verdict in VERIFIED else []
    links.needs.update(needs)
    return to_entry(card, [card, verdict_card(verdict)], scores, [item], links)


def run_score(card: Card, contract: Card, verdict: Verdict, links: Links) -> ScoreRecord:
    run, evaluator, score = card.read(Run), Contract.read(contract.root).evaluator, verdict.score
    assert score and evaluator
    return ScoreRecord(
        task=links.id(contract.root, "task") or run.task,
        system=run.system.name,
        metric=evaluator.metric,
        text=repr(score.value),
        origin=run.id,
        status=verdict.verdict,
        value=score.value,
        unit=score.unit or None,
        lower_is_better=evaluator.lower_is_better,
        setting=contract_setting(contract.root, links),
        solution=links.id(card.root, "solution"),
        contract=links.identity(contract.root),
        seed=run.seed,
        rows=score.rows,
        code=code_key(run),
        date=run.started_at[:10],
    )


def code_key(run: Run) -> str:
    """Equal for runs of the same files and commands. Releases store it, so its text is fixed."""
    stages = [
        f"Stage(name={stage.name!r}, command={stage.command!r}, "
        "needs=(), delivers=(), network=False, secrets=())"
        for stage in run.system.stages
    ]
    listed = f"({stages[0]},)" if len(stages) == 1 else f"({', '.join(stages)})"
    return text_hash(tree_hash(run.under(CODE)) + listed)[:12]
