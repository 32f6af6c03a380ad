"""Writes an import into a scratch folder: as cards or, once it has many scores, as score tables."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ...base.json_text import Json, dumps
from ...base.progress import Progress, counted
from ...catalog.layout import stored_name
from ...results.imported import ImportedSolution
from ...results.model import ReportedScore
from ...results.table import TableWriter
from .. import to_cards
from .destination import Change

# An import with more new scores than this goes into a catalog as tables.
MAX_IN_CARDS = 2_000


class Scratch:
    def __init__(self, folder: Path, progress: Progress, *, with_tables: bool) -> None:
        self.folder, self.change = folder, Change({}, {}, set(), [], [])
        self._progress, self._with_tables = progress, with_tables
        self._tables = TableWriter(folder)
        # The solutions that become cards unless many more scores follow, and the scores so far.
        self._waiting: list[ImportedSolution] = []
        self._count = 0

    def write(self, card: Json) -> Path:
        iri = card.get("@graph", [card])[0]["@id"]
        path = self.folder / f"{stored_name(iri)}.jsonld"
        text = dumps(card).encode(errors="replace")
        if path in self.change.written and path.read_bytes() != text:
            path = path.with_stem(f"{path.stem}-{len(self.change.written)}")
        path.write_bytes(text)
        self.change.written[path] = iri
        return path

    def add_scores(
        self, by_system: Iterable[dict[str, ReportedScore]], origin: Json, systems: int
    ) -> None:
        """Takes one file's scores: those of each of its systems, by id."""
        each = counted(
            by_system, "Writing scores", self._progress if systems > 1 else None, systems
        )
        found = (solution for scores in each for solution in to_cards.solutions(scores, origin))
        if not self._with_tables:
            for card in to_cards.result_cards(found, systems):
                self.write(card)
            return
        for solution in found:
            self._waiting.append(solution)
            self._count += sum(map(len, solution.evaluations))
            if self._count > MAX_IN_CARDS:
                self.add_to_tables(self._waiting)
                self.change.tabled.extend(each.id for each in self._waiting)
                self._waiting.clear()

    def add_to_tables(self, solutions: Iterable[ImportedSolution]) -> None:
        for solution in solutions:
            self._tables.add(solution)

    def finish(self) -> None:
        for card in to_cards.result_cards(self._waiting, 1):
            self.write(card)
        self.change.tables.extend(self._tables.flush())
