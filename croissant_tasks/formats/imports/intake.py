"""Reads an import's files one at a time, and accounts for each: taken, unused or bad.

A file is read to its end before any of it is passed on, so a bad file contributes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ...base.jsonable import Jsonable
from ...base.messages import agree, first_few, plural
from ...base.suggestions import did_you_mean
from ...errors import CroissantTasksError, InputError
from ...results.model import ReportedScore
from ..model import EVERY_METRIC, UNNAMED_METRIC, Described, Found, Given, LeftOut, Within

_NOT_KEPT = "it has none of the metrics that --only-metric names"
_NOTHING = "it has no score and no task"


@dataclass(frozen=True)
class FileNotTaken(Jsonable):
    """A file of which nothing was imported."""

    path: Path
    cause: str

    def __str__(self) -> str:
        is_named = self.cause.startswith(f"{self.path}:")
        return self.cause if is_named else f"{self.path}: {self.cause}"


class Intake:
    """`only_metrics` are names or patterns such as "ndcg_at_*", in any letter case."""

    def __init__(
        self,
        read: Callable[[Path, Given], Iterable[Found]],
        given: Given,
        only_metrics: str | Iterable[str] = (),
        skip_bad: bool = False,
    ) -> None:
        self._read, self._given, self._skip_bad = read, given, skip_bad
        self._wanted = (only_metrics,) if isinstance(only_metrics, str) else tuple(only_metrics)
        self._unnamed = given.metric or UNNAMED_METRIC
        self._is_kept: dict[str, bool] = {}
        self._filtered = 0
        self.skipped: list[FileNotTaken] = []
        self.unused: list[FileNotTaken] = []

    def files(self, paths: Iterable[Path]) -> Iterator[tuple[Path, list[Found]]]:
        """What each good file holds. Without `skip_bad`, it ends by raising every bad file's cause."""
        first: CroissantTasksError | None = None
        count = 0
        for count, path in enumerate(paths, 1):  # noqa: B007
            filtered = self._filtered
            try:
                found = self._whole(self._read(path, self._given))
            except CroissantTasksError as error:
                first, self._filtered = first or error, filtered
                self.skipped.append(FileNotTaken(path, str(error)))
                continue
            if not any(isinstance(each, ReportedScore | Described | Within) for each in found):
                reason = next((e.reason for e in found if isinstance(e, LeftOut)), _NOTHING)
                cause = _NOT_KEPT if self._filtered > filtered else reason
                self.unused.append(FileNotTaken(path, cause))
            if self._skip_bad or not first:
                yield path, list(filter(self._is_of_interest, found)) if self._wanted else found
        if first and count == 1:
            raise first
        if first and (not self._skip_bad or len(self.skipped) == count):
            kind = InputError if isinstance(first, InputError) else CroissantTasksError
            total = (
                f"Nothing was imported: {len(self.skipped):,} of {plural(count, 'file')} "
                f"{agree(len(self.skipped), 'is', 'are')} bad."
            )
            hint = " --skip-bad imports the others." if len(self.skipped) < count else ""
            raise kind("\n".join([*map(str, self.skipped), total + hint]))

    def notes(self) -> Iterator[str]:
        yield from (f"Skipped {file}" for file in self.skipped)
        if self._filtered:
            yield f"Left out: scores of metrics that --only-metric does not name ({self._filtered:,})."
        for name in self._wanted:
            if not any(_matches(metric, name) for metric in self._is_kept):
                known = list(self._is_kept)
                # If no file has a score, the first one's cause says why.
                why = "".join(f"{file}." for file in self.unused[:1])
                listed = f"The files have {first_few(known, 10)}." if known else why
                yield f'No score has the metric "{name}". {did_you_mean(name, known, listed)}'.strip()

    def _whole(self, found: Iterable[Found]) -> list[Found]:
        return [
            Within(each.source, iter(self._whole(each.found))) if isinstance(each, Within) else each
            for each in found
            if not (self._wanted and isinstance(each, ReportedScore)) or self._keeps(each)
        ]

    def _keeps(self, score: ReportedScore) -> bool:
        metric = score.metric or self._unnamed
        if metric not in self._is_kept:
            self._is_kept[metric] = self._is_wanted(metric)
        self._filtered += not self._is_kept[metric]
        return self._is_kept[metric]

    def _is_wanted(self, metric: str) -> bool:
        return any(_matches(metric, name) for name in self._wanted)

    def _is_of_interest(self, found: Found) -> bool:
        """Whoever asks for some metrics need not be told what else was left out."""
        if not isinstance(found, LeftOut) or found.metric == EVERY_METRIC:
            return True
        metric = found.mistaken_for or found.metric
        return metric is not None and self._is_wanted(metric or self._unnamed)


def _matches(metric: str, name: str) -> bool:
    """A bracket is a part of a name, as in "AP@[.5:.95]"."""
    return fnmatchcase(metric.casefold(), name.casefold().replace("[", "[[]"))
