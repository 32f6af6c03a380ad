"""An Inspect log in JSON. A run that was cut short or did not succeed says so in its protocol."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..results.model import Setting, System, Task
from .json_yaml import Part, read_json
from .model import Found, Given, LeftOut, imported_id, iso_date, named_dataset, protocol, to_score

PATTERNS = ("*.json",)

# Metrics of spread. Inspect adds a number to the name of a metric that is requested twice.
_SPREAD = re.compile(r"((bootstrap_)?std(err)?|var|lower|upper)\d*")
_LISTINGS = ("logs.json", "eval-set.json", "listing.json")
# The generation settings that do not affect what a model answers.
_IRRELEVANT = re.compile(
    r"max_(retries|connections)|.*timeout|cache.*|batch|seed|.*logprobs|extra_headers"
)


def read(path: Path, given: Given) -> Iterator[Found]:
    if path.suffix == ".eval":
        raise InputError(f'{path} is a binary log. Run "inspect log convert --to json" on it.')
    if path.name in _LISTINGS:
        return
    top = read_json(path)
    run, status, results = top.need("eval"), top["status"].text, top["results"]
    name, done = run.need("task").text, results["completed_samples"].text
    size = run["dataset"]["samples"].number
    epochs = run["config"]["epochs"].number or 1
    partial = done and size and results["completed_samples"].number != size * epochs
    settings = {
        "status": status if status != "success" else None,
        "samples": f"{done} of {size * epochs}" if partial and size else None,
        "epochs": epochs if epochs > 1 else None,
        "task arguments": run["task_args"].plain(),
        "solvers": [_solver(step) for step in top["plan"]["steps"]],
        "generation": {
            key: part.plain()
            for config in (run["model_generate_config"], top["plan"]["config"])
            for key, part in config.items()
            if not _IRRELEVANT.fullmatch(key)
        },
    }
    setting = Setting(
        Task(imported_id("inspect", name), name),
        dataset=named_dataset(run["dataset"]["name"].text),
        protocol=protocol(settings),
        date=iso_date(run["created"]),
    )
    # Early logs have one scorer, beside its metrics.
    scores = list(results["scores"]) or ([results] if results["metrics"] else [])
    if not scores:
        yield LeftOut(f"a log with no scores, whose status is {status or 'not given'}")
    version = f", task version {run['task_version'].text}" if run["task_version"] else ""
    for score in scores:
        by = score["scorer"]["name"] if score is results else score["scorer"]
        names = dict.fromkeys(part.text for part in (by, score["name"], score["reducer"]))
        harness = f"inspect{version}, scorer {' '.join(filter(None, names))}"
        unscored = {"unscored samples": score["unscored_samples"].number or None}
        own = setting._replace(protocol=protocol(settings | unscored))
        yield from _metrics(score["metrics"], System(run["model"].text or None), own, harness)
    if top["samples"]:
        yield LeftOut("the transcripts of single samples", top["samples"])


def _solver(step: Part) -> str:
    parameters = protocol({key: part.plain() for key, part in step["params"].items()})
    return " ".join(filter(None, (step["solver"].text, parameters)))


def _metrics(metrics: Part, system: System, setting: Setting, harness: str) -> Iterator[Found]:
    error = next((key for key in ("stderr", "bootstrap_stderr") if metrics[key]), "stderr")
    for key, metric in metrics.items():
        if not _SPREAD.fullmatch(key):
            is_mean = key in ("accuracy", "mean")
            yield to_score(
                metric["value"],
                system,
                setting,
                key,
                unit="fraction" if key == "accuracy" else None,
                standard_error=metrics[error]["value"].number if is_mean else None,
                harness=harness,
            )
        elif key != error:
            yield LeftOut("a spread other than the standard error", metric)
