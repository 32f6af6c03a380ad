"""The list of systems, and each system's page with the data that it loads.

systems/all.js             every system's names, for searching
systems/NAME.js            its benchmarks, and its scores if they are one piece
systems/NAME.2.js          a piece, if there are several
systems/NAME.headlines.js  its headlines, if the page does not hold them all
systems/NAME.history.js    its scores by checkpoint, if it has any
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

from ...catalog.identities.benchmarks import short_id
from ...catalog.index import lookups
from ...catalog.reports.headlines import Headlines
from ...catalog.reports.system_scores import identity_notes, step_of
from ...results.commits import Commits
from ..context import Context
from ..sitemap import page_name
from ..systems.data import SystemData
from .section import Section, data_script

# How many rows a page holds itself. The scripts add this many at a time.
_ROWS = 50
_FILE = re.compile(r"systems/([^./]+)(\..+)")


class Systems(Section):
    names = ("systems.html", "systems")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Two are in use while a reader compares them.
        self._data = lru_cache(2)(self._read)

    def paths(self) -> Iterator[str]:
        yield from ("systems.html", "systems/all.js")
        for name, own in self.context.roster.by_page.items():
            yield from (f"systems/{name}{ending}" for ending in self._files(own))

    def prepare(self) -> None:
        if own := next(reversed(self.context.roster.breadth), None):
            self._data(own)

    def content(self, path: str) -> bytes | None:
        roster = self.context.roster
        if path == "systems.html":
            return self.context.render(path, "", roster=roster, rows=_ROWS)
        if path == "systems/all.js":
            return data_script([self._row(own, name) for name, own in roster.by_page.items()])
        match = _FILE.fullmatch(path)
        own = roster.by_page.get(match[1]) if match else None
        make = self._files(own).get(match[2]) if match and own is not None else None
        return make() if make else None

    def _row(self, own: str, page: str) -> dict[str, Any]:
        roster = self.context.roster
        return {
            "name": own,
            "page": page,
            "names": self.context.systems.all(own)[1:],
            "benchmarks": roster.breadth[own],
            "scores": roster.sizes[own].total(),
            "runs": len(roster.runs.get(own, ())),
        }

    @cached_property
    def _headlines(self) -> tuple[Headlines, dict[str, dict[str, int]]]:
        snapshot = self.context.snapshot
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        for task, metric, count in snapshot.ask("measured"):
            counts[task][metric] = int(count)
        return Headlines(lookups.scores_by(snapshot, "verified"), self.context.benchmarks), counts

    def _read(self, own: str) -> SystemData:
        return SystemData(self.context, own, *self._headlines)

    def _files(self, own: str) -> dict[str, Callable[[], bytes]]:
        """What makes each of a system's files, by the end of its name."""
        data = self._data(own)
        scripts: dict[str, Callable[[], object]] = {".js": data.outline}
        if data.pieces.count > 1:
            scripts |= {f".{n}.js": partial(data.piece, n) for n in range(data.pieces.count)}
        if len(data.pieces.benchmarks) > _ROWS:
            scripts[".headlines.js"] = partial(data.headlines, data.pieces.benchmarks)
        if data.has_checkpoints:
            scripts[".history.js"] = data.history
        files = {ending: partial(_script, make) for ending, make in scripts.items()}
        return {".html": partial(self._page, own), **files}

    def _page(self, own: str) -> bytes:
        context, data = self.context, self._data(own)
        systems, roster, first = context.systems, context.roster, data.pieces.benchmarks[:_ROWS]
        sources = 0 if systems.has_evidence(own) else len(data.pieces.sources)
        variants = {each.variant for each in data.pieces.written if each.variant}
        commits = Commits(variants)
        return context.render(
            "system.html",
            "../",
            own=own,
            names=systems.all(own)[1:],
            variants={v: commits.short(v) for v in sorted(variants, key=_by_step)},
            similar=[other for other in systems.similar(own) if other in roster.sizes],
            notes=identity_notes(systems, own, sources),
            rivals=roster.rivals(own, 5),
            roster=roster,
            data=data,
            headlines=zip(first, data.headlines(first), strict=True),
            short_id=short_id,
            rows=_ROWS,
            name=page_name(own),
        )


def _script(make: Callable[[], object]) -> bytes:
    return data_script(make())


def _by_step(variant: str) -> tuple[int, str]:
    return step_of(variant) or 0, variant
