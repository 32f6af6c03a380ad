"""Judges a run on six axes. This is a pure function of a contract, a record and observations.

Each axis is judged separately, against the trusted contract and never the run's own copy.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...base.messages import first_few, plural, quote
from ...base.units import show_seconds, show_size
from ...cards.model.contract import Budget
from ...cards.model.run import EXTERNAL
from ...cards.model.score import Score
from ...contracts.frozen import FrozenContract, is_pinned_code
from ...contracts.plan import Plan
from ...scoring.records import RecordTable
from ..folder import Damage
from ..record import CODE, CONTRACT, EVALUATOR, OUTPUTS, SCORES, TRUTH, Run, input_files
from .references import reference_axis
from .verdict import Axis, failing


@dataclass(frozen=True)
class Observed:
    """What the verifier found in the run's folder."""

    damaged: Mapping[str, Damage] = field(default_factory=dict)
    # Problems with the record, the copy of the contract and the signature.
    faults: tuple[str, ...] = ()
    signer: str | None = None
    is_trusted: bool = True
    replayed: Score | None = None
    # What is wrong with the predictions, and any other reason why they were not scored.
    output_fault: str | None = None
    not_replayed: str | None = None
    records: RecordTable | None = None
    # The first line of the run's table of scores that the replay does not give.
    wrong_line: int | None = None


def judge(contract: FrozenContract, run: Run, seen: Observed) -> dict[str, Axis]:
    plan = contract.plan
    return {
        "evidence": _evidence(contract, run, seen),
        "stages": _stages(contract, plan, run),
        "budget": _budget(contract.budget, run),
        "artifacts": _artifacts(contract, run, seen),
        "replay": _replay(run, seen),
        "reference": _reference(contract, run, seen),
    }


def runs_own_code(contract: FrozenContract, run: Run) -> bool:
    is_own_solution = run.system.id == contract.solution
    return bool(contract.implementation) and is_own_solution and run.engine != EXTERNAL


def _evidence(contract: FrozenContract, run: Run, seen: Observed) -> Axis:
    faults = [*(f"{name} {fault}" for name, fault in seen.damaged.items()), *seen.faults]
    if faults := faults or list(_unpinned(contract, run)):
        return failing(faults)
    whose = "the trusted" if seen.is_trusted else "the run's own"
    signed = f"; signed by key {seen.signer[:12]}" if seen.signer else ""
    return Axis(
        "pass",
        (
            f"{plural(len(run.files), 'file has its hash', 'files have their hashes')}, under {whose} "
            f"contract{signed}"
        ),
    )


def _unpinned(contract: FrozenContract, run: Run) -> Iterator[str]:
    if CONTRACT not in run.files:
        yield f"{CONTRACT} is not among the run's files"
    if run.secret_truth != contract.secret_truth:
        yield 'the run and its contract differ in "secretTruth"'
    for record in run.stages:
        for name, digest in record.generated.items():
            if run.hashes.get(name) != digest:
                yield f'{name} is not the file that stage "{record.name}" delivered'
    if not run.smoke:
        for name, pin in pinned_data(contract, run).items():
            if run.files.get(name) != pin:
                yield f"{name} is not the data that the contract pins"
    code = contract.implementation
    if code and runs_own_code(contract, run) and not is_pinned_code(code, run.under(CODE)):
        fault = f"{CODE} is not the code that the contract pins"
        if run.contract != contract.id:
            # The hidden version does not name the solution, so the runner could not see the clash.
            fault += (
                ', yet its card has the id of the contract\'s solution: give it an "@id" of its own'
            )
        yield fault
    if code and runs_own_code(contract, run):
        used = {model.name: model.pins for model in run.system.models}
        pinned = {model.name: model.pins for model in contract.models_for(code.models)}
        for name in sorted(n for n in used | pinned if used.get(n) != pinned.get(n)):
            yield f'the model "{name}" is not the one that the contract pins'
    is_own = run.system.id is not None and run.system.id == contract.solution
    is_pinned = is_own and run.is_replay(contract) and contract.outputs
    if is_pinned and not run.has_published_outputs(contract):
        yield f"{run.scored(contract)} is not what the contract pins as this system's outputs"
    scorer = contract.evaluator.implementation
    if scorer and not is_pinned_code(scorer, run.under(EVALUATOR)):
        yield f"{EVALUATOR} is not the evaluator that the contract pins"


