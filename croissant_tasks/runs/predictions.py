"""A competition's submission: predictions whose form anyone can check, and only the owner can score."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from ..base.digests import file_hash
from ..base.files import copy_file
from ..base.messages import first_few, quote
from ..base.progress import silent
from ..cards.model.contract import Contract
from ..cards.model.evaluator import Evaluator
from ..cards.model.run import EXTERNAL, RunSystem
from ..contracts.frozen import FrozenContract
from ..errors import CroissantTasksError, InputError
from ..scoring.columns import containers, label
from ..scoring.inputs import read_outputs, read_table_for
from ..scoring.join import Joined, join
from ..scoring.metrics import classification, probabilistic, regression
from ..scoring.schema import check_schema
from ..scoring.text_rules import NULL_WORDS, built_in
from ..tables.reader import Table, from_records, table_suffix
from .archive import SENDER
from .execution.runner import score_run
from .record import CONTRACT, EVALUATOR, OUTPUTS, TRUTH, Run, now
from .sender import Sender

_FILE = re.compile(OUTPUTS + r"predictions[\w.]{0,20}", re.ASCII)
_RUN_ID = re.compile(r"urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def sent_name(predictions: Path) -> str:
    """The path of the predictions in a submission."""
    return OUTPUTS + "predictions" + re.sub(r"[^\w.]", "", table_suffix(predictions), flags=re.A)


def check_form(contract: Contract, predictions: Path, records: Path, shown: Path | str) -> Joined:
    """Raises unless each record has a prediction of the right kind. Returns the primary metric's.

    Of `records` it reads only the ids and subtasks, so no message can depend on a label.
    """
    assert contract.evaluator
    evaluator = replace(contract.evaluator, filter={}, extract_truth=(), cluster_field=None)
    if evaluator.group_field == evaluator.truth_field:
        evaluator = replace(evaluator, group_field=None)
    evaluator = replace(evaluator, on_missing="error")
    given = read_outputs(evaluator, predictions, shown)
    check_schema(given, tuple(field for field in contract.output_fields if given.find(field.name)))
    stand_in = _stand_in(read_table_for(evaluator, records), evaluator)
    joins = [join(own, given, stand_in) for _, own in evaluator.by_metric()]
    for joined in joins:
        name, column = built_in(joined.rows.evaluator), joined.rows.prediction
        if name in regression.__all__ or (name in probabilistic.__all__ and not containers(column)):
            column.numbers()
    return joins[0]


def doubts(joined: Joined, training: Path | None) -> Iterator[str]:
    """What will probably count as wrong, as far as the published records show."""
    evaluator, column = joined.rows.evaluator, joined.rows.prediction
    if joined.null:
        yield f"{joined.rows.file} has no answer for {len(joined.null):,} of the records."
    is_plain = not (evaluator.extract_truth or containers(column))
    if not (training and is_plain and built_in(evaluator) in classification.__all__):
        return
    table, name = read_table_for(evaluator, training), evaluator.truth_field or ""
    classes = set(map(label, table.column(name).values)) if table.find(name) else set()
    odd = [row for row, v in enumerate(column.values) if v is not None and label(v) not in classes]
    # Labels that seldom repeat are not classes, so a new one is no surprise.
    if odd and 0 < len(classes) <= table.size / 2:
        yield (
            f"{column.where(odd[0])}: {quote(column.values[odd[0]])} is no class of the training "
            f"data ({first_few(sorted(classes), 5)}). Such answers: {len(odd):,}."
        )


def _stand_in(inputs: Table, evaluator: Evaluator) -> Table:
    """The records' ids with a made-up truth. Any word for "null" could be a class, so it has them."""
    names = [name for name in (evaluator.key, evaluator.group_field) if name]
    columns = {name: inputs.column(name).values for name in names}
    rows = [
        {**{name: columns[name][row] for name in names}, evaluator.truth_field: word}
        for row, word in zip(range(inputs.size), cycle(sorted(NULL_WORDS)))
    ]
    return from_records(rows, "the inputs", lambda row: f"record {row + 1}")


def scored_run(sent: Path, sender: Sender, contract: FrozenContract, folder: Path) -> Run:
    """Scores the submission in `sent`, as a run in `folder`. The truth lies beside the contract."""
    home = contract.card.folder
    if not (_FILE.fullmatch(sender.file) and _RUN_ID.fullmatch(sender.run)):
        raise InputError(f'{SENDER} is not one that "ct submit" wrote')
    if not (home / TRUTH).is_file() or file_hash(home / TRUTH) != contract.data_scope.truth_hash:
        raise CroissantTasksError(
            f"The catalog lacks the truth of {contract.id}, or it has changed. Add the owner's "
            "contract again."
        )
    check_form(contract, sent / sender.file, home / TRUTH, sender.file)
    code = (path for path in sorted((home / EVALUATOR).rglob("*")) if path.is_file())
    sources = {path.relative_to(home).as_posix(): path for path in (home / TRUTH, *code)}
    sources[sender.file] = sent / sender.file
    for name, source in (*sources.items(), (SENDER, sent / SENDER)):
        copy_file(source, folder / name)
    contract.card.save(folder / CONTRACT, inline=True)
    run = Run(
        folder=folder,
        id=sender.run,
        contract=contract.id,
        contract_hash=contract.card.hash,
        task=contract.task or "",
        system=RunSystem(None, sender.system),
        engine=EXTERNAL,
        seed=0,
        started_at=now(),
        files={name: file_hash(folder / name) for name in (CONTRACT, *sources)},
        predictions=sender.file.removeprefix(OUTPUTS),
        secret_truth=True,
    )
    run = score_run(run, contract, silent)
    if run.status == "failed":
        raise InputError(
            f"its predictions have the right form, but {quote(contract.evaluator.metric)} cannot "
            "score them. The reason may quote the truth, so it is not shown here. The owner sees "
            f'it with "ct score CONTRACT --predictions FILE", on {sender.file} from the archive'
        )
    run.save()
    return run
