"""Reads a solution's files as text, inside notebooks and archives too, and finds those that run."""

from __future__ import annotations

import bz2
import gzip
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

PROGRAMS = frozenset(".py .r .jl .sh .c .cc .cpp .cu .h .rs .go .java .js .ts .m .ipynb".split())
_COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGED = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)
# How much is read of all programs together, and of all other text. That is mostly data.
_PROGRAM_BYTES, _OTHER_BYTES = 64 * 2**20, 2 * 2**20
_SNIFFED_BYTES, _MAX_MEMBERS = 8192, 10_000


class TextFile(NamedTuple):
    # The words by which a command or another file may refer to it.
    names: frozenset[str]
    text: str
    is_program: bool


def text_files(paths: Iterable[Path], command: Sequence[str]) -> list[TextFile]:
    """Every file with text in it. There are none if the programs are too large to read."""
    called = {PurePosixPath(part).name for word in command for part in word.split()}
    left = {True: _PROGRAM_BYTES, False: _OTHER_BYTES}
    found = []
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path)):
        with suppress(*_DAMAGED):
            for name, file in _contents(path):
                start = file.read(_SNIFFED_BYTES)
                if b"\0" in start:
                    continue
                is_known = name.suffix.lower() in PROGRAMS or start.startswith(b"#!")
                is_program = is_known or (name.name in called and not _is_table(name))
                data = start + file.read(max(left[is_program], 0))
                left[is_program] -= len(data)
                if left[True] < 0:
                    return []
                names = {_stem(name.name), _stem(path.name)}
                if name.stem in ("__init__", "__main__"):
                    names.add(name.parent.name)
                text = _cells(data.decode("utf-8-sig", "replace"))
                found.append(TextFile(frozenset(names), text, is_program))
    return found


def programs_run(files: list[TextFile], command: Sequence[str]) -> list[str]:
    """The text of the programs that a command names, and of those that they name in turn."""
    texts, rest = [" ".join(command)], [file for file in files if file.is_program]
    for text in texts:
        words = set(re.findall(r"[\w-]+", text))
        texts += (file.text for file in rest if not words.isdisjoint(file.names))
        rest = [file for file in rest if words.isdisjoint(file.names)]
    return texts[1:]


def _stem(name: str) -> str:
    return name.lstrip(".").partition(".")[0]


def _is_table(name: PurePosixPath) -> bool:
    return name.suffix.lower() in (".csv", ".tsv", ".jsonl")


def _contents(path: Path) -> Iterator[tuple[PurePosixPath, Any]]:
    """The file, opened; or each file in it, if it is an archive."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist()[:_MAX_MEMBERS]:
                with archive.open(entry) as file:
                    yield PurePosixPath(entry.filename), file
    elif ".tar" in path.suffixes or path.suffix == ".tgz":
        with tarfile.open(path) as tar:
            for member, _ in zip(tar, range(_MAX_MEMBERS), strict=False):
                if member.isfile():
                    yield PurePosixPath(member.name), tar.extractfile(member)
    elif opener := _COMPRESSED.get(path.suffix):
        with opener(path) as file:
            yield PurePosixPath(path.with_suffix("")), file
    else:
        with path.open("rb") as file:
            yield PurePosixPath(path), file


def _cells(text: str) -> str:
    """The code cells of a notebook. Any other text stays as it is."""
    if text.lstrip().startswith("{") and '"cells"' in text:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            cells = json.loads(text)["cells"]
            return "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
    return text
