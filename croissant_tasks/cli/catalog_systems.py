"""`ct catalog alias` and `ct catalog system`: who is who, and what one system scored."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import click

import croissant_tasks as api

from ..base.messages import first_few, plural
from . import options as opt
from .catalog import with_catalog
from .completion import METRIC, TASK
from .output import say, say_json, say_result, say_table, shortened

if TYPE_CHECKING:
    from ..catalog.reports.series import History, Pair, Series, SideBySide
    from ..catalog.reports.system_scores import SystemScores

_COLUMNS = 8
# The parts of a setting that get a column. JSON has them all.
_SHOWN = ("shots", "split", "subset", "evaluator")
# The parts of a setting that differ from task to task within one run of a harness.
_OF_TASK = ("dataset", "version", "evaluator", "task definition")


@click.command()
@click.argument("name")
@click.argument("others", nargs=-1, required=True, metavar="OTHER...")
@opt.choice("--kind", "system benchmark", "What the names are, where the catalog cannot tell.")
@opt.flag("--remove", "Take these names away from NAME again.")
@opt.output_format()
@with_catalog
def alias(
    name: str, others: tuple[str, ...], format_: str, catalog: api.Catalog, **options: Any
) -> None:
    """State that several names are one system, or that several tasks are one benchmark.

    \b
    Example: ct catalog alias Llama-3-8B /models/llama3-base --catalog results
    """
    done = catalog.alias(name, others, **options)
    lines = [f"Added {iri}" for iri in done.added] + [f"Removed {iri}" for iri in done.removed]
    heading = f"The {done.kind} {done.name}{':' if lines else ' is unchanged.'}"
    say_result(format_, done, heading, *lines, notes=done.notes)


@click.command()
@click.argument("name")
@click.argument("other", required=False)
@click.option("--task", type=TASK, help="Only this benchmark or task, with its subtasks.")
@click.option("--metric", type=METRIC, help="Only this metric.")
@opt.choice("--by", "checkpoint date", "Line up the scores by training step, or by date.")
@opt.unfolded
@opt.output_format()
@with_catalog
def system(
    name: str, other: str | None, by: str | None, format_: str, catalog: api.Catalog, **options: Any
) -> None:
    """Show every score of a system, under any of its names. With OTHER, show two side by side.

    \b
    Example: ct catalog system Llama-3-8B
    """
    if by and other:
        raise click.UsageError("--by takes one system.")
    fold = options["fold"] = not options.pop("whole") and format_ == "text"
    if other:
        _show(catalog.side_by_side(name, other, **options), format_, _say_pairs)
    elif by:
        printer = partial(_say_history, fold=fold and not options["task"])
        _show(catalog.history(name, by, **options), format_, printer)
    else:
        _show(catalog.system(name, **options), format_, _say_scores)


def _show(found: Any, format_: str, printer: Callable[[Any], None]) -> None:
    if format_ == "json":
        say_json(found, indent=None)
        return
    printer(found)
    for text in found.notes:
        say(text, dim=True)


@lru_cache(maxsize=4096)
def _cut(text: str) -> str:
    text = re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28}\b", r"\1", text)  # A commit's hash.
    return shortened(text)


def _setting(setting: Mapping[str, str]) -> str:
    return ", ".join(f"{key}: {_cut(value)}" for key, value in sorted(setting.items()))


def _columns(setting: Mapping[str, str]) -> list[str]:
    return [_cut(setting.get(key, "")) for key in _SHOWN]


def _say_filled(header: list[str], rows: list[list[str]], numbers: Container[str]) -> None:
    """A table without its empty columns."""
    kept = [n for n in range(len(header)) if any(row[n] for row in rows)]
    right = [place for place, n in enumerate(kept) if header[n] in numbers]
    say_table([header[n] for n in kept], ([row[n] for n in kept] for row in rows), right)


def _say_scores(found: SystemScores) -> None:
    say(f"{found.name}: {plural(len(found.scores), 'score')}", bold=True)
    if found.names and found.names != (found.name,):
        say(f"Named in them as: {'; '.join(found.names)}", dim=True)
    header = ["task", "metric", "score", "unit", "variant", *_SHOWN, "status", "source"]
    rows = [
        [
            *(s.name, s.metric, s.shown, s.unit or "", _cut(s.variant or "")),
            *(*_columns(s.setting), s.status, _cut(s.source or "")),
        ]
        for s in found.scores
    ]
    if rows:
        _say_filled(header, rows, ("score",))
    if found.similar:
        say(f"Not included, though named alike: {first_few(found.similar, 8)}.", dim=True)
        say('If one is this system, say so with "ct catalog alias".', dim=True)


def _say_pairs(found: SideBySide) -> None:
    numbers = [*map(_cut, found.names), "difference"]
    rows = [
        [
            *(p.first.name, p.first.metric, p.first.shown, _second(p), f"{p.difference:+.4g}"),
            p.first.unit or "",
            " / ".join(dict.fromkeys(_cut(s.variant or "-") for s in (p.first, p.second)))
            * bool(p.first.variant or p.second.variant),
            *_columns(p.first.setting),
        ]
        for p in found.pairs
    ]
    if rows:
        _say_filled(["task", "metric", *numbers, "unit", "variant", *_SHOWN], rows, numbers)
    else:
        say("The two have no scores with the same task, metric and setting.")
    for name, scores in zip(found.names, found.unpaired, strict=True):
        if scores:
            tasks = first_few(list(dict.fromkeys(score.name for score in scores)), 5)
            say(f"Scores of {name} with none to compare ({len(scores):,}): {tasks}.", dim=True)


def _second(pair: Pair) -> str:
    """In the first score's unit."""
    if pair.first.unit == pair.second.unit:
        return pair.second.shown
    return f"{(pair.first.value or 0) - pair.difference:.6g}"


