"""Ranks scores. Each setting in which scores can be compared gets its own board."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from ...base.jsonable import Jsonable
from ...base.messages import listing, plural
from ...base.units import convert, proportion_scale
from ...cards.metrics import metric_name
from ...jsonld.namespaces import name_from_id
from ...results.facets import Facets, facets
from ...results.numbers import mean, read_number, standard_error
from ...results.record import REPORTED, Item, ScoreRecord, status_text
from ...results.setting import is_partial, setting_text
from ..frames import FACETS, FLAG, NUMBER, TEXT, WHOLE, Tabular, html_block, html_table, html_text
from ..identities.benchmarks import Benchmarks, harness_of, short_id
from ..index import lookups
from ..index.paired_tests import PairedTests
from .comparability import comparable, direction, mixed_versions, pooled, with_unit
from .headlines import Headlines
from .significance import marked
from .standing import copied_note

_PER_RECORD = ("accuracy", "exact_match")
_SPELLED_OUT = 3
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
    facets: Facets | None = field(default=None, repr=False)
    # Who sent its runs, and the id of their key. Several are separated by commas.
    sender: str | None = None
    sender_key: str | None = None
    # The scores that it was made from.
    scores: tuple[ScoreRecord, ...] = field(default=(), repr=False, compare=False)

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
        rows = (
            {"rank": e.rank, "system": e.system, "score": e.shown, "±": e.shown_uncertainty}
            | {"status": e.shown_status, "vs best": e.shown_against_best}
            | {"date": e.facets and e.facets.date}
            for e in self.entries
        )
        return html_block(
            html_text(self.title, "h4"),
            html_text(self.shown_setting),
            html_text(self.apart and f"Not comparable with the first board: {self.apart}."),
            html_table(["rank", "system", "score", "±", "status", "vs best", "date"], rows),
            *map(html_text, self.notes),
        )


def tasks_for(source: lookups.Source, benchmarks: Benchmarks, name: str) -> dict[str, Item | None]:
    """The tasks that a name stands for, and then their subtasks."""
    return lookups.with_subtasks(source, *benchmarks.tasks(name))


def scores_for(
    source: lookups.Source, name: str | None, reported: bool
) -> tuple[list[ScoreRecord], Mapping[str, Item | None]]:
    """The scores of a task and its subtasks, or of all. Several tasks may share a name."""
    if name is None and not reported:
        scores = lookups.scores_by(source, "verified")
        return scores, lookups.items_by_id(source, (score.task for score in scores))
    if name is None:
        ids = lookups.tasks_with_scores(source)
        tasks = dict.fromkeys(ids) | lookups.items_by_id(source, ids)
    else:
        tasks = tasks_for(source, Benchmarks(source), name)
    return lookups.scores_of(source, tasks), tasks


class Page:
    """Scores in `groups`, one for each board, in the order to show: the headline metric's first.

    If `joined`, the tasks of one benchmark are compared with each other, and may share a board.
    """

    def __init__(
        self,
        scores: Iterable[ScoreRecord],
        tasks: Mapping[str, Item | None],
        benchmarks: Benchmarks | None = None,
        joined: bool = False,
    ) -> None:
        self._tasks, own = tasks, [with_unit(score, tasks.get(score.task)) for score in scores]
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for score in own:
            counts[score.task][metric_name(score.metric)] += 1
        headlines = Headlines(own, benchmarks)
        self._headlines = {t: headlines.of(t, tasks.get(t), counts[t]) for t in counts}
        self._order = {t: n for n, t in enumerate(dict.fromkeys([*tasks, *sorted(counts)]))}
        # For each task, the first task of its benchmark.
        firsts: dict[object, str] = {}
        self._first = {
            task: firsts.setdefault((joined and benchmarks and benchmarks.of(task)) or task, task)
            for task in filter(counts.get, self._order)
        }
        self._shared = {first for task, first in self._first.items() if task != first}
        own.sort(key=lambda score: self._order[score.task])
        self.groups = sorted(comparable(pooled(own, self._first)), key=self._position)

    def _subject(self, score: ScoreRecord) -> tuple[int, bool, str]:
        """Boards with one subject are compared. Harnesses may differ in a benchmark's headline."""
        first, metric = self._first[score.task], metric_name(score.metric)
        is_headline = metric in self._headlines[score.task]
        is_any = is_headline and first in self._shared
        return self._order[first], not is_headline, "" if is_any else metric

    def _position(self, group: list[ScoreRecord]) -> tuple[Any, ...]:
        first, unverified = group[0], not any(score.verified for score in group)
        setting = first.setting.get("split") != "test", sorted(first.setting.items())
        weight = is_partial(first.setting), unverified, -len(group)
        return self._subject(first), weight, self._order[first.task], setting

    def boards(
        self,
        top: int | None = None,
        lower_is_better: bool | None = None,
        tests: PairedTests | None = None,
        most: int | None = None,
    ) -> list[Board]:
        found: list[Board] = []
        firsts: dict[tuple[int, bool, str], Board] = {}
        for group in self.groups[:most]:
            board = _board(group, self._tasks.get(group[0].task), lower_is_better)
            board = marked(board, tests) if tests else board
            first = firsts.setdefault(self._subject(group[0]), board)
            apart = None if first is board else _why_not_comparable(board, first)
            found.append(replace(board.cut(top), apart=apart))
        return found


