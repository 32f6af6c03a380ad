"""Gives each prediction its judge's grade: from the judgements at hand, or else from the model.

A judgement counts only for the very prompt that it was made for. Each new one is put in the user's
cache at once, and stays there until all are made, so a job that stops loses none.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ..base.digests import text_hash
from ..base.llm import Model, Session
from ..base.messages import agree, plural, quote
from ..base.resources import user_cache
from ..errors import CroissantTasksError, ScoringError
from ..tables.cells import Cells
from .columns import Rows
from .grading import Grading, known_results
from .judge import Judge
from .judgements import Judgement, add_judgements, read_judgements
from .placeholders import Template

# A record's id, and the hash of a prompt for it.
_Key = tuple[str, str]


def require_judge(judge: Judge, grading: Grading) -> None:
    """Raises if the address, the client or the file would fail to give this judge's grades."""
    if grading.model is None and grading.judgements is None:
        raise CroissantTasksError(
            f"The evaluator has {quote(judge.model)} grade each prediction. Say where that model "
            "is (--model-url), or hand in its judgements (--judgements)."
        )
    if grading.model and grading.model.name not in ("", judge.model):
        raise CroissantTasksError(
            f"The evaluator's judge is {quote(judge.model)}, not {quote(grading.model.name)}."
        )
    if grading.model:
        Session(grading.model)
    if grading.judgements and grading.judgements != grading.evidence:
        _read(judge, grading.judgements)


def judged(rows: Rows, grading: Grading) -> Rows:
    """The rows, with its score in the place of each prediction. An absent one gets the worst."""
    judge = Judge.of(rows.evaluator)
    template = Template(
        judge.prompt, rows, lambda v: json.dumps(v, ensure_ascii=False, default=str)
    )
    prompts: dict[_Key, str] = {}

    def key_of(row: int, sample: Any) -> _Key | None:
        if sample in (None, ""):
            return None
        prompt = template.fill(row, sample).encode(errors="backslashreplace").decode()
        prompts[key := (str(rows.ids.values[row]), text_hash(prompt))] = prompt
        return key

    has_samples = rows.evaluator.on_duplicate == "samples"
    keys = [
        [key_of(row, sample) for sample in (value if has_samples and value else [value])]
        for row, value in enumerate(rows.prediction.values)
    ]
    found = _judgements(judge, prompts, grading, rows.notes)
    worst = judge.high if rows.evaluator.lower_is_better else judge.low
    scores = [fmean(judge.score(found[k].grade) or 0 if k else worst for k in own) for own in keys]
    return replace(rows, prediction=replace(rows.prediction, cells=Cells(scores)))


def _judgements(
    judge: Judge, prompts: Mapping[_Key, str], grading: Grading, notes: list[str]
) -> dict[_Key, Judgement]:
    evidence, given = grading.evidence, grading.judgements
    kept = _read(judge, evidence) if evidence and evidence.exists() else {}
    found = (_read(judge, given) if given and given != evidence else {}) | kept
    lacking = {key: prompt for key, prompt in prompts.items() if key not in found}
    if lacking and grading.model is None:
        fault = _what_lacks(list(lacking), found, given)
        if evidence:
            # A run that is being made has not failed: it can still get them.
            raise CroissantTasksError(f"{fault} To have them made, pass --model-url.")
        raise ScoringError(fault)
    if lacking and grading.model:
        found |= _ask(judge, lacking, grading.model, grading)
    if evidence and (new := [found[key] for key in prompts if key not in kept]):
        add_judgements(evidence, new)
    elif lacking:
        notes.append("The judgements were not kept. --judgements FILE keeps them for next time.")
    for key in lacking:
        _pending(judge, key).unlink(missing_ok=True)
    return found


def _read(judge: Judge, path: Path) -> dict[_Key, Judgement]:
    found: dict[_Key, Judgement] = {}
    for place, each in read_judgements(path, path.name):
        if each.model != judge.model:
            raise ScoringError(
                f"{place}: this judgement is by {quote(each.model)}, and the evaluator's judge is "
                f"{quote(judge.model)}."
            )
        if (score := judge.score(each.grade)) is None:
            raise ScoringError(f"{place}: the grade is {quote(each.grade)}, not {judge.choices}.")
        if judge.score(found.setdefault((each.id, each.prompt), each).grade) != score:
            raise ScoringError(f"{place}: the id {quote(each.id)} already has another grade.")
    return found


def _what_lacks(lacking: list[_Key], found: Iterable[_Key], given: Path | None) -> str:
    judged_ids = {key for key, _ in found}
    cause = f"there is none for the id {quote(lacking[0][0])}"
    if stale := [key for key, _ in lacking if key in judged_ids]:
        cause = f"that of the id {quote(stale[0])} is for another prompt or answer"
    place = f"{given.name}: " if given else ""
    return (
        f"{place}{len(lacking):,} of the predictions {agree(len(lacking), 'has', 'have')} no "
        f"judgement: {cause}."
    )


def _pending(judge: Judge, key: _Key) -> Path:
    return user_cache() / "judgements" / f"{text_hash(ascii((judge, key)))}.jsonl"


def _ask(
    judge: Judge, prompts: Mapping[_Key, str], model: Model, grading: Grading
) -> dict[_Key, Judgement]:
    session = Session(replace(model, name=judge.model), judge.temperature)
    made: dict[_Key, Judgement] = {}
    known = known_results()
    for key, prompt in prompts.items():
        if (pending := _pending(judge, key)).exists():
            known[pending] = _read(judge, pending)[key]
        elif pending not in known:
            try:
                grade, reason = judge.ask(session, prompt)
            except CroissantTasksError as error:
                raise CroissantTasksError(
                    f"{error} {len(made):,} of {plural(len(prompts), 'judgement')} "
                    f"{agree(len(made), 'is', 'are')} made, and will not "
                    "be asked for again. Repeat the command, with --resume if it ran stages."
                ) from None
            known[pending] = Judgement(*key, grade, judge.model, reason)
            add_judgements(pending, [known[pending]])
        made[key] = known[pending]
        if len(made) % 50 == 0:
            grading.log(f"Judged {len(made):,} of {plural(len(prompts), 'prediction')}")
    usage = session.usage
    grading.log(
        f"{judge.model}: {plural(usage.calls, 'call')}, {plural(usage.tokens, 'token')}, "
        f"{usage.seconds:.0f} s."
    )
    return made
