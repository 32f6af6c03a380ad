"""A small benchmark to test with, and builders for its cards and files."""

import hashlib
import json
import os
import sys
from pathlib import Path
from urllib.parse import quote

from click.testing import CliRunner
from mlcroissant._src.core.rdf import make_context

import croissant_tasks as ct
from croissant_tasks.cards.edit import sealed
from croissant_tasks.cli.main import ct as command

CONTEXT = "https://w3id.org/croissant-tasks/v1"
LAB = "https://lab.example/"
CT = [sys.executable, "-m", "croissant_tasks"]

# The rule "x above 5 is big" is right for 007, 7 and NA, and wrong for the last: 3 of 4.
ROWS = """id,x,size,split
a,1,small,train
b,9,big,train
007,2,small,test
7,8,big,test
NA,7,big,test
d,6,small,test
"""
# The same rule as PREDICT, written independently.
OTHER_WAY = """
import csv, json, os, pathlib
lines = pathlib.Path(os.environ["CT_DATA"]).read_text().splitlines()
with open("predictions.csv", "w", newline="") as handle:
    writer = csv.DictWriter(handle, ["id", "prediction"])
    writer.writeheader()
    for r in map(json.loads, lines):
        writer.writerow({"id": r["id"], "prediction": ["small", "big"][r["x"] >= 6]})
"""
PREDICT = """
import json, os
rows = [json.loads(line) for line in open(os.environ["CT_DATA"])]
with open("predictions.csv", "w") as out:
    out.write("id,prediction\\n")
    for row in rows:
        out.write(f"{row['id']},{'big' if row['x'] > 5 else 'small'}\\n")
"""


def installed():
    """An environment in which `ct` and the engines are on the PATH."""
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def cli(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(data if isinstance(data, str) else json.dumps(data, indent=2))
    return path


def edit(path, change):
    data = json.loads(path.read_text())
    change(data)
    return write(path, data)


def forge(folder, change=lambda record: None):
    """Edits a run's record and redoes every hash, as a careful cheat would."""
    record = json.loads((folder / "run.jsonld").read_text())
    change(record)
    stages = record.get("stageRecords", [])
    for file in record["files"] + [f for s in stages for f in s.get("generated", [])]:
        if (folder / file["path"]).is_file():
            file["sha256"] = hashlib.sha256((folder / file["path"]).read_bytes()).hexdigest()
    sealed(record, None).save(folder / "run.jsonld")


def statuses(verdict):
    """The verdict, and each axis that does not pass."""
    others = {name: axis.status for name, axis in verdict.axes.items() if axis.status != "pass"}
    return verdict.verdict, others


def dataset(folder, rows, types, name="data"):
    write(folder / f"{name}.csv", rows)
    file = {"@id": f"{name}.csv"}
    digest = hashlib.sha256(rows.encode()).hexdigest()
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"items/{column}",
            "name": column,
            "dataType": f"sc:{kind}",
            "source": {"fileObject": file, "extract": {"column": column}},
        }
        for column, kind in types.items()
    ]
    where = {"contentUrl": f"{name}.csv", "encodingFormat": "text/csv", "sha256": digest}
    metadata = {
        "@context": make_context(),
        "@type": "sc:Dataset",
        "name": "Sizes",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "license": "CC0-1.0",
        "version": "1.0.0",
        "citeAs": "A test fixture.",
        "datePublished": "2026-01-01",
        "distribution": [{"@type": "cr:FileObject", **file, **where}],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "items", "field": fields}],
    }
    return write(folder / f"{name}.json", metadata)


def code(folder="code", *command):
    words = list(command or ["python", "predict.py"])
    return {"@type": "SoftwareSourceCode", "codeRepository": folder, "command": words}


