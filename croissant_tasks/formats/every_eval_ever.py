"""Every Eval Ever's record of one model's results. Older versions of its schema are read too."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..base.json_text import Json, dumps
from ..base.paths import slug
from .collect import Gathered, not_held, numeric
from .json_yaml import Part, read_json
from .model import (
    Found,
    Given,
    LeftOut,
    Setting,
    System,
    Task,
    hub_dataset,
    imported_id,
    iso_date,
    named_dataset,
    protocol,
    scored,
    stated_only,
)

PATTERNS = ("*.json",)


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_json(path)
    if top["$schema"] and not top["evaluation_results"]:
        yield LeftOut("a JSON Schema, which holds no results")
        return
    model = top["model_info"]
    system = System(model["id"].text or model["name"].text or None)
    for result in top.need("evaluation_results"):
        config, details = result["metric_config"], result.need("score_details")
        low = config["min_score"].number
        if details["score"].number == -1 and (
            config["has_unknown_level"].flag or (low is not None and low > -1)
        ):
            yield LeftOut("a score of -1, which stands for unknown", details)
            continue
        if details["uncertainty"]["confidence_interval"]:
            yield LeftOut("a confidence interval", details)
        yield scored(
            details["score"],
            system,
            _setting(top, result),
            config["metric_id"].text or config["metric_name"].text,
            unit=_unit(config),
            lower_is_better=None
            if config["additional_details"]["direction"].text == "unknown"
            else config["lower_is_better"].flag,
            standard_error=details["uncertainty"]["standard_error"]["value"].number,
        )
    if top["detailed_evaluation_results"]:
        yield LeftOut("the results for single samples", top["detailed_evaluation_results"])


def _unit(config: Part) -> str | None:
    unit = config["metric_unit"].text.replace("proportion", "fraction")
    bounds = (config["min_score"].number, config["max_score"].number)
    return unit or ("fraction" if bounds == (0, 1) else "percent" if bounds == (0, 100) else None)


def _setting(top: Part, result: Part) -> Setting:
    name, data = result.need("evaluation_name").text, result["source_data"]
    data = data if isinstance(data.data, dict) else result["absent"]
    address = (
        next(iter(data["url"]), data["url"]) if isinstance(data["url"].data, list) else data["url"]
    )
    library, generation = top["eval_library"]["name"].text, result["generation_config"]
    return Setting(
        Task(imported_id("every-eval-ever", name), name),
        dataset=hub_dataset(data["hf_repo"].text)
        or named_dataset(address.text or data["dataset_name"].text),
        subset=data["additional_details"]["subset"].text or None,
        version=data["additional_details"]["version"].text or None,
        split=data["hf_split"].text or data["additional_details"]["split"].text or None,
        protocol=protocol(
            {
                key: part.plain()
                for block in (
                    generation["generation_args"],
                    generation["additional_details"],
                    result["metric_config"]["metric_parameters"],
                )
                for key, part in block.items()
            }
        ),
        harness=result["metric_config"]["additional_details"]["harness"].text
        or (library if library not in ("", "unknown") else None),
        source=top["source_metadata"]["source_name"].text or None,
        date=iso_date(result["evaluation_timestamp"] or top["evaluation_timestamp"]),
        description=result["metric_config"]["evaluation_description"].text or None,
    )


def write(gathered: list[Gathered], notes: list[str]) -> dict[str, str]:
    """The datastore wants a time of retrieval and a random name, so each export differs in those."""
    not_held(gathered, notes, "sources")
    results: dict[str, list[Json]] = {}
    for found in numeric(gathered, notes):
        results.setdefault(found.score.system, []).append(_result(found))
    if any(found.score.lower_is_better is None for found in gathered):
        notes.append(
            "The schema needs a direction. Where none is known, it says that higher is better, "
            "and marks that."
        )
    now, files = str(int(time.time())), {}
    for system, found_results in results.items():
        unknown = dict.fromkeys(("deployment_type", "model_availability"), "unknown")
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
            "model_info": {"name": system, "id": system, "additional_details": unknown},
            "evaluation_results": found_results,
        }
        developer, _, model = system.rpartition("/")
        folder = f"data/croissant-tasks/{slug(developer or 'unknown', '-')}/{slug(model, '-')}"
        files[f"{folder}/{uuid.uuid4()}.json"] = dumps(record)
    return files


def _result(found: Gathered) -> Json:
    score, setting = found.score, found.score.setting
    data: Json = {"dataset_name": found.dataset or found.task.name, "source_type": "other"}
    if setting.get("dataset", "").startswith("https://huggingface.co/datasets/"):
        data |= {
            "source_type": "hf_dataset",
            "hf_repo": found.dataset,
            "hf_split": setting.get("split"),
        }
    data["additional_details"] = {
        key: setting[key] for key in ("subset", "version", "split") if key in setting
    }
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
    return stated_only(
        {
            "evaluation_name": found.task.name,
            "evaluation_timestamp": score.date,
            "source_data": stated_only(data),
            "metric_config": stated_only(metric),
            "score_details": stated_only(
                {"score": found.number, "uncertainty": spread, "details": {"status": score.status}}
            ),
            "generation_config": found.protocol and {"additional_details": found.protocol},
        }
    )
