"""How many of the tasks of inspect-evals `ct replay` recomputes, only adds up, or gets wrong.

    HARNESS_PYTHON=... python benchmarks/inspect_coverage.py [FOLDER]

That Python needs the inspect-evals package. inspect_stock_tasks.py makes a log for each task that
it can run, unless FOLDER already has them. Inspect's own scores in those logs are the expected values.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import croissant_tasks as ct
from croissant_tasks.formats.inspect_ai import log as inspect_ai

OUTCOMES = (
    "every score recomputed",
    "some recomputed, the rest added up or left out",
    "only added up",
    "no score",
    "wrong",
)


def outcome(log, out):
    (task,) = inspect_ai.read([log])
    if not task.scores:
        return OUTCOMES[3]
    (run,) = ct.replay(log, out).runs
    agrees = all(score["agrees"] for score in run.to_dict()["scores"])
    if run.verdict.verdict != "replayed" or not agrees:
        print(f"wrong: {log}: {run.verdict.axes['reference'].reason}")
        return OUTCOMES[4]
    # The verdict has a note for each scorer whose judgements were not made again.
    judged = sum(note.startswith("The scorer ") for note in run.verdict.notes)
    if judged == len(task.parameters["scorers"]):
        return OUTCOMES[2]
    return OUTCOMES[1 if judged or task.notes else 0]


def main(folder, scratch):
    if not (folder / "tasks.txt").exists():
        folder.mkdir(exist_ok=True)
        maker = Path(__file__).resolve().with_name("inspect_stock_tasks.py")
        subprocess.run([os.environ["HARNESS_PYTHON"], maker, folder], check=True, cwd=folder)
    counts = Counter()
    for name, failure in json.loads((folder / "tasks.txt").read_text()).items():
        try:
            found = failure or outcome(folder / f"{name}.eval", scratch / name)
        except ct.CroissantTasksError as error:
            print(f"wrong: {name}: {error}")
            found = OUTCOMES[4]
        counts[found.partition(":")[0]] += 1
    ran = sum(counts[name] for name in OUTCOMES)
    print(f"{counts.total()} tasks, of which {ran} ran")
    for name in OUTCOMES:
        print(f"{name:<50}{counts[name]:>5} ({counts[name] / ran:.1%})")
    for name in sorted(set(counts) - set(OUTCOMES)):
        print(f"{'not run: ' + name:<50}{counts[name]:>5}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/logs").resolve(), Path(scratch))
