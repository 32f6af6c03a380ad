"""Starts new cards. What can be read from a dataset or another card is filled in; the rest is TODO."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..base import resources
from ..base.json_text import Json
from ..cards.card import Card
from ..cards.metrics import find_metric, metric_plugin, metrics
from ..cards.model.contract import Contract
from ..cards.model.evaluator import ROW
from ..cards.model.view import About
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..datasets.dataset import field_type
from ..datasets.profile import Survey, link_to
from ..errors import CroissantTasksError
from ..jsonld.namespaces import CONTEXT_URL

KINDS = ("dataset", "problem", "solution", "evaluator", "contract")
_LISTS = (
    "set_f1",
    "multiset_f1",
    "ndcg",
    "mrr",
    "recall_at_k",
    "pass_at_k",
    "avg_at_k",
    "iou",
    "box_accuracy",
)
_SCORES = (
    "roc_auc",
    "average_precision",
    "log_loss",
    "mse",
    "rmse",
    "mae",
    "r2",
    "pearson",
    "spearman",
)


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
) -> Card:
    """A dataset, problem, solution, evaluator or contract; written to `out`, which must not exist.

    `dataset` is a table for a new dataset, and a Croissant file for a new problem. With `reproduces`,
    a solution says that it implements the method of the contract that is given as `task`.
    """
    if kind not in KINDS:
        raise CroissantTasksError(f'A new card is one of {", ".join(KINDS)}, not "{kind}".')
    if (
        (dataset and kind not in ("dataset", "problem"))
        or (task and kind not in ("solution", "contract"))
        or (solution and kind != "contract")
    ):
        raise CroissantTasksError(
            "A dataset is for a problem, a task for a solution or contract, and a solution for a "
            "contract."
        )
    path = Path(out) if out else None
    if path and path.exists():
        raise CroissantTasksError(f"{path} exists. Name another file.")
    if metric and not find_metric(metric)[0] and not metric_plugin(metric):
        raise CroissantTasksError(
            f'There is no metric "{metric}". Built in: {", ".join(metrics())}.'
        )
    resolver, folder = Resolver(catalog), path.parent if path else Path()
    problem = resolver.open_task(task) if task else None
    if problem and problem.kind != "problem" and (kind, problem.kind) != ("solution", "contract"):
        raise CroissantTasksError(f"{task} is a {problem.kind} card, not a problem.")
    if reproduces and (kind, problem and problem.kind) != ("solution", "contract"):
        raise CroissantTasksError("--reproduces is for a solution, with a contract as its --task.")
    table = Path(dataset) if isinstance(dataset, os.PathLike | str) else None
    if kind == "dataset":
        from ..datasets.from_table import dataset_card

        if table is None:
            raise CroissantTasksError("Name the table with --dataset.")
        body = dataset_card(table, folder)
    elif table and table.suffix.lower() in (".csv", ".tsv", ".jsonl"):
        raise CroissantTasksError(
            f'{table} needs a Croissant file first: "ct new dataset --dataset {table} --out metadata.json".'
        )
    elif kind == "problem":
        source = Survey(resolver.open(dataset), record_set, truth, train_rows) if dataset else None
        body = _problem(source, truth, metric, folder)
    elif kind == "evaluator":
        body = {
            "@type": "Evaluator",
            "name": "TODO: a name",
            **_evaluator(metric or "accuracy", "id", truth),
        }
    elif kind == "solution":
        body = _solution(link_to(problem, folder))
        if problem and problem.kind == "contract":
            body |= {"reproduces": body["isBasedOn"]} if reproduces else {}
            body["isBasedOn"] = resolver.target_id(problem, problem.read(Contract).task or "TODO")
        if (folder / "requirements.txt").is_file():
            body["implementation"]["requirements"] = "requirements.txt"
    else:
        body = _contract(problem, resolver.open(solution) if solution else None, folder)
    # Solutions tend to have a folder each, and the same file name.
    within = f"{folder.resolve().name}-" if kind == "solution" and path else ""
    stem = re.sub(
        r"[^\w.-]+",
        "-",
        within + (table.stem if table and kind == "dataset" else path.stem if path else kind),
        flags=re.ASCII,
    )
    home = (
        problem.id
        if problem and problem.id and not problem.id.startswith(resources.CATALOG_PREFIX)
        else ""
    )
    own_id = id or f"{home.rpartition('/')[0] if '/' in home else 'https://example.org'}/{stem}"
    given = {"name": name, "description": description, "license": license}
    body |= {key: value for key, value in given.items() if value}
    body |= {"url": own_id} if kind == "dataset" else {}
    card = Card.from_dict({"@context": CONTEXT_URL, "@id": own_id, **body}, path)
    if path:
        card.save(path)
    return card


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


def _problem(source: Survey | None, truth: str | None, metric: str | None, folder: Path) -> Json:
    about = source.card.read(About) if source else None
    key, truth = (source.key, source.truth) if source else ("id", truth)
    key_type = field_type(source.fields[key]) if source and key else "Text" if key else "Integer"
    answer_type = field_type(source.fields[truth]) if source and truth else "Text"
    metric = metric or (source.usual_metric() if source else "accuracy")
    known = find_metric(metric)[0]
    answer: Json = {"@type": "Field", "name": "prediction", "dataType": answer_type}
    if known and known.id in _SCORES:
        answer["dataType"] = "Float"
    elif known and known.id in _LISTS:
        answer["isArray"] = True
    if source and not truth:
        truth = f"TODO: the field that holds the right answer, one of {', '.join(source.fields)}"
    blank = {
        "dataset": "TODO",
        "recordSet": "TODO: its record set",
        "split": "TODO: the split to score",
    }
    return {
        "@type": "TaskProblem",
        "name": f"{about.label}: predict {source.truth}"
        if about and source and source.truth
        else "TODO: a name",
        "description": "TODO: what is predicted, from what, and what a solution may use",
        "license": (about and about.license) or "TODO: such as CC-BY-4.0",
        **({"input": link_to(source.card, folder)} if source else {}),
        **(source.scopes(folder) if source else {"dataScope": blank}),
        "output": {
            "@type": "OutputSpec",
            "schema": {
                "@type": "RecordSet",
                "field": [{"@type": "Field", "name": key or ROW, "dataType": key_type}, answer],
            },
        },
        "evaluation": {"@type": "EvaluationSpec", "expectedMetric": metric},
        "evaluator": _evaluator(metric, key, truth)
        | (source.evaluator_settings(metric) if source else {}),
    }


def _solution(problem: str) -> Json:
    return {
        "@type": "TaskSolution",
        "name": "TODO: a name",
        "description": "TODO: the method",
        "license": "TODO: such as Apache-2.0",
        "isBasedOn": problem,
        "implementation": {
            "@type": "SoftwareSourceCode",
            "codeRepository": ".",
            "command": ["python", "predict.py"],
        },
    }


def _contract(problem: Card | None, solution: Card | None, folder: Path) -> Json:
    return {
        "@type": "Contract",
        "name": f"{solution.name} on {problem.name}"
        if solution and problem
        else "TODO: the claim in a few words",
        "license": (problem and problem.read(About).license) or "TODO: such as CC-BY-4.0",
        "task": link_to(problem, folder),
        **({"solution": link_to(solution, folder)} if solution else {}),
        "budget": {"wallTime": "PT10M", "cpus": 1, "memory": "2 GiB", "storage": "1 GiB"},
    }
