"""Reads a paper into lines that know their place, and splits it into parts that fit a model's context."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

from ...contracts.code import code_files
from ...errors import CroissantTasksError, InputError
from ...formats.json_yaml import read_document_text
from ...jsonld.embedded import is_page
from ..quotes import Line

MAX_BYTES = 100 * 2**20
MAX_CHARACTERS = 3_000_000
_REPOSITORY_FILES = re.compile(
    r"(?i)(readme|licen[cs]e|citation)[^/]*|(docs?/)?[^/]*\.md|[^/]*(eval|metric|scor)[^/]*\.(py|ya?ml)"
)
_MAX_REPOSITORY_FILES, _MAX_REPOSITORY_FILE = 12, 100_000
_INVISIBLE = ("script", "style", "annotation")
_BLOCKS = frozenset(
    "p div li tr br h1 h2 h3 h4 h5 h6 table section figcaption caption pre title dt dd blockquote".split()
)


def read_paper(path: Path) -> list[Line]:
    if not os.path.isfile(path):
        raise CroissantTasksError(
            f"{path}: there is no such file. Download a paper first: nothing is fetched."
        )
    if path.suffix.lower() == ".pdf":
        lines = _pdf(path)
    elif is_page(path):
        page = _Page(path.name)
        page.feed(read_document_text(path, MAX_BYTES))
        page.close()
        lines = page.lines
    else:
        lines = _text(path, path.name)
    size = sum(len(line.text.strip()) for line in lines)
    if not size:
        raise InputError(f"{path} holds no text. A scan has to go through OCR first.")
    if size > MAX_CHARACTERS:
        raise InputError(
            f"{path} has more than {MAX_CHARACTERS:,} characters. Cut it to the part that matters."
        )
    return lines


def read_repository(folder: Path) -> dict[str, list[Line]]:
    """Reads only descriptions and scoring files, since all that is read goes to the model."""
    if not folder.is_dir():
        raise CroissantTasksError(f"{folder}: there is no such folder.")
    names = [n for n in code_files(folder) if _REPOSITORY_FILES.fullmatch(n) and n[0] != "."]
    names = [n for n in names if not (folder / n).is_symlink()]
    names = [n for n in names if (folder / n).stat().st_size <= _MAX_REPOSITORY_FILE]
    names.sort(key=lambda name: (not name.lower().startswith("readme"), name))
    return {name: _text(folder / name, name) for name in names[:_MAX_REPOSITORY_FILES]}


def _text(path: Path, name: str) -> list[Line]:
    text = read_document_text(path, MAX_BYTES)
    return [Line(f"{name}, line {number}", line) for number, line in enumerate(text.split("\n"), 1)]


def _pdf(path: Path) -> list[Line]:
    import pypdf

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB.")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except Exception as error:  # pypdf raises many kinds on a damaged or locked file.
        raise InputError(f"{path} cannot be read as a PDF: {error}") from None
    return [
        Line(f"{path.name}, page {n}", line)
        for n, text in enumerate(pages, 1)
        for line in text.splitlines()
    ]


class _Page(HTMLParser):
    """Makes a line of each HTML block, and of each table row with bars between its cells."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._cells = 0
        self._name, self._fresh, self._unseen, self._in_cell = name, True, 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _INVISIBLE:
            self._unseen += 1
        self._in_cell = tag in ("td", "th") or (self._in_cell and tag != "tr")
        if tag in _BLOCKS and not self._in_cell:
            self._fresh, self._cells = True, 0
        elif tag in ("td", "th"):
            # An empty cell keeps its bar, so that the others stay under their headings.
            self.handle_data(" | " if self._cells else "")
            self._cells += 1
        elif tag in ("sup", "sub", *_BLOCKS):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in _INVISIBLE and self._unseen:
            self._unseen -= 1
        self._in_cell &= tag not in ("tr", "table")
        self._fresh |= tag in _BLOCKS and not self._in_cell

    def handle_data(self, data: str) -> None:
        if self._unseen or (self._fresh and not data.strip()):
            return
        place = f"{self._name}, line {self.getpos()[0]}"
        last = Line(place, "") if self._fresh else self.lines.pop()
        self.lines.append(last._replace(text=last.text + re.sub(r"\s+", " ", data)))
        self._fresh = False


def parts(lines: list[Line], size: int) -> Iterator[str]:
    """The parts overlap, so that a table is seldom separated from its header."""
    text = "\n".join(line.text.rstrip() for line in lines if line.text.strip())
    start = 0
    while start + size < len(text):
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        yield text[start:end]
        start = text.find("\n", end - size // 8, end - 1) + 1 or end - size // 8
    yield text[start:]
