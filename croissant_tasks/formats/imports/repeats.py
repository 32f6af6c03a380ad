"""Tells an import's new scores from those that it has met already, or that are stored.

The ids that it has met are on disk, so that its memory stays flat.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection

from ...base.json_text import Json
from ...catalog.index.table_entries import scores_key
from ...results.imported import IMPORTED, result_ids
from ...results.model import ReportedScore, System
from .stored import IDS_IN_MEMORY, StoredImports

_PREFIX = IMPORTED + "result/"


class Repeats:
    """A score can only repeat one of its own system and task, so only those are loaded."""

    def __init__(self, stored: StoredImports) -> None:
        self._stored = stored
        # For each score without a system, the hash of the file that it came from.
        self._unnamed: dict[str, str] = {}
        # Without a name, this is a temporary file that SQLite deletes.
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE seen (key TEXT, is_new INTEGER, ids TEXT)")
        self._db.execute("CREATE INDEX by_key ON seen (key)")
        self._groups: dict[tuple[System, str], tuple[str, set[str]]] = {}
        self._loaded = 0

    def close(self) -> None:
        self._db.close()

    def keep_unnamed_apart(
        self, by_system: dict[System, list[ReportedScore]], origin: Json
    ) -> None:
        """Two files that name no system may be of two systems, so a tie between them is no repeat."""
        sha: str = origin["sha256"]
        for system in [system for system in by_system if not system.name and not system.paper]:
            own = System(version=" ".join(filter(None, (system.version, f"file {sha[:8]}"))))
            ids = list(result_ids(by_system[system]))
            apart = [score._replace(system=own) for score in by_system[system]]
            if self._stored.holds(apart[0]) or any(
                self._unnamed.get(iri, sha) != sha
                or self._stored.holds_from_another_file(score, iri, origin)
                for iri, score in zip(ids, by_system[system], strict=True)
            ):
                del by_system[system]
                by_system[own] = apart
            else:
                self._unnamed |= dict.fromkeys(ids, sha)

    def sift(self, scores: list[ReportedScore]) -> tuple[dict[str, ReportedScore], int]:
        """Of one system's scores, the new ones by id, and how many this import has met before."""
        system = scores[0].system
        found: dict[str, ReportedScore] = {}
        by_task: dict[str, list[str]] = defaultdict(list)
        for iri, score in zip(result_ids(scores), scores, strict=True):
            if found.setdefault(iri, score) is score:
                by_task[score.setting.task.id].append(iri)
        repeats = len(scores)
        for task, ids in by_task.items():
            met = self._group(system, task)[1]
            first = [iri for iri in ids if iri not in met]
            held = self._stored.held(system, task, first)
            new = [iri for iri in first if iri not in held]
            self._add(system, task, held, is_new=False)
            self._add(system, task, new, is_new=True)
            for iri in set(ids).difference(new) if len(new) < len(ids) else ():
                del found[iri]
            repeats -= len(first)
        return found, repeats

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

    def _add(self, system: System, task: str, ids: Collection[str], *, is_new: bool) -> None:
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
