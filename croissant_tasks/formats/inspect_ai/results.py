"""An Inspect log, in JSON or as an .eval file. Its grader, limits and status are in the protocol."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...base.json_text import Json
from ...results.model import Setting, System, Task
from ...results.scale import unit_of_fraction
from ..json_yaml import Part, read_json
from ..model import (
    Found,
    Given,
    LeftOut,
    imported_id,
    iso_date,
    named_dataset,
    protocol,
    stated_only,
    to_score,
)
from ..settings import MACHINE, brief, matches, unknown, variant
from . import eval_file

PATTERNS = ("*.json", "*.eval")

# Metrics of spread. Inspect adds a number to the name of a metric that is requested twice.
SPREAD = re.compile(r"((bootstrap_)?std(err)?|var|lower|upper)\d*")
LISTINGS = ("logs.json", "eval-set.json", "listing.json")
# The entries that are harmless or are read elsewhere: in a model's generation settings,
GENERATION = (
    r"max_retries|(max|adaptive)_connections|.*timeout|cache.*|batch|seed|.*logprobs|extra_headers"
)
# in the options of the run,
_OPTIONS = (
    r"log_\w+|max_(samples|tasks|subprocesses|sandboxes|dataset_memory)|sandbox_(cleanup|prebuilt)"
    r"|(fail|retry)_on_error|continue_on_fail|score_display|notification|acp_server|trace|epochs"
)
# and in the description of the run.
_RUN = (
    r"\w*id|created|task\w*|model\w*|solver_args_passed|dataset|sandbox|config|revision|packages"
    r"|tags|metadata|viewer|scorers|metrics|headline_metric|sentinel_endpoints"
)


def read(path: Path, given: Given) -> Iterator[Found]:
    if path.name in LISTINGS:
        yield LeftOut("a listing of logs")
        return
    text, has_ended = eval_file.header(path) if eval_file.is_eval(path) else (None, True)
    if not has_ended:
        yield LeftOut("a log of a run that has not finished")
        return
    top = read_json(path, text)
    run, results = top.need("eval"), top["results"]
    (system, setting), settings = described(top), run_settings(top)
    # Early logs have one scorer, beside its metrics.
    scores = list(results["scores"]) or ([results] if results["metrics"] else [])
    if not scores:
        yield LeftOut(f"a log with no scores, whose status is {top['status'].text or 'not given'}")
    version = f", task version {run['task_version'].text}" if run["task_version"] else ""
    for score in scores:
        by = score["scorer"]["name"] if score is results else score["scorer"]
        names = dict.fromkeys(part.text for part in (by, score["name"], score["reducer"]))
        harness = f"inspect{version}, scorer {' '.join(filter(None, names))}"
        own = settings | scorer_settings(run, score, by.text or score["name"].text)
        yield from _metrics(score, system, setting, own, harness)
    if top["samples"]:
        yield LeftOut("the transcripts of single samples", top["samples"])


def described(top: Part) -> tuple[System, Setting]:
    """The setting has no protocol yet, since each scorer has its own."""
    run = top.need("eval")
    name = run.need("task").text
    seed = (top["plan"]["config"]["seed"] or run["model_generate_config"]["seed"]).data
    setting = Setting(
        Task(imported_id("inspect", name), name),
        dataset=named_dataset(run["dataset"]["name"].text),
        date=iso_date(run["created"]),
        seed=seed if type(seed) is int else None,
        harness_version=run["packages"]["inspect_ai"].text or None,
    )
    system = System(run["model"].text or None, variant(unknown(run["model_args"], MACHINE)) or None)
    return system, setting


def run_settings(top: Part) -> Json:
    run, status, results, plan = top["eval"], top["status"].text, top["results"], top["plan"]
    done, size = results["completed_samples"], run["dataset"]["samples"].number
    epochs = run["config"]["epochs"].number or 1
    partial = done and size and done.number != size * epochs
    options = {k: v for k, v in unknown(run["config"], _OPTIONS).items() if v is not False}
    if done and size and run["config"]["limit"].number:
        del options["limit"]  # "samples" says what came of it.
    if epochs == 1 or options.get("epochs_reducer") == ["mean"]:
        options.pop("epochs_reducer", None)
    changes = (change for update in top["config_updates"] for change in update["changes"])
    sandbox = run["sandbox"]
    return {
        **unknown(run, _RUN),
        **options,
        "status": status if status != "success" else None,
        "invalidated": top["invalidated"].flag or None,
        "samples": f"{done.number or 0:.15g} of {size * epochs:.15g}" if partial and size else None,
        "shuffled samples": brief(run["dataset"]["sample_ids"].plain() or True)
        if partial and run["dataset"]["shuffled"].flag
        else None,
        "stopped early": bool(results["early_stopping"]) or None,
        "epochs": epochs if epochs > 1 else None,
        "task arguments": run["task_args"].plain(),
        "solvers": [_solver(step) for step in (*plan["steps"], *plan["finish"].as_list())],
        "generation": {
            key: part.plain()
            for config in (run["model_generate_config"], plan["config"])
            for key, part in config.items()
            if part.data is not None and not matches(GENERATION, key)
        },
        "changed during the run": [
            f"{change['name'].text}={brief(change['value'].plain())}"
            for change in changes
            if change["config"].text != "concurrency"
            and not matches(f"{_OPTIONS}|{GENERATION}", change["name"].text)
        ],
        "model roles": {role: _parameter(model) for role, model in run["model_roles"].items()},
        # The rest of a sandbox is a path on the machine that ran it.
        "sandbox": sandbox["type"].text
        if isinstance(sandbox.data, dict)
        else [part.plain() for part in sandbox.as_list()[:1]],
    }


def _solver(step: Part) -> str:
    parameters = protocol({key: part.plain() for key, part in step["params"].items()})
    return " ".join(filter(None, (step["solver"].text, parameters)))


def scorer_settings(run: Part, score: Part, name: str) -> Json:
    """The settings of one scorer, which name its grader."""
    declared = (scorer["options"] for scorer in run["scorers"] if scorer["name"].text == name)
    given = score["params"] or next(declared, score["params"])
    if isinstance(score["scorer"].data, dict):
        given = score["scorer"]["params"]
    parameters = {key: _parameter(part) for key, part in given.items() if part}
    # Without a model or a role, these scorers ask the model under test.
    grades_itself = "model_graded" in name and not (parameters.get("model") or run["model_roles"])
    return {
        "unscored samples": score["unscored_samples"].number or None,
        "scorer": parameters,
        "grader": run["model"].text if grades_itself else None,
    }


def _parameter(part: Part) -> Any:
    """A model is reduced to its name and the settings that bear on its answers."""
    if isinstance(part.data, list):
        return brief(list(map(_parameter, part)))
    if not isinstance(part.data, dict) or not part["model"]:
        return brief(part.plain())
    settings = unknown(part["config"], GENERATION) | unknown(
        part["args"] or part["model_args"], MACHINE
    )
    return " ".join(filter(None, (part["model"].text, variant(settings))))


def _metrics(
    score: Part, system: System, setting: Setting, settings: Json, harness: str
) -> Iterator[Found]:
    metrics = score["metrics"]
    error = next((key for key in ("stderr", "bootstrap_stderr") if metrics[key]), "stderr")
    for key, metric in metrics.items():
        if SPREAD.fullmatch(key):
            if key != error:
                yield LeftOut("a spread other than the standard error", metric)
        elif score["scored_samples"].number == 0:
            yield LeftOut("a score over no samples", metric, key)
        else:
            parameters = stated_only(unknown(metric["params"] or metric["options"], ""))
            yield to_score(
                metric["value"],
                system,
                setting._replace(protocol=protocol(settings | {"metric parameters": parameters})),
                key,
                unit=unit_of_fraction(metric["value"].number) if key == "accuracy" else None,
                standard_error=metrics[error]["value"].number
                if key in ("accuracy", "mean")
                else None,
                harness=harness,
            )
