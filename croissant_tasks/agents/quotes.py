"""Confirms, without a model, that a quote occurs in a source and that a number occurs in a quote."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

MAX_QUOTE = 600
_MIN_QUOTE = 4
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-")
)
# Digits within a name, as in GPT-3.5 or 7B, are not a number.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!\d,)(?<![a-z]-)-?(?!0,\d{3})"
    r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?(?![.,]?\d{3}\w|\.?\d|[a-z])"
)


class Line(NamedTuple):
    place: str
    text: str


def plain(text: str) -> str:
    """Evens out what copying from a PDF or page changes: spacing, ligatures, case, emphasis, dashes."""
    text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3})", ",", text)
    # NFKC would make a raised or lowered digit one of the number's own.
    text = re.sub(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹₀-₉])", "^", text)
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()
    return " ".join(re.sub(r"[*`\\\u00ad]", "", text).replace("|", " ").split())


class Quotable:
    def __init__(self, lines: Iterable[Line]) -> None:
        self.lines = [line for line in lines if line.text.strip()]
        self._starts, parts, at = [], [], 0
        for line in self.lines:
            parts.append(text + " " if (text := plain(line.text)) else "")
            self._starts.append(at)
            at += len(parts[-1])
        self._text = "".join(parts)

    def mentions(self, words: str) -> bool:
        return plain(words) in self._text

    def find(self, quote: str) -> str | None:
        """The place where a quote starts. It may not begin or end within a number."""
        return next((line.place for line in self.spanned(quote)), None)

    def spanned(self, quote: str) -> list[Line]:
        """The lines that a quote lies on, where it first occurs."""
        wanted = plain(quote)
        if not _MIN_QUOTE <= len(wanted) <= MAX_QUOTE:
            return []
        # A word may be broken at a line's end, and spaces next to a symbol are optional.
        pieces = []
        for at, character in enumerate(wanted):
            around = wanted[at - 1 : at] + wanted[at + 1 : at + 2]
            if character == " ":
                pieces.append(" " if around.isalnum() or re.fullmatch(r"[\d.,]+", around) else " ?")
            elif character.isalpha():
                pieces.append(character + "(?:- )?")
            else:
                in_number = character.isdigit() or character in ".,"
                pieces.append(re.escape(character) + ("" if in_number else " ?"))
        start = r"(?<!\d)(?<!\d[.,])" if wanted[0].isdigit() else ""
        end = r"(?![.,]?\d)" if wanted[-1].isdigit() else r"(?!\d)" if wanted[-1] in ".," else ""
        if not (match := re.search(start + "".join(pieces) + end, self._text)):
            return []
        first, last = (bisect_right(self._starts, at) for at in (match.start(), match.end() - 1))
        return self.lines[first - 1 : last]


def numbers_in(text: str) -> set[str]:
    """The numbers as written, less thousands separators. 85.30 matches neither 85.3 nor 5.3."""
    return {re.sub(r"^\.", "0.", found.replace(",", "")) for found in _NUMBER.findall(plain(text))}