def pinned_data(contract: FrozenContract, run: Run) -> dict[str, str | None]:
    """The hash that each data file of a run must have."""
    scope = contract.data_scope
    if contract.secret_truth and run.is_replay(contract):
        # The inputs are published, and would be copied once for each submission.
        return {TRUTH: scope.truth_hash}
    given = scope.unlabelled_hash if contract.holds_out_truth else scope.records_hash
    hashes = [given, *(other.records_hash for other in contract.training_data)]
    names = input_files(contract, distinct=not shares_input_file(contract, run))
    return {TRUTH: scope.truth_hash, **dict(zip(names, hashes, strict=True))}


def shares_input_file(contract: FrozenContract, run: Run) -> bool:
    """Version 0.1.0 wrote two scopes with nearly the same name to one file. Its runs still verify."""
    numbered = set(input_files(contract)) - set(input_files(contract, distinct=False))
    return bool(numbered) and numbered.isdisjoint(run.files)


def _stages(contract: FrozenContract, plan: Plan, run: Run) -> Axis:
    if run.smoke:
        return Axis("fail", "this is a smoke run on a few records, which never counts")
    if run.engine == EXTERNAL:
        return Axis("unknown", "the outputs were made elsewhere, so no stage was seen")
    if faults := list(_stage_faults(contract, plan, run)):
        return failing(faults)
    names = " → ".join(stage.name for stage in plan.stages)
    order = " in order" if len(plan.stages) > 1 else ""
    isolated = all(record.isolation != "none" for record in run.stages)
    return Axis("pass", f"{names} ran{order}, {'isolated' if isolated else 'not isolated'}")


def _stage_faults(contract: FrozenContract, plan: Plan, run: Run) -> Iterator[str]:
    required, ran = [s.name for s in plan.stages], [record.name for record in run.stages]
    if run.status == "unfinished":
        yield "the run is unfinished"
    for record in run.stages:
        if record.stopped_by:
            yield f'"{record.name}" was stopped by the {record.stopped_by} limit'
        elif record.exit_code:
            yield f'"{record.name}" exited with {record.exit_code}'
    yield from (f'"{name}" did not run' for name in required if name not in ran)
    times = [time for record in run.stages for time in (record.started_at, record.ended_at)]
    if ran != [name for name in required if name in ran] or times != sorted(times):
        yield (
            f"the stages ran as {' → '.join(ran)}, not one after another as {' → '.join(required)}"
        )
        return
    made: dict[str, str] = {}
    planned = {stage.name: stage for stage in plan.stages}
    for record in run.stages:
        stage = planned[record.name]
        for name in (OUTPUTS + n for f in stage.needs for n in contract.data_scope.in_each_fold(f)):
            if name not in made or record.used.get(name) != made[name]:
                yield f'"{stage.name}" was not given {name} from an earlier stage'
        if runs_own_code(contract, run) and record.command != stage.command:
            yield f'"{stage.name}" ran another command than the contract\'s'
        made |= record.generated
        for name in (OUTPUTS + file for file in stage.delivers):
            if name in run.hashes and name not in made:
                yield f'{name} did not come from "{stage.name}"'


def _budget(budget: Budget, run: Run) -> Axis:
    if run.engine == EXTERNAL and not run.stages:
        return Axis("unknown", "the outputs were made elsewhere, so nothing was measured")
    if not run.stages:
        return Axis("unknown", "no stage has finished, so nothing was measured")
    uses = [
        ("wallTime", sum(r.seconds for r in run.stages), budget.wall_time, show_seconds),
        ("memory", max(r.peak_memory for r in run.stages), budget.memory, show_size),
        ("storage", max(r.peak_storage for r in run.stages), budget.storage, show_size),
    ]
    stopped = {record.stopped_by for record in run.stages}
    parts = {
        name: (name in stopped or used > limit, f"{name} {show(used)} of {show(limit)}")
        for name, used, limit, show in uses
        if limit is not None
    }
    over = [f"over the limit: {text}" for exceeded, text in parts.values() if exceeded]
    cpus = max(record.cpus or 0 for record in run.stages)
    if budget.cpus and cpus > budget.cpus:
        over.append(f"it had {plural(cpus, 'CPU')}, of {budget.cpus} allowed")
    if over:
        return failing(over)
    if run.status == "unfinished":
        return Axis("unknown", "the run is unfinished")
    loose = sorted({limit for r in run.stages for limit in r.unenforced} & {"cpus", "gpus"})
    within = ", ".join(text for _, text in parts.values()) or "the contract sets no limit"
    within += f" ({' and '.join(loose)} not enforced)" if loose else ""
    gpus = ", ".join(f"{label} {text}" for label, text in run.gpu_use.items())
    return Axis("pass", f"{within}; {gpus}" if gpus else within)


