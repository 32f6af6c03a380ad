"""How many of lm-eval's stock tasks `ct replay` recomputes, only adds up, or gets wrong.

    HARNESS_PYTHON=... python benchmarks/lm_eval_coverage.py [FOLDER]

lm_eval_stand_ins.py makes a log for each distinct way of scoring, unless FOLDER already has them.
The harness's own scores in those logs are the expected values.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import croissant_tasks as ct
from croissant_tasks.formats.lm_eval import log as lm_eval

OUTCOMES = (
    "every score recomputed",
    "some recomputed, the rest added up or left out",
    "only added up",
    "no score",
    "wrong",
)


def outcome(log, out):
    (task,) = lm_eval.read([log])
    if not task.scores:
        return OUTCOMES[3]
    (run,) = ct.replay(log, out).runs
    if run.verdict.verdict != "replayed":
        print(f"wrong: {log} {run.task}: {run.verdict.axes['reference'].reason}")
        return OUTCOMES[4]
    (own,) = task.parameters["tasks"].values()
    judged = [
        own["metrics"][measure["metric"]].get("judged") or not own["filters"][measure["filter"]]
        for measure in task.parameters["measures"]
    ]
    return OUTCOMES[2 if all(judged) else 1 if any(judged) or task.notes else 0]


def main(folder, scratch):
    if not (folder / "definitions.jsonl").exists():
        maker = Path(__file__).with_name("lm_eval_stand_ins.py")
        subprocess.run([os.environ["HARNESS_PYTHON"], maker, folder], check=True)
    tasks, definitions = Counter(), Counter()
    for entry in map(json.loads, (folder / "definitions.jsonl").read_text().splitlines()):
        try:
            found = entry.get("failed") or outcome(
                folder / entry["folder"], scratch / entry["folder"]
            )
        except ct.CroissantTasksError as error:
            print(f"wrong: {entry['task']}: {error}")
            found = OUTCOMES[4]
        tasks[found] += entry["tasks"]
        definitions[found] += 1
    print(f"{tasks.total():,} tasks, with {definitions.total():,} distinct ways of scoring")
    print(f"{'':<55}{'tasks':>16}{'definitions':>16}")
    for name in [*OUTCOMES, *sorted(set(tasks) - set(OUTCOMES))]:
        cells = (
            f"{count[name]:,} ({count[name] / sum(count[o] for o in OUTCOMES):.1%})"
            if name in OUTCOMES
            else f"{count[name]:,}"
            for count in (tasks, definitions)
        )
        label = name if name in OUTCOMES else f"not run: {name}"
        print(f"{label:<55}" + "".join(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/logs"), Path(scratch))