def _say_history(found: History, fold: bool) -> None:
    known = [series for series in found.series if series.headline]
    shown = known if fold and known and len(found.series) > _COLUMNS else found.series
    tables: dict[str, list[Series]] = defaultdict(list)
    for series in shown:
        tables[_setting({k: v for k, v in series.setting.items() if k not in _OF_TASK})].append(
            series
        )
    say(f"{found.name}, by {found.by}" + ("" if shown else ": no scores"), bold=True)
    for setting, alike in tables.items():
        for start in range(0, len(alike), _COLUMNS):
            say()
            if setting:
                say(setting, dim=True)
            _say_series(alike[start : start + _COLUMNS], "date" if found.by == "date" else "step")
    if more := len(found.series) - len(shown):
        say(
            f"{plural(more, 'more series is', 'more series are')} folded. Pass --task, or --all.",
            dim=True,
        )


def _say_series(columns: Sequence[Series], axis: str) -> None:
    cells: dict[tuple[int | str, str], list[list[str]]] = {}
    for number, series in enumerate(columns):
        for point in series.points:
            row = cells.setdefault((point.at, point.variant or ""), [[] for _ in columns])
            row[number].append(f"{point.value:.4g}")
    names = [f"{s.name} {s.metric}{' %' * (s.unit == 'percent')}" for s in columns]
    marked = [
        f"{name} [{n + 1}]" if names.count(name) > 1 else name for n, name in enumerate(names)
    ]
    rows = [
        [str(at), _cut(variant), *(" / ".join(dict.fromkeys(cell)) for cell in row)]
        for (at, variant), row in sorted(cells.items())
    ]
    _say_filled([axis, "variant", *marked], rows, (axis, *marked))
    for number, series in enumerate(columns):
        if marked[number] != names[number]:
            say(f"[{number + 1}] {series.task}: {_setting(series.setting)}", dim=True)


COMMANDS = (alias, system)
