"""What older importers called a score's system and metric, where a reader has changed since.

Importing a file again uses these to pair an old reading with the one that replaces it.
"""

from __future__ import annotations

import re

from ...results.model import ReportedScore
from ..model import UNNAMED_METRIC


def former_names(format: str, score: ReportedScore) -> set[tuple[str | None, str]]:
    """Each pair of a system's name and a metric that the score may be stored under."""
    names, metrics = {score.system.name, None}, {score.metric or UNNAMED_METRIC}
    if format == "lm-eval-results" and score.system.name:
        # A GPT-NeoX checkpoint was named by its path alone.
        names.add(score.system.name.rpartition(" (")[0] or None)
    if format == "every-eval-ever":
        # A metric that only the description names was not found.
        metrics.add(UNNAMED_METRIC)
    return {(name, metric) for name in names for metric in metrics}


def without_settings(version: str) -> str:
    """A GPT-NeoX checkpoint's settings once included the name of the results file."""
    return re.sub(r"(\bstep \d+) .*", r"\1", version)
