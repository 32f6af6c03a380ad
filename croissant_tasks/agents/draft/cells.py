"""Reads the scores that a table's cell holds."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_NUMBER = r"[+-]?(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
# After a score may come its spread, its change, or a footnote's letter. None of them is a score.
_SCORE = re.compile(
    rf"({_NUMBER}) ?%?(?: ?(?:±|\+-|[+\-↑↓]) ?{_NUMBER} ?%?)?(?: [a-z]|[↑↓])?(?: ?\0)*"
)
_BRACKETS = re.compile(r"(?<=.)(?:\([^()]*\)|\[[^\[\]]*\])")
# NFKC would make a footnote's raised digit one of the number's own.
_MARKS = re.compile(r"[*_`$†‡§¶\u2217⋆★♠♣♦◊⋄\u00b2\u00b3\u00b9\u2070-\u209f\u1d43-\u1d5b]")
# What is lowered or raised, as in 80.5_3.3 or 90.1^a, is an aside. It must not join the digits.
_SCRIPT = re.compile(r"(?<=[0-9%*†‡])([_^])(?:\{([^{}]*)\}|((?:± )?[^\s/]+))")
_POWER = re.compile(r"(?<![0-9.])10\^[{\u2212-]*[0-9]")
_SPREAD = re.compile(r"(?:±|\+-) ?([0-9]*\.?[0-9]+)(?![0-9.,eE])")
_RANGE = re.compile(r"[0-9%] ?- ?[0-9.]")
_NOTHING = re.compile(r"(?i)[-?\u00d7✗.]*|n/?a")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-"))
_LONGEST = 200


def _aside(script: re.Match[str]) -> str:
    text = re.sub(r"[()]", "", script[2] or script[3] or "")
    return f" ({text})" if script[1] == "_" or "±" in text else " ()"


def _bare(cell: str) -> str:
    cell = _SCRIPT.sub(_aside, cell)
    text = unicodedata.normalize("NFKC", _MARKS.sub("", cell)).translate(_DASHES)
    return " ".join(text.replace("+/-", "±").split())


def is_blank(cell: str) -> bool:
    return bool(_NOTHING.fullmatch(_bare(cell)))


def spread_in(cell: str, *, marked: bool = True) -> str:
    """The 0.3 of "84.2 ± 0.3". Unless it must be `marked` so, that of "84.2 (0.3)" too."""
    if len(scores_in(cell)) != 1:
        return ""
    found = _SPREAD.findall(text := _bare(cell))
    if not found and not marked:
        found = re.findall(r"\(([0-9]*\.?[0-9]+)\)", text)
    return re.sub(r"^\.", "0.", found[0]) if len(found) == 1 else ""


@lru_cache(maxsize=4096)
def scores_in(cell: str) -> tuple[str, ...]:
    """One score for "**84.2** ± 0.3†", two for "71.2/68.0", ("", "68.0") for "-/68.0", none for "7B"."""
    if len(cell) > _LONGEST or _POWER.search(cell):
        return ()
    found = []
    for piece in _BRACKETS.sub("\0", _bare(cell)).split("/"):
        if (match := _SCORE.fullmatch(piece.strip())) and not _RANGE.search(piece):
            found.append(match[1].replace(",", "").removeprefix("+"))
        elif is_blank(piece):
            found.append("")
        else:
            return ()
    return tuple(found) if any(found) else ()
