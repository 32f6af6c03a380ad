"""The files that a FileSet's `includes` and `excludes` select.

As in a shell, `*` stays inside one folder, `**` spans any number, and neither matches a hidden
name. A pattern with no slash matches at any depth, as the specification's examples need.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate
from functools import cache, lru_cache
from pathlib import Path

from ..errors import InputError

MAX_CHOICES = 10_000


def select(names: Sequence[str], includes: Sequence[str], excludes: Sequence[str]) -> list[str]:
    def fits(name: str, patterns: tuple[str, ...]) -> bool:
        folder, _, file = name.rpartition("/")
        ends, forms = _in_folder(folder, patterns)
        return bool(ends.match(file)) or any(_matches(name.split("/"), form) for form in forms)

    # Excluding a folder excludes what it holds.
    taken, left = tuple(includes), (*excludes, *(f"{pattern}/**" for pattern in excludes))
    return [name for name in names if fits(name, taken) and not (left and fits(name, left))]


@lru_cache(1024)
def _in_folder(folder: str, patterns: tuple[str, ...]) -> tuple[re.Pattern[str], list[list[str]]]:
    """What the name of a file in this folder may be, and the forms that need its whole path."""
    forms = [form for pattern in patterns for form in _forms(pattern) if form]
    path = [*folder.split("/"), "_"] if folder else ["_"]
    ends = [f[-1] for f in forms if "**" not in f[-1] and _matches(path, [*f[:-1], "_"])]
    choices = (
        ("" if end[0] == "." else r"(?!\.)") + rf"(?:{re.escape(end)}\Z|{translate(end)})"
        for end in ends
    )
    return re.compile("|".join(choices) or "(?!)"), [form for form in forms if "**" in form[-1]]


def at_top(names: Sequence[str], includes: Sequence[str]) -> list[str]:
    """For a folder that is no archive, where other files may lie further down: a pattern that
    matches files at the top is kept to those."""
    top = [name for name in names if "/" not in name]
    return [f"./{p}" if "/" not in p and select(top, [p], ()) else p for p in includes]


@cache
def _forms(pattern: str) -> list[list[str]]:
    """The pattern's parts as it is written, and with each choice of `{a,b}` or `(a|b)`."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    forms = [parts if "/" in pattern else ["**", *parts]]
    if found := re.search(r"\{([^{}]*,[^{}]*)\}|\(([^()]*\|[^()]*)\)", pattern):
        for choice in found[1].split(",") if found[1] else found[2].split("|"):
            forms += _forms(pattern[: found.start()] + choice + pattern[found.end() :])
            if len(forms) > MAX_CHOICES:
                raise InputError(
                    f"A FileSet's pattern stands for more than {MAX_CHOICES:,} others. "
                    "Write * in place of some of its choices."
                )
    return forms


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    first, *rest = pattern
    if first == "**" and _matches(parts, rest):
        return True
    if parts[0].startswith(".") and not first.startswith("."):
        return False
    start, spans, end = first.partition("**")
    if spans and fnmatchcase(parts[0], start + "*") and _matches(parts[1:], [spans + end, *rest]):
        return True
    return (parts[0] == first or fnmatchcase(parts[0], first)) and _matches(parts[1:], rest)


def names_in(folder: Path) -> list[str]:
    """The sorted paths of all files under a folder, relative to it. Links to folders are followed."""
    found: list[str] = []
    for base, folders, names in os.walk(folder, followlinks=True):
        here = Path(base).relative_to(folder)
        folders[:] = [name for name in folders if not _leads_back(folder, here / name)]
        start = f"{here.as_posix()}/" if here.parts else ""
        found += [start + name for name in names]
    return sorted(found)


def _leads_back(folder: Path, name: Path) -> bool:
    """Whether it is a link to a folder that holds it, where a walk would never end."""
    return (folder / name).is_symlink() and any(
        (folder / parent).resolve().is_relative_to((folder / name).resolve())
        for parent in name.parents
    )
