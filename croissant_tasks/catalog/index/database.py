"""The index's table of files: their stamps, the ids in each, and the statements made from each."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...cards.discovery import Role
from ...jsonld.namespaces import local_name
from ..storage.layout import is_copy
from .triples import Entry

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
  file INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, sha TEXT, id TEXT, kind TEXT,
  yields INTEGER, graph TEXT, fault TEXT, apart INTEGER);
CREATE INDEX IF NOT EXISTS by_sha ON files (sha);
CREATE INDEX IF NOT EXISTS by_graph ON files (graph);
CREATE INDEX IF NOT EXISTS with_fault ON files (path) WHERE fault IS NOT NULL;
CREATE INDEX IF NOT EXISTS kept_apart ON files (path) WHERE apart;
CREATE TABLE IF NOT EXISTS keys (
  key TEXT, role INTEGER, file INTEGER, PRIMARY KEY (key, role, file)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_file ON keys (file);
CREATE TABLE IF NOT EXISTS graphs (graph TEXT PRIMARY KEY, triples BLOB);
"""
_FILES = "SELECT DISTINCT path, sha, id, kind, yields, graph, fault, apart FROM files"
# Who keeps an id that several cards claim: a card, a copy, then a stub; the bundled one first.
_PRECEDENCE = "ORDER BY yields, path NOT LIKE '/%', length(path), path"
# What gives way to any other card with its id: a copy that lies with the card that names it by
# path, and a stub.
COPY, STUB = 1, 2


class File(NamedTuple):
    """A bundled file's path starts with a slash. `apart` marks a card whose ids clash."""

    path: str
    sha: str
    id: str | None
    kind: str | None
    yields: int
    graph: str | None
    fault: str | None
    apart: bool

    @property
    def bundled(self) -> bool:
        return self.path.startswith("/")


class Register:
    def __init__(self, path: Path, *, writable: bool) -> None:
        mode = "rwc" if writable else "ro"
        self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", timeout=600, uri=True)
        if writable:
            self._db.executescript(_SCHEMA + "PRAGMA cache_size = -100000;")
        # Else SQLite takes and drops its file lock for every look-up.
        self._db.execute("BEGIN")

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def stamps(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT path, stamp FROM files"))

    def _files(self, clause: str, *values: object) -> list[File]:
        return list(map(File._make, self._db.execute(f"{_FILES} {clause}", values)))

    def cards(self) -> list[File]:
        return self._files(f"WHERE graph IS NOT NULL {_PRECEDENCE}")

    def faulty(self) -> list[File]:
        return self._files("WHERE fault IS NOT NULL ORDER BY path")

    def apart(self) -> list[File]:
        return self._files("WHERE apart ORDER BY path")

    def with_sha(self, sha: str) -> list[File]:
        return self._files("WHERE sha = ?", sha)

    def at(self, path: str) -> File | None:
        return next(iter(self._files("WHERE path = ?", path)), None)

    def having(self, key: str, role: Role) -> list[File]:
        return self._files(
            f"JOIN keys USING (file) WHERE key = ? AND role = ? {_PRECEDENCE}", key, role
        )

    def rivals(self, path: str) -> list[File]:
        """The files that own an id that this one owns, itself included, in order of precedence."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE path = ?1 AND role = ?2"
        theirs = f"SELECT file FROM keys WHERE role = ?2 AND key IN ({own})"
        return self._files(f"WHERE file IN ({theirs}) {_PRECEDENCE}", path, Role.OWNS)

    def dependants(self, path: str) -> list[str]:
        """The files whose entries were made by looking into this one."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE path = ? AND role < ?"
        found = f"SELECT path FROM keys JOIN files USING (file) WHERE role = ? AND key IN ({own})"
        return [row[0] for row in self._db.execute(found, (Role.NEEDS, path, Role.NAME))]

    def drop(self, path: str) -> str | None:
        """Returns the graph that the file had."""
        row = self._db.execute("SELECT file, graph FROM files WHERE path = ?", (path,)).fetchone()
        if row is None:
            return None
        self._db.execute("DELETE FROM keys WHERE file = ?", row[:1])
        self._db.execute("DELETE FROM files WHERE file = ?", row[:1])
        graph: str | None = row[1]
        return graph

    def put(self, path: str, stamp: str, entry: Entry, apart: bool = False) -> bool:
        """Returns whether its graph is new."""
        yields = STUB if entry.stub else COPY * is_copy(path, entry.id)
        row = (
            path,
            stamp,
            entry.sha,
            entry.id,
            entry.kind,
            yields,
            entry.graph,
            entry.fault,
            apart,
        )
        file = self._db.execute("INSERT INTO files VALUES (NULL,?,?,?,?,?,?,?,?,?)", row).lastrowid
        names = [PurePosixPath(path).stem, local_name(entry.id)] if entry.id else []
        keys = (entry.mentioned, entry.owned, names, entry.needs)
        rows = (
            (key, role.value, file) for role, found in zip(Role, keys, strict=True) for key in found
        )
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?,?,?)", rows)
        if entry.graph is None:
            return False
        added = self._db.execute(
            "INSERT OR IGNORE INTO graphs VALUES (?,?)", (entry.graph, entry.triples)
        )
        return added.rowcount > 0

    def release(self, graphs: Iterable[str]) -> set[str]:
        """Forgets, and returns, those of the graphs that no file has any more."""
        unused = {graph for graph in graphs if not self._files("WHERE graph = ? LIMIT 1", graph)}
        self._db.executemany("DELETE FROM graphs WHERE graph = ?", ((graph,) for graph in unused))
        return unused

    def graphs(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT graph FROM graphs ORDER BY graph")]

    def graphs_on(self, iri: str) -> list[str]:
        query = "SELECT DISTINCT graph FROM keys JOIN files USING (file) WHERE key = ? AND role < ?"
        return [row[0] for row in self._db.execute(query, (iri, Role.NAME))]

    def shared_ids(self, graph: str) -> set[str]:
        """The ids that a graph speaks of, and another file too."""
        query = """
            SELECT key FROM files JOIN keys AS own USING (file) WHERE graph = ?1 AND role < ?2 AND EXISTS
              (SELECT 1 FROM keys WHERE key = own.key AND role < ?2 AND file != own.file)
        """
        return {row[0] for row in self._db.execute(query, (graph, Role.NAME))}

    def triples(self, graphs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for graph in graphs:
            found = self._db.execute(
                "SELECT triples FROM graphs WHERE graph = ?", (graph,)
            ).fetchone()
            yield graph, zlib.decompress(found[0])
