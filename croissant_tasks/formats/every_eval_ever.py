"""Every Eval Ever's record of one model's results. Older versions of its schema are read too."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..base.json_text import Json, dumps
from ..base.paths import slug
from ..results.model import Setting, System, Task
from ..results.scale import unit_of_range
from .collect import TaskScore, note_dropped, numeric_only
from .json_yaml import Part, read_json
from .model import (
    Found,
    Given,
    LeftOut,
    hub_dataset,
    imported_id,
    iso_date,
    named_dataset,
    protocol,
    stated_only,
    to_score,
)
from .settings import DESCRIPTIVE, MACHINE, brief, revision, unknown, variant

PATTERNS = ("*.json",)

# The entries that are harmless or are read elsewhere: among a model's details,
_MODEL = (
    rf"{DESCRIPTIVE}|{MACHINE}|\w*(name|param(eter)?s|size)\w*|(\w+_)?id|deployment_type"
    r"|inference_\w+|additional_details"
)
# and among those of a metric or a dataset.
_DETAILS = rf"{DESCRIPTIVE}|raw_\w+|\w*hf_repo|subset|version|split|harness|direction"


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_json(path)
    if top["$schema"] and not top["evaluation_results"]:
        yield LeftOut("a JSON Schema, which holds no results")
        return
    system = _system(top["model_info"])
    for result in top.need("evaluation_results"):
        config, details = result["metric_config"], result.need("score_details")
        metric, low = _metric(result), config["min_score"].number
        may_be_unknown = config["has_unknown_level"].flag or (low is not None and low > -1)
        if details["score"].number == -1 and may_be_unknown:
            yield LeftOut("a score of -1, which stands for unknown", details, metric=metric)
            continue
        if details["uncertainty"]["confidence_interval"]:
            yield LeftOut("a confidence interval", details, metric=metric)
        if isinstance(details["details"].data, dict) and set(details["details"].data) - {"status"}:
            yield LeftOut("the details of a score, such as timings and further scores", details)
        is_unknown = config["additional_details"]["direction"].text == "unknown"
        yield to_score(
            details["score"],
            system,
            _setting(top, result),
            metric,
            unit=_unit(config),
            lower_is_better=None if is_unknown else config["lower_is_better"].flag,
            standard_error=details["uncertainty"]["standard_error"]["value"].number,
        )
    if top["detailed_evaluation_results"]:
        yield LeftOut("the results for single samples", top["detailed_evaluation_results"])


def _system(model: Part) -> System:
    name, engine = model["id"].text or model["name"].text, model["inference_engine"]
    settings = unknown(model, _MODEL) | unknown(model["additional_details"], _MODEL)
    settings["engine"] = (engine["name"] if isinstance(engine.data, dict) else engine).text
    # Another host than the model's maker may serve it in another precision.
    if (host := model["inference_platform"].text).casefold() not in name.casefold():
        settings["platform"] = host
    stated = {k: v for k, v in settings.items() if not isinstance(v, str) or revision(v)}
    return System(name or None, variant(stated) or None)


def _metric(result: Part) -> str:
    """Schema 0.2 has no key for it. Its records say "EM on MMLU", or "Chat accuracy - …"."""
    config, task = result["metric_config"], re.escape(result["evaluation_name"].text)
    pattern = rf"(?i)(.{{1,40}}?) on {task}\.?|{task} (accuracy)(?: - .*)?"
    match = re.fullmatch(pattern, config["evaluation_description"].text)
    described = (match[1] or match[2]) if match else ""
    return config["metric_id"].text or config["metric_name"].text or described


def _unit(config: Part) -> str | None:
    unit = config["metric_unit"].text.replace("proportion", "fraction")
    return unit or unit_of_range(config["min_score"].number, config["max_score"].number)


def _setting(top: Part, result: Part) -> Setting:
    name, data = result.need("evaluation_name").text, result["source_data"]
    data = data if isinstance(data.data, dict) else result["absent"]
    url = next(iter(data["url"].as_list()), data["url"])
    details, config = data["additional_details"], result["metric_config"]
    library, generation = top["eval_library"]["name"].text, result["generation_config"]
    blocks = [generation["generation_args"], generation["additional_details"]]
    blocks.append(config["metric_parameters"])
    settings = {key: part.plain() for block in blocks for key, part in block.items()}
    others = {
        **unknown(generation, "generation_args|additional_details"),
        "data": unknown(details, _DETAILS),
        "metric details": unknown(config["additional_details"], _DETAILS),
        "library": unknown(top["eval_library"]["additional_details"], f"{DESCRIPTIVE}|{MACHINE}"),
        "samples": data["samples_number"].plain(),
        "sample ids": brief(data["sample_ids"].plain()),
        "judges": [_judge(judge) for judge in config["llm_scoring"]["judges"]],
        "judging": unknown(config["llm_scoring"], "judges|expert_baseline"),
    }
    dataset, source = hub_dataset(data["hf_repo"].text), top["source_metadata"]
    harness = config["additional_details"]["harness"].text
    return Setting(
        Task(imported_id("every-eval-ever", name), name),
        dataset=dataset or named_dataset(url.text or data["dataset_name"].text),
        subset=details["subset"].text or None,
        version=revision(details["version"].text),
        split=data["hf_split"].text or details["split"].text or None,
        protocol=protocol(stated_only(others) | settings),
        harness=harness or (library if library not in ("", "unknown") else None),
        source=source["source_name"].text or revision(source["source_organization_name"].text),
        date=iso_date(result["evaluation_timestamp"] or top["evaluation_timestamp"]),
        description=config["evaluation_description"].text or None,
        harness_version=revision(top["eval_library"]["version"].text),
    )


def _judge(judge: Part) -> str:
    model = _system(judge["model_info"])
    return " ".join(
        filter(None, (model.name, model.version, variant(unknown(judge, "model_info"))))
    )


def write(gathered: list[TaskScore], notes: list[str]) -> dict[str, str]:
    """The datastore requires a retrieval time and a random file name, so no two exports match."""
    note_dropped(gathered, notes, "source", "seed")
    results: dict[str, list[Json]] = {}
    for found in numeric_only(gathered, notes):
        results.setdefault(found.score.system, []).append(_result(found))
    if any(found.score.lower_is_better is None for found in gathered):
        notes.append(
            "The schema needs a direction. An unknown one is marked, and written as higher."
        )
    now, files = str(int(time.time())), {}
    for system, found_results in results.items():
        details = dict.fromkeys(("deployment_type", "model_availability"), "unknown")
        record = {
            "schema_version": "0.3.0",
            "evaluation_id": f"croissant-tasks/{slug(system)}/{now}",
            "retrieved_timestamp": now,
            "source_metadata": {
                "source_type": "documentation",
                "source_organization_name": "unknown",
                "evaluator_relationship": "other",
            },
            "eval_library": {"name": "unknown", "version": "unknown"},
            "model_info": {"name": system, "id": system, "additional_details": details},
            "evaluation_results": found_results,
        }
        developer, _, model = system.rpartition("/")
        folder = f"data/croissant-tasks/{slug(developer or 'unknown', '-')}/{slug(model, '-')}"
        files[f"{folder}/{uuid.uuid4()}.json"] = dumps(record)
    return files


def _result(found: TaskScore) -> Json:
    score, setting = found.score, found.score.setting
    data: Json = {"dataset_name": found.dataset or found.task.name, "source_type": "other"}
    if setting.get("dataset", "").startswith("https://huggingface.co/datasets/"):
        data |= {"source_type": "hf_dataset", "hf_repo": found.dataset}
        data["hf_split"] = setting.get("split")
    details = {key: setting[key] for key in ("subset", "version", "split") if key in setting}
    marks = {
        "harness": setting.get("evaluator"),
        "direction": "unknown" if score.lower_is_better is None else None,
    }
    metric = {
        "metric_id": score.metric,
        "metric_unit": "proportion" if score.unit == "fraction" else score.unit,
        "lower_is_better": bool(score.lower_is_better),
        "additional_details": stated_only(marks),
    }
    spread = None if score.uncertainty is None else {"standard_error": {"value": score.uncertainty}}
    value = {"score": found.number, "uncertainty": spread, "details": {"status": score.status}}
    return stated_only(
        {
            "evaluation_name": found.task.name,
            "evaluation_timestamp": score.date,
            "source_data": stated_only({**data, "additional_details": details}),
            "metric_config": stated_only(metric),
            "score_details": stated_only(value),
            "generation_config": found.protocol and {"additional_details": found.protocol},
        }
    )
