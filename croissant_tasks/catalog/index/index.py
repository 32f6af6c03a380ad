"""A catalog's index: a cache that is brought up to date with the cards before every use.

Readers share a lock, and a writer holds it alone. Each writer records the stamps of the index's own
files. If one differs later, after a crash, damage or a copy, the index is rebuilt.

Our own reports read its SQLite database. Its RDF store is derived from that only when SPARQL needs it.
"""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ... import __version__
from ...base import resources
from ...base.digests import text_hash
from ...base.files import write_text
from ...base.messages import plural
from ...base.progress import Progress
from ...cards.card import Card, read_card
from ...cards.discovery import stamp, stamps, tree_stamp
from ...cards.file_table import DATABASE, INDEX, STATE, read_state
from ...errors import CroissantTasksError
from ...results.record import ScoreRecord
from .. import journal, layout
from .binding import own_query
from .database import Database, File
from .locks import locked
from .record_rows import Metrics, read_scores

if TYPE_CHECKING:
    from .entries import KnownEntries

# Raise the number when a change within one version would index the same cards differently.
_LAYOUT = f"{__version__}/12"
# Which graphs the RDF store holds, and how it and the database were when that was last true.
_STORE_STATE = "store.json"
_STORE_LOCK = "store-lock"


class Index:
    def __init__(self, folder: Path | None, progress: Progress = None) -> None:
        if folder:
            layout.require_catalog(folder)
        self.folder, self.progress = folder, progress
        if folder and os.access(folder, os.W_OK):
            self.home = folder / INDEX
        else:
            place = ascii((resources.CATALOG, folder and folder.resolve()))
            self.home = resources.user_cache() / f"index-{text_hash(place)[:16]}"
        self.store = self.home / "store"

    def path(self, name: str) -> Path:
        if self.folder and name[0] != "/":
            return self.folder / name
        return resources.CATALOG / name[1:]

    @contextmanager
    def reading(
        self, *, with_store: bool = False, patience: float | None = None
    ) -> Iterator[Snapshot]:
        with locked(self.home, shared=True, patience=patience) as alone:
            if not self._is_fresh(self._listing()):
                with alone():
                    self.refresh()
            if with_store:
                # Building it may take minutes, so only readers who need it wait. None can be using
                # it, since it goes stale only while a writer is alone.
                with locked(self.home / _STORE_LOCK, shared=False):
                    if not self._has_store():
                        self._refresh_store()
            with Snapshot(self) as snapshot:
                yield snapshot

    @contextmanager
    def writing(self, *, rebuild: bool = False) -> Iterator[None]:
        with locked(self.home, shared=False):
            if rebuild:
                self._clear()
            self.refresh()
            yield

    def _listing(self) -> dict[str, str]:
        found = {f"/{name}": value for name, value in stamps(resources.CATALOG).items()}
        own = stamps(self.folder) if self.folder else {}
        # SQLite stores only Unicode, and a file name may not be valid Unicode.
        return found | {name: value for name, value in own.items() if name.isprintable()}

    def _state(self, listing: dict[str, str] | None = None) -> dict[str, str]:
        cards = {} if listing is None else {"cards": text_hash(json.dumps(listing))}
        return {"layout": _LAYOUT, "database": stamp(self.home / DATABASE), **cards}

    def _is_fresh(self, listing: dict[str, str]) -> bool:
        is_unfinished = self.folder and journal.is_unfinished(self.folder)
        return read_state(self.home) == self._state(listing) and not is_unfinished

    def refresh(self, known: KnownEntries | None = None, again: Sequence[str] = ()) -> None:
        """Updates the index, under the write lock. Clears `known`, and reloads the paths in `again`."""
        if self.folder:
            journal.finish(self.folder)
        listing = self._listing()
        if self._is_fresh(listing) and not again:
            return
        from .indexer import Indexer

        if not self._state().items() <= read_state(self.home).items():
            self._clear()
        with self._cleared_on_error(self._clear):
            with closing(Database(self.home / DATABASE, self.path, writable=True)) as database:
                Indexer(self, database, listing).update(known or {}, set(again))
                database.commit()
            write_text(self.home / STATE, json.dumps(self._state(listing)))

    def _store_state(self) -> dict[str, str]:
        return {"database": stamp(self.home / DATABASE), "store": tree_stamp(self.store)}

    def _has_store(self) -> bool:
        return self._store_state().items() <= read_state(self.home, _STORE_STATE).items()

    def _refresh_store(self) -> None:
        """Loads only the graphs that changed, unless the store is not as it was left."""
        from .rdf_store import update_store

        before = read_state(self.home, _STORE_STATE)
        is_intact = before.get("store") == tree_stamp(self.store)
        held = set(before.get("graphs", "").split() if is_intact else ())
        clear = partial(shutil.rmtree, self.store, ignore_errors=True)
        with self._cleared_on_error(clear), Snapshot(self) as snapshot:
            graphs = update_store(self.store, snapshot.database, held, self.progress)
            state = {**self._store_state(), "graphs": " ".join(graphs)}
            write_text(self.home / _STORE_STATE, json.dumps(state))

    @contextmanager
    def _cleared_on_error(self, clear: Callable[[], None]) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            clear()
            raise CroissantTasksError(
                f"The index at {self.home} could not be written: {error}. No card is lost, and "
                "the next command builds it again."
            ) from None

    def _clear(self) -> None:
        for path in self.home.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name not in ("lock", "turn", "sole-lock"):
                path.unlink()
        with suppress(OSError):
            (self.home / ".gitignore").write_text("*\n")


class Snapshot(AbstractContextManager["Snapshot"]):
    """A read-only view of the index, which is valid while the lock is held."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.database = Database(index.home / DATABASE, index.path, writable=False)

    def ask(self, query: str, **values: str | list[str]) -> Iterator[tuple[str, ...]]:
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}
        return self.database.rows(own_query(query, "sql"), texts)

    def scores(
        self, query: str, metrics: Metrics = None, /, **values: str | list[str]
    ) -> Iterator[ScoreRecord]:
        rows = self.ask(query, **values)
        return (score for shared, own in rows for score in read_scores(shared, own, metrics))

    def card(self, file: File) -> Card:
        return read_card(self.index.path(file.path))

    def warnings(self) -> Iterator[str]:
        """Names the files that are left out of answers, or that appear under other ids."""
        broken, renamed = self.database.with_errors(), len(self.database.with_renamed_ids())
        for file in broken[:5]:
            yield f"Left out: {self.index.path(file.path)}: {file.error}"
        if len(broken) > 5:
            yield (
                f'{plural(len(broken) - 5, "more file is", "more files are")} left out. "ct '
                'catalog verify" lists them.'
            )
        if renamed:
            yield f'Cards with conflicting ids were renamed ({renamed:,}). See "ct catalog conflicts".'

    def __exit__(self, *error: object) -> None:
        self.database.close()
