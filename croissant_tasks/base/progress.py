"""The two callbacks by which a long job reports: `Progress` for counts, and `Log` for lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

_Thing = TypeVar("_Thing")

# Called with the step's name, how many are done and how many there are.
Progress = Callable[[str, int, int], None] | None


def counted(
    things: Iterable[_Thing], step: str, progress: Progress, total: int = 0
) -> Iterator[_Thing]:
    total = len(things) if isinstance(things, Sized) else total
    for done, thing in enumerate(things, 1):
        yield thing
        if progress:
            progress(step, done, total)


Log = Callable[[str], None]


def silent(line: str) -> None:
    """The default for `log`."""
