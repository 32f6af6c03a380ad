"""`ct diff`: says whether one run beats another and why they differ, or how two cards differ."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from ..base.digests import tree_hash
from ..base.json_text import Json
from ..base.messages import first_few
from ..base.paths import PathLike
from ..cards.card import Card, read_card
from ..cards.diff import Difference, between_cards
from ..cards.discovery import is_run_path, runs_under
from ..cards.resolver import CardLike, CatalogPath
from ..errors import CroissantTasksError
from .load import load_card

if TYPE_CHECKING:
    from ..runs.comparison import Paired
    from ..runs.record import Run
    from ..runs.scored import Scored

_TOPICS = {"dataScope": "data", "trainingData": "data", "evaluator": "evaluator"}
_TOPICS |= dict.fromkeys(("protocol", "budget", "scale", "reduced", "stages"), "settings")
_TOPICS |= {"prompting": "settings"}


@dataclass(frozen=True)
class Comparison:
    """For runs, each difference's `where` starts with its topic: score, data, evaluator, code,
    models, settings, environment or samples."""

    differences: tuple[Difference, ...]
    # For runs: the paired test, or else why there is none.
    paired: Paired | None = None
    unpaired: str | None = None

    @property
    def same(self) -> bool:
        return not self.differences

    def to_dict(self) -> dict[str, Any]:
        return {
            "same": self.same,
            "paired": self.paired and self.paired.to_dict(),
            "unpaired": self.unpaired,
            "differences": [found.to_dict() for found in self.differences],
        }


def diff(before: CardLike, after: CardLike, *, catalog: CatalogPath = None) -> Comparison:
    """Compares two cards, or two runs given as folders or archives."""
    runs = [Path(side) for side in (before, after) if _is_meant_as_run(side)]
    load = partial(load_card, catalog=catalog)
    if len(runs) == 1:
        load(after if _is_meant_as_run(before) else before)  # It may be a mistyped path.
        raise CroissantTasksError(f"{runs[0]} is a run, and can only be compared with another run.")
    if runs:
        from ..runs.archive import opened
        from ..runs.record import load_run

        with opened(runs[0]) as one, opened(runs[1]) as other:
            return _of_runs(load_run(one), load_run(other))
    return Comparison(tuple(between_cards(load(before), load(after))))


def _is_meant_as_run(side: CardLike) -> TypeGuard[PathLike]:
    """Also a folder with runs in it, so that the error lists them."""
    if is_run_path(side):
        return True
    return not isinstance(side, Card) and os.path.isdir(side) and bool(runs_under(Path(side)))


def _of_runs(old: Run, new: Run) -> Comparison:
    from ..runs.comparison import compare
    from ..runs.folder import require_intact
    from ..runs.scored import Scored
    from ..scoring.paired import Unpaired

    for run in (old, new):
        require_intact(run, "the run cannot be compared", run.id)
    ours, theirs = (Scored.each(run) if run.score else {} for run in (old, new))
    differences = list(_between_runs(old, new))
    if ours and theirs:
        with suppress(Unpaired):
            differences += _between_samples(next(iter(ours.values())), next(iter(theirs.values())))
    try:
        return Comparison(tuple(differences), compare(ours, theirs))
    except Unpaired as reason:
        return Comparison(tuple(differences), None, f"The runs are not paired: {reason}.")


def _changed(topic: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Difference]:
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            sides = (None if side.get(key) is None else str(side[key]) for side in (old, new))
            yield Difference(f"{topic}: {key}", *sides)


def _between_runs(old: Run, new: Run) -> Iterator[Difference]:
    from ..runs.record import CODE, CONTRACT, INPUTS, OUTPUTS, own_contract

    def both(describe: Any) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        return describe(old), describe(new)

    def short(files: Mapping[str, str]) -> dict[str, str]:
        return {name: digest[:12] for name, digest in files.items()}

    yield from _changed("score", *both(_score))
    yield from _changed("data", *both(lambda r: short(r.under(INPUTS))))
    if all(run.is_replay(own_contract(run.folder)) for run in (old, new)):
        yield from _changed(
            "data", *both(lambda r: short({"outputs": tree_hash(r.under(OUTPUTS))}))
        )
    for found in between_cards(*(read_card(run.folder / CONTRACT) for run in (old, new))):
        topic = _TOPICS.get(found.where.partition(".")[0].partition("[")[0])
        if topic and not found.where.endswith((".command", ".dataset", ".description")):
            yield found._replace(where=f"{topic}: {found.where}")
    yield from _changed("code", *both(lambda r: short(r.under(CODE))))
    yield from _changed("models", *both(_models))
    yield from _changed("settings", *both(_settings))
    yield from _changed("settings", *both(_commands))
    yield from _changed("environment", *both(_machine))
    packages = both(lambda r: r.platform.get("packages", {}))
    changes = _changed("environment", *packages)
    yield from (change for change in changes if change.before and change.after)
    alone = [sorted(one.keys() - other.keys()) for one, other in (packages, packages[::-1])]
    if any(alone):
        names = (first_few(n, 5) or None for n in alone)
        yield Difference("environment: packages", *names)


def _between_samples(old: Scored, new: Scored) -> Iterator[Difference]:
    # Outputs that were made elsewhere may be huge, so their texts are taken as the run cut them.
    is_cut = any(own.run.is_replay(own.contract) or own.evaluator.harness for own in (old, new))
    before, after = map(_kept_samples if is_cut else _samples, (old, new))
    scores = [
        dict(zip(own.columns["id"], own.columns.get("score", ()), strict=False))
        for own in (old, new)
    ]
    is_one_metric = old.score.metric == new.score.metric and all(scores)
    for key, (truth, predicted) in before.items():
        if key not in after:
            continue
        where = f"samples: {key}" + (f" (truth {truth})" if truth else "")
        if after[key][1] != predicted:
            yield Difference(where, _sample(truth, predicted), _sample(*after[key]))
        elif is_one_metric and after[key][0] == truth and scores[0].get(key) != scores[1].get(key):
            # The answer that is kept may be only one of the record's samples.
            yield Difference(where, *(f"score {own.get(key)}" for own in scores))


def _score(run: Run) -> Json:
    return {s.metric: s.value for s in run.score.scores} | run.score.counts if run.score else {}


def _models(run: Run) -> Json:
    found = {model.name: str(model) for model in run.system.models}
    for model in run.system.models:
        found |= {f"{model.name}/{name}": digest[:12] for name, digest in model.files.items()}
    return found


def _settings(run: Run) -> Json:
    return {"seed": run.seed, "smoke": run.smoke, "status": run.status}


def _commands(run: Run) -> Json:
    return {f"{stage.name} command": shlex.join(stage.command) for stage in run.stages}


def _machine(run: Run) -> Json:
    own = {"packages": None, "notFromIndex": None, "engine": run.engine}
    return {**run.platform, **own, **run.gpu_use}


def _sample(truth: str | None, predicted: str | None) -> str:
    if predicted is None:
        return "no prediction"
    return f"{predicted} (right)" if predicted == truth else predicted


def _kept_samples(scored: Scored) -> dict[str, tuple[str | None, str | None]]:
    truths, answers = (scored.columns.get(key) or repeat(None) for key in ("truth", "answer"))
    return dict(zip(scored.columns["id"], zip(truths, answers, strict=False), strict=False))


def _samples(scored: Scored) -> dict[str, tuple[str | None, str | None]]:
    from ..runs.outputs import read_predictions
    from ..runs.record import TRUTH
    from ..scoring.columns import label
    from ..scoring.inputs import read_table_for
    from ..scoring.join import join

    run, contract = scored.run, scored.contract
    evaluator, predictions = scored.applied, read_predictions(run, contract)
    rows = join(evaluator, predictions, read_table_for(evaluator, run.folder / TRUTH)).rows
    truth = rows.given_truth.values if rows.given_truth else [None] * len(rows.ids)
    return {
        str(key): (
            None if answer is None else label(answer),
            None if given is None else label(given),
        )
        for key, answer, given in zip(rows.ids.values, truth, rows.prediction.values, strict=True)
    }
