"""The results file of lm-evaluation-harness, in its old and its new layout."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...results.model import Setting, System, Task
from ...results.scale import unit_of_fraction
from ..json_yaml import Part, read_json
from ..model import Found, Given, LeftOut, imported_id, iso_date, loaded_dataset, protocol, to_score

PATTERNS = ("*.json",)

_FRACTION = re.compile(r"acc(_\w+)?|\w+_acc|exact_match|em|f1|mc[12]|pass(@|_at_)\d+|math_verify")
_QUANTISATION = "load_in_4bit load_in_8bit gguf_file autogptq gptqmodel quantization".split()
_NOT_METRICS = ("alias", "name", "samples", "sample_len", "sample_count", " ")


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_json(path)
    system = _system(top)
    # A group may be listed under both keys.
    results = dict(top["groups"].items()) | dict(top.need("results").items())
    for name, scores in results.items():
        setting = _setting(top, name)
        for key, value in scores.items():
            metric, comma, filter_ = key.partition(",")
            if key in _NOT_METRICS or metric.endswith("_stderr"):
                continue
            higher = top["higher_is_better"][name][metric].flag
            is_filtered = filter_ not in ("", "none")
            yield to_score(
                value,
                system,
                setting,
                metric,
                unit=unit_of_fraction(value.number) if _FRACTION.fullmatch(metric) else None,
                lower_is_better=None if higher is None else not higher,
                standard_error=scores[f"{metric}_stderr{comma}{filter_}"].number,
                harness=f"{setting.harness}, filter {filter_}" if is_filtered else None,
                name=key if comma else None,
            )
    if top["configs"]:
        yield LeftOut(
            "prompts and machine details; --from lm-eval-task imports a task's definition"
        )


def _system(top: Part) -> System:
    """The model is in `model_args`, since `config.model` names only the backend."""
    given = top["config"]["model_args"]
    if isinstance(given.data, dict):
        args = {k: v.text for k, v in given.items() if not isinstance(v.data, dict | list)}
    else:
        pairs = (pair.partition("=") for pair in given.text.split(","))
        args = {key.strip(): value.strip() for key, _, value in pairs}
    stated = args.get("pretrained") or top["model_name"].text
    name = stated or args.get("model") or args.get("engine")
    adapter = args.get("peft") or args.get("delta")
    quantised = [
        f"{key}={args[key].replace('True', 'true')}"
        for key in _QUANTISATION
        if args.get(key, "").lower() not in ("", "false", "none")
    ]
    version = " ".join(filter(None, (args.get("revision"), *quantised)))
    return System(f"{name} + {adapter}" if name and adapter else name or None, version or None)


def _leaves(top: Part, name: str) -> list[str]:
    found = [name]
    for task in found:
        found += (part.text for part in top["group_subtasks"][task] if part.text not in found)
    return [task for task in found if not top["group_subtasks"][task]]


def _setting(top: Part, name: str) -> Setting:
    config, leaves = top["config"], _leaves(top, name)

    def shared(values: list[Any]) -> Any:
        """The value that all of a group's tasks share. The group's own n-shot is always 0."""
        return values[0] if values and all(value == values[0] for value in values) else None

    def stated(*keys: str) -> Any:
        configs = (top["configs"][task] for task in leaves)
        return shared([next(filter(None, (c[key].text for key in keys)), None) for c in configs])

    shots = shared([top["n-shot"][task].number for task in leaves])
    counts = top["n-samples"][name]
    partial = counts["effective"].data != counts["original"].data
    version = top["versions"][name].text
    settings = {
        "shots": config["num_fewshot"].number if shots is None else shots,
        "samples": f"{counts['effective'].text} of {counts['original'].text}" if partial else None,
        "limit": None if counts else config["limit"].plain(),
        "chat template": bool(top["chat_template_sha"] or top["chat_template"]) or None,
        "shots as turns": top["fewshot_as_multiturn"].flag or None,
        "system instruction": top["system_instruction_sha"].text[:12],
        "generation": shared([top["configs"][t]["generation_kwargs"].plain() for t in leaves])
        or config["gen_kwargs"].plain(),
    }
    members = (part.text for part in top["group_subtasks"][name])
    parts = tuple(imported_id("lm-eval", member) for member in members if member != name)
    return Setting(
        Task(imported_id("lm-eval", name), name, subtasks=parts),
        dataset=loaded_dataset(stated("dataset_path") or ""),
        subset=stated("dataset_name"),
        split=stated("test_split", "validation_split"),
        protocol=protocol(settings),
        harness="lm-eval" + (f", task version {version}" if version not in ("", "N/A") else ""),
        date=iso_date(top["date"]),
    )