def _artifacts(contract: FrozenContract, run: Run, seen: Observed) -> Axis:
    scored, score = run.scored(contract), seen.replayed
    required = [
        OUTPUTS + name
        for stage in contract.stages
        for file in stage.delivers
        for name in ([file] if OUTPUTS + file == scored else contract.data_scope.in_each_fold(file))
    ]
    if run.is_replay(contract):
        required = list(run.scored_files(contract).values()) or [scored]
    present = {
        n for n in run.hashes if seen.damaged.get(n) in (None, Damage.CHANGED, Damage.LINE_ENDS)
    }
    absent = [name for name in required if name not in present]
    if absent and (run.engine != EXTERNAL or scored in absent or run.is_replay(contract)):
        return failing([f"{name} was not delivered" for name in absent])
    if seen.output_fault:
        return Axis("fail", seen.output_fault)
    if score is None:
        return Axis("unknown", f"{scored} is there, but was not compared with the data scope")
    if score.missing:
        table = seen.records
        example = (
            f", such as {quote(table.ids[table.missing[0]])}" if table and table.missing else ""
        )
        return Axis(
            "fail",
            f"{scored} has no prediction for {score.missing:,} of the records{example}. Every record "
            "needs a row, so give an empty prediction where there is no answer",
        )
    if absent:
        return Axis("unknown", f"{scored} is complete, but {absent[0]} was not given")
    odd = ("null", "duplicate", "extra")
    counted = [f"{score.counts[name]} {name}" for name in odd if score.counts[name]]
    aside = f" ({', '.join(counted)})" if counted else ""
    fits = "fits the schema and " if contract.output_fields and not run.is_replay(contract) else ""
    return Axis("pass", f"{scored} {fits}covers every record{aside}")


def _same(reported: float, replayed: float) -> bool:
    """Sums may differ in their last bits between machines."""
    return math.isclose(reported, replayed, rel_tol=1e-9, abs_tol=1e-12)


def _replay(run: Run, seen: Observed) -> Axis:
    reported, replayed = run.score, seen.replayed
    if replayed is None:
        if reported and seen.output_fault and not seen.not_replayed:
            return Axis("fail", f"the run reports {reported}, but its predictions cannot be scored")
        return Axis("unknown", seen.not_replayed or "the predictions cannot be scored")
    if reported is None:
        return Axis("unknown", f"the run reports no score; the evaluator gives {replayed}")
    if len(reported.scores) != len(replayed.scores):
        return Axis("fail", "the run reports other metrics than the evaluator gives")
    if faults := list(filter(None, map(_misreported, reported.scores, replayed.scores))):
        return failing(faults)
    if seen.wrong_line:
        return Axis("fail", f"the evaluator does not give line {seen.wrong_line} of {SCORES}")
    reason = f"{replayed} on {plural(replayed.rows, 'record')}, as the run recorded"
    measures = seen.records.measures if seen.records else ()
    if judged := [measure.name for measure in measures if measure.judged]:
        reason += f"; the judgements for {first_few(judged, 3)} were added up, and not made again"
    return Axis("pass", reason)


def _misreported(reported: Score, replayed: Score) -> str | None:
    same = _same(reported.value, replayed.value)
    if same and (reported.metric, reported.unit) == (replayed.metric, replayed.unit):
        for group, value in reported.groups.items():
            if not _same(value, replayed.groups.get(group, math.nan)):
                return f'the evaluator does not give {value:.6g} for "{group}"'
        return None
    reason = f"the evaluator gives {replayed}, and the run reports {reported}"
    if str(replayed) == str(reported):
        reason += f" ({replayed.value!r} against {reported.value!r})"
    return reason


def _reference(contract: FrozenContract, run: Run, seen: Observed) -> Axis:
    found = reference_axis(contract, run, seen.replayed)
    if seen.records and seen.records.contradictions:
        own = [found.reason] if found.status == "fail" else []
        return failing([*own, *(text.removesuffix(".") for text in seen.records.contradictions)])
    return found
