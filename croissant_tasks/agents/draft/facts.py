"""What a model says that a paper says, and whether the paper does. Pure."""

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
# These are put in the model's own words. Any other value must stand in its quote.
_REWORDED = {
    "description": (),
    "domain": (),
    "output": (),
    "unit": ("percent", "fraction"),
    "direction": ("higher", "lower"),
}
_WORDS = dict(enumerate("zero one two three four five six seven eight nine ten".split()))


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
        """Returns what it rejects. Where the source says two things, the first stands."""
        rejected = []
        entries: list[Fact | Result] = [*reading.facts, *reading.results]
        for entry in entries:
            place = source.find(entry.quote)
            if fault := _fault(entry, place, source):
                rejected.append({**entry.model_dump(), "reason": fault})
                continue
            held: Any = self.facts if isinstance(entry, Fact) else self.results
            key = (
                entry.topic
                if isinstance(entry, Fact)
                else tuple(map(plain, (entry.system, entry.metric, entry.part, entry.setting)))
            )
            # What has been put right is no longer rejected.
            self.rejected = [
                each for each in self.rejected if _about(each) != _about(entry.model_dump())
            ]
            if replace or key not in held:
                held[key] = entry, place
            elif plain(held[key][0].value) != plain(entry.value) and key not in (
                "description",
                "domain",
                "output",
            ):
                what = key if isinstance(key, str) else " ".join(filter(None, key))
                self.notes[
                    f'For {what}, {place} gives "{entry.value}"; the draft has "{held[key][0].value}".'
                ] = None
        self.rejected += (each for each in rejected if each not in self.rejected)
        return rejected

    def value(self, topic: str) -> str | None:
        return self.facts[topic][0].value.strip() if topic in self.facts else None


def _about(entry: dict[str, Any]) -> tuple[Any, ...]:
    return entry.get("topic"), entry.get("system"), entry["value"]


def digits(value: str) -> str:
    return re.sub(r",(?=\d{3})", "", value).strip().removesuffix("%").strip().replace("\u2212", "-")


def _fault(entry: Fact | Result, place: str | None, source: Quotable) -> str | None:
    if place is None:
        is_long = len(plain(entry.quote)) > MAX_QUOTE
        return "the quote is too long" if is_long else "the quote is not in the source"
    # The 2 of "Llama 2" is no score.
    named = plain(entry.system) if isinstance(entry, Result) else ""
    quote = (
        re.sub(rf"(?<![\w.]){re.escape(named)}(?![\w.])", " ", plain(entry.quote))
        if named
        else entry.quote
    )
    quoted = numbers_in(quote) | {
        str(n) for n, word in _WORDS.items() if re.search(rf"\b{word}\b", plain(entry.quote))
    }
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
        return (
            None
            if re.fullmatch(r"[0-9]{1,15}", digits(entry.value))
            else "the value is not a whole number"
        )
    if entry.topic not in _REWORDED:
        return None if plain(entry.value) in plain(entry.quote) else "the value is not in the quote"
    choices = _REWORDED[entry.topic]
    is_choice = (
        not choices
        or entry.value in choices
        or (entry.topic == "unit" and plain(entry.value) in plain(entry.quote))
    )
    return None if is_choice else f"the value must be {' or '.join(choices)}"
