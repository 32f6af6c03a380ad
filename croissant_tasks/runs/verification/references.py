"""Judges the reference axis: whether each score that a contract claims is the one replayed. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

import numpy as np

from ...base.messages import agree, plural, quote
from ...base.units import in_unit, show_score
from ...cards.metrics import metric_key
from ...cards.model.contract import ReferenceScore
from ...cards.model.run import EXTERNAL
from ...cards.model.score import Score
from ...contracts.frozen import FrozenContract, HiddenContract
from ...contracts.hidden_reference import hidden_id
from ...scoring import tolerance
from ...scoring.records import RecordTable
from ..record import Run
from .verdict import Axis, ClaimedScore, failing

_unknown = partial(Axis, "unknown")


def reference_axis(contract: FrozenContract, run: Run, score: Score | None) -> Axis:
    if refusal := _not_compared(contract, run, score):
        return _unknown(refusal)
    found = claims(contract, run, score)
    if len(found) == 1:
        return Axis(found[0].status, found[0].reason)
    if wrong := [claim.reason for claim in found if claim.status == "fail"]:
        return Axis(
            "fail",
            (
                f"{len(wrong)} of {plural(len(found), 'claim')} "
                f"{agree(len(wrong), 'differs', 'differ')}: {failing(wrong).reason}"
            ),
        )
    if unsure := [claim.reason for claim in found if claim.status == "unknown"]:
        return _unknown(unsure[0])
    return Axis("pass", f"all {plural(len(found), 'claimed score agrees', 'claimed scores agree')}")


def _not_compared(contract: FrozenContract, run: Run, score: Score | None) -> str | None:
    if not contract.references:
        return "the contract claims no score"
    if isinstance(contract, HiddenContract):
        return "the reference is hidden; the holder of the full contract can compare"
    if not {contract.id, run.contract, hidden_id(contract.id)} & set(run.system.reproduces):
        return 'this is a new system: its card does not say that it "reproduces" this contract'
    used = {model.variable: model.pins for model in run.system.models}
    for model in contract.models:
        if used.get(model.variable, model.pins) != model.pins:
            return f'this is a new system: its model "{model.name}" is not the contract\'s'
    if all(reference.scale != contract.scale for reference in contract.references):
        scale = contract.references[0].scale
        return f"the reference is for the {scale} scale, and this contract is not"
    if score is None or run.smoke:
        return "there is no replayed score for the whole data scope"
    return None


def claims(contract: FrozenContract, run: Run, score: Score | None) -> tuple[ClaimedScore, ...]:
    """Each reference beside its replayed score, if they can be compared at all."""
    if score is None or _not_compared(contract, run, score):
        return ()
    references = (found for found in contract.references if found.scale == contract.scale)
    return tuple(_claim(contract, run, score, reference) for reference in references)


def _claim(
    contract: FrozenContract, run: Run, score: Score, reference: ReferenceScore
) -> ClaimedScore:
    (own, value), subtask = score_for(reference, score), reference.subtask
    metric = own.metric if own else reference.metric or ""
    about = [metric] * (own is not score or bool(score.others)) + [subtask] * bool(subtask)
    prefix = f"{' on '.join(map(str, about))}: " if about else ""
    if own is None or value is None:
        return ClaimedScore(metric, subtask, None, None, "fail", f"{prefix}there is no such score")
    unit = unit_of(reference, contract, score, own)
    if (converted := in_unit(value, own.unit, unit)) is None:
        reason = f'{prefix}{show_score(value, own.unit)} cannot be put in "{unit}"'
        return ClaimedScore(metric, subtask, value, None, "unknown", reason)
    reported = in_unit(float(tolerance.bounds(reference)[0]), unit, own.unit)
    claim = partial(ClaimedScore, metric, subtask, value, float(reported or Decimal(0)))
    agreement = tolerance.compare(converted, reference, unit)
    reason = prefix + agreement.reason
    # An interval is made from runs with several seeds. Any other claim is about its own seed.
    is_other_seed = contract.seed not in (None, run.seed) and reference.tolerance != "interval"
    if is_other_seed and not agreement.agrees and run.engine != EXTERNAL:
        return claim(
            "unknown", f"{reason}, but the claim is for seed {contract.seed}, not {run.seed}"
        )
    if contract.scale == "bounded":
        reason += "; at bounded scale, which says nothing of the paper's number"
    return claim("pass" if agreement.agrees else "fail", reason)


def score_for(reference: ReferenceScore, score: Score) -> tuple[Score | None, float | None]:
    """The score of the reference's metric, and its value overall or on the reference's subtask."""
    if (own := _of_metric(reference.metric, score)) is None:
        return None, None
    return own, own.value if reference.subtask is None else own.groups.get(reference.subtask)


def unit_of(reference: ReferenceScore, contract: FrozenContract, primary: Score, own: Score) -> str:
    """The unit that a reference is written in. `own` is the score that it is about."""
    return reference.unit or (contract.evaluator.unit if own is primary else None) or own.unit


def _of_metric(name: str | None, score: Score) -> Score | None:
    if name is None:
        return score
    alike = (own for own in score.scores if metric_key(own.metric) == metric_key(name))
    return next((own for own in score.scores if own.metric == name), None) or next(alike, None)


def explanation(found: tuple[ClaimedScore, ...], table: RecordTable) -> Iterator[str]:
    """For the first claims that differ, how much the records without a whole answer could explain."""
    differing = [claim for claim in found if claim.status == "fail" and claim.reported is not None]
    for claim in sorted(differing, key=lambda claim: claim.subtask is not None)[:3]:
        measure = next(m for m in table.measures if m.name == claim.metric)
        rows = table.members[claim.subtask] if claim.subtask else np.arange(len(table.ids))
        kinds = {
            "had no answer": table.null,
            "were missing": table.missing,
            "were cut off": table.cut_off,
            **table.lacking,
        }
        counts = {kind: int(np.isin(rows, flagged).sum()) for kind, flagged in kinds.items()}
        where = f" of {quote(claim.subtask)}" if claim.subtask else ""
        if skipped := table.skipped_missing + table.skipped_null:
            yield (
                f"{plural(skipped, 'record')} had no answer, and the evaluator left "
                f"{agree(skipped, 'it', 'them')} out."
            )
        if not any(counts.values()):
            if not skipped:
                yield f"Every record{where} has an answer, so absent ones do not explain the difference."
            continue
        listed = ", ".join(
            plural(n, kind.replace("were ", "was "), kind) for kind, n in counts.items() if n
        )
        sentence = f"Of {plural(len(rows), 'record')}{where}, {listed}."
        if measure.values is None or measure.unit != "fraction":
            yield sentence
            continue
        weights = np.zeros(len(table.ids))
        is_macro = measure.aggregation == "macro" and not claim.subtask
        for part in (parts := table.parts if is_macro else [rows]):
            weights[part] = 1 / len(part) / len(parts)
        flagged = sorted({row for each in kinds.values() for row in each})
        room = float(weights[flagged] @ (1 - measure.values[flagged]))
        yield f"{sentence} {_accounted((claim.reported or 0) - (claim.value or 0), room)}"


def _accounted(gap: float, room: float) -> str:
    """`room` is how much higher the score would be if all those records were right."""
    points = f"{abs(gap) * 100:.3g} points"
    if gap < 0:
        return f"The claim is {points} lower than the score, so they do not explain the difference."
    most = f"They could add at most {room * 100:.3g} points, and the claim is {points} higher"
    if gap > room * (1 + 1e-9):
        return f"{most}, so they cannot explain all of the difference."
    return f"{most}: {gap / room:.0%} of them would have had to count as right."
