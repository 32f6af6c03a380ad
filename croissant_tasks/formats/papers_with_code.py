"""The evaluation tables of Papers with Code. Values are text, and no direction is given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..results.model import Setting, System, Task
from .csv.headings import describes_system
from .json_yaml import Part, read_json
from .model import Found, Given, LeftOut, imported_id, iso_date, named_dataset, protocol, to_score
from .settings import DESCRIPTIVE, unknown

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
            yield from _table(dataset["sota"], setting)
            for part in dataset["subdatasets"]:
                subset = (part["dataset"] or part.need("subdataset")).text
                yield from _table(part["sota"], setting._replace(subset=subset))


def _table(sota: Part, shared: Setting) -> Iterator[Found]:
    for row in sota["rows"]:
        paper = " ".join(row["paper_title"].text.split())
        system = System(row["model_name"].text or None, paper=paper or None)
        setting = shared._replace(
            source=row["paper_url"].text or shared.source,
            date=iso_date(row["paper_date"]),
            protocol=protocol(
                unknown(row, _ROW) | {"additional data": row["uses_additional_data"].flag or None}
            ),
        )
        if row["paper_date"] and not setting.date:
            yield LeftOut("a date that is not written as year-month-day", row["paper_date"])
        if row["code_links"]:
            yield LeftOut("links to code", row["code_links"])
        for metric, value in row["metrics"].items():
            if describes_system(metric):
                yield LeftOut(f'the column "{metric}", which is not a score', value)
            else:
                unit = "percent" if re.search(r"(?<!\d)%", metric) else None
                yield to_score(value, system, setting, metric.strip(), unit=unit)
