"""A board as the site shows it. The templates and the scripts are given the same values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...base.digests import text_hash
from ...base.messages import first_few, plural
from ...cards.metrics import metric_name
from ...catalog.identities.benchmarks import harness_of, short_id
from ...catalog.reports.board import Board, Entry, commits_in
from ...results.commits import Commits
from .. import evidence
from ..context import Context
from ..digits import Figure, finite, show_column, show_number, show_spread, unit_label

# Stands for a suite's boards among the metrics. No metric's name has a space.
SUITE_MEAN = "mean of its tasks"


class System(NamedTuple):
    name: str
    variant: str
    path: str
    # As its source wrote it.
    written: str


class Origin(NamedTuple):
    level: str
    verdict: str
    sources: tuple[evidence.Source, ...]
    date: str
    date_meaning: str
    sender: str
    sender_key: str


class Row(NamedTuple):
    system: System
    origin: Origin
    rank: int | None
    is_tied: bool
    # `value` and `uncertainty` as text. Where there is no value, `shown` says what there is.
    shown: str
    spread: str
    value: float | None
    uncertainty: float | None
    against_best: str
    note: str
    # For each of the board's subtasks: its text and its value, or None.
    parts: list[tuple[str, float] | None]


class Term(NamedTuple):
    """A part of a setting. `path` leads to its page, if it has one."""

    name: str
    text: str
    path: str


class BoardView(NamedTuple):
    metric: str
    subset: str
    # The setting's key, and then what tells this board from others with that setting.
    key: str
    title: str
    unit: str
    # What to say after the title, such as the unit or the direction.
    remarks: list[str]
    lower_is_better: bool | None
    task: Term
    setting: list[Term]
    notes: list[str]
    # Says what its dates are the dates of.
    dates: str
    subtasks: list[str]
    rows: list[Row]


def address(board: Board) -> dict[str, str]:
    """The parameters that open a task's page or panel on this board."""
    apart: object = any(score.above_one for entry in board.entries for score in entry.scores)
    if board.members:
        # A suite's setting shows only what its members share.
        scores = board.entries[0].scores
        apart = sorted({(s.task, *pair) for s in scores for pair in _unversioned(s.setting)})
    mark = text_hash(ascii((board.task, board.unit, apart)))[:4]
    return {
        "metric": SUITE_MEAN if board.members else metric_name(board.metric),
        "subset": board.setting.get("subset", ""),
        "setting": f"{evidence.setting_key(board.setting)}-{mark}",
    }


def _unversioned(setting: Mapping[str, str]) -> list[tuple[str, str]]:
    return [pair for pair in setting.items() if pair[0] != "version"]


def board_views(
    context: Context, boards: Sequence[Board], with_parts: bool = False
) -> list[BoardView]:
    """Only the scripts show the rows' `parts`, which may be fifty times as many as the rows."""
    commits = commits_in(boards)
    return [_view(context, commits, board, with_parts) for board in boards]


def _view(context: Context, commits: Commits, board: Board, with_parts: bool) -> BoardView:
    site, at = context.map, address(board)
    subtasks = board.members or sorted({name for e in board.entries for name in e.subtasks})
    direction = "lower is better" if board.lower_is_better else ""
    mean = f"mean of {plural(len(board.members), 'task')}" if board.members else ""
    name = short_id(board.task) if harness_of(board.task) else board.name
    rows = _rows(context, commits, board, list(subtasks) if with_parts else [])
    return BoardView(
        metric=at["metric"],
        subset=at["subset"],
        key=at["setting"],
        title=board.metric or "score",
        unit=board.unit or "",
        remarks=[*filter(None, [mean, unit_label(board.unit), direction])],
        lower_is_better=board.lower_is_better,
        task=Term("task", name, site.path(board.task) or ""),
        setting=[_term(context, commits, k, v) for k, v in board.setting.items() if k != "subset"],
        notes=list(map(commits.short, board.notes)),
        dates=_dates(rows),
        subtasks=list(subtasks),
        rows=rows,
    )


def _dates(rows: list[Row]) -> str:
    counts = Counter(row.origin.date_meaning for row in rows if row.origin.date)
    each = (f"the day {text}" + f" ({n:,})" * (len(counts) > 1) for text, n in counts.items())
    return f"A date is {', or '.join(each)}." if counts else ""


def _term(context: Context, commits: Commits, name: str, text: str) -> Term:
    if name == "dataset" and (path := context.map.path(text)):
        return Term(name, context.map.listed[text].name, path)
    return Term(name, commits.short(short_id(text).removeprefix("dataset/")), "")


