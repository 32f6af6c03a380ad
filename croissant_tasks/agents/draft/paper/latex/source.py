"""Gathers a paper's LaTeX into one text. Only .tex files inside its folder or archive are read."""

from __future__ import annotations

import gzip
import io
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from .....errors import InputError
from ..content import MAX_BYTES, MAX_CHARACTERS

MAX_FILES, MAX_DEPTH = 2000, 20
# Each line starts with its place between these, so that places outlive includes and macros.
PLACE = re.compile("\ue001([^\ue002]*)\ue002")
_COMMENT = re.compile(r"(\\url\{[^{}]*\}|\\.)|%.*")
_HIDDEN = re.compile(
    r"\\begin\{comment\}.*?(?:\\end\{comment\}|\Z)|(?<![\w}])\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)",
    re.S,
)
_INPUT = re.compile(r"\\(?:input|include|subfile)(?:\s*\{([^{}\ue001]*)\}|[ ]+([\w./-]+))")


def is_latex(path: Path) -> bool:
    return os.path.isdir(path) or path.name.lower().endswith((".tex", ".gz", ".tgz", ".tar"))


class Source:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        self.places: list[str] = []
        self._folder = (path if path.is_dir() else path.parent).resolve()
        self._packed = None if path.is_dir() or path.suffix.lower() == ".tex" else _unpack(path)

    def text(self) -> str:
        if self._packed is not None:
            names = list(self._packed)
        elif self._path.is_dir():
            names = [p.relative_to(self._folder).as_posix() for p in self._folder.glob("*.tex")]
        else:
            self._folder = self._path.resolve().parent
            return self._include((self._path.resolve().name,))
        mains = [n for n in sorted(names) if _is_main(self._read(n) or "")]
        if not mains:
            raise InputError(
                f"{self._path} has no .tex file with \\documentclass. Name the main file."
            )
        if len(mains) > 1 and self._packed is None:
            raise InputError(f"{self._path} holds several papers: {', '.join(mains)}. Name one.")
        # Archives often keep a template or a figure beside the paper.
        return max((self._include((name,)) for name in mains), key=len)

    def _read(self, name: str) -> str | None:
        if self._packed is not None:
            data = self._packed.get(name)
        else:
            path = Path(os.path.realpath(self._folder / name))
            if not (path.is_relative_to(self._folder) and os.path.isfile(path)):
                return None
            with path.open("rb") as file:
                data = file.read(4 * MAX_CHARACTERS + 8)  # A character has up to 4 bytes.
        if data is None:
            return None
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            return data.decode("latin-1")

    def _include(self, chain: tuple[str, ...]) -> str:
        text = self._read(chain[-1]) or ""
        self._size += len(text) + 100  # Empty files cannot be included without end either.
        if self._size > MAX_CHARACTERS:
            raise InputError(f"{self._path} has more than {MAX_CHARACTERS:,} characters of LaTeX.")

        def included(match: re.Match[str]) -> str:
            name = (match[1] or match[2] or "").strip()
            name = posixpath.normpath(posixpath.join(posixpath.dirname(chain[0]), name))
            name = name.removesuffix(".tex") + ".tex"
            if name in chain or len(chain) > MAX_DEPTH:
                raise InputError(
                    f"{self._path}: {chain[-1]} includes {name} in a circle, or more than "
                    f"{MAX_DEPTH} files deep."
                )
            if "\0" in name or self._read(name) is None:
                return r" [A file that is not in the source is left out.] "
            return self._include((*chain, name))

        return _INPUT.sub(included, _HIDDEN.sub("", "".join(self._lines(chain[-1], text))))

    def _lines(self, name: str, text: str) -> Iterator[str]:
        for number, line in enumerate(
            re.split(r"\r\n?|\n", re.sub("[\ue000-\ue004]", "", text)), 1
        ):
            kept = _uncommented(line)
            if kept.strip():
                self.places.append(f"{name}, line {number}")
                yield f"\ue001{len(self.places) - 1}\ue002{kept.lstrip()}"
            if kept == line:
                yield "\n"


def _uncommented(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", text)


def _is_main(text: str) -> bool:
    return bool(
        re.search(r"\\document(class|style)\b(?!.*\{(standalone|subfiles)\})", _uncommented(text))
    )


def _unpack(path: Path) -> dict[str, bytes]:
    """Reads into memory, so that no name in the archive can write a file."""
    try:
        with path.open("rb") if path.suffix.lower() == ".tar" else gzip.open(path) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB when unpacked.")
        if data[257:262] != b"ustar":
            return {path.stem: data}  # arXiv packs a paper of one file without tar.
        files = {}
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for count, member in enumerate(archive, 1):
                if count > MAX_FILES:
                    raise InputError(f"{path} holds more than {MAX_FILES:,} files.")
                if member.isfile() and not member.issparse() and member.name.endswith(".tex"):
                    start = member.offset_data
                    files[posixpath.normpath(member.name)] = data[start : start + member.size]
        return files
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise InputError(f"{path} cannot be read as an archive of LaTeX: {error}") from None
