"""`ct replay`: makes cards and a run for each task in a harness's log, and verifies the run."""

from __future__ import annotations

import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from ..base.digests import tree_hash
from ..base.json_text import Json, one_line
from ..base.jsonable import Jsonable
from ..base.messages import plural, quote
from ..base.paths import PathLike
from ..base.progress import Log, silent
from ..cards.card import Card
from ..cards.discovery import is_run
from ..cards.resolver import CardLike, CatalogPath, Resolver, several
from ..errors import CroissantTasksError, InputError
from ..formats.logs import LoggedTask
from ..runs.execution.external import adopt
from ..runs.verification.verdict import Verdict, save_verdict
from ..runs.verification.verifier import verify
from ..scoring.harnesses import MODULES, scoring_once
from .freeze import freeze
from .replay_asked import Asked, OtherPrompts
from .replay_cards import OUTPUTS, RECORDS, system_name, write_cards, write_samples
from .replay_truth import CardTruth


@dataclass(frozen=True)
class ReplayedTask:
    """A task of a log, with the folder of its run and the verdict on that."""

    task: str
    system: str
    path: Path
    verdict: Verdict

    def to_dict(self) -> Json:
        named = {"task": self.task, "system": self.system, "path": str(self.path)}
        return {**self.verdict.to_dict(), **named}


