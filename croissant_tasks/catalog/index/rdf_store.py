"""The index's SPARQL store: a named graph for each card. Queries ask their union.

A union repeats what several graphs state, which would inflate every count. So a statement that
several cards make is stored once, and passes to another of them when its holder goes.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pyoxigraph as ox

from ...base.progress import Progress, counted
from .database import Register

# The loader holds a batch in memory several times over.
_BATCH_BYTES, _AT_ONCE = 80 * 2**20, 2
_BULK_FROM_BYTES = 2**20
_RELOAD_FROM = 500
_SUBJECT = re.compile(rb"<([^>]*)> <[^>]*> [^_]")


def as_quads(graph: str, triples: bytes) -> bytes:
    return triples.replace(b" .\n", f" <{graph}> .\n".encode())


def update_store(
    path: Path,
    register: Register,
    added: Collection[str],
    removed: Collection[str],
    progress: Progress,
) -> None:
    if len(removed) > _RELOAD_FROM:
        shutil.rmtree(path)
        added, removed = set(register.graphs()), ()
    with closing(_Store(path)) as store:
        orphans = {subject for graph in removed for subject in store.drop(graph)}
        for subject in sorted(orphans):
            heirs = [graph for graph in register.graphs_on(subject) if graph not in added]
            for graph, triples in register.triples(heirs):
                store.put(graph, b"".join(store.unsaid(triples, {subject}, others=False)))
        for graph, triples in register.triples(counted(sorted(added), "Indexing", progress)):
            shared = register.shared_ids(graph)
            store.put(
                graph, b"".join(store.unsaid(triples, shared, others=True)) if shared else triples
            )
        store.finish()


class _Store:
    def __init__(self, path: Path) -> None:
        self._store = ox.Store(path)
        self._batch = bytearray()
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._loading: list[Future[None]] = []
        self._said: set[bytes] = set()

    def drop(self, graph: str) -> set[str]:
        """Returns the ids that it spoke of."""
        quads = self._store.quads_for_pattern(None, None, None, ox.NamedNode(graph))
        subjects = {quad.subject.value for quad in quads if isinstance(quad.subject, ox.NamedNode)}
        self._store.remove_graph(ox.NamedNode(graph))
        return subjects

    def unsaid(self, triples: bytes, subjects: set[str], *, others: bool) -> Iterator[bytes]:
        """The lines on these subjects that the store lacks, and with `others` all other lines."""
        for line in triples.splitlines(keepends=True):
            match = _SUBJECT.match(line)
            if not match or match[1].decode() not in subjects:
                yield line if others else b""
            elif line not in self._said:
                self._said.add(line)
                (new,) = ox.parse(line, ox.RdfFormat.N_TRIPLES, lenient=True)
                if (
                    next(
                        self._store.quads_for_pattern(new.subject, new.predicate, new.object), None
                    )
                    is None
                ):
                    yield line

    def put(self, graph: str, triples: bytes) -> None:
        self._batch += as_quads(graph, triples)
        if len(self._batch) >= _BATCH_BYTES:
            self._load()

    def _load(self) -> None:
        if len(self._loading) == _AT_ONCE:
            self._loading.pop(0).result()
        load = self._store.bulk_load if len(self._batch) >= _BULK_FROM_BYTES else self._store.load
        self._loading.append(
            self._pool.submit(load, bytes(self._batch), ox.RdfFormat.N_QUADS, lenient=True)
        )
        self._batch.clear()

    def finish(self) -> None:
        self._load()
        while self._loading:
            self._loading.pop().result()
        self._store.flush()

    def close(self) -> None:
        """The seal is made of the store's files, so nothing may still be writing them."""
        self._pool.shutdown()
        del self._store
