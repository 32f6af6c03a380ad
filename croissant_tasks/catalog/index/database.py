"""The index's SQLite database: the tables of `cards.file_table`, and what each file says.

A graph is one file's content: its statements, and its scores and items as rows. Files that say the
same share a graph.
"""

from __future__ import annotations

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from ...cards.discovery import RUN_FILE
from ...cards.file_table import SCHEMA, FileTable, Role
from ...jsonld.namespaces import local_name
from ..layout import CARDS, COPY, ORIGINAL, PRIVATE, RUNS, TABLE, card_folder, is_copy, stored_name
from .record_rows import metric_counts

if TYPE_CHECKING:
    from .entries import IndexEntry

_SCHEMA = """
CREATE INDEX IF NOT EXISTS by_sha ON files (sha);
CREATE INDEX IF NOT EXISTS by_graph ON files (graph);
CREATE INDEX IF NOT EXISTS with_error ON files (path) WHERE error IS NOT NULL;
CREATE INDEX IF NOT EXISTS with_renamed_ids ON files (path) WHERE renamed;
CREATE INDEX IF NOT EXISTS by_file ON keys (file);
CREATE TABLE IF NOT EXISTS graphs (graph TEXT PRIMARY KEY, triples BLOB);
CREATE TABLE IF NOT EXISTS scores (
  graph TEXT, task TEXT, system TEXT, verified INTEGER, size INTEGER,
  subsets TEXT, shared TEXT, own TEXT);
CREATE INDEX IF NOT EXISTS scores_by_graph ON scores (graph);
CREATE INDEX IF NOT EXISTS scores_by_task ON scores (task);
CREATE INDEX IF NOT EXISTS scores_by_system ON scores (system, task, size);
CREATE INDEX IF NOT EXISTS verified_scores ON scores (task) WHERE verified;
CREATE TABLE IF NOT EXISTS measured (task TEXT PRIMARY KEY, counts TEXT);
CREATE TABLE IF NOT EXISTS items (graph TEXT, id TEXT, kind TEXT, item TEXT);
CREATE INDEX IF NOT EXISTS items_by_graph ON items (graph);
CREATE INDEX IF NOT EXISTS items_by_id ON items (id);
CREATE INDEX IF NOT EXISTS items_by_kind ON items (kind);
CREATE TABLE IF NOT EXISTS item_keys (graph TEXT, role TEXT, key TEXT, id TEXT);
CREATE INDEX IF NOT EXISTS item_keys_by_graph ON item_keys (graph);
CREATE INDEX IF NOT EXISTS item_keys_by_key ON item_keys (role, key);
CREATE TABLE IF NOT EXISTS spans (graph TEXT, key TEXT, start INTEGER, size INTEGER);
CREATE INDEX IF NOT EXISTS spans_by_graph ON spans (graph);
CREATE INDEX IF NOT EXISTS spans_by_key ON spans (key);
"""
_FILES = "SELECT DISTINCT path, sha, id, kind, rank, graph, error, renamed FROM files"
# Of several files with one id, the lowest rank wins, and then a bundled file.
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
        """What to delete to remove this card: the folder of a run, table or card, or its file."""
        parent, _, name = self.path.rpartition("/")
        if self.rank == TABLE and parent:
            return parent
        if self.kind == "run" and name == RUN_FILE and parent not in ("", CARDS, RUNS):
            return parent
        if self.kind == "contract" and parent == f"{PRIVATE}/{stored_name(self.id or '')}":
            return parent
        folder = card_folder(self.path)
        return f"{CARDS}/{folder}" if folder and not is_copy(self.path, self.id) else self.path


