"""A model repository's `.eval_results/*.yaml`. It names no model, metric or unit."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...base.json_text import one_line
from ...jsonld.namespaces import local_name
from ...results.model import Setting, System, Task
from ..collect import TaskScore, note_dropped, numeric_only, one_system
from ..json_yaml import read_yaml
from ..model import (
    Found,
    Given,
    LeftOut,
    hub_dataset,
    imported_id,
    iso_date,
    protocol,
    stated_only,
    to_score,
    unread_date,
)
from ..settings import DESCRIPTIVE, describes_setup, revision, unknown
from .front_matter import to_yaml

PATTERNS = ("*.yaml", "*.yml")
_ENTRY = f"{DESCRIPTIVE}|dataset|value|verifytoken"


def read(path: Path, given: Given) -> Iterator[Found]:
    for entry in read_yaml(path):
        dataset = entry.need("dataset")
        name, part = dataset.need("id").text, dataset.need("task_id").text
        note = entry["notes"].text
        own = _own_notes(note)
        others = unknown(entry, _ENTRY) | unknown(dataset, f"{DESCRIPTIVE}|id|task_id|revision")
        setting = Setting(
            Task(imported_id("hf", name, part), f"{name} {part}"),
            dataset=hub_dataset(name),
            version=revision(dataset["revision"].text),
            source=entry["source"]["url"].text or entry["source"]["name"].text or None,
            date=iso_date(entry["date"]),
            description=note or None,
            protocol=protocol(others | {"notes": note if own or describes_setup(note) else None}),
        )
        yield from unread_date(entry["date"])
        if entry["verifyToken"]:
            yield LeftOut("the Hub's verifyToken, which is not our verification", entry)
        if "value" not in entry.data:
            raise entry.error('has no "value".')
        metric, unit = own.pop("metric", None), own.pop("unit", None)
        if metric:
            split, subset, harness = (own.pop(k, None) for k in ("split", "subset", "evaluator"))
            setting = setting._replace(split=split, subset=subset, harness=harness)
            setting = setting._replace(description=None, protocol=protocol(others | own))
        yield to_score(entry["value"], System(), setting, metric, unit=unit)


def _own_notes(notes: str) -> dict[str, str]:
    """The format has no field for a metric or setting, so our export puts them in the notes, as JSON."""
    with suppress(ValueError, TypeError, RecursionError):
        return {str(key): str(value) for key, value in dict(json.loads(notes)).items()}
    return {}


def write(gathered: list[TaskScore], notes: list[str]) -> dict[str, str]:
    notes.append(
        f"The file names no model: put it in the repository of {one_system(gathered)}. Metric, "
        "unit and setting are in its notes."
    )
    note_dropped(gathered, notes, "verdict", "uncertainty", "direction", "text source", "seed")
    entries = []
    for found in numeric_only(gathered, notes):
        score, setting = found.score, dict(found.score.setting)
        setting.pop("dataset", None)
        dataset = {
            "id": found.dataset or found.task.name,
            "task_id": unquote(local_name(score.task)),
            "revision": setting.pop("version", None),
        }
        entry = {
            "dataset": stated_only(dataset),
            "value": found.number,
            "date": score.date,
            "source": found.link,
            "notes": one_line(stated_only({**setting, "metric": score.metric, "unit": score.unit})),
        }
        entries.append(stated_only(entry))
    return {"results.yaml": to_yaml(entries)}