@dataclass(frozen=True)
class SkippedTask(Jsonable):
    """A task of which no score can be replayed. The notes say why."""

    task: str
    system: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Replay(Jsonable):
    """`passed` is whether every task in the logs was replayed, and agrees with its log."""

    runs: tuple[ReplayedTask, ...]
    skipped: tuple[SkippedTask, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.skipped and all(run.verdict.verdict == "replayed" for run in self.runs)


def replay(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    harness: str | None = None,
    task: CardLike | None = None,
    system: str | None = None,
    catalog: CatalogPath = None,
    log: Log = silent,
) -> Replay:
    """Scores each task in the logs of "lm-eval" or "inspect" again, from its raw responses.

    The cards and runs are written under `out`, and added to `catalog`. `task` is a card whose data
    must agree with the log's targets. If the log also has that card's prompts, it is scored by the
    card's own evaluator. `system` replaces the log's name for the model.
    """
    folder = Path(out)
    truth = None if task is None else CardTruth(task, Resolver(catalog))
    runs, skipped = [], []
    cards: dict[Path, Sequence[CardLike]] = {}
    for logged in _read([Path(path) for path in several(paths)], harness):
        if system:
            model = logged.model and logged.model._replace(name=system)
            logged = replace(logged, system=logged.system._replace(name=system), model=model)
        name, asked = logged.setting.task.name, None
        if truth and truth.harness_task:
            try:
                asked = Asked.match(truth.harness_task, logged)
            except OtherPrompts as cause:
                note = f"It does not share the board of {quote(truth.name)}: {cause}."
                logged = replace(logged, notes=(*logged.notes, note))
        if not logged.scores and not asked:
            skipped.append(SkippedTask(name, system_name(logged), logged.notes))
            continue
        log(f"Replaying {name} from {logged.source}")
        with scoring_once():
            if asked:
                run, own = _replay_asked(asked, folder, catalog)
            else:
                run, own = _replay_task(logged, folder, truth)
        runs.append(run)
        cards[run.path] = own
    if not runs:
        causes = (f"{each.task}: {' '.join(each.notes)}" for each in skipped[:20])
        raise InputError("\n".join(["No task in the log can be replayed.", *causes]))
    if catalog:
        runs = _record(runs, cards, truth.task_card if truth else None, Path(catalog))
    return Replay(tuple(runs), tuple(skipped))


def _read(paths: list[Path], harness: str | None) -> Iterator[LoggedTask]:
    if harness is not None and harness not in MODULES:
        raise CroissantTasksError(f'The harness is {" or ".join(MODULES)}, not "{harness}".')
    names = [MODULES[harness]] if harness else MODULES.values()
    readers = [import_module(f"..formats.{name}.log", __package__) for name in names]
    given: dict[int, list[Path]] = {}
    for path in paths:
        if not path.exists():
            raise CroissantTasksError(f"{path}: there is no such file or folder.")
        found = [n for n, reader in enumerate(readers) if harness or reader.recognises(path)]
        if not found:
            advice = "If it is a damaged one, --from shows why."
            if is_run(path):
                advice = 'It is a run, which "ct verify" scores again.'
            raise InputError(f"{path}: found no log of lm-eval or Inspect. {advice}")
        for number in found:
            given.setdefault(number, []).append(path)
    for number, own in given.items():
        yield from readers[number].read(own)


def _replay_asked(
    asked: Asked, out: Path, catalog: CatalogPath
) -> tuple[ReplayedTask, Sequence[CardLike]]:
    """The log must first replay by its harness's own rules, which shows that it is whole."""
    logged, card = asked.log, quote(asked.task.card.label)
    out.mkdir(parents=True, exist_ok=True)
    prompts = plural(len(asked.exchanges), "prompt is that", "prompts are those")
    notes = [f"Its {prompts} of {card}, whose evaluator scored it."]
    if logged.scores:
        with tempfile.TemporaryDirectory(prefix=".replay-", dir=out) as scratch:
            is_whole = _replay_task(logged, Path(scratch), None)[0].verdict.passed
        if not is_whole:
            return _replay_task(logged, out, None)
        stated = logged.scores[0]
        notes.append(f"By its own rules, {logged.release} gave {stated.metric} {stated.value:.6g}.")
    if changes := asked.changes | asked.exchanges[0].other:
        notes.append(f"It has a board of its own, since it ran with {one_line(changes)}.")
    contract, system = asked.contract(out), f"{logged.model_name} ({logged.release})"
    folder = asked.run(contract, system, out, catalog)
    verdict = verify(folder, contract=contract)
    save_verdict(verdict, folder)
    run = ReplayedTask(logged.setting.task.name, system, folder, verdict)
    return _noted(run, *notes), [contract]


def _replay_task(
    task: LoggedTask, out: Path, truth: CardTruth | None
) -> tuple[ReplayedTask, Sequence[CardLike]]:
    out.mkdir(parents=True, exist_ok=True)
    name, notes = system_name(task), list(task.notes)
    with tempfile.TemporaryDirectory(prefix=".replay-", dir=out) as scratch:
        written = write_samples(task, Path(scratch))
        if truth:
            notes.append(truth.check(task, written.folder / RECORDS))
        cards = write_cards(task, written, out, truth.task if truth else task.setting.task)
        contract = freeze(cards.contract).contract
        made = adopt(contract, written.folder / OUTPUTS, Path(scratch, "run"))
        if made.reason:
            raise InputError(f"{task.source}: {task.setting.task.name}: {made.reason}")
        # The same log gives the same run, so a second replay adds nothing to a folder or catalog.
        run_id = uuid.uuid5(uuid.NAMESPACE_URL, tree_hash(made.files))
        folder = cards.contract.with_name(f"run-{run_id.hex[:8]}")
        if not is_run(folder):
            system = replace(made.system, id=cards.solution_id, name=name)
            replace(made, id=run_id.urn, system=system).save()
            made.folder.replace(folder)
    verdict = verify(folder, contract=contract)
    save_verdict(verdict, folder)
    if task.scores[0].lower_is_better is None:
        notes.append(f"The log gives no direction for {task.scores[0].metric}: higher ranks first.")
    return _noted(ReplayedTask(task.setting.task.name, name, folder, verdict), *notes), cards.files


def _record(
    runs: list[ReplayedTask], cards: dict[Path, Sequence[CardLike]], task: Card | None, folder: Path
) -> list[ReplayedTask]:
    from ..catalog.catalog import Catalog

    resolver, catalog = Resolver(folder if folder.is_dir() else None), Catalog(folder)
    kept = {run.path: run for run in runs if run.verdict.verdict == "replayed"}
    new = [path for path, run in kept.items() if not resolver.find(run.verdict.run or "")]
    if new and task and not resolver.find(task.id or ""):
        # The run does not need its task's card, but the leaderboard and the explorer use it.
        with suppress(InputError):
            catalog.add(task)
    if new:
        own = {c.id if isinstance(c, Card) else c: c for path in new for c in cards[path]}
        catalog.add([*own.values(), *new])
    refused = 'Not recorded, since it is not "replayed". "ct catalog add {}" records our score.'
    recorded = f"Recorded in the catalog at {folder}."
    return [_noted(r, recorded if r.path in kept else refused.format(r.path.parent)) for r in runs]


def _noted(run: ReplayedTask, *notes: str) -> ReplayedTask:
    return replace(run, verdict=replace(run.verdict, notes=(*run.verdict.notes, *notes)))
