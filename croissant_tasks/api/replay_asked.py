"""`ct replay --task`: scores a log by the card's own evaluator, if the model got the card's prompts.

Such a run is made under the card's data scope, evaluator and prompting, so it shares a board with
every other run of the card. Other generation settings go into its contract, and give another board.
"""

from __future__ import annotations

import tempfile
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ..base.digests import tree_hash
from ..base.json_text import Json, one_line
from ..base.messages import agree, plural, quote
from ..base.paths import slug
from ..cards.card import Card
from ..cards.discovery import is_run
from ..cards.edit import editable, moved, sealed
from ..cards.model.prompting import PER_CHARACTER, Generation
from ..cards.resolver import CatalogPath
from ..errors import InputError
from ..formats.logs import Exchange, LoggedTask
from ..formats.settings import digest
from ..jsonld.namespaces import CT
from ..pipelines.harness_task import HarnessTask
from ..pipelines.prompts import Question
from ..runs.execution.external import adopt
from ..scoring.extract import parse_step
from ..scoring.harnesses.card_match import graded, until_stop
from ..scoring.harnesses.samples import encode
from .replay_cards import OUTPUTS
from .replay_truth import FIRST_ID

# What a contract for replays takes from the card.
_TERMS = (
    "@context @type task license output dataScope trainingData evaluator protocol prompting scale "
    "reduced formatVersion"
).split()


class OtherPrompts(Exception):
    """Says how a log's prompts are not the card's."""


