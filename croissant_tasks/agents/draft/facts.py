"""The facts and results that a model extracts from a paper, and the check of each against its quote."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from ...base import units
from ..quotes import MAX_QUOTE, Quotable, numbers_in, plain

Topic = Literal[
    "name", "description", "domain", "citation", "license", "dataset", "dataset_url", "subset", "split",
    "count", "output", "truth_field", "id_field", "metric", "unit", "direction", "shots", "repository",
]  # fmt: skip
# The model may put these topics in its own words. Any other value must be in its quote.
_PROSE = ("description", "domain", "output")
_CHOICES = {"unit": ("percent", "fraction"), "direction": ("higher", "lower")}
_WORDS = dict(enumerate("zero one two three four five six seven eight nine ten".split()))


# The model is sent the schemas of these classes, with their names and any docstrings.
class Fact(BaseModel):
    topic: Topic
    value: str
    quote: str


class Result(BaseModel):
    system: str
    metric: str
    value: str
    part: str = ""
    setting: str = ""
    quote: str


class Reading(BaseModel):
    facts: list[Fact]
    results: list[Result]


@dataclass
class Confirmed:
    """Each entry with the place of its quote. `rejected` says what was not in the source, and why."""

    facts: dict[str, tuple[Fact, str]] = field(default_factory=dict)
    results: dict[tuple[str, ...], tuple[Result, str]] = field(default_factory=dict)
    rejected: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)

    def take(
        self, reading: Reading, source: Quotable, *, replace: bool = False
    ) -> list[dict[str, Any]]:
        """Keeps the confirmed entries and returns the rejected ones. Of two values, the first is kept."""
        rejected = []
        entries: list[Fact | Result] = [*reading.facts, *reading.results]
        for entry in entries:
            place = source.find(entry.quote)
            written = entry.model_dump()
            if reason := _rejection(entry, place, source):
                rejected.append({**written, "reason": reason})
                continue
            kept: Any = self.facts if isinstance(entry, Fact) else self.results
            key = _key(entry)
            # An entry that has been corrected is no longer rejected.
            self.rejected = [each for each in self.rejected if _about(each) != _about(written)]
            if replace or key not in kept:
                kept[key] = entry, place
            elif key not in _PROSE and plain(first := kept[key][0].value) != plain(entry.value):
                what = key if isinstance(key, str) else " ".join(filter(None, key))
                note = f'For {what}, {place} gives "{entry.value}"; the draft has "{first}".'
                self.notes[note] = None
        self.rejected += (each for each in rejected if each not in self.rejected)
        return rejected

    def value(self, topic: str) -> str | None:
        return self.facts[topic][0].value.strip() if topic in self.facts else None


def _key(entry: Fact | Result) -> str | tuple[str, ...]:
    if isinstance(entry, Fact):
        return entry.topic
    return tuple(map(plain, (entry.system, entry.metric, entry.part, entry.setting)))


def _about(entry: dict[str, Any]) -> tuple[Any, ...]:
    return entry.get("topic"), entry.get("system"), entry["value"]


def digits(value: str) -> str:
    return re.sub(r",(?=\d{3})", "", value).strip().removesuffix("%").strip().replace("\u2212", "-")


def _rejection(entry: Fact | Result, place: str | None, source: Quotable) -> str | None:
    if place is None:
        is_long = len(plain(entry.quote)) > MAX_QUOTE
        return "the quote is too long" if is_long else "the quote is not in the source"
    quote, rest = plain(entry.quote), entry.quote
    if isinstance(entry, Result) and (system := plain(entry.system)):
        # The 2 of "Llama 2" is not a score.
        rest = re.sub(rf"(?<![\w.]){re.escape(system)}(?![\w.])", " ", quote)
    quoted = numbers_in(rest) | {str(n) for n, w in _WORDS.items() if re.search(rf"\b{w}\b", quote)}
    if invented := numbers_in(entry.value) - quoted:
        return f"the number {min(invented)} is not in the quote"
    if not entry.value.strip():
        return "there is no value"
    if isinstance(entry, Result):
        if units.decimal(digits(entry.value)) is None or not numbers_in(entry.value):
            return "the value is not one number"
        names = (entry.system, entry.metric, entry.part, entry.setting)
        if absent := [name for name in names if not source.mentions(name)]:
            return f'the source never says "{absent[0]}"'
        return None if plain(entry.system) else "it names no system"
    if entry.topic in ("count", "shots"):
        is_whole = re.fullmatch(r"[0-9]{1,15}", digits(entry.value))
        return None if is_whole else "the value is not a whole number"
    is_quoted = plain(entry.value) in quote
    if choices := _CHOICES.get(entry.topic):
        is_valid = entry.value in choices or (entry.topic == "unit" and is_quoted)
        return None if is_valid else f"the value must be {' or '.join(choices)}"
    return None if is_quoted or entry.topic in _PROSE else "the value is not in the quote"
