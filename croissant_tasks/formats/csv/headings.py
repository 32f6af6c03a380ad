"""What the headings of a table of results mean, and which of its columns hold scores."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse, islice
from pathlib import Path
from typing import Literal, NamedTuple

from ...base.suggestions import folded
from ...errors import InputError
from ...results.numbers import read_number
from ..model import is_absent, without_markdown
from ..settings import DESCRIPTIVE, matches
from .cells import plain_digits

# The headings that are accepted for each part of a score. Export writes the first.
HEADINGS = {
    "system": ("system", "model", "model name", "method", "model id", "approach", "name"),
    "task": ("task", "benchmark", "task name", "eval"),
    "id": ("task id",),
    "status": ("status",),
    "metric": ("metric", "measure", "metric name"),
    "value": ("value", "score", "result", "metric value"),
    "unit": ("unit", "units"),
    "stderr": ("stderr", "standard error", "std err", "se", "sem"),
    "lower": ("lower is better",),
    "higher": ("higher is better",),
    "dataset": ("dataset", "dataset name", "data"),
    "subset": ("subset", "config", "subtask", "language"),
    "version": ("dataset version", "dataset revision"),
    "split": ("split",),
    "shots": ("shots", "n shot", "n shots", "few shot", "num fewshot", "k shot"),
    "protocol": ("protocol", "setting"),
    "harness": ("harness", "evaluator"),
    "revision": ("revision", "checkpoint", "model version"),
    "seed": ("seed",),
    "domain": ("domain", "category"),
    "source": ("source", "url", "link", "paper", "reference"),
    "date": ("date",),
    "notes": ("notes", "note", "comment", "comments", "description"),
}
_SPREAD = re.compile(r"(?i)(^|[ _.(-])(std|sd|stdev|stddev|std dev|stderr|se|sem|var|ci)\)?$|±")
# Headings of settings whose values are numbers, and so look like scores.
_SETTING = (
    r"temp(erature)?|top_[pk]|max_(new_|gen_)?(tokens|toks|length)|(num_)?beams?|beam_(size|width)"
    r"|(n_|num_)?samples|limit|k|fold|version"
)
_PRECISION = r"precision|dtype|quant\w*|variant|mode"
_SIZES = "params parameters size flops gflops lr epoch epochs step steps".split()
_WITH_SIZES = (
    "model train training global total active trainable num number no n of count in k m b g t "
    "mb gb million millions billion billions"
).split()
# Headings of columns that bear on no score.
_HARMLESS = (
    rf"{DESCRIPTIVE}|(\w+_)?(id|time|runtime|duration|seconds|latency|cost|price|rank|year)(_\w+)?"
    r"|n|index|unnamed\w*|ci_\w+|min|max|low(er)?|high(er)?|released?|country|hardware|gpus?|device"
    r"|batch_size|provider|owner|submitter|submitted_by|code|repo(sitory)?|venue|verified"
)
SUMMARIES = ("total", "sum", "average", "avg", "mean")
_SHOTS = re.compile(r"(\d+)[ -]?shots?", re.IGNORECASE)
# What shots, a unit or a direction leave behind: empty brackets, or a comma just inside one.
_LEFT_OVER = re.compile(r"[(\[][\s,;]*[)\]]|(?<=[(\[])[\s,;]+|[\s,;]+(?=[)\]]|$)")


class ScoreColumn(NamedTuple):
    """A column of scores, and what its heading says of them."""

    heading: str
    label: str
    unit: str | None = None
    lower: bool | None = None
    shots: str = ""
    # The heading of the column of its standard errors.
    stderr: str | None = None


def score_columns(
    path: Path, roles: dict[str, str], others: dict[str, list[str]], has_task: bool
) -> list[ScoreColumn]:
    """The columns that hold scores. Removes "value" from `roles`."""
    names = [
        name
        for name, cells in others.items()
        if not describes_system(name)
        and not matches(_SETTING, name)
        and not _SPREAD.search(name)
        and any(read_number(plain_digits(cell))[0] for cell in _first_stated(cells))
    ]
    one_score_per_row = "metric" in roles and has_task
    if one_score_per_row and "value" not in roles and len(names) > 1:
        raise InputError(
            f'{path}: which column holds the score: {" or ".join(names)}? Head that one "value".'
        )
    value = roles.pop("value", None) or (names[0] if one_score_per_row and names else None)
    if value and ("metric" in roles or not names):
        return [read_heading(value)._replace(label="")]
    # Beside other columns of scores, one headed "score" is just one more of them.
    names += [value] if value else []
    if not has_task:
        names = [name for name in names if folded(name).rstrip(".") not in SUMMARIES] or names
    if not names:
        raise InputError(
            f'{path}: no column holds scores. Head one "value", or give each metric its own.'
        )
    headings = {folded(name): name for name in others}

    def stderr_of(name: str) -> str | None:
        return headings.get(folded(name) + "stderr") or headings.get(folded(name) + "se")

    return [read_heading(name)._replace(stderr=stderr_of(name)) for name in names]


def _first_stated(cells: list[str]) -> Iterator[str]:
    return islice(filterfalse(is_absent, cells), 1000)


def purpose(heading: str) -> Literal["setting", "variant", "model", "harmless"]:
    """What a column without scores is about. "model" is a fact such as its size or version."""
    role = next((r for r, names in HEADINGS.items() if folded(heading) in map(folded, names)), None)
    words = re.findall(r"[^\W\d_]+", heading.casefold())
    if matches(_PRECISION, heading) or role == "revision":
        return "variant"
    if role in ("source", "notes", "domain") or not words or _SPREAD.search(heading):
        return "harmless"
    if folded(heading).rstrip(".") in SUMMARIES or (not role and matches(_HARMLESS, heading)):
        return "harmless"
    # "Model size" and "training steps" describe the model. "Beam size" and "sampling steps" do not.
    is_size = not set(_SIZES).isdisjoint(words) and set(words) <= {*_SIZES, *_WITH_SIZES}
    is_size |= words in (["learning", "rate"], ["version"])
    return "model" if is_size or role == "system" else "setting"


@lru_cache(maxsize=4096)
def read_heading(heading: str) -> ScoreColumn:
    name = without_markdown(unicodedata.normalize("NFKC", heading))
    shots = _SHOTS.search(name)
    label = re.sub("[%↑↓]", " ", _SHOTS.sub(" ", name))
    if label != name:
        label = _LEFT_OVER.sub("", " ".join(label.split()))
    lower = "↓" in name if "↓" in name or "↑" in name else None
    unit = "percent" if "%" in name else None
    label = " ".join(label.split()) or name
    return ScoreColumn(heading, label, unit, lower, shots[1] if shots else "")


def describes_system(column: str) -> bool:
    """Whether a column's numbers describe the system, its training or its rank, and are not scores."""
    words = re.findall(r"[^\W\d_]+", column.casefold())
    return (
        not words
        or not {*_SIZES, "year", "unnamed"}.isdisjoint(words)
        or column.strip(" #").casefold() in ("rank", "overall rank")
        or " ".join(words) in ("n", "id", "index", "samples", "learning rate")
    )
