"""The ids of the scores that an import has met. They are on disk, so that its memory stays flat."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Container

from ...catalog.index.table_entries import scores_key
from ...results.imported import IMPORTED
from ...results.model import System

# Ids that are kept at hand, since the next files are often of the same system, are let go at this.
IDS_IN_MEMORY = 100_000
_PREFIX = IMPORTED + "result/"


class SeenScores:
    """A score can only repeat one of its own system and task, so only those are loaded."""

    def __init__(self) -> None:
        # Without a name, this is a temporary file that SQLite deletes.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE seen (key TEXT, is_new INTEGER, ids TEXT)")
        self._db.execute("CREATE INDEX by_key ON seen (key)")
        self._groups: dict[tuple[System, str], tuple[str, set[str]]] = {}
        self._loaded = 0

    def close(self) -> None:
        self._db.close()

    def _group(self, system: System, task: str) -> tuple[str, set[str]]:
        if (system, task) not in self._groups:
            if self._loaded > IDS_IN_MEMORY:
                self._groups, self._loaded = {}, 0
            key = scores_key(system, task)
            rows = self._db.execute("SELECT ids FROM seen WHERE key = ?", (key,))
            ids = {_PREFIX + end for (ends,) in rows for end in ends.split()}
            self._groups[system, task] = key, ids
            self._loaded += len(ids)
        return self._groups[system, task]

    def of(self, system: System, task: str) -> Container[str]:
        return self._group(system, task)[1]

    def add(self, system: System, task: str, ids: Collection[str], *, is_new: bool) -> None:
        if ids:
            key, seen = self._group(system, task)
            seen.update(ids)
            self._loaded += len(ids)
            ends = " ".join(ids).replace(_PREFIX, "")
            self._db.execute("INSERT INTO seen VALUES (?,?,?)", (key, is_new, ends))

    def among(self, ids: set[str]) -> dict[str, bool]:
        """Those of the ids that were met, and whether each was new."""
        rows = self._db.execute("SELECT is_new, ids FROM seen") if ids else ()
        met = ((_PREFIX + end, bool(is_new)) for is_new, ends in rows for end in ends.split())
        return {iri: is_new for iri, is_new in met if iri in ids}
