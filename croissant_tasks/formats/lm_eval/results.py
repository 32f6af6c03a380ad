"""The results file of lm-evaluation-harness: old, new, or with a row for each prompt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...base.json_text import Json
from ...results.model import Setting, Task
from ...results.scale import exceeds_one, unit_of_fraction
from ..json_yaml import Part, read_json
from ..model import Found, Given, LeftOut, imported_id, iso_date, loaded_dataset, protocol, to_score
from ..settings import MACHINE, digest, revision, unknown
from .system import read_system

PATTERNS = ("*.json",)

_FRACTION = re.compile(
    r"acc(_\w+)?|\w+_acc|exact_match|em|f1|mc[12]|pass(@|_at_)\d+|math_verify|pct_stereotype"
)
# The harness reports these out of 100: sacreBLEU's metrics, TruthfulQA's, and those of SQuAD 2.
_SACREBLEU = ("bleu", "chrf", "chrf++", "ter")
_TRUTHFULQA = re.compile(r"(bleu|rouge[12L])_(max|diff)")
_SQUAD = re.compile(r"((HasAns|NoAns|best)_)?(exact|f1)")
_NOT_METRICS = "alias name samples sample_len sample_count task_name prompt_name".split()
_OF_PROMPT = re.compile(r"prompt_(?!name$)\w+|dataset_\w+|subset|comment|fixed_answer_choice_list")
# The entries of `config` that are harmless or are read elsewhere.
_RUN = (
    rf"{MACHINE}|model\w*|\w+_sha|\w*seed|(use|no)_cache|bootstrap_iters|job_id"
    "|limit|gen_kwargs|num_fewshot"
)
# Likewise for a task's definition.
_TASK = frozenset(
    "task task_alias tag group group_alias version unsafe_code trust_remote_code higher_is_better "
    "should_decontaminate doc_to_decontamination_query config_source dataset_path dataset_name "
    "test_split num_fewshot generation_kwargs notes remarks comment".split()
)
_DEFAULTS = {"target_delimiter": " ", "fewshot_delimiter": "\n\n", "repeats": 1}
_DEFAULTS |= {"description": "", "sampler": "default"}
_DEFAULT_SEED = 1234


def read(path: Path, given: Given) -> Iterator[Found]:
    top = read_json(path)
    system = read_system(top, given.system)
    for name, scores, setting in rows(top):
        row = [(key.partition(",")[0], part.number) for key, part in scores.items()]
        task = top["configs"][name]
        for key, value in scores.items():
            metric, comma, filter_ = key.partition(",")
            if key in _NOT_METRICS or key == " " or metric.endswith("_stderr"):
                continue
            if metric == "bypass":
                yield LeftOut('"bypass", which marks a run that was not scored', value, metric)
                continue
            higher = top["higher_is_better"][name][metric].flag
            is_filtered = filter_ not in ("", "none")
            yield to_score(
                value,
                system,
                setting,
                metric,
                unit=unit_of(metric, value.number, row, task),
                lower_is_better=None if higher is None else not higher,
                standard_error=scores[f"{metric}_stderr{comma}{filter_}"].number,
                harness=f"{setting.harness}, filter {filter_}" if is_filtered else None,
                name=key if comma else None,
            )
    if top["configs"]:
        yield LeftOut(
            "prompts and machine details; --from lm-eval-task imports a task's definition"
        )


def rows(top: Part) -> Iterator[tuple[str, Part, Setting]]:
    """The name, scores and setting of each task and group."""
    # A group may be listed under both keys.
    found = dict(top["groups"].items()) | dict(_named(top["table_results"] or top.need("results")))
    of_run = _run_settings(top)
    release, commit = revision(top["lm_eval_version"].text), revision(top["git_hash"].text)
    release = release or (commit and f"commit {commit}")
    for name, scores in found.items():
        yield name, scores, _setting(top, name, scores, of_run)._replace(harness_version=release)


def _named(results: Part) -> Iterator[tuple[str, Part]]:
    """BigScience's harness lists a row for each prompt, which also describes the prompt."""
    if not isinstance(results.data, list):
        yield from results.items()
        return
    merged: dict[str, Part] = {}
    for row in results:
        name = "+".join(filter(None, (row.need("task_name").text, row["prompt_name"].text)))
        kept = {k: v for k, v in row.data.items() if not _OF_PROMPT.fullmatch(k)}
        # Each metric of a prompt has a row of its own.
        before = merged[name].data if name in merged else {}
        if twice := [key for key in kept if key in before and str(before[key]) != str(kept[key])]:
            raise row.error(f'gives "{twice[0]}" of "{name}" again, with another value.')
        merged[name] = replace(row, data=before | kept)
    yield from merged.items()


