"""The evaluation tables of Papers with Code. Values are text, and no direction is given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..results.model import Setting, System, Task
from .csv.headings import describes_system
from .json_yaml import Part, read_json
from .model import (
    Found,
    Given,
    LeftOut,
    imported_id,
    iso_date,
    named_dataset,
    protocol,
    to_score,
    unread_date,
)
from .settings import DESCRIPTIVE, digest, unknown

PATTERNS = ("*.json",)
# The keys of a row that are harmless or are read elsewhere.
_ROW = rf"{DESCRIPTIVE}|model_name|paper_\w+|metrics|uses_additional_data|id"


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_json(path)
    tasks: list[tuple[Part, tuple[str, ...]]]
    tasks = [(task, ()) for task in ([top] if isinstance(top.data, dict) else top)]
    for task, above in tasks:
        name = task.need("task").text
        keywords = tuple(dict.fromkeys([*above, *(c.text for c in task["categories"]), name]))
        tasks += ((subtask, keywords) for subtask in task["subtasks"])
        for dataset in task["datasets"]:
            label = dataset.need("dataset").text
            setting = Setting(
                Task(imported_id("pwc", f"{name}/{label}"), label, keywords),
                dataset=named_dataset(label),
                source=task["source_link"]["url"].text or None,
            )
            yield from _table(dataset["sota"], setting, given)
            for part in dataset["subdatasets"]:
                subset = (part["dataset"] or part.need("subdataset")).text
                yield from _table(part["sota"], setting._replace(subset=subset), given)


def _system(row: Part) -> System:
    paper = " ".join(row["paper_title"].text.split())
    return System(row["model_name"].text or None, paper=paper or None)


def _table(sota: Part, shared: Setting, given: Given) -> Iterator[Found]:
    rows = [(row, _system(row)) for row in sota["rows"]]
    counts = Counter(system for _, system in rows)
    for row, system in rows:
        if not (system.name or given.system) and (not system.paper or counts[system] > 1):
            # Each row is another system. Its content, unlike its rank, outlasts an update.
            system = system._replace(version=f"row {digest([shared.task.id, row.plain()])[:8]}")
        setting = shared._replace(
            source=row["paper_url"].text or shared.source,
            date=iso_date(row["paper_date"]),
            protocol=protocol(
                unknown(row, _ROW) | {"additional data": row["uses_additional_data"].flag or None}
            ),
        )
        yield from unread_date(row["paper_date"])
        if row["code_links"]:
            yield LeftOut("links to code", row["code_links"])
        for metric, value in row["metrics"].items():
            # Unlike a spreadsheet's column, one such as "1-1" is declared to be a metric.
            if describes_system(metric) and not re.fullmatch(r"\d[\d\W]*", metric):
                yield LeftOut(f'the column "{metric}", which is not a score', value, metric=metric)
            else:
                unit = "percent" if re.search(r"(?<!\d)%", metric) else None
                yield to_score(value, system, setting, metric.strip(), unit=unit)