class Database(FileTable):
    """`locate` gives the place of a file from its path here."""

    def __init__(self, path: Path, locate: Callable[[str], Path], *, writable: bool) -> None:
        # The index's own lock keeps readers and writers apart. With SQLite's too, the connection
        # that a server keeps between requests would block every writer.
        super().__init__(path, "rwc" if writable else "ro&nolock=1")
        self._locate = locate
        if writable:
            self._db.executescript(SCHEMA + _SCHEMA + "PRAGMA cache_size = -100000;")
        # How the number of each task's scores, by metric, has changed since the last commit.
        self._measured: dict[str, Counter[str]] = defaultdict(Counter)
        # Without a transaction, SQLite takes and drops its file lock for every look-up.
        self._db.execute("BEGIN")

    def commit(self) -> None:
        for task, counts in self._measured.items():
            for (text,) in self._db.execute("SELECT counts FROM measured WHERE task = ?", (task,)):
                counts.update(json.loads(text))
            self._db.execute("DELETE FROM measured WHERE task = ?", (task,))
            if left := +counts:
                self._db.execute("INSERT INTO measured VALUES (?,?)", (task, json.dumps(left)))
        self._measured.clear()
        self._db.commit()

    def rows(self, query: str, values: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
        return self._db.execute(query, values)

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

    def owning(self, ids: tuple[str, ...]) -> list[File]:
        clause = "JOIN keys USING (file) WHERE role = ? AND key IN (SELECT value FROM json_each(?))"
        return self._files(clause, Role.OWNS, json.dumps(ids))

    def sharing_ids(self, path: str) -> list[File]:
        """The files that own an id that this one owns, itself included, in order of precedence."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE path = ?1 AND role = ?2"
        theirs = f"SELECT file FROM keys WHERE role = ?2 AND key IN ({own})"
        return self._files(f"WHERE file IN ({theirs}) {_PRECEDENCE}", path, Role.OWNS)

    def owned_with(self, path: str, other: str) -> list[str]:
        """The ids that both files own."""
        own = "SELECT key FROM keys JOIN files USING (file) WHERE role = ?3 AND path = "
        return self._column(f"{own} ?1 INTERSECT {own} ?2", path, other, Role.OWNS)

    def mentioned(self, ids: list[str]) -> list[str]:
        """Those of the ids that a card describes."""
        query = "SELECT key FROM keys WHERE key IN (SELECT value FROM json_each(?)) AND role < ?"
        return self._column(query, json.dumps(ids), Role.NAME)

    def mentions_any(self, prefix: str) -> bool:
        query = "SELECT key FROM keys WHERE key > ?1 AND key < ?1 || '~' LIMIT 1"
        return bool(self._column(query, prefix))

    def spans(self, key: str) -> list[tuple[Path, int, int]]:
        """For each solution with this key: its table's folder, and the start and size of its lines."""
        query = "SELECT path, start, size FROM spans JOIN files USING (graph) WHERE key = ?"
        rows = self._db.execute(query, (key,))
        return [(self._locate(path).parent, start, size) for path, start, size in rows]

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

    def put(self, path: str, stamp: str, entry: IndexEntry, renamed: bool = False) -> None:
        rank = COPY if entry.rank == ORIGINAL and is_copy(path, entry.id) else entry.rank
        row = (
            path,
            stamp,
            entry.sha,
            entry.id,
            entry.kind,
            rank,
            entry.graph,
            entry.error,
            renamed,
        )
        file = self._db.execute("INSERT INTO files VALUES (NULL,?,?,?,?,?,?,?,?,?)", row).lastrowid
        names = [PurePosixPath(path).stem, local_name(entry.id)] if entry.id else []
        by_role = zip(Role, (entry.mentioned, entry.owned, names, entry.needs), strict=True)
        rows = ((key, role.value, file) for role, keys in by_role for key in keys)
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?,?,?)", rows)
        query = "INSERT OR IGNORE INTO graphs VALUES (?,?)"
        if entry.graph and self._db.execute(query, (entry.graph, entry.triples)).rowcount:
            self._put_records(entry.graph, entry)

    def _put_records(self, graph: str, entry: IndexEntry) -> None:
        insert = self._db.executemany
        insert("INSERT INTO scores VALUES (?,?,?,?,?,?,?,?)", ((graph, *r) for r in entry.scores))
        for task, counts in metric_counts((row.task, row.own) for row in entry.scores).items():
            self._measured[task].update(counts)
        insert("INSERT INTO items VALUES (?,?,?,?)", ((graph, *row[:3]) for row in entry.items))
        insert("INSERT INTO spans VALUES (?,?,?,?)", ((graph, *row) for row in entry.spans))
        for row in entry.items:
            keys = [*(("name", name) for name in row.names), *(("uses", iri) for iri in row.uses)]
            insert("INSERT INTO item_keys VALUES (?,?,?,?)", ((graph, *k, row.id) for k in keys))

    def drop_unused(self, graphs: Iterable[str]) -> None:
        """Deletes those of the graphs that no file uses."""
        for graph in graphs:
            if not self._files("WHERE graph = ? LIMIT 1", graph):
                rows = self._db.execute("SELECT task, own FROM scores WHERE graph = ?", (graph,))
                for task, counts in metric_counts(rows).items():
                    self._measured[task].subtract(counts)
                for table in ("graphs", "scores", "items", "item_keys", "spans"):
                    self._db.execute(f"DELETE FROM {table} WHERE graph = ?", (graph,))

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
        """A table's graph comes in many parts, which share no blank node."""
        for graph in graphs:
            found = self._db.execute("SELECT triples FROM graphs WHERE graph = ?", (graph,))
            if (stored := found.fetchone()[0]) is not None:
                yield graph, zlib.decompress(stored)
                continue
            from .table_entries import table_triples

            folder = self._locate(self._files("WHERE graph = ?", graph)[0].path).parent
            solutions = set(self._column("SELECT id FROM items WHERE graph = ?", graph))
            yield from ((graph, part) for part in table_triples(folder, solutions))
