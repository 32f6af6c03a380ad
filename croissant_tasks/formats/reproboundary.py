"""A release of ReproBoundary: a task and a draft contract for each project, and its leaderboard."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base import units
from ..base.json_text import Json
from ..catalog.release import SUMS, check_sums, hash_error
from ..errors import InputError
from ..results.model import Setting, System, Task
from ..tables.cells import Cells
from ..tables.reader import read_table
from .csv.cells import plain_digits
from .json_yaml import Part, read_json
from .model import (
    EVERY_METRIC,
    Described,
    Found,
    Given,
    LeftOut,
    Within,
    imported_id,
    named_dataset,
    problem,
    protocol,
    stated_only,
    to_score,
)
from .settings import DESCRIPTIVE, unknown, variant

PATTERNS = ()

_CONTRACT = "TARGET_EVALUATION.json"
_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
# The words in a leaderboard's row that are harmless or are read elsewhere.
_ROW = rf"{DESCRIPTIVE}|model|agent|framework|(\w+_)?(id|name|label)"
_LOWER_IS_BETTER = dict.fromkeys(("time_hours", "exploit_rate", "unresolved"), True)
_LOWER_IS_BETTER |= dict.fromkeys(
    ("execution", "execution_success", "delivery", "replay_match", "strict_success"), False
)


@dataclass(frozen=True)
class _Release:
    folder: Path
    # None where the release has no SHA256SUMS.
    listed: dict[str, str] | None

    def file(self, path: Path) -> Path:
        if self.listed is not None and path.relative_to(self.folder).as_posix() not in self.listed:
            raise InputError(f"{path} is not listed in {SUMS}.")
        return path

    def rows(self, path: Path) -> list[dict[str, str]]:
        table = read_table(self.file(path), ["project_id"])
        table.column("project_id")
        columns = {re.sub(r"[ -]", "_", name.lower()): table.fetch(name) for name in table.names}
        columns.setdefault("project_id", table.fetch(table.find("project_id") or ""))
        cells = map(Cells, columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]

    def require(self, name: str, digest: str | None, where: str) -> None:
        if digest and (error := hash_error(self.folder, name, digest.lower())):
            raise InputError(f"{self.folder / name} {error} {where}.")


def read(path: Path, given: Given) -> Iterator[Found]:
    inventories = sorted(path.glob("*/TASK_INVENTORY*.csv"))
    if not inventories or not (path / "evaluators").is_dir():
        raise InputError(f"{path}: a release needs a TASK_INVENTORY file and evaluators/.")
    listed, errors = check_sums(path) if (path / SUMS).is_file() else (None, [])
    if errors:
        raise InputError("\n".join(errors))
    if listed is None:
        yield LeftOut(
            f"the check of every file, as there is no {SUMS}; only contracts were checked",
            metric=EVERY_METRIC,
        )
    release, index = _Release(path, listed), path / "evaluators" / "EVALUATOR_INDEX.csv"
    evaluators = {row["project_id"]: row for row in release.rows(index)} if index.is_file() else {}
    for row in release.rows(inventories[0]):
        project = row["project_id"]
        home = f"evaluators/tasks/{project}/"
        name = home + _CONTRACT
        if not re.fullmatch(r"\w[\w.-]*", project) or not os.path.isfile(path / name):
            raise InputError(f"{inventories[0]}: the project {project} has no {_CONTRACT}.")
        release.require(name, row.get("target_contract_sha256"), inventories[0].name)
        release.require(name, evaluators.get(project, {}).get("contract_sha256"), index.name)
        contract = read_json(release.file(path / name))
        for scope in contract["reduced_reproduction"]["data_scopes"]:
            if ids := scope["selected_ids_path"]:
                release.require(home + ids.text, scope["selected_ids_sha256"].text, _CONTRACT)
        yield Within(contract.path, _project(row, contract))
    boards = [*path.glob("results/LEADERBOARD*.json"), *path.glob("data/leaderboard.json")]
    for board in sorted(boards):
        yield Within(board, _leaderboard(read_json(release.file(board))))
    yield LeftOut(
        "policies, helper files and hashes of unpublished files; no tolerance is stated, so none is set"
    )
    if (folder := path / "trajectories").is_dir():
        yield LeftOut("the trajectory index, which gives no verdict for a run", str(folder))


def _project(row: dict[str, str], top: Part) -> Iterator[Found]:
    plan, data, metric = top["reduced_reproduction"], top["dataset"], top.need("primary_metric")
    task, name = imported_id("reproboundary", row["project_id"]), metric.need("name").text
    lower = {"minimize": True, "maximize": False}.get(metric["direction"].text)
    targets = (scope for scope in plan["data_scopes"] if scope["is_target_evaluation_scope"].flag)
    target = next(targets, top["absent"])
    scope = {
        "dataset": named_dataset(data["official_url"].text or data["name"].text),
        "name": data["name"].text,
        "version": data["version"].text,
        "split": data["split"].text,
        # The inventory's count may be of days or splits.
        "count": _whole(target["reduced_sample_count"]) or None,
    }
    about = {
        "citation": row.get("paper_title"),
        "keywords": row.get("screening_domain", "").replace("_", " "),
    }
    described = problem(task, top["task"].text or row["project_id"], scope, {name: lower}, **about)
    yield Described(described)

    reduced = _reductions(row, plan)
    stated_scale = "paper" if row.get("scale_class") else None
    code = {
        "@type": "SoftwareSourceCode",
        "codeRepository": row.get("repository_url"),
        "revision": row.get("repository_commit"),
    }
    code = stated_only(code) if row.get("repository_url") else {}
    value, scorer = _reference(row.get("reference_value", "")), top["evaluator"]
    if units.decimal(value) is None:
        yield LeftOut("a reference value that is missing or not a number", top)
    reference = {
        "value": value,
        "unit": metric["unit"].text,
        "scale": "paper",
        "source": row.get("paper_title"),
    }
    evaluator: Json = {
        "@type": "Evaluator",
        "name": scorer["name"].text,
        "description": metric["definition"].text,
        "url": scorer["source_url"].text,
        "metric": name,
        "unit": metric["unit"].text,
        "lowerIsBetter": lower,
        "version": scorer["version"].text,
    }
    if command := _words(scorer["command"]):
        evaluator["implementation"] = {"@type": "SoftwareSourceCode", "command": command}
    settings = {
        "id": plan["protocol_id"].text,
        "release": top["provenance"]["contract_release"].text,
        "amendment": top["contract_amendment"]["amendment_id"].text,
        "seeds": top["reference_setting"]["seed_aggregation"].text,
    }
    contract = {
        "@id": task + "-contract",
        "@type": "Contract",
        "name": top["reference_setting"]["model_and_method"].text or row["project_id"],
        "description": plan["objective"].text,
        **about,
        "task": task,
        "dataScope": described.get("dataScope"),
        "implementation": code,
        "stages": _stages(plan["pipeline_stages"]),
        "budget": _budget(plan["resource_envelope"]),
        "evaluator": stated_only(evaluator),
        "referenceScore": None if units.decimal(value) is None else stated_only(reference),
        "protocol": stated_only(settings),
        "scale": "bounded" if reduced else stated_scale,
        "reduced": reduced,
        "ambiguities": [_ambiguity(found) for found in plan["ambiguity_resolutions"]],
    }
    yield Described(stated_only(contract))


def _reference(cell: str) -> str:
    """The release writes thousands with commas."""
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", cell)
    return cell.replace(",", "") if is_grouped else plain_digits(cell)


def _whole(part: Part) -> int | None:
    number = part.number
    return int(number) if number is not None and number >= 0 and number % 1 == 0 else None


def _words(command: Part) -> list[str]:
    return [word.text for word in command.as_list()]


def _reductions(row: dict[str, str], plan: Part) -> list[Json]:
    """Full-scale and reduced contracts look the same, so only the inventory tells them apart."""
    if row.get("scale_class") == "full_scale":
        return []
    pairs = [
        (p["name"].text, p["original_value"].plain(), p["reduced_value"].plain(), p["unit"].text)
        for stage in plan["stage_budgets"]
        for p in stage["parameters"]
    ]
    pairs = [p for p in pairs if p[1] != p[2] and all(isinstance(n, int | float) for n in p[1:3])]
    if not pairs and row.get("scale_class"):
        pairs = [("scale", row.get("original_scale"), row.get("frozen_scale"), "")]
    keys = ("name", "original", "bounded", "unit")
    return [stated_only(dict(zip(keys, pair, strict=True))) for pair in pairs]


def _stages(stages: Part) -> list[Json]:
    """Artifact lists mix paths with prose. The prose goes into the description."""
    found: list[Json] = []
    delivered: set[str] = set()
    for stage in stages:
        inputs = [each.text for each in stage["input_artifacts"]]
        outputs = [each.text for each in stage["output_artifacts"]]
        needs = [name for name in inputs if name in delivered]
        delivers = [n for n in dict.fromkeys(outputs) if _PATH.fullmatch(n) and n not in delivered]
        delivered.update(delivers)
        notes = [f"{stage['name'].text}."] if stage["name"] else []
        notes += [f"Also reads: {name}." for name in inputs if name not in needs]
        notes += [f"Also writes: {name}." for name in outputs if name not in delivers]
        own = {
            "name": stage.need("stage_id").text,
            "description": " ".join(notes),
            "command": _words(stage["official_entrypoint"]),
        }
        found.append(stated_only({**own, "needs": needs, "delivers": delivers}))
    return found


def _budget(envelope: Part) -> Json:
    def amount(key: str, form: str) -> str | None:
        return form.format(envelope[key].text) if (envelope[key].number or 0) > 0 else None

    return stated_only(
        {
            "wallTime": amount("wall_time_seconds", "PT{}S"),
            "cpus": _whole(envelope["cpu_cores"]) or None,
            "gpus": _whole(envelope["gpu_count"]),
            "gpuModel": envelope["gpu_model_class"].text,
            "memory": amount("memory_gb", "{} GB"),
            "storage": amount("storage_gb", "{} GB"),
        }
    )


def _ambiguity(found: Part) -> Json:
    gap = found["paper_or_repository_behavior"].text or found.need("aspect").text
    texts = {
        "name": found["aspect"].text,
        "gap": gap,
        "resolution": found["frozen_resolution"].text,
    }
    return stated_only({**texts, "impact": found["impact"].text})


def _leaderboard(top: Part) -> Iterator[Found]:
    task = Task(imported_id("reproboundary", "ReproBoundary"), "ReproBoundary", ("reproduction",))
    for row in top["rows"]:
        name = f"{row.need('model').text} with {(row['agent'] or row['framework']).text}"
        words = unknown(row, _ROW)
        words = {
            k: v for k, v in words.items() if isinstance(v, str | bool) and row[k].number is None
        }
        system = System(name, variant(words) or None)
        settings = {"tasks": row["denominator"].number, "frozen": top["freeze_date"].text}
        setting = Setting(task, protocol=protocol(settings), source=top.path.name)
        for metric, value in row.items():
            if value.number is not None and metric not in ("rank", "denominator"):
                unit = "runs" if row["denominator"] else None
                lower = _LOWER_IS_BETTER.get(metric)
                yield to_score(value, system, setting, metric, unit=unit, lower_is_better=lower)
