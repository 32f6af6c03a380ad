"""Fills, lists and prunes the user's cache of pinned files."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from ..base import cache
from ..base.jsonable import Jsonable
from ..base.messages import plural
from ..base.packed import DAMAGED, TARS
from ..base.paths import PathLike
from ..base.progress import Log, Progress, counted, silent
from ..base.units import show_size
from ..datasets import media_store
from ..errors import CroissantTasksError

# The most members and bytes that are taken from one archive. A zip is mostly pinned as a whole.
_TAR_LIMITS, _ZIP_LIMITS = (100_000, 4 * 2**30), (10_000, 256 * 2**20)
_DAY = 86_400


@dataclass(frozen=True)
class CachedFile(Jsonable):
    """`state` is "downloaded", "added" (by hand), "partial" or "damaged". `used` is its last use.

    With the state "media", it stands for a folder with the copies that stages read.
    """

    sha256: str
    size: int
    name: str | None
    url: str | None
    state: str
    used: str
    path: Path


class Cache:
    """The files that cards name by address and hash. It is asked before the network."""

    def __init__(self, *, progress: Progress = None, log: Log = silent) -> None:
        self._progress, self._log = progress, log

    @property
    def folder(self) -> Path:
        """Where the files are kept. XDG_CACHE_HOME moves it."""
        return cache.folder()

    def add(self, paths: PathLike | Iterable[PathLike]) -> tuple[CachedFile, ...]:
        """Copies in files, the files in folders, and the members of tar and zip archives."""
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = [file for path in given for file in self._files_at(Path(path))]
        added = {}
        for file in counted(files, "Adding", self._progress):
            with file.open("rb") as content:
                added[_store(content, file.name)] = True
            try:
                for name, member in _members(file):
                    added[_store(member, name)] = True
            except (*DAMAGED, ValueError, RuntimeError, OSError) as error:
                if getattr(error, "errno", None):  # The disk failed, not the archive.
                    raise
                cause = str(error).partition("\n")[0].rstrip(":.")
                self._log(f"{file} was added, but not all of its members: {cause}.")
        return tuple(map(_describe, added))

    def _files_at(self, path: Path) -> list[Path]:
        if path.is_file():
            return [path]
        if not path.is_dir():
            raise CroissantTasksError(f"{path}: there is no such file or folder.")
        own, found = self.folder.resolve(), []
        for parent, folders, names in os.walk(path):
            folders[:] = [n for n in folders if n != ".git" and Path(parent, n).resolve() != own]
            found += [Path(parent, name) for name in names]
        return sorted(filter(Path.is_file, found))

    def files(self) -> tuple[CachedFile, ...]:
        """What the cache holds, by name."""
        return (*self._listed(rehash=False), *_media())

    def _listed(self, rehash: bool) -> list[CachedFile]:
        paths = [
            p for p in self.folder.glob("*") if cache.SHA256.fullmatch(p.name.removesuffix(".part"))
        ]
        found = []
        for path in counted(paths, "Checking", self._progress):
            with suppress(FileNotFoundError):  # Another process finished or removed it.
                found.append(_describe(path, rehash))
        return sorted(found, key=lambda file: (file.name or "", file.sha256))

    def prune(
        self, *, unused_days: float | None = None, added: bool = False, dry_run: bool = False
    ) -> tuple[CachedFile, ...]:
        """Hashes every file, removes damaged and partial ones, and returns what was removed.

        With `unused_days`, downloads and copies of media that were not used for so long go too: 0 is all.
        Files that were added by hand may have no other copy, so they go only with `added`.
        """
        removed = []
        for file in self._listed(rehash=True):
            is_old = _is_unused(file, unused_days)
            if {"downloaded": is_old, "added": is_old and added}.get(file.state, True):
                with suppress(TimeoutError), cache.lock_for(file.sha256).acquire(blocking=False):
                    if not dry_run:
                        _remove(file)
                    removed.append(file)
        for left in () if dry_run else self.folder.glob("*.tmp"):  # By a process that was killed.
            with suppress(FileNotFoundError):
                if time.time() - left.stat().st_mtime > _DAY:
                    left.unlink()
        media = [folder for folder in _media() if _is_unused(folder, unused_days)]
        if unused_days is not None and not dry_run:
            media_store.remove([folder.path for folder in media])
        return (*removed, *media)


def _is_unused(file: CachedFile, days: float | None) -> bool:
    age = time.time() - datetime.fromisoformat(file.used).timestamp()
    return days is not None and max(age, 0) >= days * _DAY


def _media() -> list[CachedFile]:
    found = []
    for folder in media_store.folders():
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            if sizes := [entry.stat().st_size for entry in entries]:
                name, used = (
                    f"{plural(len(sizes), 'media file')} for stages",
                    _when(folder.stat().st_mtime),
                )
                found.append(CachedFile(folder.name, sum(sizes), name, None, "media", used, folder))
    return found


def _when(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _store(content: IO[bytes], name: str) -> Path:
    digest = hashlib.sha256()
    with cache.scratch_file() as draft:
        with draft.open("wb") as file:
            while chunk := content.read(2**20):
                digest.update(chunk)
                file.write(chunk)
        name = os.fsencode(name).decode(errors="replace")
        return cache.store(draft, digest.hexdigest(), name=name, added=True)


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A member's name is only shown. It never decides where anything is written."""
    if path.name.lower().endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
            _require_within(_ZIP_LIMITS, len(entries), sum(e.file_size for e in entries))
            for entry in entries:
                with zipped.open(entry) as content:
                    yield entry.filename, content
    elif path.name.lower().endswith(TARS):
        with tarfile.open(path) as tarred:
            size = 0
            for count, member in enumerate(tarred, 1):
                size += member.size
                _require_within(_TAR_LIMITS, count, size)
                if member.isreg() and (packed := tarred.extractfile(member)):
                    yield member.name, packed


def _require_within(limits: tuple[int, int], count: int, size: int) -> None:
    if count > limits[0] or size > limits[1]:
        raise ValueError(
            f"it holds over {plural(limits[0], 'file')} or {show_size(limits[1])}. If cards name "
            "them one by one, unpack it and add the folder"
        )


def _describe(path: Path, rehash: bool = False) -> CachedFile:
    notes, notes_file = cache.notes_on(path), path.with_suffix(".json")
    used = (notes_file if notes and not path.suffix else path).stat().st_mtime
    if path.suffix:
        state = "partial"
    elif not cache.is_sound(path, rehash=rehash):
        state = "damaged"
    else:
        state = "added" if notes.get("added", True) else "downloaded"
    size, when = path.stat().st_size, _when(used)
    return CachedFile(path.stem, size, notes.get("name"), notes.get("url"), state, when, path)


def _remove(file: CachedFile) -> None:
    file.path.unlink(missing_ok=True)
    if file.state != "partial":
        file.path.with_suffix(".json").unlink(missing_ok=True)
        shutil.rmtree(file.path.with_suffix(".unpacked"), ignore_errors=True)
