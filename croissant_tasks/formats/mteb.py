"""MTEB's file for one task, in its old and its new layout. Only its folder names the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..base.digests import text_hash
from ..base.json_text import Json, dumps
from ..base.units import convert, proportion_scale
from ..results.model import Setting, System, Task
from ..results.scale import unit_of_fraction
from .collect import TaskScore, note_dropped, numeric_only
from .json_yaml import Part, read_json
from .model import Found, Given, LeftOut, imported_id, iso_date, protocol, to_score

PATTERNS = ("*.json",)

_META = "model_meta.json"
_UNDETERMINED = "und-Zyyy"
_ERRORS = ("mse", "rmse", "mae")
_NOT_SCORES = ("hf_subset", "languages", "evaluation_time", "mteb_version", "kg_co2_emissions")
# In the old layout, these keys hold nested metrics. Any other key names a subset.
_SIMILARITIES = ("cos_sim", "cosine", "euclidean", "manhattan", "dot", "max", "similarity")


def read(path: Path, given: Given) -> Iterator[Found]:
    if path.name == _META:
        return
    top, system = read_json(path), _system(path.absolute())
    name = (top["mteb_dataset_name"] or top.need("task_name")).text
    version = top["mteb_version"]
    shared = Setting(
        Task(imported_id("mteb", name), name),
        version=top["dataset_revision"].text or None,
        harness="mteb",
        date=iso_date(top["date"]),
        description=f"Scored with mteb {version.text}." if version else None,
    )
    layout = _old_layout if top["mteb_dataset_name"] and not top["scores"] else _new_layout
    for split, subset, scores in layout(top):
        yield from _metrics(scores, "", system, shared._replace(split=split, subset=subset))


def _system(path: Path) -> System:
    if (path.parent / _META).is_file():
        meta = read_json(path.parent / _META)
        experiment = protocol({k: v.plain() for k, v in meta["experiment_kwargs"].items()})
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
            if not all(
                isinstance(v.data, dict) and k not in _SIMILARITIES for k, v in inner.items()
            ):
                inner = {"default": part}
            yield from ((split, subset, scores) for subset, scores in inner.items())


def _metrics(scores: Part, prefix: str, system: System, setting: Setting) -> Iterator[Found]:
    for key, value in scores.items():
        if key in _NOT_SCORES or key.endswith("_stderr"):
            continue
        if key == "scores_per_experiment":
            yield LeftOut("the single experiments behind a mean", value)
        elif key.endswith("_threshold"):
            yield LeftOut("a threshold, which is not a score", value)
        elif isinstance(value.data, dict) and not prefix:
            yield from _metrics(value, f"{key}.", system, setting)
        else:
            # A normalised AUC is a fraction even when it is out of range.
            unit = "fraction" if key.startswith("nauc") else unit_of_fraction(value.number, -1)
            yield to_score(
                value,
                system,
                setting,
                prefix + key,
                unit=None if key in _ERRORS else unit,
                lower_is_better=False if key == "main_score" else None,
                standard_error=scores[f"{key}_stderr"].number,
            )


def write(gathered: list[TaskScore], notes: list[str]) -> dict[str, str]:
    note_dropped(gathered, notes, "verdict", "source", "date", "direction", "dataset", "evaluator")
    files: dict[str, Json] = {}
    for found in numeric_only(gathered, notes):
        score, setting = found.score, found.score.setting
        model, _, revision = score.system.partition(" @ ")
        folder = f"{_file_name(model.replace('/', '__'))}/{_file_name(revision or 'no_revision_available')}"
        files.setdefault(f"{folder}/{_META}", {"name": model, "revision": revision or None})
        empty: Json = {
            "dataset_revision": setting.get("version", ""),
            "task_name": found.task.name,
            "mteb_version": None,
            "evaluation_time": None,
            "scores": {},
        }
        task = files.setdefault(f"{folder}/{_file_name(found.task.name)}.json", empty)
        rows = task["scores"].setdefault(setting.get("split", "unknown"), [])
        entries = (f"{key} {value}" for key, value in found.protocol.items())
        subset = ", ".join([setting.get("subset", "default"), *entries])
        row = next((r for r in rows if r["hf_subset"] == subset and score.metric not in r), None)
        if row is None:
            rows.append(row := {"hf_subset": subset, "languages": [_UNDETERMINED]})
        fraction = convert(score.value or 0, score.unit, "fraction")
        row[score.metric] = fraction if proportion_scale(score.unit) == 100 else found.number
        if score.uncertainty is not None:
            row[f"{score.metric}_stderr"] = convert(score.uncertainty, score.unit, "fraction")
    guessed: dict[str, None] = {}
    for file in files.values():
        for row in (row for rows in file.get("scores", {}).values() for row in rows):
            metrics = [key for key in row if key not in _NOT_SCORES and not key.endswith("_stderr")]
            if "main_score" not in row and len(metrics) > 1:
                guessed[f"{metrics[0]} for {file['task_name']}"] = None
            row.setdefault("main_score", list(row.values())[2])
    if guessed:
        notes.append(
            "MTEB ranks by a main_score, which these scores do not name, so the first metric is "
            f"used: {', '.join(list(guessed)[:5])}. Correct it if the task has another."
        )
    notes.append(
        "MTEB has no units, and reads every score as a fraction: percent was converted, and "
        "other scores are unchanged. A protocol is in the subset's name."
    )
    return {name: dumps(data) for name, data in files.items()}


def _file_name(name: str) -> str:
    """A name that has to change gets a hash of the original, so that no two share a file."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip(".")[:100]
    return plain if plain == name != "model_meta" else f"{plain}-{text_hash(name)[:6]}"
