"""What the headings of a table of results mean, and which of its columns hold scores."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from ...base.suggestions import folded
from ...errors import InputError
from ...results.reported import read_number

# The headings that each part of a score goes by. The first is the one that we write.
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
SUMMARIES = ("total", "sum", "average", "avg", "mean")
_SHOTS = re.compile(r"[(\[]?\s*(\d+)[ -]?shots?\s*[)\]]?", re.IGNORECASE)


class Column(NamedTuple):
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
) -> list[Column]:
    """Takes the column of values, if there is one, out of `roles`."""
    names = [
        name
        for name, cells in others.items()
        if not is_size(name)
        and not _SPREAD.search(name)
        and any(read_number(plain_digits(cell))[0] for cell in cells[:1000])
    ]
    if "metric" in roles and has_task and "value" not in roles and len(names) > 1:
        raise InputError(
            f'{path}: which column holds the score: {" or ".join(names)}? Head that one "value".'
        )
    value = roles.pop("value", None) or (
        names[0] if "metric" in roles and has_task and names else None
    )
    if value and ("metric" in roles or not names):
        return [Column(value, "")]
    # Beside other columns of scores, one headed "score" is just one more of them.
    names += [value] if value else []
    names = [
        name for name in names if has_task or folded(name).rstrip(".") not in SUMMARIES
    ] or names
    if not names:
        raise InputError(
            f'{path}: no column holds scores. Head one "value", or give each metric its own.'
        )
    errors = {folded(name): name for name in others}
    return [
        read_heading(name)._replace(
            stderr=errors.get(folded(name) + "stderr") or errors.get(folded(name) + "se")
        )
        for name in names
    ]


def read_heading(heading: str) -> Column:
    name = unicodedata.normalize("NFKC", heading).strip("*")
    shots = _SHOTS.search(name)
    label = re.sub(r"[(\[]?\s*[%↑↓]\s*[)\]]?", " ", _SHOTS.sub(" ", name))
    lower = True if "↓" in name else False if "↑" in name else None
    return Column(
        heading,
        " ".join(label.split()) or name,
        "percent" if "%" in name else None,
        lower,
        shots[1] if shots else "",
    )


def plain_digits(cell: str) -> str:
    """Without Markdown's bold, and with a decimal point and a plain minus."""
    cell = cell.strip("*").strip().replace("\u2212", "-").replace("\u00a0", " ")
    if re.fullmatch(r"[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})", cell):
        return cell.replace(",", "")
    if re.fullmatch(r"[1-9]\d{0,2}(([. ]\d{3})+,\d+|( \d{3})+)", cell):
        return re.sub("[. ]", "", cell).replace(",", ".")
    return (
        re.sub(r"(?<=\d),(?=\d)", ".", cell)
        if "." not in cell and cell.count(",") <= 1 + cell.count("±")
        else cell
    )


def is_size(column: str) -> bool:
    """A column of numbers that describe the system, its training or its place, rather than score it."""
    words = re.findall(r"[^\W\d_]+", column.casefold())
    sizes = "params parameters size year flops gflops unnamed lr epoch epochs step steps".split()
    return (
        not words
        or not set(sizes).isdisjoint(words)
        or column.strip(" #").casefold() in ("rank", "overall rank")
        or " ".join(words) in ("n", "id", "index", "samples", "learning rate")
    )
