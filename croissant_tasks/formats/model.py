"""What a reader finds in another tool's file, in one form for all formats."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ..base.json_text import Json, one_line
from ..cards.identity import address
from ..jsonld.namespaces import CT
from .json_yaml import Part

IMPORTED = CT + "imported/"
UNNAMED_METRIC = "score"
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!")
_NO_SCORE = frozenset(
    [
        "",
        "-",
        "--",
        "\u2013",
        "\u2014",
        "?",
        *"n/a na nan .nan null none inf -inf .inf -.inf infinity -infinity".split(),
    ]
)


class Task(NamedTuple):
    """A task that scores name. Where no card describes it, it gets a stub."""

    id: str
    name: str
    keywords: tuple[str, ...] = ()
    subtasks: tuple[str, ...] = ()


class Setting(NamedTuple):
    """`protocol` is JSON text."""

    task: Task
    dataset: str | None = None
    subset: str | None = None
    version: str | None = None
    split: str | None = None
    protocol: str | None = None
    harness: str | None = None
    source: str | None = None
    date: str | None = None
    description: str | None = None
    seed: int | None = None


class System(NamedTuple):
    name: str | None = None
    version: str | None = None
    paper: str | None = None


class Score(NamedTuple):
    """`value` is as written."""

    system: System
    setting: Setting
    metric: str | None
    value: str
    unit: str | None = None
    lower_is_better: bool | None = None
    standard_error: float | None = None
    harness: str | None = None
    name: str | None = None


class Described(NamedTuple):
    """A whole card."""

    card: Json


class Within(NamedTuple):
    """What was found in one file of a folder."""

    source: Path
    found: Iterator[Any]


class LeftOut(NamedTuple):
    reason: str
    place: Part | str | None = None


class Given(NamedTuple):
    """What the user says of a file that does not say it itself."""

    system: str | None = None
    task: Task | None = None
    dataset: str | None = None
    metric: str | None = None
    unit: str | None = None


Found = Score | Described | LeftOut | Within


def imported_id(family: str, name: str, part: str | None = None) -> str:
    return f"{IMPORTED}{family}/{quote(name)}" + (f"#{quote(part)}" if part else "")


def hub_dataset(name: str) -> str | None:
    """The address of a dataset that is named as the Hugging Face Hub names them."""
    if re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name, re.ASCII):
        return f"https://huggingface.co/datasets/{name}"
    return named_dataset(name)


def loaded_dataset(path: str) -> str | None:
    """Of a path as `load_dataset` takes it, which may name only a reader of local files."""
    return None if path in ("json", "csv", "parquet", "text", "arrow") else hub_dataset(path)


def named_dataset(name: str) -> str | None:
    is_address = re.match("https?://|urn:", name) and address(name)
    return name if is_address else imported_id("dataset", name) if name else None


def protocol(settings: Mapping[str, Any]) -> str | None:
    stated = stated_only(settings)
    return one_line(dict(sorted(stated.items()))) if stated else None


def stated_only(data: Mapping[str, Any]) -> Json:
    return {
        key: value
        for key, value in data.items()
        if value is not None and value not in ("", [], {}, ())
    }


def is_absent(text: str) -> bool:
    return text.strip().casefold() in _NO_SCORE or text in _SPREADSHEET_ERRORS


def scored(value: Part, system: System, setting: Setting, metric: str | None, **more: Any) -> Found:
    if isinstance(value.data, dict | list | bool):
        return LeftOut("a value that is not one number", value)
    if is_absent(value.text):
        return LeftOut("a score that is missing or not a finite number", value)
    return Score(system, setting, metric or None, value.text, **more)


def iso_date(part: Part) -> str | None:
    """The day of an ISO 8601 date, or of a time in seconds since 1970."""
    try:
        if re.fullmatch(r"\d{9,10}(\.\d+)?", part.text):
            return datetime.fromtimestamp(float(part.text), UTC).date().isoformat()
        return date.fromisoformat(part.text[:10]).isoformat()
    except ValueError:
        return None


def problem(
    iri: str,
    name: str,
    scope: Mapping[str, Any] = {},
    metrics: Mapping[str, bool | None] = {},
    **more: Any,
) -> Json:
    """`metrics` gives, for each, whether lower is better."""
    dataset = scope.get("dataset")
    specs = [
        stated_only({"@type": "MetricSpec", "name": n, "lowerIsBetter": low})
        for n, low in metrics.items()
    ]
    return stated_only(
        {
            "@id": iri,
            "@type": "TaskProblem",
            "name": name,
            **more,
            "dataScope": dataset
            and stated_only({**scope, "dataset": {"@id": dataset, "@type": "Dataset"}}),
            "output": more.get("output") or {"@type": "OutputSpec"},
            "evaluation": specs and {"@type": "EvaluationSpec", "expectedMetric": specs},
        }
    )


def typed_task(name: str, keywords: tuple[str, ...] = ()) -> Task:
    """A task as a person names it: by its id, or by a name in any letter case."""
    if re.match("https?://|urn:", name) and address(name):
        return Task(name, name, keywords)
    return Task(imported_id("table", " ".join(name.casefold().split())), name, keywords)
