"""The files that a FileSet's `includes` and `excludes` select."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path


def matches(name: str, pattern: str) -> bool:
    """`*` stays inside one folder and `**` spans any number, except that a pattern with no slash
    matches a file's name at any depth, as the specification's examples need."""
    parts = name.split("/")
    if "/" not in pattern:
        return fnmatchcase(parts[-1], pattern)
    return _matches(parts, [part for part in pattern.split("/") if part not in ("", ".")])


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    first, *rest = pattern
    if "**" in first:
        # Hubs write `data/**.csv` for `data/**/*.csv`.
        start, _, end = first.partition("**")
        if first == "**" and _matches(parts, rest):
            return True
        if len(parts) > 1 and fnmatchcase(parts[0], start + "*"):
            if _matches(parts[1:], ["**" + end, *rest]):
                return True
    return fnmatchcase(parts[0], first) and _matches(parts[1:], rest)


def selects(name: str, includes: Sequence[str], excludes: Sequence[str]) -> bool:
    is_included = any(matches(name, pattern) for pattern in includes)
    return is_included and not any(matches(name, pattern) for pattern in excludes)


def names_in(folder: Path) -> list[str]:
    """The sorted paths of all files under a folder, relative to it."""
    return sorted(
        Path(base, name).relative_to(folder).as_posix()
        for base, _, names in os.walk(folder)
        for name in names
    )
