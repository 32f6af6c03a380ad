"""Imports and exports tables of results: a row per score, or a column per metric or task."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from ...base.json_text import Number, one_line
from ...base.suggestions import folded
from ...base.units import proportion_scale
from ...cards.identity import valid_uri
from ...cards.metrics import reported_metric
from ...errors import InputError
from ...results.model import ReportedScore, Setting, System
from ...results.numbers import read_number
from ...tables.csv_writer import csv_cell, csv_text
from ...tables.reader import Table, read_table
from ..collect import TaskScore
from ..model import (
    EVERY_METRIC,
    Found,
    Given,
    LeftOut,
    Note,
    is_absent,
    named_dataset,
    protocol,
    typed_task,
    without_markdown,
)
from ..settings import describes_setup, revision, variant
from .cells import (
    ambiguous_numbers,
    plain_digits,
    read_date,
    read_direction,
    read_setting,
    read_standard_error,
)
from .headings import (
    HEADINGS,
    SUMMARIES,
    ScoreColumn,
    purpose,
    read_heading,
    score_columns,
)

PATTERNS = ("*.csv", "*.tsv")
# The roles that are no part of a setting.
_OF_RESULT = frozenset("status system revision variant metric unit stderr lower higher".split())
_NO_METRIC = ScoreColumn("", "")
_AS_SETTING = (
    'The column "{}" is taken for a setting, so scores that differ in it are ranked apart. '
    'If it bears on no score, head it "notes" or remove it.'
)


def read(path: Path, given: Given) -> Iterator[Found]:
    table = read_table(path, [name for names in HEADINGS.values() for name in names])
    roles = {
        role: found
        for role, names in HEADINGS.items()
        if (found := next(filter(None, map(table.find, names)), None))
    }
    others = [name for name in table.names if name and name not in roles.values()]
    if "system" not in roles and not given.system:
        raise InputError(
            f'{path}: no column names the system. Head one "model" or "system", or pass --system. '
            f"The columns are {', '.join(map(json.dumps, table.names[:12]))}."
        )
    cells = {name: _cells(table, name) for name in table.names if name}
    has_task = bool(roles.keys() & {"task", "dataset"})
    columns = score_columns(path, roles, {name: cells[name] for name in others}, has_task)
    used = {name for column in columns for name in (column.heading, column.stderr)}
    by_role = {role: _names(role, cells[name]) for role, name in roles.items()}
    yield from _other_columns({name: cells[name] for name in others if name not in used}, by_role)
    if len(columns) > 1 and "stderr" in roles:
        del by_role["stderr"]
        yield LeftOut(
            f'the column "{roles["stderr"]}", since the row has several scores. Head it '
            f'"{columns[0].heading} stderr", or likewise',
            metric=EVERY_METRIC,
        )
    if "status" in roles:
        yield LeftOut('the column "status": an imported score is only ever reported')
    by_task = not has_task and ("metric" in roles or not given.task)
    has_task |= bool(given.task)
    metric = next((c for c in columns if not c.label or reported_metric(c.label)), None)
    if metric and not has_task:
        raise InputError(
            f'{path}: "{metric.heading}" is a score of no named task. Add a column "task", or pass --task.'
        )
    yield from _rows(table, by_role, columns, cells, by_task, given)


def _other_columns(others: dict[str, list[str]], roles: dict[str, list[str]]) -> Iterator[Found]:
    """Adds the columns that may bear on a score to `roles`, as "settings" and as "variant"."""
    kept: dict[str, dict[str, list[str]]] = {"settings": {}, "variant": {}}
    for name, cells in others.items():
        about, label = purpose(name), read_heading(name).label
        if about == "model":
            # A size or a step matters only where it tells apart the rows of one model.
            systems = roles.get("system") or [""] * len(cells)
            pairs = {pair for pair in zip(systems, cells, strict=True) if not is_absent(pair[1])}
            about = "variant" if len(pairs) > len(dict(pairs)) else "harmless"
        if about == "harmless" or all(map(is_absent, cells)):
            yield LeftOut(f'the column "{name}", which holds no scores', None, label)
        elif about == "variant":
            kept["variant"][name.casefold()] = cells
            yield Note(f'The column "{name}" is taken for part of the model\'s version.', label)
        else:
            kept["settings"][name.casefold()] = cells
            yield Note(_AS_SETTING.format(name), label)
    for role, columns in kept.items():
        if columns:
            rows = (zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True))
            stated = (
                {name: read_setting(c) for name, c in row if not is_absent(c)} for row in rows
            )
            roles[role] = [one_line(row) if role == "settings" else variant(row) for row in stated]


def _cells(table: Table, name: str) -> list[str]:
    """Equal cells share one string, which saves time and memory in a large table."""
    unescape = cache(csv_cell)
    return [unescape("" if cell is None else str(cell)) for cell in table.column(name).values]


def _names(role: str, cells: list[str]) -> list[str]:
    """Names lose their Markdown, and a dataset's is spelt as it is the first time."""
    if role not in ("system", "task", "dataset"):
        return cells
    plain = {cell: without_markdown(cell) for cell in dict.fromkeys(cells)}
    if role == "dataset":
        first = {name.casefold(): name for name in reversed(plain.values())}
        plain = {cell: first[name.casefold()] for cell, name in plain.items()}
    return list(map(plain.__getitem__, cells))


