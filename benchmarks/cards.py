"""Makes cards of the size and style of published ones: a solution with results on eight subtasks."""

import json
import random
from pathlib import Path

CONTEXT = {"croissant": "http://mlcommons.org/croissant/", "schema": "https://schema.org/"}
PARTS = [f"part-{number}" for number in range(8)]
SOLUTIONS_PER_PROBLEM = 49


def problem(base):
    def task(name):
        return {
            "@type": "croissant:TaskProblem",
            "@id": f"{base}#{name}" if name else base,
            "schema:name": f"Benchmark {name}",
            "schema:description": "Locate the region that the question asks about. " * 8,
            "croissant:input": {"@id": f"{base}/data"},
            "croissant:output": {"@type": "croissant:OutputSpec", "@id": f"{base}#output"},
            "croissant:evaluation": {
                "@type": "croissant:EvaluationSpec",
                "croissant:expectedMetric": ["IoU", "Accuracy"],
            },
        }

    return {"@context": CONTEXT, **task(""), "croissant:subTask": list(map(task, PARTS))}


def solution(base, number, chance):
    own = f"{base}/model-{number}"

    def answer(name):
        node, task = (f"{own}#{name}", f"{base}#{name}") if name else (own, base)
        results = [
            {
                "@type": "croissant:EvaluationResult",
                "croissant:metric": metric,
                "croissant:value": round(chance.uniform(2, 99), 2),
                "schema:description": f"{metric} on {name or 'all parts'}, in percent",
            }
            for metric in ("IoU", "Accuracy")
        ]
        return {
            "@type": "croissant:TaskSolution",
            "@id": node,
            "schema:name": f"Model {number} {name}".strip(),
            "schema:isBasedOn": {"@id": task},
            "croissant:implementation": {"@id": f"{own}#model"},
            "croissant:execution": {"@id": f"{own}#settings"},
            "croissant:output": {
                "@type": "schema:Dataset",
                "@id": f"urn:uuid:{own.rpartition('benchmark-')[2]}-{name}",
                "schema:name": f"Predictions of model {number} on {name or 'all parts'}",
            },
            "croissant:evaluation": {
                "@type": "croissant:EvaluationTask",
                "@id": f"{own}/scores#{name}",
                "schema:name": f"Scores of model {number} on {name or 'all parts'}",
                "schema:isBasedOn": {"@id": task},
                "croissant:evaluatedSolution": {"@id": node},
                "croissant:evaluationResults": results,
            },
        }

    settings = [
        {"@type": "schema:PropertyValue", "schema:name": name, "schema:value": value}
        for name, value in (("temperature", 0.0), ("shots", 5), ("resolution", "336x336"))
    ]
    return {
        "@context": CONTEXT,
        **answer(""),
        "croissant:implementation": {"@type": "schema:SoftwareApplication", "@id": f"{own}#model"},
        "croissant:execution": {
            "@type": "croissant:ExecutionConfig",
            "@id": f"{own}#settings",
            "croissant:hyperparameter": settings,
        },
        "croissant:subTask": list(map(answer, PARTS)),
    }


def write_cards(folder: Path, count: int, first: int = 0) -> list[Path]:
    """Like published cards, each solution has two habits that draw a warning."""
    chance, paths = random.Random(first), []
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(first, first + count):
        group, number = divmod(index, SOLUTIONS_PER_PROBLEM + 1)
        base = f"https://lab.example/benchmark-{group}"
        paths.append(folder / f"card-{index:06}.jsonld")
        card = solution(base, number, chance) if number else problem(base)
        paths[-1].write_text(json.dumps(card, indent=2))
    return paths
