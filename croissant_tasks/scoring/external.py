"""Metrics that are not built in: an installed plug-in, or a command that the evaluator pins."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

from ..errors import ScoringError
from ..process.supervisor import Process, supervise
from .columns import Indices, Rows, Scorer

PROTOCOL = 1
MAX_SECONDS = 3_600


def _select(rows: Rows, at: Indices) -> tuple[list[Any], list[Any]]:
    truth = rows.given_truth.values if rows.given_truth else None
    return [truth[i] if truth else None for i in at], [rows.prediction.values[i] for i in at]


def plugin_scorer(plugin: EntryPoint, rows: Rows, parameters: Mapping[str, Any]) -> Scorer:
    def score(at: Indices) -> float:
        try:
            return float(plugin.load()(*_select(rows, at), **parameters))
        except Exception as error:  # Someone else's code may raise anything.
            raise ScoringError(f'The plug-in "{plugin.name}" failed: {error!r}') from error

    return score


def command_scorer(
    command: tuple[str, ...], folder: Path, rows: Rows, parameters: Mapping[str, Any]
) -> Scorer:
    if not command:
        raise ScoringError('The evaluator\'s implementation has no "command".')
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    environment = {
        "PATH": path,
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
    }

    def score(at: Indices) -> float:
        listed = [
            {"id": rows.ids[row], "truth": truth, "prediction": prediction}
            for row, truth, prediction in zip(at, *_select(rows, at), strict=True)
        ]
        request = {"protocol": PROTOCOL, "parameters": dict(parameters), "rows": listed}
        reply = _call(command, folder, environment, json.dumps(request, default=str).encode())
        try:
            value = json.loads(reply if reply.startswith(b"{") else reply.splitlines()[-1])["value"]
            if type(value) not in (int, float):
                raise TypeError
        except (ValueError, LookupError, TypeError):
            shown = reply[-200:].decode(errors="replace")
            message = f'The evaluator must print {{"value": <number>}}, not {shown!r}.'
            raise ScoringError(message) from None
        return float(value)

    return score


def _call(
    command: tuple[str, ...], folder: Path, environment: dict[str, str], request: bytes
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
        stdin, stdout, log = (Path(scratch, name) for name in ("request", "reply", "log"))
        stdin.write_bytes(request)
        process = Process(
            command=command,
            folder=folder,
            environment=environment,
            wall_time=MAX_SECONDS,
            stdin=stdin,
            stdout=stdout,
        )
        measured = supervise(process, log)
        if measured.stopped_by:
            raise ScoringError(f"The evaluator gave no score within {MAX_SECONDS} s.")
        if measured.exit_code:
            last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise ScoringError(f"The evaluator exited with {measured.exit_code}: {last[-300:]}")
        return stdout.read_bytes().strip()
