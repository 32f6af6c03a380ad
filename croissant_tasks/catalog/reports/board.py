"""A leaderboard and its entries, and how they read as text or as a table. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...base.jsonable import Jsonable
from ...base.messages import plural
from ...results.commits import Commits
from ...results.facets import Facets
from ...results.numbers import read_number
from ...results.record import REPORTED, ScoreRecord, status_text
from ...results.setting import setting_text
from ..frames import FACETS, FLAG, NUMBER, TEXT, WHOLE, Tabular, html_block, html_table, html_text
from ..identities.benchmarks import harness_of, short_id

_DIRECTIONS = {True: ", lower is better", False: "", None: ", direction unknown"}
BOARD_COLUMNS = {"task": TEXT, "metric": TEXT, "rank": WHOLE, "system": TEXT, "value": NUMBER}
BOARD_COLUMNS |= {"unit": TEXT, "uncertainty": NUMBER, "status": TEXT, **FACETS}
BOARD_COLUMNS |= {"lower_is_better": FLAG, "behind_best": FLAG, "adjusted_p": NUMBER}
BOARD_COLUMNS |= {"text": TEXT, "setting": TEXT, "source": TEXT, "sender": TEXT}


@dataclass(frozen=True)
class Entry(Jsonable):
    """One system's score: as reported in `text`, or the mean over seeds with its standard error."""

    rank: int | None
    system: str
    value: float | None
    uncertainty: float | None
    status: str
    text: str
    runs: tuple[str, ...] = ()
    source: str | None = None
    # Whether the system's code ran under our runner. A replayed or reported score's did not.
    executed: bool = False
    subtasks: Mapping[str, float] = field(default_factory=dict)
    # Whether it is significantly behind the best entry with outputs, and the p of that. None
    # where there was no test.
    behind_best: bool | None = None
    adjusted_p: float | None = None
    # On a suite's board, the members that keep it from having an average. `text` says why.
    lacks: tuple[str, ...] = ()
    # Whether it has no score at all for those members.
    is_incomplete: bool = field(default=False, repr=False)
    facets: Facets | None = field(default=None, repr=False)
    # Who sent its runs, and the id of their key. Several are separated by commas.
    sender: str | None = None
    sender_key: str | None = None
    # The scores that it was made from.
    scores: tuple[ScoreRecord, ...] = field(default=(), repr=False, compare=False)
    # For a run: the claim that it gives to the last digit. That claim `is_repeated`.
    repeats: Entry | None = field(default=None, repr=False, compare=False)
    is_repeated: bool = field(default=False, repr=False, compare=False)

    @property
    def verified(self) -> bool:
        return self.status != REPORTED

    @property
    def shown(self) -> str:
        """A reported score keeps its digits, unless it had to be converted."""
        digits = None if self.lacks else read_number(self.text)[0]
        keeps_digits = not self.verified and 0 < len(digits or "") < 9
        if self.value is None or (keeps_digits and float(digits or 0) == self.value):
            return digits or self.text
        return f"{self.value:.6g}"

    @property
    def shown_uncertainty(self) -> str:
        return "" if self.uncertainty is None else f"{self.uncertainty:.2g}"

    @property
    def shown_status(self) -> str:
        status = status_text(self.status, not self.executed)
        return status + (f" ({plural(len(self.runs), 'run')})" if len(self.runs) > 1 else "")

    @property
    def shown_against_best(self) -> str:
        if self.adjusted_p is None:
            return "" if self.behind_best is None else "best"
        return "behind" if self.behind_best else "not significantly behind"

    @property
    def heading(self) -> str:
        """Names its column in a table of subtasks."""
        name = self.system if len(self.system) <= 30 else f"{self.system[:14]}…{self.system[-15:]}"
        return name if self.verified else f"{name} (reported)"


@dataclass(frozen=True)
class Board(Jsonable, Tabular):
    """`apart` says how it differs from the first board of the same benchmark and metric.

    A suite's board names its `members`, and has each entry's scores for them as `subtasks`.
    """

    task: str
    name: str
    metric: str
    unit: str | None
    lower_is_better: bool | None
    setting: Mapping[str, str]
    entries: tuple[Entry, ...]
    apart: str | None = None
    notes: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    # Whether joining a model's revisions would give a suite's board more averages.
    can_join_revisions: bool = field(default=False, repr=False)

    @property
    def title(self) -> str:
        """An imported task is named with its source, since harnesses share names."""
        short, unit = short_id(self.task), f" ({self.unit})" if self.unit else ""
        name = (
            short if harness_of(self.task) and short.partition("/")[2] == self.name else self.name
        )
        return f"{name}: {self.metric}{unit}{_DIRECTIONS[self.lower_is_better]}"

    @property
    def shown_setting(self) -> str:
        return setting_text(self.setting)

    @property
    def is_tested(self) -> bool:
        return any(entry.behind_best is not None for entry in self.entries)

    def by_subtask(self, most: int) -> tuple[list[Entry], list[list[str]]]:
        """The first entries that have subtasks, and a row with their scores for each subtask."""
        entries = [entry for entry in self.entries if entry.subtasks][:most]
        return entries, [
            [name, *(f"{e.subtasks[name]:.4g}" if name in e.subtasks else "" for e in entries)]
            for name in sorted({name for entry in entries for name in entry.subtasks})
        ]

    def cut(self, top: int | None) -> Board:
        """With only the best ranks, if it has ranks."""
        if top is None or self.lower_is_better is None:
            return self
        return replace(self, entries=tuple(e for e in self.entries if e.rank and e.rank <= top))

    def _types(self) -> Mapping[str, str]:
        return BOARD_COLUMNS

    def _records(self) -> Iterator[Mapping[str, Any]]:
        own = vars(self) | {"setting": self.shown_setting}
        return (own | vars(e) | (e.facets._asdict() if e.facets else {}) for e in self.entries)

    def _repr_html_(self) -> str:
        (board,) = with_short_commits([self])
        rows = (
            {"rank": e.rank, "system": e.system, "score": e.shown, "±": e.shown_uncertainty}
            | {"status": e.shown_status, "vs best": e.shown_against_best}
            | {"date": e.facets and e.facets.date}
            for e in board.entries
        )
        return html_block(
            html_text(self.title, "h4"),
            html_text(board.shown_setting),
            html_text(board.apart and f"Not comparable with the first board: {board.apart}."),
            html_table(["rank", "system", "score", "±", "status", "vs best", "date"], rows),
            *map(html_text, board.notes),
        )


def commits_in(boards: Iterable[Board]) -> Commits:
    return Commits(
        text
        for board in boards
        for text in (board.apart or "", *board.setting.values(), *(e.system for e in board.entries))
    )


def with_short_commits(boards: Sequence[Board]) -> list[Board]:
    """The boards as they are printed for people."""
    short = commits_in(boards).short
    return [
        replace(
            board,
            setting={key: short(value) for key, value in board.setting.items()},
            entries=tuple(replace(entry, system=short(entry.system)) for entry in board.entries),
            apart=board.apart and short(board.apart),
            notes=tuple(map(short, board.notes)),
        )
        for board in boards
    ]