def boards(
    scores: Iterable[ScoreRecord],
    tasks: Mapping[str, Item | None],
    top: int | None = None,
    lower_is_better: bool | None = None,
    tests: PairedTests | None = None,
) -> tuple[Board, ...]:
    return tuple(Page(scores, tasks).boards(top, lower_is_better, tests))


def _board(group: list[ScoreRecord], task: Item | None, lower: bool | None) -> Board:
    first = group[0]
    units = {proportion_scale(s.unit) for s in group if s.value is not None or s.subtasks}
    unit = "percent" if units == {100} else first.unit
    if len(units) > 1:
        unit = "fraction"
    lower, note = direction(group, task) if lower is None else (lower, None)
    notes = [note] if note else []
    numbers = [score for score in group if score.value is not None]
    if unit is None and numbers:
        notes.append("No unit is stated, so the scores are shown as written.")
    elif any(score.above_one for score in numbers) and proportion_scale(unit):
        notes.append("Scores with no unit are read as percent, since some in their card exceed 1.")
    if any(score.value is None and not score.subtasks for score in group):
        notes.append("Scores that are not numbers are left unranked.")
    if mixed := mixed_versions(score.harness_version for score in group):
        notes.append(mixed)
    pools = _pools(group)
    notes += run_notes(pools)
    entries = in_order([_entry(pool, unit) for pool in pools], lower)
    name = task.name if task else name_from_id(first.task)
    setting = dict(sorted(first.setting.items()))
    return Board(first.task, name, first.metric, unit, lower, setting, entries, notes=tuple(notes))


def in_order(entries: list[Entry], lower: bool | None) -> tuple[Entry, ...]:
    """The best first, with ranks if the direction is known."""
    sign = 1 if lower else -1
    repeated = _repeated_claims(entries)
    for score, claim in _claimed_scores(entries):
        repeated[id(score)] = repeated.get(id(claim), _rounded(claim))

    def level(entry: Entry) -> float:
        return sign * repeated.get(id(entry), _rounded(entry))

    entries.sort(key=lambda e: (e.value is None, level(e), not e.verified, e.system))
    ranks: dict[float, int] = {}
    ahead = 0
    for place, entry in enumerate(list(entries)):
        if lower is not None and entry.value is not None:
            entries[place] = replace(entry, rank=ranks.setdefault(level(entry), ahead + 1))
        # A claim, the score that it was made from and the run that repeats it are one result.
        ahead += id(entry) not in repeated
    return tuple(entries)


def _repeated_claims(entries: list[Entry]) -> dict[int, float]:
    """For each claim that a run of its contract gives to the last digit, that run's value.

    A claim of 96.1 is not ahead of the 96.07 that it was rounded from, so the two share a rank,
    unless another score lies between them.
    """
    numbers = [entry for entry in entries if entry.value is not None]
    runs = [entry for entry in numbers if entry.verified and entry.status != "differs"]
    found = {}
    for claim in (e for e in numbers if not e.verified and e.scores[0].contract):
        stated, written = claim.scores[0], Decimal(read_number(claim.text)[0] or 0)
        # Too many scores would round to a claim of 1 or of 0.9.
        if len(written.as_tuple().digits) < 3:
            continue
        half = Decimal(5).scaleb(int(written.as_tuple().exponent) - 1)
        for run in (run for run in runs if run.scores[0].contract == stated.contract):
            own = convert(mean(_by_seed(run.scores)), run.scores[0].unit, stated.unit)
            low, high = sorted([_rounded(run), _rounded(claim)])
            is_next = not any(low < _rounded(other) < high for other in numbers)
            if abs(Decimal(repr(own)) - written) <= half and is_next:
                found[id(claim)] = _rounded(run)
    return found