def _rows(context: Context, commits: Commits, board: Board, subtasks: list[str]) -> list[Row]:
    """A claim that a run repeats has no row. It is a second source in that run's."""
    board = replace(board, entries=tuple(e for e in board.entries if not e.is_repeated))
    ranks = Counter(entry.rank for entry in board.entries)
    systems = _systems(context, commits, board.entries)
    columns = zip(board.entries, systems, _shown(board), strict=True)
    return [
        Row(
            system,
            _origin(context, entry, bool(board.members)),
            entry.rank,
            bool(entry.rank) and ranks[entry.rank] > 1,
            shown,
            show_spread(entry.uncertainty, board.unit),
            finite(entry.value),
            finite(entry.uncertainty),
            entry.shown_against_best,
            f"missing {first_few(entry.lacks, 3)}" if entry.is_incomplete else "",
            [_part(entry, name, board.unit) for name in subtasks] if entry.subtasks else [],
        )
        for entry, system, shown in columns
    ]


def _shown(board: Board) -> list[str]:
    figures = {
        place: Figure(entry.value, None if entry.verified else entry.text)
        for place, entry in enumerate(board.entries)
        if entry.value is not None
    }
    texts = dict(zip(figures, show_column(list(figures.values()), board.unit), strict=True))
    for place, entry in enumerate(board.entries):
        if entry.is_incomplete:
            # The tasks that it lacks would not fit the column of scores, so they are a note.
            texts[place] = f"lacks {len(entry.lacks)} of {len(board.members)}"
    return [texts.get(place, entry.text) for place, entry in enumerate(board.entries)]


def _part(entry: Entry, subtask: str, unit: str | None) -> tuple[str, float] | None:
    if (value := finite(entry.subtasks.get(subtask))) is None:
        return None
    # A reported subtask's text is not kept, so its shortest form stands for the digits given.
    return show_number(value, unit, None if entry.verified else f"{value:.15g}"), value


def _system(context: Context, commits: Commits, written: str) -> System:
    name, parts = context.systems.read(written)
    variant = commits.short(f"@ {parts.variant}") if parts.variant else ""
    return System(name, variant, context.system_path(written) or "", written)


def _systems(context: Context, commits: Commits, entries: Sequence[Entry]) -> list[System]:
    """Reported entries that an alias would make look alike also show the name as written."""
    found = [_system(context, commits, entry.system) for entry in entries]
    reported = {s for s, e in zip(found, entries, strict=True) if not e.scores[0].contract}
    looks = Counter((system.name, system.variant) for system in reported)
    return [
        s._replace(variant=f"as {commits.short(s.written)}")
        if s in reported and looks[s.name, s.variant] > 1 and s.written != s.name
        else s
        for s in found
    ]


def _origin(context: Context, entry: Entry, is_suite: bool) -> Origin:
    # A mean is as well checked as its least checked score, and as old as its last.
    level = min(set(map(evidence.level, entry.scores)), key=list(evidence.LEVELS).index)
    dated = [score for score in entry.scores if score.date]
    is_dated = len(dated) == len(entry.scores) or (dated and not is_suite)
    last = max(dated, key=lambda score: score.date or "") if is_dated else None
    meaning = evidence.date_meaning(last) if last else ""
    return Origin(
        level,
        evidence.verdict(entry.status),
        evidence.sources(entry.scores, context.map)
        + (evidence.sources(entry.repeats.scores, context.map) if entry.repeats else ()),
        (last.date or "")[:10] if last else "",
        f"{meaning} for the last task" if last and is_suite else meaning,
        entry.sender or "",
        entry.sender_key or "",
    )


def packed(views: Iterable[BoardView]) -> dict[str, Any]:
    """For a data file, in which each system, origin and heading is written once."""
    systems: dict[System, int] = {}
    origins: dict[Origin, int] = {}
    headings: dict[str, tuple[int, dict[str, Any]]] = {}
    boards = []
    for view in views:
        heading = {k: v for k, v in view._asdict().items() if k not in ("subset", "rows")}
        place = headings.setdefault(repr(heading), (len(headings), heading))[0]
        rows = [
            (systems.setdefault(s, len(systems)), origins.setdefault(o, len(origins)), *rest)
            for s, o, *rest in view.rows
        ]
        boards.append((place, view.subset, rows))
    return {
        "fields": {kind.__name__: kind._fields for kind in (System, Origin, Row)},
        "systems": list(systems),
        "origins": list(origins),
        "headings": [heading for _, heading in headings.values()],
        "boards": boards,
    }
