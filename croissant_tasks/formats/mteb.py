"""MTEB's file for one task, in its old and its new layout. Only its folder names the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..base.digests import text_hash
from ..base.json_text import Json, dumps
from ..base.units import convert, proportion_scale
from .collect import Gathered, not_held, numeric
from .json_yaml import Part, read_json
from .model import (
    Found,
    Given,
    LeftOut,
    Setting,
    System,
    Task,
    imported_id,
    iso_date,
    protocol,
    scored,
)

PATTERNS = ("*.json",)

_META = "model_meta.json"
_UNDETERMINED = "und-Zyyy"
_ERRORS = ("mse", "rmse", "mae")
_NOT_SCORES = ("hf_subset", "languages", "evaluation_time", "mteb_version", "kg_co2_emissions")
# In the old layout these nest metrics, where any other name is a subset.
_SIMILARITIES = ("cos_sim", "cosine", "euclidean", "manhattan", "dot", "max", "similarity")


def read(path: Path, given: Given) -> Iterator[Found]:
    if path.name == _META:
        return
    top, system = read_json(path), _system(path.absolute())
    name = (top["mteb_dataset_name"] or top.need("task_name")).text
    shared = Setting(
        Task(imported_id("mteb", name), name),
        version=top["dataset_revision"].text or None,
        harness="mteb",
        date=iso_date(top["date"]),
        description=f"Scored with mteb {top['mteb_version'].text}."
        if top["mteb_version"]
        else None,
    )
    for split, subset, scores in (
        _old_layout(top) if top["mteb_dataset_name"] and not top["scores"] else _new_layout(top)
    ):
        yield from _metrics(scores, "", system, shared._replace(split=split, subset=subset))


def _system(path: Path) -> System:
    if (path.parent / _META).is_file():
        meta = read_json(path.parent / _META)
        experiment = protocol(
            {key: part.plain() for key, part in meta["experiment_kwargs"].items()}
        )
        version = " ".join(filter(None, (meta["revision"].text, experiment)))
        return System(meta["name"].text or None, version or None)
    model = path.parent.parent.name
    return System(model.replace("__", "/"), path.parent.name) if "__" in model else System()


def _new_layout(top: Part) -> Iterator[tuple[str, str, Part]]:
    for split, subsets in top.need("scores").items():
        yield from ((split, scores["hf_subset"].text or "default", scores) for scores in subsets)


def _old_layout(top: Part) -> Iterator[tuple[str, str, Part]]:
    for split, part in top.items():
        if isinstance(part.data, dict):
            inner = {key: value for key, value in part.items() if key not in _NOT_SCORES}
            has_subsets = all(
                isinstance(v.data, dict) and key not in _SIMILARITIES for key, v in inner.items()
            )
            yield from (
                (split, *found) for found in (inner if has_subsets else {"default": part}).items()
            )


def _metrics(scores: Part, prefix: str, system: System, setting: Setting) -> Iterator[Found]:
    for key, value in scores.items():
        if key in _NOT_SCORES or key.endswith("_stderr"):
            continue
        if key == "scores_per_experiment":
            yield LeftOut("the single experiments behind a mean", value)
        elif key.endswith("_threshold"):
            yield LeftOut("a threshold, which is no score", value)
        elif isinstance(value.data, dict) and not prefix:
            yield from _metrics(value, f"{key}.", system, setting)
        else:
            lower = False if key == "main_score" else None
            spread = scores[f"{key}_stderr"].number
            is_fraction = abs(value.number or 0) <= 1 or key.startswith("nauc")
            yield scored(
                value,
                system,
                setting,
                prefix + key,
                unit="fraction" if is_fraction and key not in _ERRORS else None,
                lower_is_better=lower,
                standard_error=spread,
            )


def write(gathered: list[Gathered], notes: list[str]) -> dict[str, str]:
    not_held(
        gathered,
        notes,
        "the verdicts of verified scores",
        "sources",
        "dates",
        "direction",
        "datasets",
        "evaluators",
    )
    files: dict[str, Json] = {}
    for found in numeric(gathered, notes):
        score, setting = found.score, found.score.setting
        model, _, revision = score.system.partition(" @ ")
        folder = f"{_file_name(model.replace('/', '__'))}/{_file_name(revision or 'no_revision_available')}"
        files.setdefault(f"{folder}/{_META}", {"name": model, "revision": revision or None})
        head = {
            "dataset_revision": setting.get("version", ""),
            "task_name": found.task.name,
            "mteb_version": None,
        }
        task = files.setdefault(
            f"{folder}/{_file_name(found.task.name)}.json",
            {**head, "evaluation_time": None, "scores": {}},
        )
        rows = task["scores"].setdefault(setting.get("split", "unknown"), [])
        subset = ", ".join(
            [setting.get("subset", "default"), *(f"{k} {v}" for k, v in found.protocol.items())]
        )
        row = next(
            (row for row in rows if row["hf_subset"] == subset and score.metric not in row), None
        )
        if row is None:
            rows.append(row := {"hf_subset": subset, "languages": [_UNDETERMINED]})
        is_percent = proportion_scale(score.unit) == 100
        row[score.metric] = (
            convert(score.value or 0, score.unit, "fraction") if is_percent else found.number
        )
        if score.uncertainty is not None:
            row[f"{score.metric}_stderr"] = convert(score.uncertainty, score.unit, "fraction")
    guessed: dict[str, None] = {}
    for file in files.values():
        for row in (row for rows in file.get("scores", {}).values() for row in rows):
            metrics = [key for key in row if key not in _NOT_SCORES and not key.endswith("_stderr")]
            if "main_score" not in row and metrics[1:]:
                guessed[f"{metrics[0]} for {file['task_name']}"] = None
            row.setdefault("main_score", list(row.values())[2])
    if guessed:
        notes.append(
            "MTEB ranks by a main_score, which these scores do not name, so the first metric stands "
            f"in: {', '.join(list(guessed)[:5])}. Correct it if the task has another."
        )
    notes.append(
        "MTEB has no units, and reads every score as a fraction: percent was converted, and "
        "other scores stand as they are. "
        "A protocol is in the subset's name."
    )
    return {name: dumps(data) for name, data in files.items()}


def _file_name(name: str) -> str:
    """Names that had to change keep a mark of what they were, so that no two share a file."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip(".")[:100]
    return plain if plain == name != "model_meta" else f"{plain}-{text_hash(name)[:6]}"
