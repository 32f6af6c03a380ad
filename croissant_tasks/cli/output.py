"""Results go to stdout, and progress and warnings to stderr. A card's text cannot steer the terminal."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click


class ProgressBar:
    """Shows a step only once it has lasted a while: as a bar on a terminal, else by tenths."""

    def __init__(self) -> None:
        self._step, self._started, self._shown = "", 0.0, -1

    def __call__(self, step: str, done: int, total: int) -> None:
        if step != self._step:
            self._step, self._started, self._shown = step, time.monotonic(), -1
        parts = 200 if sys.stderr.isatty() else 10
        if (part := done * parts // total) == self._shown or time.monotonic() - self._started < (
            1 if parts > 10 else 5
        ):
            return
        self._shown, filled = part, done * 30 // total
        line = f"{step} [{'#' * filled:<30}] {done:,} of {total:,}"
        click.echo(f"\r{line}" if parts > 10 else line, err=True, nl=parts == 10 or done == total)


def wants_colour(stream: Any) -> bool:
    return bool(stream.isatty()) and not os.environ.get("NO_COLOR")


def plain(text: str) -> str:
    from ..check.reporters import printable

    return printable(text)


def say(text: str = "", **style: Any) -> None:
    click.echo(
        click.style(plain(text), **style) if style and wants_colour(sys.stdout) else plain(text)
    )


def note(text: str) -> None:
    click.echo(plain(text), err=True)


def say_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2, allow_nan=False))


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    from rich.cells import cell_len

    lines = [list(header), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            g + c if i in right else c + g for i, (c, g) in enumerate(zip(line, gaps, strict=True))
        )
        say("  ".join(cells).rstrip(), **({} if number else {"bold": True}))
