"""A benchmark's `eval.yaml` on the Hugging Face Hub. The file does not name its own dataset."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..json_yaml import read_yaml
from ..model import Described, Found, Given, LeftOut, hub_dataset, imported_id, problem, stated_only
from ..settings import DESCRIPTIVE, unknown

PATTERNS = ("*eval.yaml", "*eval.yml")


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_yaml(path)
    name, harness = top.need("name").text, top.need("evaluation_framework").text
    home = given.dataset or name
    dataset = hub_dataset(given.dataset or "")
    parts = {}
    for task in top.need("tasks"):
        part = task.need("id").text
        if part in parts:
            raise task.error(f'repeats the id "{part}".')
        scope = {"recordSet": task["config"].text, "split": task["split"].text or "test"}
        settings = {k: v.plain() for k, v in task.items() if k not in ("id", "config", "split")}
        if not dataset:
            settings |= stated_only(scope)
        parts[part] = problem(
            imported_id("hf", home, part),
            f"{home} {part}",
            {"dataset": dataset, **scope},
            harness=harness,
            protocol=settings,
        )
    if not dataset:
        yield LeftOut("the dataset, which eval.yaml does not name; pass --dataset OWNER/NAME")
    more = {
        "description": top["description"].text,
        "harness": harness,
        "protocol": unknown(top, f"{DESCRIPTIVE}|name|evaluation_framework|tasks"),
        "subTask": [*parts.values()],
    }
    yield Described(problem(imported_id("hf", home), name, {"dataset": dataset}, {}, **more))