def _rows(
    table: Table,
    roles: dict[str, list[str]],
    columns: list[ScoreColumn],
    cells: dict[str, list[str]],
    by_task: bool,
    given: Given,
) -> Iterator[Found]:
    numeric = (cells[name] for own in columns for name in (own.heading, own.stderr) if name)
    ambiguous = ambiguous_numbers(chain(*numeric, roles.get("stderr", ())))
    has_stderr = any(column.stderr for column in columns)
    system_of, absent = cache(_system), 0
    for index in range(table.size):
        row = {role: texts[index] for role, texts in roles.items()}
        name = row.setdefault("system", "")
        is_header = all(cells[column.heading][index] == column.heading for column in columns)
        if is_header or re.fullmatch(r":?-+:?", name) or folded(name).rstrip(".:") in SUMMARIES:
            place = f"{table.path}: {table.place(index)}"
            yield LeftOut(
                "a rule, a repeated header, or a row that sums up the others",
                place,
                metric=EVERY_METRIC,
            )
            continue
        try:
            for column in columns:
                if has_stderr:
                    row["stderr"] = cells[column.stderr][index] if column.stderr else ""
                metric = _NO_METRIC if by_task else column
                metric = read_heading(row["metric"]) if row.get("metric") else metric
                if is_absent(cell := cells[column.heading][index]):
                    absent += 1
                    # Finding a line is slow, so only the first is named.
                    first = f"{table.path}: {table.place(index)}" if absent == 1 else None
                    yield LeftOut("a cell with no score", first, metric=metric.label)
                    continue
                if unclear := ambiguous.intersection((cell, row.get("stderr", ""))):
                    raise ValueError(
                        f'"{min(unclear)}" may be a thousand or a decimal. Write thousands without '
                        "a mark, and all decimals with a point"
                    )
                system = system_of(name, row.get("revision", ""), row.get("variant", ""))
                task, shots = column.label if by_task else "", metric.shots or column.shots
                yield _score(
                    row, column, metric, cell, system, _setting_of(row, task, shots, given)
                )
        except ValueError as error:
            raise InputError(f"{table.path}: {table.place(index)}: {error}.") from None


def _system(name: str, stated: str, settings: str) -> System:
    version = (None if is_absent(stated) else revision(stated), settings)
    return System(name or None, " ".join(filter(None, version)) or None)


