"""Prints results to stdout, and progress and warnings to stderr, without control characters."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click

from ..base.messages import printable


class ProgressBar:
    """Shows a step once it has lasted a while: as a bar on a terminal, else a line for each tenth."""

    def __init__(self) -> None:
        self._step, self._started, self._shown = "", 0.0, -1

    def __call__(self, step: str, done: int, total: int) -> None:
        if step != self._step:
            self._step, self._started, self._shown = step, time.monotonic(), -1
        live = sys.stderr.isatty()
        parts, delay = (200, 1) if live else (10, 5)
        part = done * parts // total
        if part == self._shown or time.monotonic() - self._started < delay:
            return
        self._shown, filled = part, done * 30 // total
        line = f"{step} [{'#' * filled:<30}] {done:,} of {total:,}"
        click.echo(f"\r{line}" if live else line, err=True, nl=not live or done == total)


def wants_colour(stream: Any) -> bool:
    return bool(stream.isatty()) and not os.environ.get("NO_COLOR")


def say(text: str = "", **style: Any) -> None:
    text = printable(text)
    click.echo(click.style(text, **style) if style and wants_colour(sys.stdout) else text)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(data: Any, indent: int | None = 2) -> None:
    """Prints plain data, or a result that has `to_dict`. An indent makes it several times slower."""
    data = data.to_dict() if hasattr(data, "to_dict") else data
    click.echo(json.dumps(data, indent=indent, allow_nan=False))


def say_result(format_: str, result: Any, *lines: str, notes: Iterable[str] = ()) -> None:
    """Prints the result as JSON, or else the notes and then the lines."""
    if format_ == "json":
        say_json(result)
        return
    for text in notes:
        note(text)
    for line in lines:
        say(line)


def shortened(text: str) -> str:
    """For a table's cell. The end is kept, since long names often differ only there."""
    return text if len(text) <= 40 else f"{text[:27]}…{text[-12:]}"


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    lines = [list(header), *rows]
    columns = [_padded(cells, n in right) for n, cells in enumerate(zip(*lines, strict=True))]
    first, *rest = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)] or [""]
    say(first, bold=True)
    if rest:
        click.echo("\n".join(rest))


def _padded(cells: Sequence[str], is_right: bool) -> list[str]:
    """A column's cells, all of one width. Each text is measured once, since many recur."""
    shown = {cell: printable(cell) for cell in set(cells)}
    widths = {cell: _width(text) for cell, text in shown.items()}
    widest = max(widths.values())
    for cell, text in shown.items():
        gap = " " * (widest - widths[cell])
        shown[cell] = gap + text if is_right else text + gap
    return [shown[cell] for cell in cells]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
