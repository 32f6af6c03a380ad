"""`ct new`: starts a card. It fills in what a dataset or another card gives, and marks the rest TODO."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..base import resources
from ..base.digests import file_hash
from ..base.json_text import Json
from ..base.paths import is_local
from ..base.suggestions import did_you_mean
from ..cards.card import Card
from ..cards.metrics import find_metric, metric_plugin, metrics
from ..cards.model.contract import Contract
from ..cards.model.view import About
from ..cards.resolver import CardLike, CatalogPath, Resolver, several
from ..cards.vocabulary import ROW
from ..contracts.resolve import resolve
from ..datasets.dataset import field_type
from ..datasets.profile import DatasetProfile, link_to
from ..errors import CroissantTasksError
from ..jsonld.namespaces import CONTEXT_URL
from .model_claims import claim_of, declared_models

KINDS = ("dataset", "problem", "solution", "evaluator", "contract")
# The metrics whose predictions are lists, and those whose predictions are real numbers.
_OF_LISTS = "set_f1 multiset_f1 ndcg mrr recall_at_k pass_at_k avg_at_k iou box_accuracy".split()
_OF_FLOATS = "roc_auc average_precision log_loss mse rmse mae r2 pearson spearman".split()
# The kinds of card that each option is for, and the option that it needs beside it.
_KINDS_OF = {
    "dataset": ("dataset", "problem"),
    **dict.fromkeys(("columns", "format"), ("dataset",)),
    **dict.fromkeys(("hold_out", "split", "train_split", "record_set", "train_rows"), ("problem",)),
    **dict.fromkeys(("extract", "metric", "truth"), ("problem", "evaluator")),
    **dict.fromkeys(("task", "model"), ("solution", "contract")),
    **dict.fromkeys(("solution", "outputs", "claim"), ("contract",)),
}
_NEEDS = dict.fromkeys(("split", "train_split", "record_set", "train_rows"), "dataset")
_NEEDS["claim"] = "model"
# Version 0.1.0 took these anywhere, so programs may still pass them.
_ONLY_WARNED = ("metric", "truth", "record_set", "train_rows")

_log = logging.getLogger("croissant_tasks")


def new_card(
    kind: str,
    out: Path | str | None = None,
    *,
    id: str | None = None,
    name: str | None = None,
    description: str | None = None,
    license: str | None = None,
    dataset: CardLike | None = None,
    record_set: str | None = None,
    truth: str | None = None,
    train_rows: int | None = None,
    metric: str | None = None,
    task: CardLike | None = None,
    reproduces: bool = False,
    solution: CardLike | None = None,
    catalog: CatalogPath = None,
    hold_out: bool = False,
    outputs: Path | str | None = None,
    extract: Sequence[str] = (),
    models: Sequence[str] = (),
    claim: str | None = None,
    split: str | None = None,
    train_split: str | None = None,
    columns: str | Sequence[str] = (),
    format: str | None = None,
) -> Card:
    """Makes a dataset, problem, solution, evaluator or contract. `out` must not exist yet.

    For a new dataset, `dataset` is a table or a folder of media: `columns` names a table's columns if
    it has no header, and `format` is that of a field's own file, such as "squad". For a new problem,
    it is a Croissant file, or an address from which one is fetched and saved beside `out`: `split` is
    the split to score, and `train_split` the one to train on. With `reproduces`, a solution says that
    it implements the method of the contract that is given as `task`.
    With `hold_out`, a problem gives solutions the scored records without their truth. With `outputs`,
    a path or an address, a contract accepts outputs and names these as its own. `extract` gives
    the steps of a problem's or evaluator's extraction. `models` are those of a solution or contract. A
    contract takes its reference from the first one's model card: the claim with the words `claim`.
    """
    if kind not in KINDS:
        raise CroissantTasksError(f'A new card is one of {", ".join(KINDS)}, not "{kind}".')
    _require_fitting(
        kind,
        dataset=dataset, task=task, solution=solution, hold_out=hold_out, outputs=outputs,
        extract=extract, model=models, claim=claim, split=split, train_split=train_split,
        columns=columns, format=format, metric=metric, truth=truth, record_set=record_set,
        train_rows=train_rows,
    )  # fmt: skip
    path = Path(out) if out else None
    if path and path.exists():
        raise CroissantTasksError(f"{path} exists. Name another file.")
    if metric and not find_metric(metric)[0] and not metric_plugin(metric):
        hint = did_you_mean(metric, metrics(), f"Built in: {', '.join(metrics())}.")
        raise CroissantTasksError(f'There is no metric "{metric}". {hint}')
    for step in several(extract):
        from ..scoring.extract import parse_step

        parse_step(step)
    resolver, folder = Resolver(catalog), path.parent if path else Path()
    problem = resolver.open_task(task) if task else None
    if problem and problem.kind != "problem" and (kind, problem.kind) != ("solution", "contract"):
        raise CroissantTasksError(f"{task} is a {problem.kind} card, not a problem.")
    if reproduces and (kind, problem and problem.kind) != ("solution", "contract"):
        raise CroissantTasksError("--reproduces is for a solution, with a contract as its --task.")
    table = Path(dataset) if isinstance(dataset, os.PathLike | str) else None
    if kind == "dataset":
        body = _dataset(dataset, folder, columns, format)
    elif kind == "problem":
        described = _croissant_file(dataset, resolver, folder) if dataset else None
        choices = record_set, truth, train_rows, (split, train_split)
        profile = DatasetProfile(described, *choices) if described else None
        body = _problem(profile, truth, metric, folder)
        if hold_out or (profile and profile.dataset.media_fields(profile.record_set)):
            body["dataScope"]["heldOut"] = True
        elif profile and "trainingData" not in body:
            _log.warning(
                "With no training data, solutions get the scored records with their labels. "
                'To hold the labels out, pass --hold-out, or add "heldOut": true to "dataScope".'
            )
    elif kind == "evaluator":
        settings = _evaluator(metric or "accuracy", "id", truth)
        body = {"@type": "Evaluator", "name": "TODO: a name", **settings}
    elif kind == "solution":
        body = _solution(link_to(problem, folder)) | {"implementation": _code(folder)}
        if problem and problem.kind == "contract":
            body |= {"reproduces": body["isBasedOn"]} if reproduces else {}
            body["isBasedOn"] = resolver.target_id(problem, problem.read(Contract).task or "TODO")
    else:
        body = _contract(problem, resolver.open(solution) if solution else None, folder)
        if outputs:
            source = os.path.relpath(outputs, folder) if is_local(str(outputs)) else outputs
            body |= {"accepts": "outputs", "outputs": {"source": source}}
            if not solution:
                del body["budget"]
    if models:
        body["models"] = declared_models(several(models), folder)
    if models and kind == "contract":
        if not (solution or outputs):
            body["implementation"] = _code(folder)
        body["budget"] = {"wallTime": "PT1H", "memory": "16 GiB", "storage": "10 GiB"}
        draft = resolve(problem, resolver) if problem else None
        body |= claim_of(body["models"][0], folder, claim, draft)
    if extract:
        body.get("evaluator", body)["extract"] = list(several(extract))
        if kind == "problem":
            body["output"]["schema"]["field"][-1]["dataType"] = "Text"
    if kind == "dataset" and table and table.is_dir():
        table = folder / body["distribution"][0]["contentUrl"]
    own_id = id or _default_id(kind, table if kind == "dataset" else path, problem)
    given = {"name": name, "description": description, "license": license}
    body |= {key: value for key, value in given.items() if value}
    body |= {"url": own_id} if kind == "dataset" else {}
    card = Card.from_dict({"@context": CONTEXT_URL, "@id": own_id, **body}, path)
    if path:
        card.save(path)
    return card


def _require_fitting(kind: str, **options: object) -> None:
    """Refuses an option that this kind of card has no use for."""
    for name in filter(options.get, options):
        flag = "--from" if name == "format" else "--" + name.replace("_", "-")
        if kind not in _KINDS_OF[name]:
            cause = f"it is for a new {' or '.join(_KINDS_OF[name])}"
        elif name in _NEEDS and not options[_NEEDS[name]]:
            cause = f"it goes with --{_NEEDS[name]}"
        else:
            continue
        if name not in _ONLY_WARNED:
            raise CroissantTasksError(f"{flag} cannot be used here: {cause}.")
        _log.warning("%s is ignored: %s.", flag, cause)
    if options["columns"] and options["format"]:
        raise CroissantTasksError("Give --columns or --from, not both.")


def _dataset(
    data: CardLike | None, folder: Path, columns: str | Sequence[str], standard: str | None
) -> Json:
    from ..datasets.from_address import is_remote
    from ..datasets.from_media import media_dataset
    from ..datasets.from_table import dataset_card

    if not isinstance(data, os.PathLike | str):
        raise CroissantTasksError('Name a table or a folder of media: "ct new dataset data.csv".')
    if is_remote(data):
        raise CroissantTasksError(
            'Save the table first. For a hub\'s dataset, run "ct new problem --dataset URL".'
        )
    if not os.path.isdir(data):
        names = [n.strip() for n in columns.split(",")] if isinstance(columns, str) else columns
        return dataset_card(Path(data), folder, names or (), standard)
    if columns or standard:
        raise CroissantTasksError("--columns and --from are for a file, not a folder.")
    return media_dataset(Path(data), folder)


def _croissant_file(dataset: CardLike, resolver: Resolver, folder: Path) -> Card:
    from ..datasets.from_address import croissant_at, is_remote
    from ..datasets.from_table import TABLE_SUFFIXES

    if is_remote(dataset):
        return resolver.open(croissant_at(str(dataset), resolver, folder))
    if isinstance(dataset, os.PathLike | str) and Path(dataset).suffix.lower() in TABLE_SUFFIXES:
        raise CroissantTasksError(
            f'{dataset} needs a Croissant file first: "ct new dataset {dataset} --out '
            'metadata.json".'
        )
    return resolver.open(dataset)


def _default_id(kind: str, file: Path | None, problem: Card | None) -> str:
    """The file's name, under the same prefix as the user's own problem."""
    stem = file.stem if file else kind
    if file and kind == "dataset":
        # Many different tables are named data.csv.
        stem = f"{stem}-{file_hash(file)[:12]}"
    elif file and kind == "solution":
        # Solutions tend to have a folder each, and the same file name.
        stem = f"{file.parent.resolve().name}-{stem}"
    prefix, task = "https://example.org", (problem and problem.id) or ""
    if "/" in task and not task.startswith(resources.CATALOG_PREFIX):
        prefix = task.rpartition("/")[0]
    return prefix + "/" + re.sub(r"[^\w.-]+", "-", stem, flags=re.ASCII)


def _evaluator(metric: str, key: str | None, truth: str | None) -> Json:
    known = find_metric(metric)[0]
    return {
        "metric": metric,
        **({"idField": key} if key else {}),
        "truthField": truth or "TODO: the field that holds the right answer",
        "predictionField": "prediction",
        "unit": known.unit if known else "TODO: the unit",
        "lowerIsBetter": bool(known and known.lower_is_better),
    }


def _problem(
    profile: DatasetProfile | None, truth: str | None, metric: str | None, folder: Path
) -> Json:
    name, license, key_type, answer_type = "TODO: a name", None, "Text", "Text"
    scope = {"dataset": "TODO", "recordSet": "TODO: its record set"}
    data: Json = {"dataScope": {**scope, "split": "TODO: the split to score"}}
    key: str | None = "id"
    if profile:
        about, fields = profile.card.read(About), profile.fields
        key, truth, license = profile.key, profile.truth, about.license
        key_type = field_type(fields[key]) if key else "Integer"
        if truth:
            name, answer_type = f"{about.label}: predict {truth}", profile.truth_type
        else:
            truth = f"TODO: the field that holds the right answer, one of {', '.join(fields)}"
        metric = metric or profile.usual_metric()
        data = {"input": link_to(profile.card, folder), **profile.scopes(folder)}
    metric = metric or "accuracy"
    known = find_metric(metric)[0]
    answer: Json = {"@type": "Field", "name": "prediction", "dataType": answer_type}
    if known and known.id in _OF_FLOATS:
        answer["dataType"] = "Float"
    elif known and known.id in _OF_LISTS:
        answer["isArray"] = True
    outputs = [{"@type": "Field", "name": key or ROW, "dataType": key_type}, answer]
    settings = profile.evaluator_settings(metric) if profile else {}
    return {
        "@type": "TaskProblem",
        "name": name,
        "description": "TODO: what is predicted, from what, and what a solution may use",
        "license": license or "TODO: such as CC-BY-4.0",
        **data,
        "output": {"@type": "OutputSpec", "schema": {"@type": "RecordSet", "field": outputs}},
        "evaluation": {"@type": "EvaluationSpec", "expectedMetric": metric},
        "evaluator": _evaluator(metric, key, truth) | settings,
    }


def _solution(problem: str) -> Json:
    return {
        "@type": "TaskSolution",
        "name": "TODO: a name",
        "description": "TODO: the method",
        "license": "TODO: such as Apache-2.0",
        "isBasedOn": problem,
    }


def _code(folder: Path) -> Json:
    code = {
        "@type": "SoftwareSourceCode",
        "codeRepository": ".",
        "command": ["python", "predict.py"],
    }
    has_requirements = (folder / "requirements.txt").is_file()
    return code | ({"requirements": "requirements.txt"} if has_requirements else {})


def _contract(problem: Card | None, solution: Card | None, folder: Path) -> Json:
    name = f"{solution.name} on {problem.name}" if solution and problem else None
    return {
        "@type": "Contract",
        "name": name or "TODO: the claim in a few words",
        "license": (problem and problem.read(About).license) or "TODO: such as CC-BY-4.0",
        "task": link_to(problem, folder),
        **({"solution": link_to(solution, folder)} if solution else {}),
        "budget": {"wallTime": "PT10M", "cpus": 1, "memory": "2 GiB", "storage": "1 GiB"},
    }
