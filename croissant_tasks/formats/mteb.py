"""MTEB's file for one task, in its old and its new layout. Only its folder names the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..base.digests import text_hash
from ..base.json_text import Json, Number, dumps
from ..base.units import convert, proportion_scale
from ..results.model import ReportedScore, Setting, System, Task
from ..results.numbers import read_number
from ..results.scale import exceeds_one, unit_of_fraction
from .collect import TaskScore, note_dropped, numeric_only
from .json_yaml import Part, read_json
from .model import Found, Given, LeftOut, imported_id, is_absent, iso_date, protocol, to_score
from .settings import DESCRIPTIVE, revision, unknown

PATTERNS = ("*.json",)

_META = "model_meta.json"
_MAX_NESTING = 4
_UNDETERMINED = "und-Zyyy"
# The words in the names of MTEB's metrics that are out of 1.
_PROPORTION = re.compile(
    r"(?<![a-z])(acc|accuracy|f1|ap|precision|recall|ndcg|map|mrr|auc|hit_rate|v_measures?|ami|nmi|ari"
    r"|lrap|r_cap|hamming|robustness|spearman|pearson|kendalltau|main_score)(?![a-z])",
    re.IGNORECASE,
)
# The entries of a file that are harmless or are read elsewhere.
_FILE = (
    r"(mteb_)?(dataset|task|model)_(name|revision|type)|mteb_version"
    r"|scores|date|evaluation_\w+|\w*co2\w*"
)
_NOT_SCORES = ("hf_subset", "languages", "evaluation_time", "mteb_version", "kg_co2_emissions")
# In the old layout, these keys hold nested metrics. Any other key names a subset.
_SIMILARITIES = ("cos_sim", "cosine", "euclidean", "manhattan", "dot", "max", "similarity")


def read(path: Path, given: Given) -> Iterator[Found]:
    if path.name == _META:
        yield LeftOut("a model's details, apart from its name, revision and experiment")
        return
    top, system = read_json(path), _system(path.absolute())
    name = (top["mteb_dataset_name"] or top.need("task_name")).text
    version = revision(top["mteb_version"].text)
    is_old = top["mteb_dataset_name"] and not top["scores"]
    splits = [key for key, part in top.items() if is_old and isinstance(part.data, dict)]
    settings = {
        key: value
        for key, value in unknown(top, f"{DESCRIPTIVE}|{_FILE}").items()
        if key not in splits
    }
    shared = Setting(
        Task(imported_id("mteb", name), name),
        version=revision(top["dataset_revision"].text),
        harness="mteb",
        date=iso_date(top["date"]),
        description=f"Scored with mteb {version}." if version else None,
        harness_version=version,
    )
    for split, subset, scores in _old_layout(top) if is_old else _new_layout(top):
        own = {key: part.plain() for key, part in _not_numbers(scores) if _is_setting(key, part)}
        setting = shared._replace(split=split, subset=subset, protocol=protocol(settings | own))
        yield from _metrics(scores, "", system, setting)


def _not_numbers(scores: Part) -> Iterator[tuple[str, Part]]:
    return (
        (key, scores[key]) for key, data in scores.mapping().items() if type(data) is not Number
    )


def _is_setting(key: str, value: Part) -> bool:
    """Among a subset's scores, a flag or a word can only be a setting."""
    if not isinstance(value.data, str | bool) or key in _NOT_SCORES or key.endswith("_stderr"):
        return False
    return read_number(value.text)[0] is None and not is_absent(value.text)


