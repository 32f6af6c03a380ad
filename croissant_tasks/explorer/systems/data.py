"""One system's scores as the data that system.js and compare.js read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...base.messages import plural
from ...base.units import proportion_scale
from ...cards.metrics import metric_name
from ...catalog.identities.benchmarks import harness_of, short_id
from ...catalog.reports.comparability import direction
from ...catalog.reports.headlines import Headlines
from ...catalog.reports.series import history
from ...catalog.reports.system_pieces import Benchmark, Found, SystemPieces
from ...catalog.reports.system_scores import SystemScores, step_of, system_scores
from ...results.record import ScoreRecord
from .. import digits, evidence
from ..context import Context
from ..sitemap import page_name
from .setting_words import SettingWords


class Line(NamedTuple):
    """A headline, ready to show. `board` is a path from the top of the site."""

    metric: str
    setting: str
    score: str
    spread: str
    level: str
    verdict: str
    source: evidence.Source
    board: str


class SystemData:
    def __init__(
        self, context: Context, own: str, heads: Headlines, counts: dict[str, dict[str, int]]
    ) -> None:
        """`counts` has each task's number of scores by metric, of all systems."""
        self._context, self._own, roster = context, own, context.roster
        self._items, sizes = context.map.contents.tasks, roster.sizes[own]
        run_on = {context.map.listed[run.id].task for run in roster.runs.get(own, ())}

        def position(task: str) -> tuple[Any, ...]:
            name = self._items[task].name.casefold()
            is_known = bool(context.benchmarks.of(task))
            return task not in run_on, not is_known, -len(roster.on_task[task]), name, task

        sizes_in_order = {task: sizes[task] for task in sorted(sizes, key=position)}
        self._heads = {t: heads.of(t, self._items[t], counts[t]) for t in sizes}
        self._words = SettingWords(context.systems.written.get(own, []))
        self.pieces = SystemPieces(
            context.snapshot,
            context.benchmarks,
            context.systems.written.get(own, []),
            self._items,
            sizes_in_order,
            self._heads,
        )

    @cached_property
    def has_checkpoints(self) -> bool:
        return len({step_of(each.variant) for each in self.pieces.written} - {None}) > 1

    def outline(self) -> dict[str, Any]:
        """Which piece has which benchmark. Most systems have one piece, which is then inside."""
        return {
            "name": self._own,
            "variants": sorted({each.variant for each in self.pieces.written if each.variant}),
            "benchmarks": [
                {"subject": short_id(b.subject), "name": b.name, "size": b.size}
                | {"pieces": list(b.pieces), "tasks": [*map(self._task, b.tasks)]}
                for b in self.pieces.benchmarks
            ],
            "only": self.piece(0) if self.pieces.count == 1 else None,
        }

    def _task(self, task: str) -> dict[str, Any]:
        return {
            "id": task,
            "short": short_id(task),
            "name": self.pieces.names[task],
            "path": self._context.map.path(task),
            "harness": harness_of(task),
        }

    def headlines(self, benchmarks: Sequence[Benchmark]) -> list[list[Line]]:
        found = []
        for benchmark, lines in self.pieces.headlines(benchmarks):
            words = self._words.of([(benchmark, line[0]) for line in lines])
            found.append([*map(self._line, lines, words)])
        return found

    def _line(self, scores: list[Found], words: list[str]) -> Line:
        record = scores[0].record
        score = digits.show_score(record)
        spread = digits.show_spread(record.uncertainty, record.unit)
        setting = dict(record.setting)
        if len(scores) > 1:
            score, spread = f"{score} to {digits.show_score(scores[-1].record)}", ""
            setting.pop("subset", None)
            words = [plural(len(scores), "subset"), *words]
        elif (subset := setting.get("subset", "default")) != "default":
            words = [subset, *words]
        board = evidence.board_query(record.metric, setting)
        return Line(
            record.metric,
            " · ".join(words),
            score,
            spread,
            evidence.level(record),
            evidence.verdict(record.status),
            evidence.source(record, self._context.map),
            f"{self._context.map.path(record.task)}{board}",
        )

    def piece(self, number: int) -> dict[str, Any]:
        """A score is the places of its evaluation and its metric, then what it shares with none."""
        evaluations: dict[tuple[Any, ...], tuple[int, Found]] = {}
        metrics: dict[tuple[Any, ...], tuple[int, dict[str, Any]]] = {}
        owners = {task: each for each in self.pieces.benchmarks for task in each.tasks}
        scores = []
        for found in self.pieces.piece(number):
            s = found.record
            rest = (pair for pair in s.setting.items() if pair[0] != "subset")
            key = found.written, s.task, s.origin, s.seed, s.date, s.source, *rest
            evaluations.setdefault(key, (len(evaluations), found))
            kind = s.task, s.metric, s.unit, s.above_one, s.lower_is_better, s.verified, not s.file
            if kind not in metrics:
                metrics[kind] = len(metrics), self._metric(s)
            row: list[Any] = [evaluations[key][0], metrics[kind][0], s.setting.get("subset")]
            row += [digits.finite(s.value), digits.show_score(s)]
            if s.uncertainty is not None:
                row += [digits.finite(s.uncertainty), digits.show_spread(s.uncertainty, s.unit)]
            scores.append(row)
        firsts = [found for _, found in evaluations.values()]
        words = self._words.of([(owners[found.record.task], found) for found in firsts])
        return {
            "evaluations": _packed([*map(self._evaluation, firsts, words)]),
            "metrics": _packed([about for _, about in metrics.values()]),
            "scores": scores,
        }

    def _evaluation(self, found: Found, words: list[str]) -> dict[str, Any]:
        written, record = found
        return {
            "task": record.task,
            "system": written.name,
            "variant": written.variant,
            "step": step_of(written.variant),
            "seed": record.seed,
            "setting": {key: value for key, value in record.setting.items() if key != "subset"},
            "words": words,
            "board": evidence.setting_key(record.setting),
            "level": evidence.level(record),
            "verdict": evidence.verdict(record.status),
            "source": evidence.source(record, self._context.map),
            "date": record.date,
            "file": record.file,
            "hasContract": bool(record.contract),
            "run": page_name(record.origin) if record.verified else None,
        }

    def _metric(self, score: ScoreRecord) -> dict[str, Any]:
        return {
            "metric": score.metric,
            "metricKey": metric_name(score.metric),
            "unit": score.unit,
            "scale": proportion_scale(score.unit),
            "aboveOne": bool(score.above_one),
            "lowerIsBetter": direction([score], self._items[score.task])[0],
        }

    def history(self) -> list[dict[str, Any]]:
        """For each task, the series by checkpoint of the metric that it is quoted by."""
        quoted = self.pieces.quoted(self.pieces.benchmarks)
        found = [each for _, own in quoted for each in own]
        named = system_scores(self._context.snapshot, self._context.benchmarks, found)
        scores = SystemScores(self._own, (), (), named)
        subjects = {t: short_id(b.subject) for b in self.pieces.benchmarks for t in b.tasks}
        return [
            {
                "subject": subjects[series.task],
                "metric": series.metric,
                "setting": series.setting,
                "unit": series.unit,
                "scale": proportion_scale(series.unit),
                "points": [
                    [p.at, p.value, digits.show_number(p.value, series.unit), p.variant]
                    for p in series.points
                    if math.isfinite(p.value)
                ],
            }
            for series in history(scores, "checkpoint").series
            if len({point.at for point in series.points if math.isfinite(point.value)}) > 1
        ]


def _packed(rows: list[dict[str, Any]]) -> dict[str, tuple[list[Any], list[int]]]:
    """For each key: its distinct values, and the place among them of each row's. Most rows repeat."""
    columns = {}
    for key in rows[0] if rows else ():
        known: dict[str, tuple[int, Any]] = {}
        places = [known.setdefault(repr(row[key]), (len(known), row[key]))[0] for row in rows]
        columns[key] = [value for _, value in known.values()], places
    return columns
