"""Reads digits with a small random forest on principal components. CT_STAGE names the step."""

import json
import os
import pickle
from pathlib import Path

import numpy as np


def read(variable):
    records = [json.loads(line) for line in Path(os.environ[variable]).read_text().splitlines()]
    pixels = np.array([record["pixels"].split() for record in records], dtype=float)
    return records, pixels


def project():
    training, scored = read("CT_TRAINING_DATA")[1], read("CT_DATA")[1]
    centre = training.mean(axis=0)
    axes = np.linalg.svd(training - centre, full_matrices=False)[2][:16]
    # An axis's sign is arbitrary and differs between linear algebra libraries, so we fix it.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    np.save("training.npy", (training - centre) @ axes.T)
    np.save("scored.npy", (scored - centre) @ axes.T)


def train():
    from sklearn.ensemble import RandomForestClassifier

    digits = [record["digit"] for record in read("CT_TRAINING_DATA")[0]]
    forest = RandomForestClassifier(n_estimators=30, random_state=int(os.environ["CT_SEED"]))
    Path("model.pickle").write_bytes(pickle.dumps(forest.fit(np.load("training.npy"), digits)))


def predict():
    digits = pickle.loads(Path("model.pickle").read_bytes()).predict(np.load("scored.npy"))
    rows = [
        f"{record['id']},{digit}\n"
        for record, digit in zip(read("CT_DATA")[0], digits, strict=True)
    ]
    Path("predictions.csv").write_text("id,prediction\n" + "".join(rows))


{"project": project, "train": train, "predict": predict}[os.environ["CT_STAGE"]]()
