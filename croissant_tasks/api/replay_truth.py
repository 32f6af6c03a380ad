"""`ct replay --task`: checks that a log's targets are the truth in a card's data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..base.json_text import Json, one_line
from ..base.messages import agree, plural, quote
from ..cards.resolver import CardLike, Resolver
from ..check.checker import open_checked
from ..contracts.resolve import DraftContract, require_runnable, resolve
from ..datasets.record_hashes import pin_records
from ..datasets.scope import ScopeReader
from ..errors import InputError
from ..formats.logs import LoggedTask
from ..pipelines.harness_task import HarnessTask
from ..results.model import Task
from ..scoring.columns import Column
from ..scoring.extract import extracted
from ..scoring.harnesses.samples import decode
from ..tables.cells import Cells

# The id that each harness gives to the first record of a dataset that has no ids.
FIRST_ID = {"lm-eval": 0, "inspect": 1}


class CardTruth:
    def __init__(self, card: CardLike, resolver: Resolver) -> None:
        require_runnable(opened := open_checked(card, resolver))
        draft, self.name = resolve(opened, resolver), opened.label
        own = opened if opened.kind == "problem" else None
        self.task_card = draft.task.card if draft.task else own
        self.task = Task(draft.task_id, (self.task_card or opened).label)
        self.harness_task = HarnessTask.read(opened, resolver) if draft.prompting else None
        self._records = cache(partial(self._read, draft, resolver))
        if not self.harness_task:
            self._records()

    @staticmethod
    def _read(draft: DraftContract, resolver: Resolver) -> list[tuple[str, set[str]]]:
        """Each record's id, and the texts that may stand for its truth."""
        scope, evaluator = draft.data_scope, draft.evaluator
        if not (scope and evaluator and evaluator.truth_field):
            raise draft.card.error(
                'To check a log against this card, it needs a "dataScope", and an "evaluator" '
                'with a "truthField".'
            )
        reader = ScopeReader(scope, resolver, evaluator)
        pin_records(reader)
        rows = list(reader.records())
        ids, truths = ([row[key] for row in rows] for key in (evaluator.key, evaluator.truth_field))
        if evaluator.harness:
            answers = [decode(truth).get("target") for truth in truths]
        else:
            column = Column(evaluator.truth_field, Cells(truths), lambda row: f"record {row + 1}")
            answers = extracted(column, evaluator.extract_truth)
        forms = zip(truths, answers, strict=True)
        texts = [{_text(form) for form in pair if form is not None} for pair in forms]
        return list(zip(map(str, ids), texts, strict=True))

    def check(self, task: LoggedTask, records: Path) -> str:
        """Raises unless one way of joining and of writing targets fits every record. Returns a note."""
        with records.open("rb") as file:
            logged = {row["id"]: decode(row["truth"]) for row in map(decode, file)}
        numbered = enumerate((texts for _, texts in self._records()), FIRST_ID[task.harness])
        joins = dict(self._records()), {str(number): texts for number, texts in numbered}

        def misfits(known: dict[str, set[str]], form: Callable[[Json], Any]) -> list[str]:
            return [
                id for id, truth in logged.items() if _text(form(truth)) not in known.get(id, ())
            ]

        tries = ((misfits(known, form), known) for known in joins for form in _forms())
        wrong, known = min(tries, key=lambda found: len(found[0]))
        name = task.setting.task.name
        if wrong and self.harness_task:
            # An emitted task has its own way of writing a target, such as a choice's letter.
            own = self.harness_task
            written = [(str(q.id), {_text(own.targets(q))}) for q in own.prompts.questions]
            numbers = enumerate((texts for _, texts in written), FIRST_ID[task.harness])
            emitted = dict(written), {str(number): texts for number, texts in numbers}
            wrong = wrong if all(misfits(each, next(_forms())) for each in emitted) else []
        if not wrong:
            unseen = "" if self.harness_task else " Its questions were not compared."
            return (
                f"The log's {plural(len(logged), 'target agrees', 'targets agree')} with the data "
                f"of {quote(self.name)}, "
                f"which has {plural(len(self._records()), 'record')}.{unseen}"
            )
        first = wrong[0]
        theirs = (
            quote(max(known[first], key=len, default="")) if first in known else "no such record"
        )
        raise InputError(
            f"{task.source}: {len(wrong):,} of the {plural(len(logged), 'target')} of {name} "
            f"{agree(len(wrong), 'is', 'are')} not the "
            f"truth in the data of {quote(self.name)}. For record {first} the log has "
            f"{quote(logged[first].get('target'))}, and the data has {theirs}."
        )


def _forms() -> Iterator[Callable[[Json], Any]]:
    """The ways in which a dataset may write a target: as it is, or as a choice's text or label."""

    def index(truth: Json) -> int | None:
        target, choices = truth.get("target"), truth.get("choices")
        if isinstance(choices, list) and target in choices:
            return choices.index(target)
        if choices and isinstance(target, list) and len(letter := _text(target)) == 1:
            return ord(letter) - ord("A") if letter.isupper() else None
        return target if choices and type(target) is int and target >= 0 else None

    def choice(truth: Json) -> Any:
        choices = truth.get("choices")
        at: Any = index(truth)
        return dict(enumerate(choices)).get(at) if isinstance(choices, list) else None

    yield lambda truth: truth.get("target")
    yield choice
    yield index
    yield lambda truth: None if (at := index(truth)) is None else at + 1
    yield lambda truth: None if (at := index(truth)) is None else chr(ord("A") + at % 26)


def _text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        return _text(value[0])
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return one_line(value) if isinstance(value, dict | list) else str(value).strip()
