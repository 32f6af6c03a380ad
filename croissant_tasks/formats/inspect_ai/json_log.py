"""Reads a JSON log one sample at a time, so that its size does not matter.

The file is scanned as Latin-1, which has a character for each byte, only to find where a value
ends. The value's bytes are then decoded as UTF-8.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from ...errors import InputError
from ...scoring.harnesses.samples import decode
from ..json_yaml import MAX_BYTES

_CHUNK, _LOOK_AHEAD = 2**20, 2**24
_BOM = "\xef\xbb\xbf"
# Inspect opens each sample with its id and then this key.
_EPOCH = '"epoch":'
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


def members(path: Path) -> Iterator[tuple[str, Any]]:
    """Each key of the log with its value. "samples" comes once for each sample."""
    with path.open(encoding="latin-1", newline="") as file:
        window = _Window(file, path)
        for _ in window.items("{", "}"):
            key = window.value()
            window.take(":")
            if key == "samples" and window.peek() == "[":
                yield from ((key, window.sample()) for _ in window.items("[", "]"))
            elif key == "reductions":
                # For each scorer, it has a list with an item for each sample.
                window.skip(levels=3)
            elif (value := window.value()) is not None:
                yield str(key), value
        if window.peek():
            raise window.error("more text follows the end of the log", window.at)


class _Window:
    """The part of a file that is being parsed."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self.file, self.path = file, path
        self.text, self.passed = file.read(len(_BOM)), 0
        self.at = len(_BOM) if self.text == _BOM else 0

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stops at each item of a list or object, for the caller to read it."""
        self.take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.at += 1
                yield
        self.take(closing)

    def peek(self) -> str:
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.at = space.end()
            if self.at < len(self.text) or not self._widen():
                return self.text[self.at : self.at + 1]

    def take(self, sign: str) -> None:
        if self.peek() != sign:
            raise self.error(f'this is not JSON in UTF-8: "{sign}" is expected', self.at)
        self.at += 1

    def sample(self) -> Any:
        """Guesses where the next sample starts, which saves a scan. A wrong guess is not JSON."""
        self.peek()
        while (own := self.text.find(_EPOCH, self.at, self.at + 200)) >= 0:
            if (following := self.text.find(_EPOCH, own + 1)) >= 0:
                end = self.text.rfind("}", own, self.text.rfind("{", self.at, following)) + 1
                with suppress(ValueError):
                    found, self.at = decode(self.text[self.at : end].encode("latin-1")), end
                    return found
            if following >= 0 or len(self.text) - self.at > _LOOK_AHEAD or not self._widen():
                break
        return self.value()

    def skip(self, levels: int) -> None:
        """Passes over a value, without holding its outer levels in memory."""
        if not levels or (opening := self.peek()) not in ("[", "{"):
            self._scan()
            return
        for _ in self.items(opening, "]" if opening == "[" else "}"):
            if opening == "{":
                self._scan()
                self.take(":")
            self.skip(levels - 1)

    def value(self) -> Any:
        start = self._scan()
        return decode(self.text[start : self.at].encode("latin-1"))

    def _scan(self) -> int:
        """Moves past the next value, and returns where it starts."""
        self.peek()
        while True:
            try:
                _, end = _DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # An error at the window's edge, or in a string that crosses it, may be none.
                at_edge = error.pos > len(self.text) - 16 or "Unterminated" in error.msg
                if not at_edge or self.text.startswith(("}", "]"), error.pos):
                    raise self.error(error.msg.removesuffix(" at").lower(), error.pos) from None
                if not self._widen():
                    raise self.error("", len(self.text)) from None
            except (RecursionError, ValueError):
                raise self.error("nested too deeply, or a number is too long", self.at) from None
            else:
                # A number at the edge may go on.
                if end < len(self.text) - 2 or not self._widen():
                    start, self.at = self.at, end
                    return start

    def _widen(self) -> bool:
        """Drops what was parsed, and at least doubles the rest. False at the end of the file."""
        kept = len(self.text) - self.at
        if kept >= MAX_BYTES:
            raise self.error(f"one sample is larger than {MAX_BYTES // 2**20} MiB", self.at)
        if more := self.file.read(max(_CHUNK, kept)):
            self.text, self.passed, self.at = self.text[self.at :] + more, self.passed + self.at, 0
        return bool(more)

    def error(self, cause: str, at: int) -> InputError:
        if at >= len(self.text):
            cause = "the log is cut off. Copy it again, or wait until the run has ended"
        self.file.seek(0)
        line, left = 1, self.passed + at
        while left and (text := self.file.read(min(left, _CHUNK))):
            line, left = line + text.count("\n"), left - len(text)
        return InputError(f"{self.path}:{line}: {cause}.")
