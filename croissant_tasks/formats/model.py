"""What the reader of a format yields, and the functions that all readers share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ..base.json_text import Json, one_line
from ..cards.identity import valid_uri
from ..results.imported import IMPORTED as IMPORTED
from ..results.imported import UNNAMED_METRIC as UNNAMED_METRIC
from ..results.model import ReportedScore, Setting, System, Task
from .json_yaml import Part

EVERY_METRIC = "*"
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!")
_NO_SCORE = {"", "-", "--", "\u2013", "\u2014", "?"}
_NO_SCORE |= set("n/a na nan .nan null none inf -inf .inf -.inf infinity -infinity".split())


class Described(NamedTuple):
    """A complete card, such as that of a task."""

    card: Json
    # The files that a dataset's card names, each with its name beside the card.
    files: tuple[tuple[str, Path], ...] = ()


class Within(NamedTuple):
    """What was found in one file of a folder."""

    source: Path
    found: Iterator[Any]


class LeftOut(NamedTuple):
    """Something that was not imported. The user gets one note for each reason."""

    reason: str
    place: Part | str | None = None
    # The metric that an earlier import may have taken it for.
    mistaken_for: str | None = None
    # The metric whose score it is or bears on: "" if that has no name, or `EVERY_METRIC`. An import
    # of only some metrics notes nothing else.
    metric: str | None = None


class Note(NamedTuple):
    """Tells the user how something was read. `mistaken_for` is as in `LeftOut`."""

    text: str
    mistaken_for: str | None = None


class Given(NamedTuple):
    """The user's options, which fill in what a file does not state."""

    system: str | None = None
    task: Task | None = None
    dataset: str | None = None
    metric: str | None = None
    unit: str | None = None


Found = ReportedScore | Described | LeftOut | Note | Within


def imported_id(family: str, name: str, part: str | None = None) -> str:
    return f"{IMPORTED}{family}/{quote(name)}" + (f"#{quote(part)}" if part else "")


def hub_dataset(name: str) -> str | None:
    """The URI of a dataset, given its name on the Hugging Face Hub."""
    if re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name, re.ASCII):
        return f"https://huggingface.co/datasets/{name}"
    return named_dataset(name)


def loaded_dataset(path: str) -> str | None:
    """The URI for a `load_dataset` path. None if it names only a file format, such as "csv"."""
    return None if path in ("json", "csv", "parquet", "text", "arrow") else hub_dataset(path)


def named_dataset(name: str) -> str | None:
    if _is_uri(name):
        return name
    return imported_id("dataset", name) if name else None


def _is_uri(name: str) -> bool:
    return bool(re.match("https?://|urn:", name) and valid_uri(name))


def protocol(settings: Mapping[str, Any]) -> str | None:
    stated = stated_only(settings)
    return one_line(dict(sorted(stated.items()))) if stated else None


def stated_only(data: Mapping[str, Any]) -> Json:
    """Like `without_empty`, but it also drops empty text, which is how readers say "absent"."""
    return {k: v for k, v in data.items() if v is not None and v not in ("", [], {}, ())}


def without_markdown(name: str) -> str:
    """A name that a table has in bold, or as a link."""
    link = re.fullmatch(r"\[([^\[\]]+)\]\([^\s()]+\)", name := name.strip("*").strip())
    return link[1].strip("*") if link else name


def is_absent(text: str) -> bool:
    return text.strip().casefold() in _NO_SCORE or text in _SPREADSHEET_ERRORS


def to_score(value: Part, system: System, at: Setting, metric: str | None, **more: Any) -> Found:
    if isinstance(value.data, dict | list | bool):
        return LeftOut("a value that is not one number", value, metric=metric or "")
    if is_absent(value.text):
        return LeftOut("a score that is missing or not a finite number", value, metric=metric or "")
    return ReportedScore(system, at, metric or None, value.text, **more)


def iso_date(part: Part) -> str | None:
    """The day of an ISO 8601 date, or of a time in seconds or milliseconds since 1970."""
    try:
        if time := re.fullmatch(r"(\d{9,10})(\.\d+)?|(\d{10})\d{3}", part.text):
            return datetime.fromtimestamp(int(time[1] or time[3]), UTC).date().isoformat()
        # Python would take the first eight digits of any longer number for a date.
        return (
            None
            if re.match(r"\d{9}", part.text)
            else date.fromisoformat(part.text[:10]).isoformat()
        )
    except ValueError:
        return None


def unread_date(part: Part) -> Iterator[LeftOut]:
    if part and not iso_date(part):
        yield LeftOut("a date that is not written as year-month-day", part, metric=EVERY_METRIC)


def problem(
    iri: str,
    name: str,
    scope: Mapping[str, Any] = {},
    metrics: Mapping[str, bool | None] = {},
    **more: Any,
) -> Json:
    """The card of a problem. `metrics` says, for each metric, whether lower is better."""
    card = {"@id": iri, "@type": "TaskProblem", "name": name, **more}
    if dataset := scope.get("dataset"):
        card["dataScope"] = stated_only({**scope, "dataset": {"@id": dataset, "@type": "Dataset"}})
    card["output"] = more.get("output") or {"@type": "OutputSpec"}
    specs = [{"@type": "MetricSpec", "name": n, "lowerIsBetter": low} for n, low in metrics.items()]
    if specs:
        card["evaluation"] = {
            "@type": "EvaluationSpec",
            "expectedMetric": [*map(stated_only, specs)],
        }
    return stated_only(card)


def typed_task(name: str, keywords: tuple[str, ...] = ()) -> Task:
    """The task for text that a person typed: a URI, or a name in any letter case."""
    if _is_uri(name):
        return Task(name, name, keywords)
    return Task(imported_id("table", " ".join(name.casefold().split())), name, keywords)
