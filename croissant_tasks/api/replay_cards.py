"""Writes the cards for one task of a harness's log: its dataset, task, solution and contract.

Every id is a hash of what the card says. So the same log gives the same cards on any machine, and
two systems' logs of one task give the same dataset.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from ..base.digests import file_hash
from ..base.files import write_text
from ..base.json_text import Json, dumps
from ..base.paths import slug
from ..datasets.mlcroissant_adapter import croissant_context
from ..errors import InputError
from ..formats.logs import PLAIN_UNIT, LoggedScore, LoggedTask
from ..formats.model import stated_only
from ..formats.settings import digest
from ..formats.to_cards import stub
from ..jsonld.namespaces import CONTEXT_URL, CT
from ..results.model import Task
from ..scoring.harnesses.samples import encode, output_record, truth_record

RECORDS, OUTPUTS = "records.jsonl", "outputs.jsonl"
_REPLAYED = CT + "replayed/"
# A harness may add up in single precision. A changed record is caught by its own comparison.
_MARGIN = 1e-6


@dataclass(frozen=True)
class Written:
    """A folder with the truth and the responses of a task's samples."""

    folder: Path
    fields: tuple[str, ...]
    records_hash: str


@dataclass(frozen=True)
class Cards:
    contract: Path
    solution_id: str
    # The contract, and the cards that it names by id.
    files: tuple[Path, ...]


def write_samples(task: LoggedTask, folder: Path) -> Written:
    """The truth is sorted, since the order of a log depends on how the work was shared out."""
    lines, fields = [], {"id": None, "truth": None}
    with (folder / OUTPUTS).open("wb", buffering=2**20) as outputs:
        for sample in task.samples():
            outputs.write(encode(output_record(sample)) + b"\n")
            record = truth_record(sample)
            if len(record) > 2:
                fields |= dict.fromkeys(record)
            lines.append((sample.subtask or "", len(sample.id), encode(record) + b"\n"))
    if not lines:
        raise InputError(f"{task.source}: the log has no samples of {task.setting.task.name}.")
    lines.sort()
    with (folder / RECORDS).open("wb") as records:
        records.writelines(line for _, _, line in lines)
    return Written(folder, tuple(sorted(fields)), file_hash(folder / RECORDS))


def system_name(task: LoggedTask) -> str:
    name, version, _ = task.system
    return (name or "unnamed model") + (f" ({version})" if version else "")


def write_cards(task: LoggedTask, written: Written, out: Path, about: Task) -> Cards:
    """The card for `about` is a stub, so that a catalog prefers any other card with its id."""
    name, dataset = system_name(task), _dataset(task, written)
    shared = out / _folder_name(task.setting.task.name, dataset["@id"])
    write_text(shared / "dataset.json", dumps(dataset))
    (written.folder / RECORDS).replace(shared / RECORDS)
    solution: Json = {"@type": "TaskSolution", "name": name, "isBasedOn": about.id}
    solution["implementation"] = {"@type": "SoftwareApplication", "name": name}
    solution = _identified("solution", solution)
    contract = _identified("contract", _contract(task, written, solution), dataset["@id"])
    own = shared / _folder_name(name, contract["@id"])
    cards = {
        "task": stub(Task(about.id, about.name), ()),
        "solution": solution,
        "contract": contract,
    }
    files = {own / f"{kind}.jsonld": card for kind, card in cards.items()}
    for path, card in files.items():
        write_text(path, dumps(card))
    return Cards(own / "contract.jsonld", solution["@id"], tuple(files))


def _folder_name(name: str, iri: str) -> str:
    return f"{slug(name, '-')}-{iri[-8:]}"


def _identified(kind: str, card: Json, *also: str) -> Json:
    return {"@context": CONTEXT_URL, "@id": f"{_REPLAYED}{kind}/{digest([card, *also])}", **card}


def _dataset(task: LoggedTask, written: Written) -> Json:
    name, file = task.setting.task.name, {"@id": "data"}
    fields = [
        {"@type": "cr:Field", "@id": f"records/{field}", "dataType": "sc:Text"}
        | {"source": {"fileObject": file, "extract": {"column": field}}}
        for field in written.fields
    ]
    described = {"contentUrl": RECORDS, "encodingFormat": "application/jsonlines"}
    return {
        "@context": croissant_context(),
        "@id": f"{_REPLAYED}dataset/{digest([name, written.records_hash])}",
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"{name} as logged",
        "description": "The truth of each record, as a harness's log gives it.",
        "version": "1.0.0",
        "distribution": [
            {"@type": "cr:FileObject", **file, **described, "sha256": written.records_hash}
        ],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "records", "field": fields}],
    }


def _contract(task: LoggedTask, written: Written, solution: Json) -> Json:
    setting, primary = task.setting, task.scores[0]
    others = [score for score in task.scores[1:] if score.subtask is None]
    evaluator = {
        "@type": "Evaluator",
        "harness": task.harness,
        **_metric(primary),
        "otherMetrics": list(map(_metric, others)),
        "idField": "id",
        "truthField": "truth",
        "groupField": "subtask" if "subtask" in written.fields else None,
        "clusterField": "cluster" if "cluster" in written.fields else None,
        "parameters": task.parameters,
    }
    source = " ".join(filter(None, (task.harness, setting.harness_version, "log")))
    source += f" of {setting.date}" if setting.date else ""
    return {
        "@type": "Contract",
        "name": f"{solution['name']} on {setting.task.name}",
        # SPDX's word for terms that nobody has stated.
        "license": "NOASSERTION",
        "task": solution["isBasedOn"],
        "solution": solution["@id"],
        "accepts": "outputs",
        "stages": [{"name": "predict", "delivers": OUTPUTS}],
        "dataScope": {"dataset": "../dataset.json", "recordSet": "records"},
        "evaluator": stated_only(evaluator),
        "protocol": json.loads(setting.protocol or "{}")
        | stated_only({"harness": setting.harness}),
        "referenceScore": [_reference(score, source) for score in task.scores],
    }


def _metric(score: LoggedScore) -> Json:
    unit = score.unit or PLAIN_UNIT
    return {"metric": score.metric, "unit": unit, "lowerIsBetter": bool(score.lower_is_better)}


def _reference(score: LoggedScore, source: str) -> Json:
    stated = {"metric": score.metric, "subtask": score.subtask, "value": score.value}
    tolerance = "relative" if abs(score.value) > 1 else "absolute"
    stated |= {"unit": score.unit or PLAIN_UNIT, "tolerance": tolerance, "margin": _MARGIN}
    return stated_only(stated | {"source": source})
