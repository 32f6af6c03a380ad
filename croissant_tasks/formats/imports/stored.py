"""What imports have already stored in a catalog or a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...base.json_text import Json
from ...cards.card import read_card
from ...cards.discovery import TABLE_CARD, CardFolder, card_files
from ...catalog.index.database import Database
from ...catalog.index.table_entries import file_key, scores_key
from ...results.imported import ImportedSolution, id_stem, result_ids
from ...results.model import ReportedScore, System
from ...results.table import Span, solution_at
from .. import to_cards
from ..model import IMPORTED

# Ids are cached, since the next files are often of the same system. This many clears the cache.
IDS_IN_MEMORY = 100_000
# An imported card names its system and its source within this many bytes.
_HEAD_BYTES = 8192
_HEAD = re.compile(
    rb'"([^"]*/imported/system/[^"]*)-\w{12}".*?"wasDerivedFrom"\s*:\s*(\{(?:"(?:\\.|[^"\\])*"|[^"}])*\})',
    re.DOTALL,
)


class InTable(NamedTuple):
    card: Path
    solution: ImportedSolution
    ids: set[str]


class _Tables:
    """Finds the solutions in a catalog's tables by a key of its index, and keeps the last ones."""

    def __init__(self, index: Database | None) -> None:
        self._index = index
        self._solutions: dict[tuple[Path, int], InTable] = {}
        self._ids: dict[str, set[str]] = {}
        self._loaded = 0

    def solutions(self, key: str) -> Iterator[InTable]:
        if self._loaded > IDS_IN_MEMORY:
            self._solutions, self._ids, self._loaded = {}, {}, 0
        for folder, start, size in self._index.spans(key) if self._index else ():
            if (folder, start) not in self._solutions:
                solution = solution_at(folder, Span(start, size))
                ids = set(result_ids(solution.scores))
                self._solutions[folder, start] = InTable(folder / TABLE_CARD, solution, ids)
                self._loaded += len(ids)
            yield self._solutions[folder, start]

    def ids(self, key: str) -> set[str]:
        found = self._ids.get(key) or {iri for old in self.solutions(key) for iri in old.ids}
        if found and key not in self._ids:
            self._ids[key] = found
            self._loaded += len(found) // 4  # The ids themselves are counted already.
        return found


class StoredImports:
    """Those of one format. A catalog's `index` is given, and a plain folder has none."""

    def __init__(self, home: Path, format: str, index: Database | None) -> None:
        self._home, self.format, self._index = home, format, index
        self.cards, self._exists = CardFolder(home, True), home.exists()
        self._has_result_cards = index and index.mentions_any(IMPORTED + "result/")
        self._tables = _Tables(index)

    def held(self, system: System, task: str, ids: list[str]) -> set[str]:
        """Those of these ids, of scores of one system on one task, that are already there."""
        if not self._index:
            return (
                {iri for iri in ids if any(self.cards.describing(iri))} if self._exists else set()
            )
        found = set(self._index.mentioned(ids) if self._has_result_cards else ())
        return found | self._tables.ids(scores_key(system, task)).intersection(ids)

    def holds(self, score: ReportedScore) -> bool:
        return bool(self.held(score.system, score.setting.task.id, [to_cards.result_id(score)]))

    def describes(self, iri: str) -> bool:
        return any(read_card(path).describes(iri) for path in self.cards.describing(iri))

    def holds_from_another_file(self, score: ReportedScore, iri: str, origin: Json) -> bool:
        files = [file for _, file in filter(None, map(_head, self.cards.describing(iri)))]
        in_tables = self._tables.solutions(scores_key(score.system, score.setting.task.id))
        files += (old.solution.origin for old in in_tables if iri in old.ids)
        return any(all(file.get(k) != origin[k] for k in ("sha256", "name")) for file in files)

    def made_from(self, origin: Json, systems: Iterable[System]) -> tuple[set[Path], list[InTable]]:
        """The cards, and the solutions in tables, that came from a file with scores of these systems."""
        stem = Path(origin["name"]).stem
        keys = [origin["sha256"], *((stem, id_stem(system)) for system in systems)]
        tabled = self._tables.solutions(file_key(origin["sha256"]))
        return (
            {path for key in keys for path in self._by_source.get(key, ())},
            [old for old in tabled if old.solution.origin["encodingFormat"] == self.format],
        )

    @cached_property
    def _by_source(self) -> dict[Any, list[Path]]:
        """Cards by their file's hash. Those of 0.1.0 are also found by file name and system."""
        found: dict[Any, list[Path]] = {}
        for path in card_files(self._home):
            if (head := _head(path)) and head[1].get("encodingFormat") == self.format:
                system, file = head
                found.setdefault(str(file.get("sha256")), []).append(path)
                if "sdPublisher" not in file:
                    found.setdefault((Path(str(file.get("name"))).stem, system), []).append(path)
        return found


def _head(path: Path) -> tuple[str, Json] | None:
    """The stem of an imported card's id, and its source. Far cheaper than parsing the card."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if match := _HEAD.search(file.read(_HEAD_BYTES)):
            return match[1].decode(), json.loads(match[2])
    return None