@dataclass(frozen=True)
class Asked:
    """A log that has one exchange for each of the card's questions, in the card's order."""

    task: HarnessTask
    log: LoggedTask
    exchanges: list[Exchange]

    @classmethod
    def match(cls, task: HarnessTask, log: LoggedTask) -> Asked:
        if not log.exchanges:
            raise OtherPrompts("it is not a finished run of one task")
        questions, logged = task.prompts.questions, list(log.exchanges())
        by_id = {exchange.id: exchange for exchange in logged}
        if not len(logged) == len(by_id) == len(questions):
            raise OtherPrompts(
                f"it has {plural(len(logged), 'sample')}, for {plural(len(questions), 'record')}"
            )
        first = FIRST_ID[log.harness]
        joins = [str(q.id) for q in questions], [str(first + n) for n in range(len(questions))]
        tries = [[by_id.get(key, Exchange(key)) for key in keys] for keys in joins]

        def misfits(found: list[Exchange]) -> list[Question]:
            return [q for q, own in zip(questions, found, strict=True) if not _asks(task, q, own)]

        found = min(tries, key=lambda found: len(misfits(found)))
        if wrong := misfits(found):
            raise OtherPrompts(
                f"{len(wrong):,} of its {plural(len(found), 'prompt')} "
                f"{agree(len(wrong), 'is', 'are')} not the card's, such as that of "
                f"the record {quote(wrong[0].id)}"
            )
        if len({one_line([own.chat, own.generation, own.other]) for own in found}) > 1:
            raise OtherPrompts("its generation settings vary from record to record")
        return cls(task, log, found)

    @property
    def changes(self) -> Json:
        """The keys of "prompting" in which the run departs from the card."""
        own, card = self.exchanges[0], self.task.prompts.prompting
        found: Json = {"chat": own.chat} if own.chat != card.chat else {}
        if card.generation and (used := Generation.of(own.generation)) != card.generation:
            stated = card.generation.to_card()
            other = {key: value for key, value in used.to_card().items() if value != stated[key]}
            found["generation"] = {**self.task.contract.prompting.get("generation", {}), **other}
        return found

    def _require_intact(self) -> None:
        """For the faults that replaying by the harness's own rules does not look for."""
        rules = self.task.rules
        for question, own in zip(self.task.prompts.questions, self.exchanges, strict=True):
            fits = not own.is_rewritten
            if rules and own.graded and own.graded[0] == rules:
                fits &= (
                    graded(own.response or "", self.task.targets(question), rules) == own.graded[1:]
                )
            if not fits:
                raise InputError(
                    f"{self.log.source}: the record {quote(question.id)} was changed after the run: "
                    "its response does not fit the log's other copies of it, or its grade."
                )

    def contract(self, out: Path) -> Card:
        """The card itself, if it takes outputs made elsewhere and the run kept to it."""
        frozen, changes, other = self.task.contract, self.changes, self.exchanges[0].other
        if frozen.accepts_outputs and not changes and not other:
            return frozen.card
        name = f"{self.task.card.label}, replayed"
        path = out / f"{slug(name, '-')}-{digest([frozen.card.hash, changes, other])[:8]}"
        path /= "contract.jsonld"
        whole = editable(Card.from_dict(moved(frozen.card, path), path))
        data = {key: value for key, value in whole.items() if key in _TERMS}
        data["prompting"] = {**frozen.prompting, **changes}
        if other:
            data["protocol"] = {**frozen.protocol, **other}
        if frozen.reference and frozen.reference.commitment:
            data["dataScope"]["heldOut"] = frozen.holds_out_truth
        data = {"license": "NOASSERTION"} | data | {"name": name, "accepts": "outputs"}
        data["stages"] = [{"name": "predict", "delivers": OUTPUTS}]
        contract = sealed({**data, "@id": f"{CT}replayed/contract/{digest(data)}"}, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        contract.save(path)
        return contract

    def run(self, contract: Card, system: str, out: Path, catalog: CatalogPath) -> Path:
        with tempfile.TemporaryDirectory(prefix=".replay-", dir=out) as scratch:
            pairs = zip(self.task.prompts.questions, self.exchanges, strict=True)
            outputs = Path(scratch, OUTPUTS)
            outputs.write_bytes(b"".join(encode(self._output(*pair)) + b"\n" for pair in pairs))
            made = adopt(contract, outputs, Path(scratch, "run"), system=system, catalog=catalog)
            if made.reason:
                raise InputError(f"{self.log.source}: {made.reason}")
            # The card's patterns have now been run within their time limit.
            self._require_intact()
            run_id = uuid.uuid5(uuid.NAMESPACE_URL, tree_hash(made.files) + system)
            folder = out / f"{slug(system, '-')}-{run_id.hex[:8]}"
            if not is_run(folder):
                platform = {"harness": self.log.release, "model": self.log.model_name}
                platform |= {"batch size": size} if (size := self.log.batch_size) else {}
                replace(made, id=run_id.urn, platform=platform).save()
                made.folder.replace(folder)
        return folder

    def _output(self, question: Question, own: Exchange) -> Json:
        evaluator, naming = self.task.contract.evaluator, self.task.prompts.naming
        choices, found = question.choices, dict[str, Any]()

        def likeliest(scores: list[float]) -> str:
            return question.name(scores.index(max(scores)), naming)

        if own.response is None:
            scores = list(own.likelihoods)
            answer: str | None = likeliest(scores)
            by_length = [score / len(text) for score, text in zip(scores, choices, strict=True)]
            found = {"likelihoods": scores, PER_CHARACTER: likeliest(by_length)}
        else:
            answer = until_stop(own.response, own.generation.get("stop", ()))
            if own.is_cut_off and answer == own.response:
                found["finish_reason"] = "length"
            if self.task.reads_letters:
                found["response"] = answer
                at = ascii_uppercase.find(parse_step("choice")(answer) or "?")
                answer = question.name(at, naming) if 0 <= at < len(choices) else None
        found |= {evaluator.prompt_field: question.prompt} if evaluator.prompt_field else {}
        # The primary metric may read the other answer, which must not be written over.
        column = None if evaluator.prediction_field == PER_CHARACTER else evaluator.prediction_field
        return found | {evaluator.key: question.id, column or "prediction": answer}


def _asks(task: HarnessTask, question: Question, own: Exchange) -> bool:
    prompting = task.prompts.prompting
    if (own.prompt, own.system) != (question.prompt, prompting.system):
        return False
    if prompting.generation:
        return own.response is not None
    # lm-eval puts nothing between a chat and its answer.
    separator = "" if own.chat else prompting.answer_separator
    return list(own.choices) == [separator + choice for choice in question.choices]
