"""Scores an Inspect log without cards, and writes small ones in Inspect's form."""

import json
import tempfile
from pathlib import Path

from croissant_tasks.cards.model.evaluator import Evaluator
from croissant_tasks.formats.inspect_ai import log as inspect_ai
from croissant_tasks.scoring.harnesses import score_log
from croissant_tasks.scoring.harnesses.samples import encode, output_record, truth_record


def scored(path):
    """The log's task, and our table of its records."""
    [task] = inspect_ai.read([path])
    samples = list(task.samples())
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "outputs.jsonl"), Path(scratch, "truth.jsonl")
        for file, record in zip(files, (output_record, truth_record), strict=True):
            file.write_bytes(b"".join(encode(record(sample)) + b"\n" for sample in samples))
        evaluator = Evaluator("any", harness="inspect", parameters=task.parameters)
        return task, score_log(evaluator, *files)


def values(table):
    return {measure.name: measure.overall(table.parts) for measure in table.measures}


def small_log(records, scorer="match", release="0.3.298", **options):
    """Each record has a target, a response, and the answer and grade that Inspect gave it."""
    accuracy = sum(grade == "C" for *_, grade in records) / len(records)
    metrics = {"accuracy": {"name": "accuracy", "value": accuracy}}
    return {
        "version": 2,
        "status": "success",
        "eval": {"task": "sums", "model": "mockllm/model", "packages": {"inspect_ai": release}},
        "plan": {"steps": [{"solver": "generate"}]},
        "results": {
            "total_samples": len(records),
            "scores": [{"name": scorer, "scorer": scorer, "params": options, "metrics": metrics}],
        },
        "samples": [
            {"id": number, "epoch": 1, "input": f"Sum {number}?", "target": target}
            | {"output": {"choices": [{"message": {"role": "assistant", "content": response}}]}}
            | {"scores": {scorer: {"value": grade, "answer": answer, "explanation": response}}}
            for number, (target, response, answer, grade) in enumerate(records, 1)
        ],
    }


def saved(log, folder):
    path = folder / "log.json"
    path.write_text(json.dumps(log, indent=2))
    return path
