"""Metrics that are not built in: an installed plug-in, or a command that the evaluator pins."""

from __future__ import annotations

import json
import logging
import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import EntryPoint
from pathlib import Path
from statistics import fmean
from typing import Any

from ..base.digests import file_hash, text_hash, tree_hash
from ..base.messages import plural, quote
from ..contracts.model_mounts import mount
from ..contracts.models import pinned_model
from ..errors import CroissantTasksError, InputError, ScoringError
from ..process import sandbox
from ..process.environment import Environment, environment_for
from ..process.supervisor import supervise, without_secrets
from .columns import Indices, Rows, Scorer, mean_of
from .grading import Grading, known_results
from .placeholders import is_number

PROTOCOL = 1
MAX_SECONDS = 3_600


def _select(rows: Rows, at: Indices | Sequence[int]) -> tuple[list[Any], list[Any]]:
    truth = rows.given_truth.values if rows.given_truth else None
    return [truth[i] if truth else None for i in at], [rows.prediction.values[i] for i in at]


def plugin_scorer(plugin: EntryPoint, rows: Rows, parameters: Mapping[str, Any]) -> Scorer:
    def score(at: Indices) -> float:
        try:
            return float(plugin.load()(*_select(rows, at), **parameters))
        except Exception as error:  # Someone else's code may raise anything.
            raise ScoringError(f'The plug-in "{plugin.name}" failed: {error!r}') from error

    return score


def command_scorer(rows: Rows, grading: Grading) -> Scorer:
    """A command that scores each record runs once. Any other runs for each selection of rows."""
    command, everything = _Command(rows, grading), tuple(range(len(rows.ids)))
    reply = _parsed(command.run(everything))
    if "scores" in reply:
        scores, fault = _by_record(reply["scores"], [str(key) for key in rows.ids.values])
        if "value" not in reply and fault:
            raise ScoringError(f'The evaluator\'s "scores" {fault}.')
        if not fault and "value" in reply:
            is_mean = math.isclose(command.value(everything), fmean(scores), abs_tol=1e-12)
            fault = None if is_mean else 'do not have its "value" as their mean'
        if not fault:
            return mean_of(scores)
        rows.notes.append(f'The evaluator\'s "scores" {fault}, so only its "value" was used.')
    return lambda at: command.value(tuple(at.tolist()))


def _parsed(printed: bytes) -> dict[str, Any]:
    """All that a command printed, or else its last line. Empty if neither is a JSON object."""
    for text in (printed, printed.rpartition(b"\n")[2].rpartition(b"\r")[2]):
        with suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(text), dict):
                return reply
    return {}


def _by_record(given: Any, ids: list[str]) -> tuple[list[float], str | None]:
    """The scores in the rows' order, or else what is wrong with them."""
    if not isinstance(given, list | dict):
        return [], "are neither a list in the rows' order nor an object by id"
    if len(given) != len(ids):
        return [], f"number {len(given):,} for {plural(len(ids), 'row')}"
    if isinstance(given, list) and all(isinstance(entry, dict) for entry in given):
        given = {str(entry.get("id")): entry.get("score") for entry in given}
    scores: list[Any] = [given.get(key) for key in ids] if isinstance(given, dict) else given
    for key, score in zip(ids, scores, strict=True):
        if not (is_number(score) or isinstance(score, bool)):
            return [], f"have no number for the id {quote(key)}"
    return scores, None


class _Command:
    """Runs in a folder of its code, in the sandbox and with the packages that it requires."""

    def __init__(self, rows: Rows, grading: Grading) -> None:
        code, folder = rows.evaluator.implementation, grading.code
        assert code and folder
        if not code.command:
            raise ScoringError('The evaluator\'s implementation has no "command".')
        self.rows, self.grading, self.code, self.folder = rows, grading, code, folder
        files = {str(p.relative_to(folder)): file_hash(p) for p in folder.rglob("*") if p.is_file()}
        models = tuple(model.pins for model in rows.evaluator.models)
        access = (rows.evaluator.secrets, rows.evaluator.network, models)
        self.identity = (tree_hash(files), code.command, code.requirements, access)
        self.known = known_results()

    def value(self, at: tuple[int, ...]) -> float:
        printed = self.run(at)
        value: Any = _parsed(printed).get("value")
        if type(value) not in (int, float):
            secrets = self.grading.secret_values(self.rows.evaluator.secrets).values()
            shown = without_secrets(printed, secrets)[-200:].decode(errors="replace")
            raise ScoringError(
                'The evaluator must print {"scores": [<number>, ...]} or {"value": <number>}, '
                f"not {shown!r}."
            )
        return float(value)

    def run(self, at: tuple[int, ...]) -> bytes:
        listed = [
            {"id": self.rows.ids.values[row], "truth": truth, "prediction": prediction}
            for row, truth, prediction in zip(at, *_select(self.rows, at), strict=True)
        ]
        parameters = dict(self.rows.evaluator.parameters)
        request = {"protocol": PROTOCOL, "parameters": parameters, "rows": listed}
        text = json.dumps(request, default=str)
        if (key := (self.identity, text_hash(text))) not in self.known:
            self.known[key] = self._call(text.encode())
        return bytes(self.known[key])

    @cached_property
    def _environment(self) -> Environment:
        if not sandbox.available():
            logging.getLogger("croissant_tasks").warning(
                "Not isolated: the evaluator can reach your files and the network. %s",
                sandbox.obstacle(),
            )
        try:
            return environment_for(self.code.requirements, self.folder, self.grading.log)
        except InputError as error:
            # The predictions are not at fault, so this must not make a run invalid.
            raise CroissantTasksError(f"The evaluator cannot run: {error}") from None

    def _call(self, request: bytes) -> bytes:
        secrets = self.grading.secret_values(self.rows.evaluator.secrets)
        with tempfile.TemporaryDirectory(prefix="ct-evaluator-") as scratch:
            stdin, stdout, log, tmp = (Path(scratch, name) for name in ("in", "out", "log", "tmp"))
            stdin.write_bytes(request)
            tmp.mkdir()
            try:
                pinned = [pinned_model(model) for model in self.rows.evaluator.models]
                models = mount(pinned, Path(scratch, "models"), self.folder, sandbox.available())
            except InputError as error:
                raise CroissantTasksError(f"The evaluator cannot run: {error}") from None
            process = self._environment.process(
                self.code.command,
                self.folder,
                tmp,
                isolate=sandbox.available(),
                access=sandbox.Access(network=self.rows.evaluator.network, files=models.files),
                variables={**secrets, **models.variables},
            )
            process = replace(process, wall_time=MAX_SECONDS, stdin=stdin, stdout=stdout)
            measured = supervise(process, log, secrets.values())
            if measured.stopped_by:
                raise ScoringError(f"The evaluator gave no score within {MAX_SECONDS} s.")
            if measured.exit_code:
                last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
                raise ScoringError(f"The evaluator exited with {measured.exit_code}: {last[-300:]}")
            return stdout.read_bytes().strip()