def _setting_of(row: dict[str, str], task: str, shots: str, given: Given) -> Setting:
    """`task` and `shots` are what a heading says of them, if anything."""
    if not row["system"] and not given.system:
        raise ValueError("the row names no system. Fill that in, or remove the row if it is a note")
    task = task or row.get("task") or row.get("dataset") or (given.task.name if given.task else "")
    if not task:
        raise ValueError("the row names no task")
    parts = tuple((role, text) for role, text in row.items() if text and role not in _OF_RESULT)
    setting = _setting(task, shots, parts)
    return setting._replace(task=given.task) if given.task and task == given.task.name else setting


def _score(
    row: dict[str, str],
    column: ScoreColumn,
    metric: ScoreColumn,
    cell: str,
    system: System,
    setting: Setting,
) -> ReportedScore:
    higher, lower = read_direction(row.get("higher")), read_direction(row.get("lower"))
    stated = (lower, None if higher is None else not higher, metric.lower, column.lower)
    unit = (None if is_absent(row.get("unit", "")) else row["unit"]) or metric.unit or column.unit
    if unit and (scale := proportion_scale(unit)):
        unit = "percent" if scale == 100 else unit.casefold()
    digits = plain_digits(cell)
    return ReportedScore(
        system,
        setting,
        metric.label or None,
        digits if read_number(digits)[0] else cell,
        unit=unit,
        lower_is_better=next((flag for flag in stated if flag is not None), None),
        standard_error=read_standard_error(row.get("stderr", ""), digits, unit),
    )


@lru_cache(maxsize=100_000)
def _setting(task: str, shots: str, parts: tuple[tuple[str, str], ...]) -> Setting:
    row = {role: text for role, text in parts if not is_absent(text)}
    settings, own_id = row.get("protocol", ""), valid_uri(row.get("id"))
    try:
        stated = dict(json.loads(settings, parse_float=Number, parse_constant=str))
    except (ValueError, TypeError, RecursionError):
        stated = {"setting": settings}
    stated = json.loads(row.get("settings", "{}")) | stated
    stated |= {"notes": row["notes"]} if describes_setup(row.get("notes", "")) else {}
    shots = shots or row.get("shots", "")
    counted = re.fullmatch(r"(\d{1,6})(\.0*|[ -]?shots?)?", shots, re.IGNORECASE)
    stated |= {"shots": int(counted[1]) if counted else shots} if shots else {}
    seed = re.fullmatch(r"([0-9]{1,15})(\.0*)?", row.get("seed", ""))
    notes = [f"Seed {row['seed']}." if "seed" in row and not seed else "", row.get("notes", "")]
    return Setting(
        typed_task(own_id or task, (row["domain"],) if "domain" in row else ())._replace(name=task),
        dataset=named_dataset(row.get("dataset", "")),
        subset=row.get("subset"),
        version=revision(row.get("version", "")),
        split=row["split"].casefold() if "split" in row else None,
        protocol=protocol(stated),
        harness=row.get("harness"),
        source=row.get("source"),
        date=read_date(row["date"]) if "date" in row else None,
        description=" ".join(filter(None, notes)) or None,
        seed=int(seed[1]) if seed else None,
    )


def write(gathered: list[TaskScore], notes: list[str]) -> dict[str, str]:
    rows = [
        {
            "system": (score := found.score).system,
            "task": found.task.name,
            "metric": score.metric,
            "value": score.text,
            "unit": score.unit,
            "stderr": None if read_number(score.text)[1] is not None else score.uncertainty,
            "lower": {True: "true", False: "false", None: None}[score.lower_is_better],
            "status": score.status,
            **{key: score.setting.get(key) for key in ("dataset", "subset", "version", "split")},
            "protocol": found.protocol and one_line(found.protocol),
            "harness": score.setting.get("evaluator"),
            "seed": score.seed,
            "source": score.source,
            "date": score.date,
            "id": score.task,
        }
        for found in gathered
    ]
    cells = [["" if value in (None, {}) else str(value) for value in row.values()] for row in rows]
    return {"scores.csv": csv_text([[HEADINGS[role][0] for role in rows[0]], *cells])}
