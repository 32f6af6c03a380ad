"""Fits employment on the six other series by least squares, and writes the fitted values."""

import json
import os
from pathlib import Path

import numpy as np

years = [json.loads(line) for line in Path(os.environ["CT_DATA"]).read_text().splitlines()]
employed = np.array([year.pop("employed") for year in years], dtype=float)
series = np.array([list(year.values()) for year in years], dtype=float)

# The series are nearly collinear and differ in size by thousands; standardising keeps the digits.
standard = (series - series.mean(axis=0)) / series.std(axis=0)
weights = np.linalg.lstsq(standard, employed - employed.mean(), rcond=None)[0]
fitted = employed.mean() + standard @ weights

rows = [f"{year['year']},{value!r}\n" for year, value in zip(years, fitted.tolist(), strict=True)]
Path("predictions.csv").write_text("year,prediction\n" + "".join(rows))