def unit_of(
    metric: str, value: float | None, row: list[tuple[str, float | None]], task: Part
) -> str | None:
    """`row` has all the task's metrics and their values."""
    if metric in _SACREBLEU:
        # A task may give its own function one of these names.
        own = (m for m in task["metric_list"].as_list() if m["metric"].data == metric)
        is_own = any(
            m["aggregation"].data not in (None, metric) or m["hf_evaluate"].flag for m in own
        )
        return None if is_own else "percent"
    if _TRUTHFULQA.fullmatch(metric) or (_SQUAD.fullmatch(metric) and "HasAns_f1" in dict(row)):
        return "percent"
    if metric == "mcc":
        return unit_of_fraction(value, -1)
    alike = (number for name, number in row if _FRACTION.fullmatch(name))
    return (
        unit_of_fraction(value) if _FRACTION.fullmatch(metric) and not exceeds_one(alike) else None
    )


def leaves_of(top: Part, name: str) -> list[str]:
    found = [name]
    for task in found:
        found += (part.text for part in top["group_subtasks"][task] if part.text not in found)
    return [task for task in found if not top["group_subtasks"][task]]


def is_chat(top: Part) -> bool:
    return bool(top["chat_template"] or top["chat_template_sha"])


def _run_settings(top: Part) -> Json:
    instruction = top["system_instruction"]
    return {
        **unknown(top["config"], _RUN),
        "chat template": is_chat(top) or None,
        "shots as turns": top["fewshot_as_multiturn"].flag or None,
        "system instruction": top["system_instruction_sha"].text[:12]
        or (digest(instruction.plain()) if instruction else None),
    }


def _setting(top: Part, name: str, scores: Part, of_run: Json) -> Setting:
    config, leaves = top["config"], leaves_of(top, name)
    configs = [top["configs"][task] for task in leaves]

    def shared(values: list[Any]) -> Any:
        """The value that all of a group's tasks share. The group's own n-shot is always 0."""
        return values[0] if values and all(value == values[0] for value in values) else None

    def stated(*keys: str) -> Any:
        return shared([next(filter(None, (c[key].text for key in keys)), None) for c in configs])

    shots = shared([top["n-shot"][task].number for task in leaves])
    shots = config["num_fewshot"].number if shots is None else shots
    counts = top["n-samples"][name]
    partial = counts["effective"].data != counts["original"].data
    definition = _definition(top, name) if leaves == [name] else _group(top, leaves)
    settings = {
        **of_run,
        "shots": shots,
        "samples": f"{counts['effective'].text} of {counts['original'].text}" if partial else None,
        "limit": None if counts else config["limit"].plain(),
        "generation": shared([task["generation_kwargs"].plain() for task in configs])
        or config["gen_kwargs"].plain(),
        "task definition": digest(definition) if definition else None,
        "prompt": scores["prompt_name"].text,
    }
    members = (part.text for part in top["group_subtasks"][name])
    parts = tuple(imported_id("lm-eval", member) for member in members if member != name)
    task = scores["task_name"].text or name
    # Tasks that had no version were once given "Yaml".
    version = revision(top["versions"][name].text.replace("Yaml", ""))
    seed = config["fewshot_seed"].data
    return Setting(
        Task(imported_id("lm-eval", task), task, subtasks=parts),
        dataset=loaded_dataset(stated("dataset_path") or ""),
        subset=stated("dataset_name"),
        split=stated("test_split", "validation_split"),
        protocol=protocol(settings),
        harness="lm-eval" + (f", task version {version}" if version else ""),
        date=iso_date(top["date"]),
        seed=seed if shots and type(seed) is int and seed != _DEFAULT_SEED else None,
    )


def _group(top: Part, leaves: list[str]) -> Json:
    """A group's score depends on which tasks it has, and on the setting of each."""
    return {
        task: [
            _definition(top, task),
            top["configs"][task]["generation_kwargs"].plain(),
            *(top[key][task].plain() for key in ("n-shot", "n-samples", "versions")),
        ]
        for task in leaves
    }


def _definition(top: Part, name: str) -> Json:
    """A task's prompts, filters and metric options, without what differs from run to run."""
    if not (config := top["configs"][name]):
        return {}
    task = {key: part.plain() for key, part in config.items() if key != "validation_split"}
    if isinstance(examples := task.get("fewshot_config"), dict):
        # Newer versions repeat the task's own entries here.
        own = task | {"split": task.get("fewshot_split")}
        task["fewshot_config"] = {k: v for k, v in examples.items() if v != own.get(k)}
    if top["n-shot"][name].number == 0:
        task = {key: value for key, value in task.items() if not key.startswith("fewshot_")}
    if isinstance(metadata := task.get("metadata"), dict):
        # The harness copies the model's arguments here.
        args = top["config"]["model_args"]
        copied = args.data if isinstance(args.data, dict) else re.findall(r"([^,\s]+)=", args.text)
        skipped = {*copied, "pretrained", "model"}
        task["metadata"] = {key: value for key, value in metadata.items() if key not in skipped}
    return dict(_essential(task))


def _essential(data: Any) -> Any:
    if isinstance(data, dict):
        kept = {key: _essential(value) for key, value in data.items() if key not in _TASK}
        return {k: v for k, v in kept.items() if v not in (None, [], {}, _DEFAULTS.get(k))}
    if isinstance(data, list):
        return list(map(_essential, data))
    # A function may be written with its address in memory.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", data) if isinstance(data, str) else data
