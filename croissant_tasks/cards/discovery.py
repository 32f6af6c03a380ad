"""Which files of a folder hold cards, and which of them may describe an id or a name.

A catalog's index keeps a register of that. It is believed only for files that have not changed
since, and only while it is itself as its writer left it; other files are scanned.
"""

from __future__ import annotations

import json
import os
import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TypeGuard

from ..base.digests import text_hash
from ..jsonld.namespaces import local_name
from ..jsonld.source import MAX_BYTES

RUN_FILE = "run.jsonld"
VERDICT_FILE = "verdict.jsonld"
INDEX = ".index"
REGISTER = "register.sqlite"
SEAL = "seal.json"

_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_NOT_CARDS = {"node_modules", "__pycache__", "site-packages"}
# An id on an object that says more than its id. Datasets often have only a url.
_DESCRIBED = re.compile(
    rb'"(?:@id|url)"\s*:\s*"([^"]*)"\s*,|,\s*"(?:@id|url)"\s*:\s*"([^"]*)"\s*\}'
)


class Role(IntEnum):
    """What a key of the register is to a file."""

    MENTIONS = 0
    OWNS = 1
    NAME = 2
    NEEDS = 3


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
    """Every .jsonld file, and each .json file that has a context. A run counts as its own cards."""
    paths = (Path(parent, name) for parent, names, _ in _walk(folder, recursive) for name in names)
    return filter(is_card_file, paths)


def is_card_file(path: Path) -> bool:
    return path.is_file() and (path.name[-1] in "dD" or b'"@context"' in _start_of(path))


def may_embed_cards(path: Path) -> bool:
    return b"subjectOf" in _start_of(path)


def is_run(folder: Path) -> bool:
    return os.path.isfile(folder / RUN_FILE) and os.path.isfile(folder / "contract.jsonld")


def is_run_path(given: object) -> TypeGuard[os.PathLike[str] | str]:
    """A run's folder, its record, or an archive."""
    if not isinstance(given, os.PathLike | str):
        return False
    path = Path(given)
    is_record = path.name == RUN_FILE and is_run(path.parent)
    return is_record or is_run(path) or path.suffix.lower() in _ARCHIVES


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, MAX_BYTES))
    except OSError:
        return b""


def stamp(path: Path | str) -> str:
    """Changes whenever the file does. No tool can set the time of change back."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{found.st_size} {found.st_ctime_ns} {found.st_ino}"


def tree_stamp(folder: Path | str) -> str:
    paths = sorted(f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return text_hash(ascii([(path[len(str(folder)) :], stamp(path)) for path in paths]))


def stamps(folder: Path) -> dict[str, str]:
    """The stamp of each file that may be a card, by its path from the folder. A run has one."""
    found, skip = {}, len(os.path.join(folder, ""))  # noqa: PTH118
    for parent, names, run in _walk(folder):
        inner = f"{parent}/"[skip:].lstrip("/")
        if run:
            found[inner + RUN_FILE] = tree_stamp(parent)
        else:
            found.update((inner + name, stamp(f"{parent}/{name}")) for name in names)
    return found


def read_seal(index: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((index / SEAL).read_bytes()))
    return {}


class CardFolder:
    """The scan is far cheaper than parsing, and stops early."""

    def __init__(self, folder: Path, recursive: bool, skip: frozenset[Path] = frozenset()) -> None:
        self._folder, self._recursive, self._skip = folder, recursive, skip
        self._by_name: dict[str, list[Path]] = {}

    def describing(self, iri: str) -> Iterator[Path]:
        return self._candidates(iri, local_name(iri))

    def named(self, name: str) -> Iterator[Path]:
        return self._candidates(local_name(name), local_name(name))

    def _candidates(self, key: str, name: str) -> Iterator[Path]:
        registered, unread = self._sources
        paths = (self._folder / path for path in registered(key))
        yield from (path for path in paths if path not in self._skip)
        yield from tuple(self._by_name.get(name, ()))
        for path in unread:
            ids = (first or last for first, last in _DESCRIBED.findall(_start_of(path)))
            names = {path.stem, *(local_name(i.decode(errors="replace")) for i in ids)}
            for found in names:
                self._by_name.setdefault(found, []).append(path)
            if name in names:
                yield path

    @cached_property
    def _sources(self) -> tuple[Callable[[str], list[str]], Iterator[Path]]:
        """A look-up in the register, and the files that it does not know as they are now."""
        index = self._folder / INDEX
        if self._recursive and read_seal(index).get("register") == stamp(index / REGISTER):
            import sqlite3

            with suppress(sqlite3.Error):
                return self._from_register(index / REGISTER)
        paths = card_files(self._folder, recursive=self._recursive)
        return lambda key: [], (path for path in paths if path not in self._skip)

    def _from_register(self, path: Path) -> tuple[Callable[[str], list[str]], Iterator[Path]]:
        import sqlite3

        register = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=ro", timeout=600, uri=True, check_same_thread=False
        )
        weakref.finalize(self, register.close)
        now = stamps(self._folder)
        known = dict(register.execute("SELECT path, stamp FROM files"))
        changed = [self._folder / name for name, found in now.items() if known.get(name) != found]

        def look_up(key: str) -> list[str]:
            rows = register.execute(
                "SELECT path FROM keys JOIN files USING (file) WHERE key = ? AND role < ? "
                "ORDER BY yields, role DESC, path LIMIT 50",
                (key.encode(errors="replace").decode(), Role.NEEDS),
            )
            return [
                name
                for (name,) in rows
                if name in known
                and known[name] == (now.get(name) or now.get(name.rpartition("#")[0]))
            ]

        return look_up, (p for p in changed if is_card_file(p) and p not in self._skip)
