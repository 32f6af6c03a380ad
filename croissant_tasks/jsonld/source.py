"""Reads a JSON file, and finds the line and column of any value in it.

Numbers keep their digits. Positions are computed only on request.
"""

from __future__ import annotations

import json
import math
import os
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..base.json_text import Number
from ..base.paths import host_of
from ..errors import CardError, CroissantTasksError
from .embedded import embedded_cards

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
_MAX_DIGITS = 400
BOM = "\ufeff"
_WITHOUT_WAITING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)

Pointer = tuple[str | int, ...]
# The start and end offsets in a text, and what to put between them.
Edit = tuple[int, int, str]

# These scan text that is known to be JSON. `_ENTRY` takes the value too, unless it holds others.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_ENTRY = re.compile(rf"[ \t\r\n,]*(?:({_STRING})\s*:\s*)?({_STRING}|[-+.\w]+|[{{\[])")
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)


class JsonError(CardError):
    edit: Edit | None = None


class UnreadableFile(CroissantTasksError):
    """Its arguments are the path and the reason, such as "cannot be read"."""

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


class Place(NamedTuple):
    """A value in a JSON document or, with `on_key`, the key that leads to it."""

    pointer: Pointer = ()
    on_key: bool = False


class Member(NamedTuple):
    """The offsets of one entry of an object or array. An array's entries start at their value."""

    start: int
    key_end: int
    value_start: int
    end: int


Entries = Iterator[tuple[str | int, Member]]


