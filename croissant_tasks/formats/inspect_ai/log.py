"""Reads the logs of `inspect eval`, as .eval files or JSON. Each holds one task."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from ...errors import InputError
from ..logs import LoggedTask
from ..model import protocol
from . import eval_file, log_file
from .exchanges import bare_model, batch_size, read_exchanges
from .results import LISTINGS, described, run_settings, scorer_settings
from .samples import read_samples
from .scores import Scorers, read_scores

_OPENING = re.compile(rb'"eval"\s*:\s*\{')


def recognises(path: Path) -> bool:
    return any(map(_is_log, _files(path)))


def read(paths: Iterable[Path]) -> Iterator[LoggedTask]:
    for path in paths:
        if not path.is_dir():
            yield _task(path, in_folder=False)
        elif logs := list(filter(_is_log, _files(path))):
            yield from (_task(log, in_folder=True) for log in logs)
        else:
            raise InputError(f"{path}: this folder has no Inspect log.")


def _files(path: Path) -> list[Path]:
    return sorted(path.rglob("*")) if path.is_dir() else [path]


def _is_log(path: Path) -> bool:
    # macOS leaves a "._" file beside each that it copies.
    if not path.is_file() or path.name in LISTINGS or path.name.startswith("._"):
        return False
    if path.suffix.lower() != ".json":
        return eval_file.is_eval(path)
    with path.open("rb") as file:
        return bool(_OPENING.search(file.read(4096)))


def _task(path: Path, in_folder: bool) -> LoggedTask:
    top = log_file.header(path)
    system, setting = described(top)
    if (status := top["status"].text or "started") != "success":
        ended = {"started": "has not finished", "cancelled": "was cancelled"}.get(status, "failed")
        cause = f'{path}: the run {ended}, so it is not replayed. "inspect eval-retry" can end it.'
        # A folder of logs keeps the tries that failed, and they must not hold up the others.
        if not in_folder:
            raise InputError(cause)
        scores = Scorers(notes=[cause])
    elif not (scores := read_scores(top)).stated and not scores.notes:
        scores.notes.append('The log has no scores. "inspect score" can add them.')
    settings = run_settings(top)
    for entry in top["results"]["scores"]:
        if (name := entry["scorer"].text) in scores.scorers and not scores.scorers[name]:
            settings[f"scorer {name}"] = protocol(scorer_settings(top["eval"], entry, name))
    return LoggedTask(
        "inspect",
        path,
        system,
        setting._replace(protocol=protocol(settings)),
        scores.parameters,
        tuple(scores.stated),
        partial(read_samples, top, scores),
        tuple(scores.notes),
        partial(read_exchanges, top) if status == "success" else None,
        bare_model(top),
        batch_size(top),
    )
