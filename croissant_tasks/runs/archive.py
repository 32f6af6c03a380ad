"""Packs and unpacks runs. Unpacking accepts only plain files, and writes only to a scratch folder."""

from __future__ import annotations

import logging
import lzma
import os
import shutil
import stat
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ..base.files import PRIVATE
from ..base.format_version import require_version
from ..base.messages import plural
from ..cards.discovery import RUN_FILE
from ..errors import CroissantTasksError, InputError
from .folder import file_problem
from .record import Run

SIGNATURE = "signature.dsse.json"
# Who sent the run. See `sender.py`.
SENDER = "sender.dsse.json"
# A summary for people in a submitted archive. We read only its format version.
SUBMISSION = "submission.json"
MAX_FILES = 100_000
MAX_BYTES = 64 * 2**30
# Real runs pack to a tenth or a hundredth of their size; small ones may do better.
MAX_RATIO, _SMALL = 1_000, 256 * 2**20
_UTF8_FLAG = 0x800
_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


class UnsafeArchive(InputError):
    """An archive is damaged, or has an entry that a run cannot have."""


def evidence_files(run: Run) -> list[str]:
    """The files that make up a run. No other file in its folder is ever copied."""
    for name in run.files:
        if fault := file_problem(run.folder, name):
            raise InputError(f"{run.folder}: {name} {fault}.")
    signed = (name for name in (SIGNATURE, SENDER) if not file_problem(run.folder, name))
    return list(dict.fromkeys([RUN_FILE, *run.files, *signed]))


def write_zip(run: Run, target: Path, extra: Mapping[str, str] = {}) -> None:
    if run.secret_truth:
        raise InputError(
            f"{run.folder} holds the secret truth of a competition, so it was not packed. "
            'Its owner adds the folder with "ct catalog add".'
        )
    names = evidence_files(run)
    if (run.folder / PRIVATE).exists():
        logging.getLogger("croissant_tasks").warning(
            "%s will hold a reference that was hidden. Share it only once that is revealed.", target
        )
    pack({name: run.folder / name for name in names if name not in extra}, extra, target)


def pack(files: Mapping[str, Path], texts: Mapping[str, str], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        archive = zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False)
    except FileExistsError:
        raise CroissantTasksError(f"{target} exists. Name another file.") from None
    try:
        with archive:
            for name, path in files.items():
                archive.write(path, name)
            for name, text in texts.items():
                archive.writestr(name, text)
    except BaseException:
        target.unlink()
        raise


def holds_only_predictions(folder: Path) -> bool:
    """Whether this is a submission to a competition, which becomes a run when it is scored."""
    return not (file_problem(folder, SENDER) or os.path.lexists(folder / RUN_FILE))


@contextmanager
def opened(path: Path, *, or_predictions: bool = False) -> Iterator[Path]:
    """The run's folder, whether `path` is that folder, its record, or a zip or tar of it."""
    if path.is_dir() or path.name == RUN_FILE:
        yield path if path.is_dir() else path.parent
        return
    if not path.is_file():
        raise CroissantTasksError(f"{path}: there is no such folder or archive.")
    with tempfile.TemporaryDirectory(prefix="ct-run-") as scratch:
        try:
            _unpack(path, Path(scratch))
        except (*_ARCHIVE_ERRORS, OSError, EOFError, RuntimeError, ValueError) as error:
            if getattr(error, "errno", None):  # An error of this disk, not of the archive.
                raise
            raise UnsafeArchive(f"{path.name} is damaged: {error}") from None
        places = (f"{top}{name}" for name in (RUN_FILE, SENDER) for top in ("", "*/"))
        found = next(filter(None, (list(Path(scratch).glob(place)) for place in places)), [])
        if len(found) != 1:
            raise CroissantTasksError(
                f"{path} holds {plural(len(found), 'run')}, and one is needed."
            )
        if found[0].name == SENDER and not or_predictions:
            raise CroissantTasksError(
                f'{path} holds predictions for a competition. Its owner scores them with "ct catalog add".'
            )
        _restore_accents(found[0])
        require_version(found[0].with_name(SUBMISSION), path)
        yield found[0].parent


def _restore_accents(record: Path) -> None:
    """macOS packs é as e and an accent. Gives such files the names that the record lists."""
    listed = record.read_bytes()
    for path in sorted(record.parent.rglob("*"), reverse=True):
        name = unicodedata.normalize("NFC", path.name)
        is_listed = os.fsencode(path.name) in listed
        if name != path.name and not is_listed and not path.with_name(name).exists():
            path.rename(path.with_name(name))


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], Any] | None]]:
    """Each entry that is not a folder: its name, its size, and an opener if it is a plain file."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(path) as zipped:
            named = ((_zip_name(entry), entry) for entry in zipped.infolist())
            for name, entry in (pair for pair in named if not pair[0].endswith("/")):
                is_link = stat.S_ISLNK(entry.external_attr >> 16)
                opener = None if is_link else partial(zipped.open, entry)
                yield name, entry.file_size, opener
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tarred:
            for member in (member for member in tarred if not member.isdir()):
                extract = partial(tarred.extractfile, member) if member.isreg() else None
                yield member.name, member.size, extract
    else:
        raise CroissantTasksError(f"{path} is neither a run's folder nor a zip or tar archive.")


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Some Windows tools write backslashes, and `zip` writes UTF-8 without flagging it as such."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _safe_members(path: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    room = min(MAX_BYTES, max(path.stat().st_size * MAX_RATIO, _SMALL))
    for count, (name, size, opener) in enumerate(_members(path), 1):
        parts = PurePosixPath(name)
        if parts.is_absolute() or ".." in parts.parts or "\\" in name:
            raise UnsafeArchive(f"{name} in {path.name} leads out of the archive")
        if opener is None:
            raise UnsafeArchive(f"{name} in {path.name} is a link or device, not a file")
        room -= size
        if room < 0 or count > MAX_FILES:
            raise UnsafeArchive(
                f"{path.name} unpacks to more than {MAX_FILES:,} files, {MAX_BYTES // 2**30} GiB "
                f"or {MAX_RATIO} times its size; unpack it yourself if you trust it"
            )
        yield name, opener


def _unpack(path: Path, folder: Path) -> None:
    # Check every entry before writing any, so that a refusal is quick.
    for _ in _safe_members(path):
        pass
    for name, opener in _safe_members(path):
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with opener() as content, (folder / name).open("xb") as file:
                shutil.copyfileobj(content, file)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise UnsafeArchive(f"{name} occurs twice in {path.name}") from None
