"""Leave-one-out quadratic discriminant analysis, from the Gaussian log-density and NumPy alone."""

import csv
import json
import os
from pathlib import Path

import numpy as np


def log_posterior(point, members, total):
    """Up to a constant, for the class with these members among `total` training samples."""
    offset = point - members.mean(axis=0)
    covariance = np.cov(members, rowvar=False)
    distance = offset @ np.linalg.solve(covariance, offset)
    return np.log(len(members) / total) - (np.linalg.slogdet(covariance)[1] + distance) / 2


with Path(os.environ["CT_DATA"]).open() as lines:
    records = list(map(json.loads, lines))
ids = [record.pop("id") for record in records]
labels = np.array([record.pop("cultivar") for record in records])
points = np.array([list(record.values()) for record in records], dtype=float)

with Path("predictions.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "prediction"])
    for left_out, point in enumerate(points):
        others = np.arange(len(points)) != left_out
        scores = {
            label: log_posterior(point, points[others & (labels == label)], others.sum())
            for label in np.unique(labels)
        }
        writer.writerow([ids[left_out], max(scores, key=scores.get)])
