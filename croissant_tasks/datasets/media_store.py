"""Lays media out for stages, in the user's cache, under their hashes.

A link to the user's own file would give its label away: by its target, or by times and inode numbers
that follow the class folders. So the cache has one copy of each file, made in the order of the
hashes, and a folder of hard links for each set of records. A copy's time is a function of its size,
so a write to it shows.
"""

# pathlib is too slow for tens of thousands of files.
# ruff: noqa: PTH108, PTH208

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..base import cache
from ..base.digests import text_hash
from ..base.known_files import Seen, find_all, in_parallel, stamp_in
from ..base.messages import agree
from ..base.resources import user_cache
from ..errors import CroissantTasksError, InputError
from .media_types import suffix_for

# The folder in which a stage finds the media, and the form of a file's path in a record.
MEDIA = "ct-media"
REFERENCE = re.compile(MEDIA + r"/([0-9a-f]{64}(?:\.[a-z0-9]{1,5})?)")
_QUOTED = re.compile(f'"{REFERENCE.pattern}"'.encode())


def _home() -> Path:
    return user_cache() / "media"


def _time_for(size: int) -> int:
    return 1_000_000_000 + 2 * (size % 1_000_003)  # Some file systems keep only even seconds.


def _is_sound(path: str) -> bool:
    try:
        found = os.lstat(path)
    except OSError:
        return False
    return found.st_mtime == _time_for(found.st_size)


def _seal(path: str | int, size: int) -> None:
    os.utime(path, (_time_for(size),) * 2)


def reference(sha256: str, suffix: str) -> str:
    return f"{MEDIA}/{sha256}.{suffix}" if suffix else f"{MEDIA}/{sha256}"


def keep(content: bytes) -> str:
    """Takes in a file that has no place of its own, such as a Parquet cell, and refers to it."""
    path, home = reference(hashlib.sha256(content).hexdigest(), suffix_for(content)), _home()
    name = path.removeprefix(f"{MEDIA}/")
    if not any(_is_sound(f"{home}/{part}/{name}") for part in ("files", "extracted")):
        draft = home / "extracted" / f"{os.urandom(8).hex()}.tmp"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.parent.mkdir(exist_ok=True)
            draft.write_bytes(content)
            _seal(str(draft), len(content))
            draft.replace(draft.with_name(name))
        except OSError as error:
            raise CroissantTasksError(f"{home} cannot be written: {error.strerror}.") from None
    return path


def names_in_records(files: Iterable[Path]) -> set[str]:
    """The media that these files of records refer to."""
    return {name.decode() for path in files for name in _QUOTED.findall(path.read_bytes())}


def sources(names: Collection[str], paths: Mapping[str, str] | None = None) -> dict[str, Seen]:
    """Where each file is now. `paths` gives the dataset's names for them, for the message."""
    seen, home, found = find_all({name[:64] for name in names}), _home(), {}
    for name in names:
        if name[:64] in seen:
            found[name] = seen[name[:64]]
            continue
        own = (f"{home}/{part}/{name}" for part in ("files", "extracted"))
        if path := next(filter(_is_sound, own), None) or cache.cached(name[:64]):
            found[name] = Seen(str(path), None)
    if missing := sorted(set(names) - found.keys()):
        first = missing[0][:64]
        called = next(
            (f'"{path}", ' for path, digest in (paths or {}).items() if digest == first), ""
        )
        raise CroissantTasksError(
            f"{len(missing):,} of the media files that the records refer to "
            f"{agree(len(missing), 'is', 'are')} changed, or not on this machine. "
            f"One is {called}the file with the SHA-256 {first}. Put them "
            'where the dataset has them, or run "ct cache add FOLDER" on a copy of them.'
        )
    return found


def folder_with(names: Collection[str], paths: Mapping[str, str] | None = None) -> Path:
    """A folder that holds these files and no others. Raises if one cannot be found."""
    folder, files = _home() / "sets" / text_hash(" ".join(sorted(names))), _home() / "files"
    _home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock():
        for made in (folder, files):
            made.mkdir(parents=True, exist_ok=True)
        there = set(os.listdir(folder))
        for name in [n for n in there if n not in names or not _is_sound(f"{folder}/{n}")]:
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).unlink(missing_ok=True)
            there.remove(name)
        wanted, kept = sorted(set(names) - there), set(os.listdir(files))
        new = {n for n in wanted if n not in kept or not _is_sound(f"{files}/{n}")}
        for name in new & kept:
            (files / name).unlink()
        found = sources(new, paths) if new else {}

        store, shown, extracted = f"{files}/", f"{folder}/", f"{_home()}/extracted/"

        def place(name: str) -> None:
            if name in new:
                _copy(found[name], store + name)
            link(store + name, shown + name)

        try:
            in_parallel(place, wanted)
        except OSError as error:
            raise CroissantTasksError(
                f"The media cannot be copied to {_home()}: {error.strerror}. Free some space with "
                '"ct cache prune --all", or set XDG_CACHE_HOME to a folder on another disk.'
            ) from None
        for source in found.values():
            if source.path.startswith(extracted):
                os.unlink(source.path)
        os.utime(folder)
    return folder


def _lock() -> Any:
    from filelock import FileLock

    return FileLock(_home() / "lock")


def _copy(source: Seen, target: str) -> None:
    """The copy gets its time last, so one that was cut short is not sound."""
    file = os.open(source.path, os.O_RDONLY)
    try:
        copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
        try:
            size = 0
            with suppress(AttributeError, OSError):
                # This shares the blocks, on a file system that can.
                size = os.copy_file_range(file, copy, 2**30)
            if size < (now := os.fstat(file)).st_size:
                with open(file, "rb", closefd=False) as rest, open(copy, "wb", closefd=False) as to:
                    shutil.copyfileobj(rest, to)
                now = os.fstat(file)
            if source.stamp not in (None, stamp_in(now)):
                raise InputError(f"{source.path} changed while it was being read.")
            _seal(copy, now.st_size)
        finally:
            os.close(copy)
    finally:
        os.close(file)


def link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def first_changed(folder: Path, names: Collection[str]) -> str | None:
    return next((name for name in names if not _is_sound(f"{folder}/{name}")), None)


def folders() -> list[Path]:
    """A folder for each set of records that was laid out, and one for files taken from tables."""
    return [*sorted(_home().glob("sets/*")), *_home().glob("extracted")]


def remove(unused: Collection[Path]) -> None:
    """Removes some of `folders`, and the copies that no other one shares. Datasets still have them."""
    if not _home().is_dir():
        return
    with _lock():
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)
        for path in _home().glob("files/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_nlink == 1:
                    path.unlink()
