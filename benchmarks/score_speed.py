"""`ct score` on a million rows, beside a plain pandas + scikit-learn script."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import machine, medians

ROWS = 1_000_000
PEER = """
import sys, pandas as pd
from sklearn import metrics
read = pd.read_csv if sys.argv[1].endswith("csv") else lambda path: pd.read_json(path, lines=True)
rows = read(sys.argv[2]).merge(read(sys.argv[1]), on="id", how="left")
print(getattr(metrics, sys.argv[3])(rows["truth"], rows["prediction"]))
"""


def cases():
    chance = np.random.default_rng(0)
    numbered, named = np.arange(ROWS), [f"item-{row}" for row in range(ROWS)]
    classes, amounts = chance.integers(10, size=(2, ROWS)), chance.normal(size=(2, ROWS)).round(6)
    yield "accuracy, CSV, number ids", "csv", "accuracy", "accuracy_score", numbered, classes
    yield "accuracy, CSV, text ids", "csv", "accuracy", "accuracy_score", named, classes
    yield "RMSE, CSV, number ids", "csv", "rmse", "root_mean_squared_error", numbered, amounts
    yield "accuracy, JSON Lines, text ids", "jsonl", "accuracy", "accuracy_score", named, classes


def main(folder):
    print(machine())
    for title, form, metric, function, ids, values in cases():
        files = [folder / f"{name}.{form}" for name in ("prediction", "truth")]
        for seed, (path, column) in enumerate(zip(files, values, strict=True)):
            table = pd.DataFrame({"id": ids, path.stem: column}).sample(frac=1, random_state=seed)
            if form == "csv":
                table.to_csv(path, index=False)
            else:
                table.to_json(path, orient="records", lines=True)
        command = [Path(sys.executable).with_name("ct"), "score", "--metric", metric, "--id", "id"]
        command += ["--truth", "truth", "--predictions", files[0], "--references", files[1]]
        ours, theirs = medians(command, [sys.executable, "-c", PEER, *files, function], runs=5)
        print(f"{title}: {ours:.2f} s; peer {theirs:.2f} s ({ours / theirs:.2f}x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
