"""Shortens the hashes of commits in text for people. JSON, CSV and addresses keep them whole."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")
# As git and the Hugging Face Hub show them.
_DIGITS = 7


class Commits:
    """`texts` are those that are shown together. Commits in them that start alike stay apart."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._digits: dict[str, int] = {}
        for pair in pairwise(sorted(set(_COMMIT.findall(" ".join(set(texts)))))):
            needed = list(map(str.__eq__, *pair)).index(False) + 1
            self._digits |= {c: needed for c in pair if needed > self._digits.get(c, _DIGITS)}

    def short(self, text: str) -> str:
        return _COMMIT.sub(lambda found: found[0][: self._digits.get(found[0], _DIGITS)], text)


def is_short_for(short: str, text: str) -> bool:
    """Whether `short` is `text` with its commits cut, as someone would copy it from a report."""
    between = map(re.escape, _COMMIT.split(text))
    match = re.fullmatch(f"([0-9a-f]{{{_DIGITS},40}})".join(between), short)
    return match is not None and all(map(str.startswith, _COMMIT.findall(text), match.groups()))