def _system(path: Path) -> System:
    if (path.parent / _META).is_file():
        meta = read_json(path.parent / _META)
        experiment = protocol({k: v.plain() for k, v in meta["experiment_kwargs"].items()})
        version = " ".join(filter(None, (revision(meta["revision"].text), experiment)))
        return System(meta["name"].text or None, version or None)
    model = path.parent.parent.name
    return (
        System(model.replace("__", "/"), revision(path.parent.name)) if "__" in model else System()
    )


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
    """Nearly all values are plain numbers, and making a `Part` of each would be slow."""
    data = scores.mapping()
    plain = {key: v for key, v in data.items() if type(v) is Number and abs(v) < 1e300}
    numbers = {
        k: plain[k] if k in plain else _value(scores, k).number
        for k in data
        if k not in _NOT_SCORES
    }
    units, ordinary = _units(numbers), _kinds(tuple(numbers)).ordinary
    for key in numbers:
        if key in ordinary and key in plain:
            yield ReportedScore(system, setting, prefix + key, plain[key].text, units[key])
            continue
        if key.endswith("_stderr"):
            continue
        value = _value(scores, key)
        if value.data is not data[key]:
            yield LeftOut("the p-value of a correlation", value)
        if key == "scores_per_experiment":
            yield LeftOut("the single experiments behind a mean", value)
        elif key.endswith("_threshold"):
            yield LeftOut("a threshold, which is not a score", value, metric=prefix + key)
        elif isinstance(value.data, dict) and prefix.count(".") < _MAX_NESTING:
            yield from _metrics(value, f"{prefix}{key}.", system, setting)
        elif _is_setting(key, value):
            if prefix:
                yield LeftOut("a word or flag among nested scores", value, prefix + key)
        else:
            yield to_score(
                value,
                system,
                setting,
                prefix + key,
                unit=units[key],
                lower_is_better=False if key == "main_score" else None,
                standard_error=scores[f"{key}_stderr"].number,
            )


def _value(scores: Part, key: str) -> Part:
    """Some releases wrote a correlation as SciPy returns it, in a pair with its p-value."""
    value = scores[key]
    is_pair = key in ("pearson", "spearman") and isinstance(value.data, list)
    return next(iter(value)) if is_pair and len(value.data) == 2 else value


def _units(numbers: dict[str, float | None]) -> dict[str, str | None]:
    """MTEB writes fractions, but only of the metrics that have a scale."""
    bounded, unbounded, _ = _kinds(tuple(numbers))
    units: dict[str, str | None] = dict.fromkeys(numbers)
    if not exceeds_one(numbers[key] for key in bounded if key != "main_score"):
        units |= {key: unit_of_fraction(numbers[key], -1) for key in bounded}
        units |= dict.fromkeys(unbounded, "fraction")
    # The main score is a copy of another, and has its unit.
    main = numbers.get("main_score")
    twins = {units[key] for key, value in numbers.items() if value == main and key != "main_score"}
    return units | ({"main_score": twins.pop()} if len(twins) == 1 else {})


class _Kinds(NamedTuple):
    bounded: list[str]
    unbounded: list[str]
    # The keys that name a score with no direction and no standard error.
    ordinary: set[str]


@lru_cache(maxsize=256)
def _kinds(keys: tuple[str, ...]) -> _Kinds:
    # A normalised AUC and R² are on the scale of fractions even when they are out of range.
    unbounded = [key for key in keys if key.startswith("nauc") or key == "r2"]
    bounded = [key for key in keys if key not in unbounded and _is_proportion(key)]
    special = {"", "main_score", "scores_per_experiment"}
    special.update(key.removesuffix("_stderr") for key in keys if key.endswith("_stderr"))
    ordinary = {key for key in keys if not key.endswith(("_stderr", "_threshold"))} - special
    return _Kinds(bounded, unbounded, ordinary)


def _is_proportion(metric: str) -> bool:
    return bool(_PROPORTION.search(metric)) and not metric.endswith("_threshold")


def write(gathered: list[TaskScore], notes: list[str]) -> dict[str, str]:
    note_dropped(
        gathered, notes, "verdict", "source", "date", "direction", "dataset", "evaluator", "seed"
    )
    files: dict[str, Json] = {}
    for found in numeric_only(gathered, notes):
        score, setting = found.score, found.score.setting
        model, _, version = score.system.partition(" @ ")
        folder = f"{_file_name(model.replace('/', '__'))}/{_file_name(version or 'no_revision_available')}"
        files.setdefault(f"{folder}/{_META}", {"name": model, "revision": version or None})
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