class Positions:
    """Finds places in a text that is known to be valid JSON, without parsing it."""

    def __init__(self, text: str, path: Path | str) -> None:
        self.text = text
        self.path = path
        self.has_duplicates = False
        # The spelling in the text of each key that the checker repaired, by object offset and key.
        self.renamed: dict[tuple[int, str | int], str] = {}
        self._members: dict[int, tuple[dict[str | int, Member], Entries]] = {}

    @property
    def checksum(self) -> int:
        """Tells whether a file still has the text in which a place was found."""
        return zlib.crc32(self.text.encode(errors="replace"))

    def span(self, place: Place) -> tuple[int, int]:
        """The offsets of a place, or of the nearest enclosing value that the text has."""
        text, renamed = self.text, self.renamed
        start = len(text) - len(text.lstrip())
        end = start + 1
        for depth, step in enumerate(place.pointer, 1):
            if text[start] not in "{[":
                break
            member = self._member(start, renamed.get((start, step), step) if renamed else step)
            if member is None:
                break
            if place.on_key and depth == len(place.pointer) and isinstance(step, str):
                return member.start, member.key_end
            start, end = member.value_start, member.end
        return start, end

    def _member(self, opening: int, step: str | int) -> Member | None:
        """Scans only as far as the entry. If a key is repeated, the last one counts."""
        if opening not in self._members:
            self._members[opening] = ({}, _entries(self.text, opening))
        known, unread = self._members[opening]
        if step not in known:
            for found, member in unread:
                known[found] = member
                if found == step and not self.has_duplicates:
                    break
        return known.get(step)

    def entries(self, opening: int) -> Entries:
        """The entries of the object or array that opens at an offset, repeated keys included."""
        return _entries(self.text, opening)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both counted from 1."""
        text = self.text
        if len(text) < 100_000 and "\r" not in text:
            return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return line_starts(self.text)

    def error(self, message: str, place: Place, code: str = "bad-card") -> CardError:
        return CardError(message, self.path, *self.position(self.span(place)[0]), code=code)


class Source(Positions):
    """One JSON document. Raises `CardError` if it does not parse."""

    def __init__(self, text: str, path: Path | str) -> None:
        super().__init__(text, path)
        self.data = self._parse()

    def _parse(self) -> Any:
        try:
            return json.loads(
                self.text,
                parse_float=_number,
                parse_constant=_number,
                object_pairs_hook=self._object,
            )
        except RecursionError:
            raise too_deep(self.path) from None
        except ValueError as error:
            from .syntax_errors import diagnose

            offset, message, edit = diagnose(self.text, error)
            explained = JsonError(message, self.path, *self.position(offset), "json-syntax")
            explained.edit = edit
            raise explained from None

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) != len(pairs):
            self.has_duplicates = True
        return result


def _entries(text: str, opening: int) -> Entries:
    end, index = opening + 1, 0
    while match := _ENTRY.match(text, end):
        key = match[1]
        at, end = match.span(2)
        if text[at] in "{[":
            end = _SKIPPER.raw_decode(text, at)[1]
        if key is None:
            yield index, Member(at, at, at, end)
            index += 1
        else:
            step = json.loads(key) if "\\" in key else key[1:-1]
            yield step, tuple.__new__(Member, (*match.span(1), at, end))


def value_at(data: Any, pointer: Pointer) -> Any:
    for step in pointer:
        data = data[step]
    return data


def each_value(value: Any, pointer: Pointer) -> list[tuple[Pointer, Any]]:
    """The items of a list, or else the value itself, each with its pointer."""
    if isinstance(value, list):
        return [((*pointer, index), item) for index, item in enumerate(value)]
    return [(pointer, value)]


def line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]


def _number(text: str) -> Number:
    number = Number(text)
    if not math.isfinite(number) or len(text) > _MAX_DIGITS:
        raise ValueError(text)
    return number


def too_deep(path: Path | str) -> CardError:
    advice = 'Give inner objects an "@id" and list them side by side under "@graph".'
    message = f"The JSON is nested more than {MAX_DEPTH} levels deep. {advice}"
    return CardError(message, path, code="too-large")


def read_start(path: Path | str, pipes: bool = True) -> bytes:
    """A file's bytes, up to one more than a card may have. `open` would take twice as long.

    Without `pipes`, a pipe or device reads as empty, and is not waited for.
    """
    file = os.open(path, os.O_RDONLY if pipes else _WITHOUT_WAITING)
    try:
        size = os.fstat(file).st_size
        if not size and not pipes:
            return b""
        raw = os.read(file, min(size or MAX_BYTES, MAX_BYTES) + 1)
        # A pipe has no size, and gives its bytes in pieces.
        while len(raw) != size and (more := os.read(file, MAX_BYTES + 1 - len(raw))):
            raw += more
        return raw
    finally:
        os.close(file)


def read_text(path: Path) -> str:
    """A card file's text, with its byte-order mark if it has one."""
    if "#" in path.name and (host := host_of(path)):
        cards = cards_in(host)
        if (name := path.name.rpartition("#")[2]) not in cards:
            others = ", ".join(cards) or "none"
            raise UnreadableFile(host, f'embeds no card "{name}". Its cards: {others}.')
        return cards[name]
    try:
        raw = read_start(path)
    except OSError as error:
        raise UnreadableFile(path, f"cannot be read: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        message = f"The file is larger than {MAX_BYTES // 2**20} MiB. Split it into several cards."
        raise CardError(message, path, code="too-large")
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        column = error.start - raw.rfind(b"\n", 0, error.start)
        message = "The file is not UTF-8 text. Save it with the encoding UTF-8."
        raise CardError(message, path, line, column, "json-syntax") from None


def cards_in(host: Path) -> dict[str, str]:
    """The texts of the cards embedded in a dataset or page, by name."""
    found = host.stat()
    return _cards_in(host.absolute(), found.st_ctime_ns, found.st_size)


@lru_cache(maxsize=8)
def _cards_in(host: Path, *stamp: int) -> dict[str, str]:
    return embedded_cards(host, read_text(host).removeprefix(BOM))


def embedded_paths(host: Path) -> list[Path]:
    """The `host#name` path of each embedded card. Empty if the file cannot be read."""
    try:
        return [host.with_name(f"{host.name}#{name}") for name in cards_in(host)]
    except (OSError, CroissantTasksError):
        return []


def read_source(path: Path) -> Source:
    return Source(read_text(path).removeprefix(BOM), path)
