"""The index's SQLite database: the tables of `cards.file_table`, and each file's statements."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from ...cards.discovery import RUN_FILE
from ...cards.file_table import SCHEMA, FileTable, Role
from ...jsonld.namespaces import local_name
from ..layout import CARDS, RUNS, card_folder, is_copy

if TYPE_CHECKING:
    from .entries import IndexEntry

_SCHEMA = """
CREATE INDEX IF NOT EXISTS by_sha ON files (sha);
CREATE INDEX IF NOT EXISTS by_graph ON files (graph);
CREATE INDEX IF NOT EXISTS with_error ON files (path) WHERE error IS NOT NULL;
CREATE INDEX IF NOT EXISTS with_renamed_ids ON files (path) WHERE renamed;
CREATE INDEX IF NOT EXISTS by_file ON keys (file);
CREATE TABLE IF NOT EXISTS graphs (graph TEXT PRIMARY KEY, triples BLOB);
"""
_FILES = "SELECT DISTINCT path, sha, id, kind, rank, graph, error, renamed FROM files"
# Of several files with one id, the lowest rank wins, and then a bundled file. A copy is embedded
# in a dataset, or stored beside another card that names it by path.
ORIGINAL, COPY, STUB = range(3)
_PRECEDENCE = "ORDER BY rank, path NOT LIKE '/%', length(path), path"


class File(NamedTuple):
    """A bundled file's path starts with a slash. `renamed` marks a card with conflicting ids."""

    path: str
    sha: str
    id: str | None
    kind: str | None
    rank: int
    graph: str | None
    error: str | None
    renamed: bool

    @property
    def bundled(self) -> bool:
        return self.path.startswith("/")

    @property
    def removal_path(self) -> str:
        """What to delete to remove this card: a run's folder, the card's own folder, or its file."""
        parent, _, name = self.path.rpartition("/")
        if self.kind == "run" and name == RUN_FILE and parent not in ("", CARDS, RUNS):
            return parent
        folder = card_folder(self.path)
        return f"{CARDS}/{folder}" if folder and not is_copy(self.path, self.id) else self.path


class Database(FileTable):
    def __init__(self, path: Path, *, writable: bool) -> None:
        super().__init__(path, "rwc" if writable else "ro")
        if writable:
            self._db.executescript(SCHEMA + _SCHEMA + "PRAGMA cache_size = -100000;")
        # Without a transaction, SQLite takes and drops its file lock for every look-up.
        self._db.execute("BEGIN")

    def commit(self) -> None:
        self._db.commit()

    def _files(self, clause: str, *values: object) -> list[File]:
        return list(map(File._make, self._db.execute(f"{_FILES} {clause}", values)))

    def with_errors(self) -> list[File]:
        return self._files("WHERE error IS NOT NULL ORDER BY path")

    def with_renamed_ids(self) -> list[File]:
        return self._files("WHERE renamed ORDER BY path")

    def with_sha(self, sha: str) -> list[File]:
        return self._files("WHERE sha = ?", sha)

    def at(self, path: str) -> File | None:
        return next(iter(self._files("WHERE path = ?", path)), None)

    def having(self, key: str, role: Role) -> list[File]:
        clause = f"JOIN keys USING (file) WHERE key = ? AND role = ? {_PRECEDENCE}"
        return self._files(clause, key, role)

    def sharing_ids(self, path: str) -> list[File]:
        """The files that own an id that this one owns, itself included, in order of precedence."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE path = ?1 AND role = ?2"
        theirs = f"SELECT file FROM keys WHERE role = ?2 AND key IN ({own})"
        return self._files(f"WHERE file IN ({theirs}) {_PRECEDENCE}", path, Role.OWNS)

    def dependents(self, path: str) -> list[str]:
        """The files whose entries depend on this file."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE path = ? AND role < ?"
        found = f"SELECT path FROM keys JOIN files USING (file) WHERE role = ? AND key IN ({own})"
        return self._column(found, Role.NEEDS, path, Role.NAME)

    def drop(self, path: str) -> str | None:
        """Returns the graph that the file had."""
        row = self._db.execute("SELECT file, graph FROM files WHERE path = ?", (path,)).fetchone()
        if row is None:
            return None
        self._db.execute("DELETE FROM keys WHERE file = ?", row[:1])
        self._db.execute("DELETE FROM files WHERE file = ?", row[:1])
        graph: str | None = row[1]
        return graph

    def put(self, path: str, stamp: str, entry: IndexEntry, renamed: bool = False) -> bool:
        """Returns whether the file's graph is new."""
        rank = COPY if is_copy(path, entry.id) else ORIGINAL
        about = (entry.sha, entry.id, entry.kind, STUB if entry.stub else rank)
        row = (path, stamp, *about, entry.graph, entry.error, renamed)
        file = self._db.execute("INSERT INTO files VALUES (NULL,?,?,?,?,?,?,?,?,?)", row).lastrowid
        names = [PurePosixPath(path).stem, local_name(entry.id)] if entry.id else []
        by_role = zip(Role, (entry.mentioned, entry.owned, names, entry.needs), strict=True)
        rows = ((key, role.value, file) for role, keys in by_role for key in keys)
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?,?,?)", rows)
        if entry.graph is None:
            return False
        query = "INSERT OR IGNORE INTO graphs VALUES (?,?)"
        return self._db.execute(query, (entry.graph, entry.triples)).rowcount > 0

    def drop_unused(self, graphs: Iterable[str]) -> set[str]:
        """Deletes those of the graphs that no file uses, and returns their names."""
        unused = {graph for graph in graphs if not self._files("WHERE graph = ? LIMIT 1", graph)}
        self._db.executemany("DELETE FROM graphs WHERE graph = ?", ((graph,) for graph in unused))
        return unused

    def graphs(self) -> list[str]:
        return self._column("SELECT graph FROM graphs ORDER BY graph")

    def graphs_describing(self, iri: str) -> list[str]:
        query = "SELECT DISTINCT graph FROM keys JOIN files USING (file) WHERE key = ? AND role < ?"
        return self._column(query, iri, Role.NAME)

    def shared_ids(self, graph: str) -> set[str]:
        """The ids that both this graph and another file describe."""
        query = """
            SELECT key FROM files JOIN keys AS own USING (file) WHERE graph = ?1 AND role < ?2 AND EXISTS
              (SELECT 1 FROM keys WHERE key = own.key AND role < ?2 AND file != own.file)
        """
        return set(self._column(query, graph, Role.NAME))

    def triples(self, graphs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for graph in graphs:
            found = self._db.execute("SELECT triples FROM graphs WHERE graph = ?", (graph,))
            yield graph, zlib.decompress(found.fetchone()[0])
