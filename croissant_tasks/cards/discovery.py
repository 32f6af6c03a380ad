"""Finds the files of a folder that hold cards, and those that may describe an id or a name.

A catalog's index speeds this up. It is trusted only if its database is as its writer left it, and
only for files that have not changed since. All other files are scanned.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeGuard

from ..jsonld.namespaces import local_name
from .file_table import DATABASE, INDEX, FileTable, read_state
from .id_scan import IdScan, start_of

RUN_FILE = "run.jsonld"
VERDICT_FILE = "verdict.jsonld"
# A score table is a folder with this suffix, which holds these two files.
TABLE_SUFFIX, TABLE_CARD, TABLE_LINES = ".scores", "table.jsonld", "scores.jsonl"

_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_NOT_CARDS = {"node_modules", "__pycache__", "site-packages"}


def _walk(folder: Path, recursive: bool = True) -> Iterator[tuple[str, list[str], bool]]:
    """Each folder, the names of its JSON files, and whether it is a run."""
    for parent, folders, names in os.walk(folder):
        is_run = RUN_FILE in names and "contract.jsonld" in names
        if is_run:
            folders.clear()
            names = [name for name in names if name in (RUN_FILE, VERDICT_FILE)]
        folders[:] = sorted(f for f in folders if recursive and f[0] != "." and f not in _NOT_CARDS)
        names = [n for n in names if n[0] != "." and n.lower().endswith((".jsonld", ".json"))]
        yield parent, sorted(names), is_run


def card_files(folder: Path, *, recursive: bool = True) -> Iterator[Path]:
    """Every .jsonld file, and each .json file that has a context. Of a run, its record and verdict."""
    paths = (Path(parent, name) for parent, names, _ in _walk(folder, recursive) for name in names)
    return filter(is_card_file, paths)


def is_card_file(path: Path) -> bool:
    return path.is_file() and (path.name[-1] in "dD" or b'"@context"' in start_of(path))


def may_embed_cards(path: Path) -> bool:
    return b"subjectOf" in start_of(path)


def is_run(folder: Path) -> bool:
    return os.path.isfile(folder / RUN_FILE) and os.path.isfile(folder / "contract.jsonld")


def runs_under(folder: Path) -> list[Path]:
    """The runs in a folder such as "ct replay" or "ct run --repeat" writes, for a message."""
    found = (file for depth in (1, 2, 3) for file in folder.glob("*/" * depth + RUN_FILE))
    return sorted(file.parent for file in found)


def is_table_card(path: Path) -> bool:
    return path.name == TABLE_CARD and _is_table(os.path.abspath(path.parent))


def _is_table(folder: str) -> bool:
    files = (f"{folder}/{name}" for name in (TABLE_CARD, TABLE_LINES))
    return folder.endswith(TABLE_SUFFIX) and any(map(os.path.isfile, files))


def is_run_path(given: object) -> TypeGuard[os.PathLike[str] | str]:
    """A run's folder, its record, or an archive."""
    if not isinstance(given, os.PathLike | str):
        return False
    path = Path(given)
    is_record = path.name == RUN_FILE and is_run(path.parent)
    return is_record or is_run(path) or path.suffix.lower() in _ARCHIVES


def stamp(path: Path | str) -> str:
    """Changes whenever the file does. It uses ctime, which no tool can set back."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{found.st_size} {found.st_ctime_ns} {found.st_ino}"


def tree_stamp(folder: Path | str) -> str:
    from ..base.digests import text_hash

    paths = sorted(f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return text_hash(ascii([(path[len(str(folder)) :], stamp(path)) for path in paths]))


def stamps(folder: Path) -> dict[str, str]:
    """The stamp of each file that may be a card, by relative path. A run or a table has one stamp."""
    found, skip = {}, len(os.path.join(folder, ""))  # noqa: PTH118
    for parent, names, run in _walk(folder):
        inner = f"{parent}/"[skip:].lstrip("/")
        if run:
            found[inner + RUN_FILE] = tree_stamp(parent)
        elif _is_table(parent):
            found[inner + TABLE_CARD] = tree_stamp(parent)
        else:
            found.update((inner + name, stamp(f"{parent}/{name}")) for name in names)
    return found


class CardFolder:
    """Searches a folder by scanning the files' bytes, which is far cheaper than parsing them."""

    def __init__(self, folder: Path, recursive: bool, skip: frozenset[str] = frozenset()) -> None:
        self._folder, self._recursive, self._skip = folder, recursive, skip

    def describing(self, iri: str) -> Iterator[Path]:
        return self._candidates(iri, self._sources[1].describing(iri))

    def named(self, name: str) -> Iterator[Path]:
        return self._candidates(local_name(name), self._sources[1].named(local_name(name)))

    def _candidates(self, key: str, scanned: Iterator[str]) -> Iterator[Path]:
        paths = chain((self._folder / path for path in self._sources[0](key)), map(Path, scanned))
        return (path for path in paths if str(path) not in self._skip)

    @cached_property
    def _sources(self) -> tuple[Callable[[str], list[str]], IdScan]:
        """A look-up in the index, and the files that must be scanned instead."""
        index = self._folder / INDEX
        if self._recursive and read_state(index).get("database") == stamp(index / DATABASE):
            import sqlite3

            with suppress(sqlite3.Error):
                return self._from_index(FileTable(index / DATABASE))
        walk = _walk(self._folder, self._recursive)
        folders = ((os.path.join(Path(parent), ""), names) for parent, names, _ in walk)  # noqa: PTH118
        paths = (start.removeprefix("./") + name for start, names in folders for name in names)
        return lambda key: [], self._scan(paths)

    def _scan(self, paths: Iterable[str]) -> IdScan:
        return IdScan(path for path in paths if path not in self._skip)

    def _from_index(self, table: FileTable) -> tuple[Callable[[str], list[str]], IdScan]:
        weakref.finalize(self, table.close)
        now, known = stamps(self._folder), table.stamps()
        changed = [self._folder / name for name, found in now.items() if known.get(name) != found]

        def is_current(name: str) -> bool:
            # An embedded card has the stamp of the file around it.
            current = now.get(name) or now.get(name.rpartition("#")[0])
            return name in known and known[name] == current

        return lambda key: list(filter(is_current, table.candidates(key))), self._scan(
            map(str, changed)
        )
