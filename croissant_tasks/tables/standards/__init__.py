"""Reads the files that a field's own scorer reads, such as TREC runs, as tables.

Each module has `parse(text, role)`, and raises a problem as a `ValueError` that names its place.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...base.messages import listing, plural, quote
from ...errors import ScoringError
from ..reader import Table, errors_naming, read_text
from . import coco, conll, lines, squad, trec
from .parsed import Parsed, Role

PARSERS: dict[str, Callable[[str, Role], Parsed]] = {
    "lines": lines.parse,
    "trec": trec.parse,
    "squad": squad.parse,
    "conll": conll.parse,
    "coco": coco.parse,
}
STANDARDS = tuple(PARSERS)
# In these formats, a record that the predictions leave out has the prediction "nothing".
SPARSE = frozenset({"coco"})
# What makes a metric give the number of the format's own scorer, unless an evaluator says otherwise.
DEFAULT_PARAMETERS: dict[str, dict[str, dict[str, Any]]] = {
    "squad": {
        "exact_match": {"normalize": "squad", "rules": "squad"},
        "token_f1": {"normalize": "squad", "rules": "squad"},
    }
}


def read_standard(
    name: str,
    paths: Sequence[Path],
    role: Role,
    shown: Path | str | None = None,
    *,
    holds_both: bool = False,
) -> Table:
    """A table with the column `role`, and "id" unless the format's records are joined by order.

    Several paths are several references. `holds_both` says that the truth is asked of the file
    of predictions, since there is no other. Errors name `shown` in place of a lone path.
    """
    if name not in PARSERS:
        raise ScoringError(f"There is no format {quote(name)}. Use {listing(STANDARDS, 'or')}.")
    if len(paths) != 1 and not (paths and name == "lines" and role == "truth"):
        raise ScoringError(f'Give one file for the {role}. Only "lines" takes several references.')
    label = shown if shown and len(paths) == 1 else paths[0]
    if holds_both and name != "conll":
        raise ScoringError(f'{label}: a "{name}" file holds no truth. Give it with --references.')
    parse = partial(conll.parse, holds_both=True) if holds_both else PARSERS[name]
    files = []
    for path in paths:
        with errors_naming(label if len(paths) == 1 else path):
            files.append(parse(_text(path), role))
            if len(files[-1].values) != len(files[0].values):
                counts = (
                    f"{plural(len(files[-1].values), 'line')}, and {label} has "
                    f"{len(files[0].values)}"
                )
                raise ValueError(f"it has {counts}. Each needs a line for every record.")
    found = files[0]
    if len(files) > 1:
        found = replace(found, values=lines.side_by_side([file.values for file in files]))
    columns = found.columns(role)
    return Table(label, list(columns), len(found.values), columns.__getitem__, found.place)


def _text(path: Path) -> str:
    text = read_text(path)
    if not text:
        raise ValueError("the file is empty.")
    if (at := text.find("\0")) >= 0:  # UTF-16 without its mark is valid UTF-8.
        line = text.count("\n", 0, at) + 1
        raise ValueError(f"line {line} is not UTF-8 text. Save the file as UTF-8.")
    return text