def _claimed_scores(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each reported score with the claim that gives its number, from its source, for its system.

    A source may be a whole paper, in which two systems tie, so the claim's name must agree too.
    """
    cited = [e for e in entries if e.source and e.value is not None and not e.verified]
    claims: dict[tuple[str | None, float], list[Entry]] = defaultdict(list)
    for claim in (entry for entry in cited if entry.scores[0].contract):
        claims[claim.source, _rounded(claim)].append(claim)
    for score in (entry for entry in cited if not entry.scores[0].contract):
        for claim in claims[score.source, _rounded(score)]:
            if f"{claim.system} on ".startswith(f"{score.system} on "):
                yield score, claim


def run_notes(pools: list[list[ScoreRecord]]) -> Iterator[str]:
    """What a reader must know before believing the verified scores."""
    runs = [(pool[0].system, score) for pool in pools for score in pool if score.verified]
    if replayed := sum(bool(score.replayed) for _, score in runs):
        which = "These" if replayed == sum(map(len, pools)) else "Replayed"
        yield f"{which} scores come from outputs that were made elsewhere. Nothing was executed."
    if saw := [system for system, score in runs if score.saw_labels]:
        who = "every solution" if len(saw) == len(runs) else ", ".join(sorted(set(saw)))
        yield f"The labels were not held out: {who} was given the answers that it was scored on."
    for system, file in sorted({(system, score.copied) for system, score in runs if score.copied}):
        yield copied_note(f"A run of {system}", file)


def _pools(group: list[ScoreRecord]) -> list[list[ScoreRecord]]:
    """The scores to average into each entry. The first of each has the name to show."""
    pools: dict[tuple[Any, ...], list[ScoreRecord]] = {}
    for score in group:
        pools.setdefault(_pool_key(score), []).append(score)
    found = []
    for pool in pools.values():
        if pool[0].verified:
            pool.sort(key=lambda score: (not score.unnamed, score.date or ""), reverse=True)
        # Code that differs only in hidden files is one solution, unless that changes a score.
        is_alike = len({(s.seed, s.value) for s in pool}) == len({s.seed for s in pool})
        codes = dict.fromkeys(score.code for score in pool)
        found += [pool] if is_alike else [[s for s in pool if s.code == code] for code in codes]
    return found


def _pool_key(score: ScoreRecord) -> tuple[Any, ...]:
    if score.verified:
        code = score.visible_code or score.code
        return "verified", score.solution or score.system, code, score.contract
    if score.value is None and score.subtasks:
        return (score.origin,)
    is_seeded = score.seed is not None and score.value is not None
    return score.system, score.unit, None if is_seeded else score.text


def _rounded(entry: Entry) -> float:
    """Rounds a value, so that scores tie if they differ only by floating-point error."""
    return float(f"{entry.value or 0:.12g}")


def _entry(pool: list[ScoreRecord], unit: str | None) -> Entry:
    first = pool[0]
    subtasks = {
        name: convert(mean(_by_seed(pool, name)), first.unit, unit)
        for name in first.subtasks
        if all(name in score.subtasks for score in pool)
    }
    if first.value is None:
        unranked = Entry(None, first.system, None, None, first.status, first.text)
        unranked = replace(unranked, scores=tuple(pool))
        return replace(unranked, source=first.source, subtasks=subtasks, facets=facets(first))
    values = _by_seed(pool)
    value, spread = mean(values), standard_error(values) or first.uncertainty
    is_binomial = metric_name(first.metric) in _PER_RECORD and not first.not_binomial
    if not spread and first.rows and is_binomial and 0 <= value <= 1:
        spread = math.sqrt(value * (1 - value) / first.rows)
    # An average is "reproduced" only if every run in it is.
    statuses = {score.status for score in pool}
    senders = sorted({(s.sender, s.sender_key or "") for s in pool if s.sender})
    return Entry(
        rank=None,
        system=first.system,
        value=convert(value, first.unit, unit),
        uncertainty=None if spread is None else convert(spread, first.unit, unit),
        status=next(s for s in ("differs", "verified", min(statuses)) if s in statuses),
        text=repr(value) if first.verified or len(values) > 1 else first.text,
        runs=tuple(sorted(score.origin for score in pool if score.verified)),
        source=first.source,
        executed=first.verified and not first.replayed,
        subtasks=subtasks,
        facets=facets(first),
        scores=tuple(pool),
        sender=", ".join(name for name, _ in senders) or None,
        sender_key=", ".join(key for _, key in senders) or None,
    )


def _by_seed(pool: Iterable[ScoreRecord], subtask: str | None = None) -> list[float]:
    """Running one seed again adds no evidence, so each seed counts once."""
    seeds: dict[int | None, list[float]] = {}
    for score in pool:
        value = score.value if subtask is None else score.subtasks[subtask]
        seeds.setdefault(score.seed, []).append(value or 0)
    return [mean(found) for found in seeds.values()]


def differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str:
    """Spells out the first few entries that differ, and names the others."""
    keys = [key for key in sorted(ours.keys() | theirs.keys()) if ours.get(key) != theirs.get(key)]
    shown = [
        f"{key} is {ours.get(key, 'not stated')} here and {theirs.get(key, 'not stated')} there"
        for key in keys[:_SPELLED_OUT]
    ]
    if others := keys[_SPELLED_OUT:]:
        shown.append(f"they also differ in {listing(others, show=str)}")
    return "; ".join(shown)


def _why_not_comparable(board: Board, first: Board) -> str:
    metrics = ({"the metric": metric_name(each.metric)} for each in (board, first))
    reasons = [differences(*metrics), differences(board.setting, first.setting)]
    if any(reasons):
        return "; ".join(filter(None, reasons))
    if board.task != first.task:
        here, there = short_id(board.task), short_id(first.task)
        return (
            f"the task is {here} here and {there} there, and nothing says that they are run alike"
        )
    if board.unit != first.unit:
        here, there = board.unit or "not stated", first.unit or "not stated"
        return f"the unit is {here} here and {there} there"
    return "neither states a unit, and one may be out of 100 where the other is out of 1"
