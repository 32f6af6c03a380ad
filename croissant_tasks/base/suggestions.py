"""Tells a slip of the hand from another word."""

from __future__ import annotations

from collections.abc import Iterable

from .messages import quote


def folded(name: str) -> str:
    """A name without the case and separators that differ between naming styles."""
    return name.strip().casefold().replace("_", "").replace("-", "").replace(" ", "")


def one_edit_apart(a: str, b: str) -> bool:
    """Equal but for at most one added, lost or changed letter, or two swapped ones."""
    if abs(len(a) - len(b)) > 1:
        return False
    at = next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
    a, b = a[at:], b[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def closest(name: str, candidates: Iterable[str], cutoff: float = 0.82) -> str | None:
    """The candidate that was probably meant."""
    by_fold = {folded(candidate): candidate for candidate in sorted(candidates, reverse=True)}
    name = folded(name)
    if name in by_fold:
        return by_fold[name]
    near = sorted(other for other in by_fold if len(name) > 2 and one_edit_apart(name, other))
    if not near:
        from difflib import get_close_matches

        near = get_close_matches(name, [o for o in by_fold if o[:1] == name[:1]], 1, cutoff)
    return by_fold[near[0]] if near else None


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "", cutoff: float = 0.6) -> str:
    """A sentence that suggests the closest known name, or `otherwise` if none is close."""
    near = closest(name, known, cutoff)
    return f"Did you mean {quote(near)}?" if near else otherwise
