"""Finds the name that a misspelt one was meant to be, and words the "Did you mean" hint."""

from __future__ import annotations

import re
from collections.abc import Iterable
from os.path import commonprefix

from .messages import quote


def folded(name: str) -> str:
    """A name without the case and separators that differ between naming styles."""
    return name.strip().casefold().replace("_", "").replace("-", "").replace(" ", "")


def one_edit_apart(a: str, b: str) -> bool:
    """Whether they differ by at most one added, lost or changed letter, or two swapped ones."""
    if abs(len(a) - len(b)) > 1:
        return False
    shared = len(commonprefix([a, b]))  # noqa: RUF071 - these are not paths.
    a, b = a[shared:], b[shared:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def closest(name: str, candidates: Iterable[str], cutoff: float = 0.82) -> str | None:
    """The candidate that `name` is probably a typo of. It is strict, as the checker acts on it."""
    by_fold = {folded(candidate): candidate for candidate in sorted(candidates, reverse=True)}
    name = folded(name)
    if name in by_fold:
        return by_fold[name]
    near = sorted(other for other in by_fold if len(name) > 2 and one_edit_apart(name, other))
    possible = [o for o in by_fold if o[:1] == name[:1] and _may_reach(name, o, cutoff)]
    if possible and not near:
        from difflib import get_close_matches

        near = get_close_matches(name, possible, 1, cutoff)
    return by_fold[near[0]] if near else None


def _may_reach(a: str, b: str, cutoff: float) -> bool:
    """difflib's own first tests, of lengths and of shared letters. They mostly spare its import."""
    size = len(a) + len(b)
    if 2.0 * min(len(a), len(b)) / size < cutoff:
        return False
    return 2.0 * sum(min(a.count(letter), b.count(letter)) for letter in set(a)) / size >= cutoff


def suggest(meant: str | None, otherwise: str = "") -> str:
    return f"Did you mean {quote(meant)}?" if meant else otherwise


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "", cutoff: float = 0.6) -> str:
    """A hint for a name that was not found, or `otherwise` if no known name is similar.

    The name is an error already, so this guesses more freely than `closest`: words may be in
    another order, a "prefix/" may be missing or extra, and the first letter may differ.
    """
    from difflib import get_close_matches

    names, words = sorted(known), _words(name)
    similar = [other for other in names if _words(other) == words]
    similar = similar or get_close_matches(name, names, 1, cutoff)
    best = similar[0] if similar else closest(name, names, cutoff)
    return suggest(closest(name, names, cutoff=1) or best, otherwise)


def _words(name: str) -> list[str]:
    return sorted(re.split(r"[-_ ]", name.rpartition("/")[2].casefold()))
