"""A catalog's index: a cache that is brought up to date with the cards before every use.

Readers share a lock that a writer holds alone. A seal records the index's own files as their last
writer left them; if any differs, be it from a crash, damage or a copy, the index is made anew.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO

import pyoxigraph as ox

from ... import __version__
from ...base import resources
from ...base.digests import text_hash
from ...base.files import write_text
from ...base.progress import Progress
from ...cards.card import Card, read_card
from ...cards.discovery import INDEX, REGISTER, SEAL, read_seal, stamp, stamps, tree_stamp
from ...errors import CroissantTasksError
from ...jsonld.namespaces import PREFIXES
from ..storage import journal, layout
from .database import File, Register
from .triples import Entry

_STORE = "store"
# Raise the number whenever a change, within one version, would index the same cards otherwise.
_LAYOUT = f"{__version__}/2"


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
        self.store = self.home / _STORE

    def path(self, name: str) -> Path:
        return (
            resources.CATALOG / name[1:]
            if name[0] == "/" or not self.folder
            else self.folder / name
        )

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self._lock_file("lock") as lock:
            # A writer that waits holds the turn, so that a stream of readers cannot starve it.
            with self._turn():
                fcntl.flock(lock, fcntl.LOCK_SH)
            if not self._is_fresh(self._listing()):
                fcntl.flock(lock, fcntl.LOCK_UN)
                with self._turn():
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    self.refresh()
                    fcntl.flock(lock, fcntl.LOCK_SH)
            with closing(Snapshot(self)) as snapshot:
                yield snapshot

    @contextmanager
    def writing(self, *, anew: bool = False) -> Iterator[None]:
        with self._lock_file("lock") as lock:
            with self._turn():
                fcntl.flock(lock, fcntl.LOCK_EX)
            if anew:
                self._clear()
            self.refresh()
            yield

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock_file("turn") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            yield

    def _lock_file(self, name: str) -> IO[bytes]:
        if self.home.is_symlink() or self.home.is_file():
            self.home.unlink()
        self.home.mkdir(parents=True, exist_ok=True)
        return os.fdopen(
            os.open(self.home / name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b"
        )

    def _listing(self) -> dict[str, str]:
        found = {f"/{name}": value for name, value in stamps(resources.CATALOG).items()}
        own = stamps(self.folder) if self.folder else {}
        # SQLite holds only Unicode, and a file's name need not be.
        return found | {name: value for name, value in own.items() if name.isprintable()}

    def _seal(self) -> dict[str, str]:
        register, store = stamp(self.home / REGISTER), tree_stamp(self.store)
        return {"layout": _LAYOUT, "register": register, "store": store}

    def _is_fresh(self, listing: dict[str, str]) -> bool:
        whole = self._seal() | {"cards": text_hash(json.dumps(listing))}
        return read_seal(self.home) == whole and not (
            self.folder and journal.is_unfinished(self.folder)
        )

    def refresh(self, known: dict[str, Entry] | None = None, again: Iterable[str] = ()) -> None:
        """Needs the write lock. It uses up `known`, entries by their file's hash, and rereads `again`."""
        if self.folder:
            journal.finish(self.folder)
        listing, again = self._listing(), list(again)
        if self._is_fresh(listing) and not again:
            return
        from .indexer import update_register
        from .rdf_store import update_store

        if not self._seal().items() <= read_seal(self.home).items():
            self._clear()
        try:
            with closing(Register(self.home / REGISTER, writable=True)) as register:
                added, removed = update_register(self, register, listing, known or {}, again)
                if known:
                    known.clear()
                register.commit()
                update_store(self.store, register, added, removed, self.progress)
            write_text(
                self.home / SEAL,
                json.dumps(self._seal() | {"cards": text_hash(json.dumps(listing))}),
            )
        except (OSError, sqlite3.Error) as error:
            self._clear()
            raise CroissantTasksError(
                f"The index at {self.home} could not be written: {error}. No card is lost, and "
                "the next command builds it again."
            ) from None

    def _clear(self) -> None:
        for path in self.home.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name not in ("lock", "turn"):
                path.unlink()
        with suppress(OSError):
            (self.home / ".gitignore").write_text("*\n")


class Snapshot:
    """The catalog as it stands, for as long as the lock is held."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.register = Register(index.home / REGISTER, writable=False)

    @cached_property
    def store(self) -> ox.Store:
        return ox.Store.read_only(str(self.index.store))

    def select(self, sparql: str) -> Iterator[tuple[str, ...]]:
        """For our own queries, whose every variable is bound."""
        found = self.store.query(sparql, prefixes=PREFIXES, use_default_graph_as_union=True)
        assert isinstance(found, ox.QuerySolutions)
        return (tuple(term.value for term in row) for row in found)

    def card(self, file: File) -> Card:
        return read_card(self.index.path(file.path))

    def notes(self) -> list[str]:
        """What anyone who asks the catalog should know of its files."""
        faulty, apart = self.register.faulty(), self.register.apart()
        notes = [f"Left out: {self.index.path(file.path)}: {file.fault}" for file in faulty[:5]]
        if faulty[5:]:
            notes.append(
                f'{len(faulty) - 5:,} more files are left out. "ct catalog verify" lists them.'
            )
        if apart:
            notes.append(
                f'Cards whose ids clash are kept apart ({len(apart):,}). See "ct catalog conflicts".'
            )
        return notes

    def close(self) -> None:
        self.register.close()
        vars(self).pop("store", None)
