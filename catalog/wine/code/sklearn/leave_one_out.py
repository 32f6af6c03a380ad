"""Predicts each wine's cultivar from the other 177, with the classifier named on the command line."""

import json
import os
import sys
from pathlib import Path

from sklearn import discriminant_analysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CLASSIFIERS = {
    "qda": discriminant_analysis.QuadraticDiscriminantAnalysis(),
    "lda": discriminant_analysis.LinearDiscriminantAnalysis(),
    "1nn": make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=1)),
}

wines = [json.loads(line) for line in Path(os.environ["CT_DATA"]).read_text().splitlines()]
names = sorted(wines[0].keys() - {"id", "cultivar"})
features = [[wine[name] for name in names] for wine in wines]
cultivars = [wine["cultivar"] for wine in wines]

predicted = cross_val_predict(CLASSIFIERS[sys.argv[1]], features, cultivars, cv=LeaveOneOut())

rows = [f"{wine['id']},{cultivar}\n" for wine, cultivar in zip(wines, predicted, strict=True)]
Path("predictions.csv").write_text("id,prediction\n" + "".join(rows))
print(f"Predicted {len(rows)} wines, each from the other {len(rows) - 1}.")
