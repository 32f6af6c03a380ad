"""Reads what `lm_eval --log_samples` writes: each task, and each group that has scores of its own."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean

from ...base.json_text import Json
from ...errors import InputError
from ...scoring.harnesses.lm_eval import measure_name
from ...scoring.harnesses.samples import Sample
from ..json_yaml import Part, read_json
from ..logs import PLAIN_UNIT, LoggedScore, LoggedTask
from .definition import Definition, read_definition
from .exchanges import read_exchanges
from .log_files import Log, find_logs, log_files
from .results import is_chat, leaves_of, rows, unit_of
from .samples import SamplesFile
from .system import read_system

# A metric and a chain of filters.
_Key = tuple[str, str]
_UNITS = {"perplexity": "perplexity", "byte": "bits per byte"}


def recognises(path: Path) -> bool:
    return any(log_files(path))


def read(paths: Iterable[Path]) -> Iterator[LoggedTask]:
    for log in find_logs(paths):
        yield from _Run(log).tasks()


class _Run:
    def __init__(self, log: Log) -> None:
        self.log, self.top = log, read_json(log.results)
        names = [name for name, _ in self.top["configs"].items()]
        paths = {name: log.results for name in names if self.top["samples"][name]}
        self.files = {
            name: SamplesFile(path, name, self.top)
            for name, path in (paths | log.samples_of(names)).items()
            if log.whole or path in log.named
        }
        self.definition = cache(self._definition)

    def tasks(self) -> Iterator[LoggedTask]:
        top = self.top
        system = read_system(top, None)
        system = system._replace(name=system.name or top["config"]["model"].text or None)
        for name, scores, setting in rows(top):
            leaves = sorted(leaves_of(top, name))
            task = LoggedTask("lm-eval", top.path, system, setting, {}, (), lambda: iter(()))
            absent = [leaf for leaf in leaves if leaf not in self.files]
            if leaves != [name] and not _reported(scores):
                continue
            if leaves == [name] and not absent:
                batch_size = top["config"]["batch_size"].text or None
                exchanges = partial(read_exchanges, self.files[name])
                task = replace(task, exchanges=exchanges, batch_size=batch_size)
            if leaves and not absent:
                yield self._replayable(task, name, scores, leaves)
            elif self.log.whole:
                cause = (
                    f'There is no samples file for "{(absent or [name])[0]}" beside the results.'
                )
                yield replace(task, notes=(f"{cause} lm-eval writes one with --log_samples.",))

    def _definition(self, name: str) -> Definition:
        top, file = self.top, self.files[name]
        reported = list(dict.fromkeys(metric for metric, _ in _reported(top["results"][name])))
        try:
            return read_definition(
                top["configs"][name].plain(), reported, file.first(), is_chat(top)
            )
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(
                f'{file.path}: the first sample does not fit the task "{name}" of {top.path.name}.'
            ) from None

    def _replayable(self, task: LoggedTask, name: str, row: Part, leaves: list[str]) -> LoggedTask:
        definitions = {leaf: self.definition(leaf) for leaf in leaves}
        of_leaves = {leaf: _reported(self.top["results"][leaf]) for leaf in leaves}
        reported, is_group = _reported(row), leaves != [name]
        measures: list[Json] = []
        whole, parts, notes = list[LoggedScore](), list[LoggedScore](), list[str]()
        for key in _in_order(reported, definitions.values()):
            (metric, chain), value = key, reported[key]
            owners = {leaf: own[key] for leaf, own in of_leaves.items() if key in own}
            label = measure_name(metric, chain)
            reasons = [definitions[leaf].left_out.get(metric) for leaf in owners]
            if not owners or any(chain not in definitions[leaf].chains for leaf in owners):
                reasons.append("no task in the log defines it")
            if value is None or None in owners.values():
                reasons.append("the log gives no finite number for it")
            if value is None or any(reasons):
                notes.append(f"{label} is not replayed: {next(filter(None, reasons))}.")
                continue
            first = next(iter(owners))
            values = [(metric, number) for (metric, _), number in reported.items()]
            unit = unit_of(metric, value, values, self.top["configs"][first])
            unit = unit or _UNITS.get(metric.rpartition("_")[2], PLAIN_UNIT)
            higher = self.top["higher_is_better"][first][metric].flag
            higher = definitions[first].higher_is_better.get(metric) if higher is None else higher
            score = LoggedScore(label, value, unit, None if higher is None else not higher)
            whole.append(score)
            measures.append({"metric": metric, "filter": chain, "unit": unit})
            if is_group:
                known = {leaf: own for leaf, own in owners.items() if own is not None}
                parts += [score._replace(value=own, subtask=leaf) for leaf, own in known.items()]
                fitting = self._weightings(row, key, value, known)
                if not fitting:
                    notes.append(f"The log's {label} is no mean of its tasks'. Ours is by size.")
                elif len(fitting) > 1:
                    notes.append(
                        f"The log does not show whether its {label} weights tasks by size, since "
                        "both ways give this score. Ours is by size."
                    )
                measures[-1]["bySize"] = fitting != [False]

        def samples() -> Iterator[Sample]:
            for leaf, definition in definitions.items():
                yield from self.files[leaf].samples(definition, is_group)

        tasks = {leaf: definition.parameters for leaf, definition in definitions.items()}
        return replace(
            task,
            parameters={"tasks": tasks, "measures": measures},
            scores=(*whole, *parts),
            samples=samples,
            notes=tuple(notes) if reported else ("The log has no score for it.",),
        )

    def _weightings(
        self, row: Part, key: _Key, value: float, of_leaves: dict[str, float]
    ) -> list[bool]:
        """Whether a group weights its tasks by size, which only its numbers show: each way that fits."""
        sizes = [self.top["n-samples"][leaf]["effective"].number or 0 for leaf in of_leaves]
        if not all(sizes):
            return [True]
        is_close = partial(math.isclose, rel_tol=1e-9, abs_tol=1e-12)
        ways = {True: sizes} if len(set(sizes)) == 1 else {True: sizes, False: None}
        found = [way for way in ways if is_close(fmean(of_leaves.values(), ways[way]), value)]
        # Recent releases give a plain mean a standard error of its own kind.
        name = "{}_stderr,{}".format(*key)
        errors = [self.top["results"][leaf][name].number or 0 for leaf in of_leaves]
        is_plain = (error := row[name].number) and is_close(
            math.hypot(*errors) / len(errors), error
        )
        return [False] if is_plain and False in found else found


def _reported(row: Part) -> dict[_Key, float | None]:
    found = ((*key.partition(",")[::2], part.number) for key, part in row.items() if "," in key)
    return {
        (metric, chain): None if number is None else float(number)
        for metric, chain, number in found
        if not metric.endswith("_stderr")
    }


def _in_order(keys: Iterable[_Key], definitions: Iterable[Definition]) -> list[_Key]:
    """The order of the configuration. In some releases, that of the results varies by run."""
    listed = [
        (metric, chain) for own in definitions for chain in own.chains for metric in own.metrics
    ]
    present = set(keys)
    return [key for key in dict.fromkeys([*listed, *sorted(present)]) if key in present]