class Project:
    """A dataset, a problem, some code and a draft contract, in one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.out = folder.parent / "run"
        types = {"id": "Text", "x": "Integer", "size": "Text", "split": "Text"}
        self.dataset = dataset(folder, ROWS, types)
        fields = [{"@type": "Field", "name": n, "dataType": "Text"} for n in ("id", "prediction")]
        self.evaluator = {"metric": "accuracy", "idField": "id", "truthField": "size"}
        self.evaluator |= {"unit": "fraction", "lowerIsBetter": False}
        self.scope = {"dataset": "data.json", "recordSet": "items", "split": "test"}
        self.problem = self.card(
            "sizes",
            "TaskProblem",
            dataScope=self.scope,
            evaluator=self.evaluator,
            output={"@type": "OutputSpec", "schema": {"@type": "RecordSet", "field": fields}},
        )
        self.program(PREDICT)
        self.contract()

    def card(self, name, kind, **content):
        head = {
            "@context": CONTEXT,
            "@id": LAB + name,
            "@type": kind,
            "name": name,
            "license": "MIT",
        }
        body = {key: value for key, value in {**head, **content}.items() if value is not None}
        return write(self.folder / f"{name}.jsonld", body)

    def program(self, text, folder="code"):
        write(self.folder / folder / "predict.py", text)

    def contract(self, name="claim", **changes):
        content = {
            "task": LAB + "sizes",
            "implementation": code(),
            "budget": {"wallTime": "PT1M", "cpus": 1, "memory": "500 MB", "storage": "10 MB"},
            "referenceScore": {
                "value": 75,
                "unit": "percent",
                "tolerance": "rounding",
                "source": "T1",
            },
        }
        self.path = self.card(name, "Contract", **{**content, **changes})
        return self.path

    def solution(self, name, program, **content):
        self.program(program, name)
        return self.card(
            name, "TaskSolution", isBasedOn=LAB + "sizes", implementation=code(name), **content
        )

    def frozen(self, **changes):
        ct.freeze(self.contract(**changes))
        return self.path

    def run(self, program=None, options=None, **changes):
        if program:
            self.program(program)
        return ct.run(self.frozen(**changes), self.out, **(options or {}))

    def verdict(self, **options):
        return ct.verify(self.out, **{"contract": self.path, **options})


def evaluation():
    """A problem, a solution and its scores in upstream's style, with nothing to find fault with."""
    results = [
        {"@type": "cr:EvaluationResult", "cr:metric": metric, "cr:value": value}
        for metric, value in (("Accuracy", 0.91), ("Recall", 0.64))
    ]
    return {
        "@context": {"cr": "http://mlcommons.org/croissant/", "sc": "https://schema.org/"},
        "@graph": [
            {
                "@id": LAB + "spam",
                "@type": "cr:TaskProblem",
                "sc:name": "Spam",
                "cr:input": {"@id": LAB + "mail", "@type": "sc:Dataset", "sc:name": "Mail"},
                "cr:output": {"@type": "cr:OutputSpec"},
                "cr:evaluation": {
                    "@type": "cr:EvaluationSpec",
                    "cr:expectedMetric": ["Accuracy", "Recall"],
                },
            },
            {
                "@id": LAB + "bayes",
                "@type": "cr:TaskSolution",
                "sc:name": "Bayes",
                "sc:isBasedOn": {"@id": LAB + "spam"},
                "cr:implementation": {"@type": "sc:SoftwareApplication"},
                "cr:output": {"@id": LAB + "guesses", "@type": "sc:Dataset", "sc:name": "Guesses"},
            },
            {
                "@id": LAB + "scores",
                "@type": "cr:EvaluationTask",
                "sc:dateCreated": "2026-02-01",
                "cr:evaluatedSolution": {"@id": LAB + "bayes"},
                "cr:evaluationResults": results,
            },
        ],
    }


def reported(name, value, metric="accuracy", task="spam", result=None, **setting):
    """A solution with one score that nobody has verified."""
    said = repr((value, metric, task, result, setting))
    own = f"{LAB}{quote(name, safe='')}-{hashlib.sha256(said.encode()).hexdigest()[:6]}"
    results = {"@type": "EvaluationResult", "metric": metric, "value": value, **(result or {})}
    evaluated = {"@type": "EvaluationTask", "evaluatedSolution": own, "evaluationResults": results}
    return ct.Card.from_dict(
        {
            "@id": own,
            "@type": "TaskSolution",
            "name": name,
            "isBasedOn": LAB + task,
            "implementation": {"@type": "SoftwareApplication"},
            "evaluation": {**evaluated, **setting},
        }
    )


def ranking(board):
    return [(entry.rank, entry.system, entry.value) for entry in board.entries]
