"""Renders a card's prompts. Emitting and replaying both use it, so they agree on every character."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import chain, islice
from string import ascii_uppercase
from typing import Any, NamedTuple

from ..base.json_text import Json
from ..base.messages import listing, plural, quote
from ..base.suggestions import did_you_mean
from ..cards.model.evaluator import PLACEHOLDER, placeholders
from ..cards.model.prompting import CHOICES, LABEL, NAMINGS, TRUTH, Prompting
from ..cards.resolver import Resolver
from ..contracts.frozen import FrozenContract
from ..datasets.record_hashes import pin_records
from ..datasets.scope import ScopeReader
from ..errors import InputError
from ..scoring.columns import Column, label, parse_cell, text_of
from ..scoring.extract import extracted
from ..scoring.metrics.matching import accepted
from ..scoring.placeholders import texts_in
from ..tables.cells import Cells
from ..tables.nested import ABSENT, follow


class Question(NamedTuple):
    id: Any
    prompt: str
    # After the evaluator's "extractTruth".
    truth: Any
    choices: list[str]
    labels: list[str]

    def name(self, position: int, naming: str | None) -> str:
        """What a choice is called, in one way of naming it."""
        if naming == LABEL:
            return self.labels[position]
        letter = ascii_uppercase[position % 26]
        names = self.choices[position], letter, str(position), str(position + 1)
        return names[NAMINGS.index(naming)]


@dataclass(frozen=True)
class Prompts:
    prompting: Prompting
    questions: list[Question]
    # How the truth names a choice: one of NAMINGS or LABEL, or None if there are no choices.
    naming: str | None

    def right_choice(self, question: Question) -> int:
        return _position(question, self.naming or "") or 0


def render_prompts(contract: FrozenContract, resolver: Resolver) -> Prompts:
    prompting, evaluator = Prompting.of(contract.prompting), contract.evaluator
    if shown := {TRUTH, evaluator.truth_field} & set(prompting.fields):
        raise InputError(
            f"The prompt has {{{shown.pop()}}}, which would show the model its answer."
        )
    reader = ScopeReader(contract.data_scope, resolver, evaluator)
    media = {name for own in reader.record_sets for name in reader.dataset.media_fields(own)}
    if not_text := media & set(prompting.fields):
        raise InputError(f"A prompt is text, but {quote(min(not_text))} holds images or sounds.")
    pin_records(reader)
    records, examples = (
        [_Record(data, f"{kind} {n}", prompting, contract) for n, data in enumerate(rows, 1)]
        for kind, rows in (
            ("record", reader.records()),
            ("example", prompting.examples or _training(contract, resolver, prompting.shots)),
        )
    )
    truths: list[Any] = [None] * len(records)
    if evaluator.truth_field:
        cells = Cells([record.value(TRUTH) for record in records])
        column = Column(evaluator.truth_field, cells, lambda row: records[row].place)
        truths = extracted(column, evaluator.extract_truth)
    questions = [
        record.question(record.value(evaluator.key), truth)
        for record, truth in zip(records, truths, strict=True)
    ]
    naming = _naming(questions, prompting) if prompting.choices else None
    shots = "".join(example.as_example(naming) for example in examples)
    whole = [
        question._replace(prompt=record.fill(prompting.instruction) + shots + question.prompt)
        for record, question in zip(records, questions, strict=True)
    ]
    return Prompts(prompting, whole, naming)


def _training(contract: FrozenContract, resolver: Resolver, shots: int) -> list[Json]:
    readers = [ScopeReader(scope, resolver, None) for scope in contract.training_data if shots]
    for reader in readers:
        pin_records(reader)
    found = list(islice(chain.from_iterable(reader.records() for reader in readers), shots))
    if len(found) < shots:
        raise InputError(
            f'"shots" is {shots}, but "trainingData" has {plural(len(found), "record")}.'
        )
    return found


def _position(question: Question, naming: str) -> int | None:
    names = [label(question.name(n, naming)) for n in range(len(question.choices))]
    return names.index(label(question.truth)) if label(question.truth) in names else None


def _naming(questions: list[Question], prompting: Prompting) -> str:
    """The one way of naming a choice that fits every truth, unless the card states it."""
    tried = [prompting.truth_is] if prompting.truth_is else NAMINGS
    read = {naming: [_position(question, naming) for question in questions] for naming in tried}
    fitting = [naming for naming in tried if None not in read[naming]]
    if not fitting:
        best = min(tried, key=lambda naming: read[naming].count(None))
        wrong = questions[read[best].index(None)]
        raise InputError(
            f"The truth of the record {quote(wrong.id)} is {quote(wrong.truth)}, which is not the "
            f"{best} of one of its choices."
        )
    if any(read[naming] != read[fitting[0]] for naming in fitting):
        raise InputError(
            f'The truth fits these ways of naming a choice: {listing(fitting)}. In "prompting", '
            'say which under "truthIs".'
        )
    return fitting[0]


@dataclass(frozen=True)
class _Record:
    data: Json
    place: str
    prompting: Prompting
    contract: FrozenContract

    def value(self, name: str) -> Any:
        name = (name == TRUTH and self.contract.evaluator.truth_field) or name
        # An evaluator may name a field by its whole id, which starts with the record set's.
        for path in (name, name.partition("/")[2]):
            found = self.data[path] if path in self.data else follow(self.data, path)
            if found is not ABSENT:
                return found
        hint = did_you_mean(name, list(self.data), f"It has {listing(list(self.data)[:20])}.")
        raise InputError(f'"prompting" reads {quote(name)}, which {self.place} lacks. {hint}')

    def question(self, key: Any, truth: Any) -> Question:
        choices, labels = map(self._listed, (self.prompting.choices, self.prompting.labels))
        if labels and len(labels) != len(choices):
            raise InputError(
                f"{self.place.capitalize()} has {plural(len(choices), 'choice')}, but "
                f"{plural(len(labels), 'label')}."
            )
        return Question(key, self.fill(self.prompting.template), truth, choices, labels)

    def _listed(self, stated: str | tuple[str, ...] | None) -> list[str]:
        if not isinstance(stated, str):
            return [self._filled(choice) for choice in stated or ()]
        found = parse_cell(self.value(stated))
        if not isinstance(found, list) or not found or None in found or "" in found:
            raise InputError(f"In {self.place}, {quote(stated)} is not a list of choices.")
        return list(map(text_of, found))

    def fill(self, template: str) -> str:
        listed = None
        if self.prompting.choices and CHOICES in placeholders(template):
            if len(choices := self._listed(self.prompting.choices)) > len(ascii_uppercase):
                raise InputError(
                    f"{self.place.capitalize()} has more choices than there are letters."
                )
            listed = "\n".join(map("{}. {}".format, ascii_uppercase, choices))
        return "\n".join(self._filled(line, listed) for line in template.split("\n"))

    def _filled(self, line: str, choices: str | None = None) -> str:
        """Values are put in as they are. Alone on a line, a list of texts gives a line for each."""

        def text(match: re.Match[str]) -> str:
            if match[1] or (choices and match[2] == CHOICES):
                return match[1] or choices or ""
            value = self.value(match[2])
            if isinstance(value, list) and match[0] == line and (lines := texts_in(value)):
                return "\n".join(lines)
            found = "" if value is None else text_of(value)
            return found.strip() if match[2] in self.prompting.strip else found

        return PLACEHOLDER.sub(text, line)

    def as_example(self, naming: str | None) -> str:
        prompting = self.prompting
        if prompting.answer is not None:
            answer = self.fill(prompting.answer)
        elif naming:
            question = self.question(None, self.value(TRUTH))
            if (at := _position(question, naming)) is None:
                raise InputError(f"The truth of {self.place} is not the {naming} of a choice.")
            answer = question.name(at, "letter" if prompting.generation else "text")
        else:
            answer = text_of((accepted(truth := self.value(TRUTH)) or [truth])[0])
        separators = prompting.answer_separator, prompting.example_separator
        return self.fill(prompting.template) + separators[0] + answer + separators[1]
