"""Formats users' values, lists and counts for use in messages."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .json_text import one_line

_CONTROLS = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]"


def quote(value: Any) -> str:
    """A user's value inside a message: on one line, and not too long."""
    try:
        text = one_line(value)
    except (TypeError, ValueError):  # JSON has no NaN, and no date from a Parquet file.
        text = repr(value)
    return text if len(text) <= 160 else text[:150] + "…" + text[-1]


def listing(names: Iterable[Any], joiner: str = "and", show: Callable[[Any], str] = quote) -> str:
    shown = [show(name) for name in names]
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def printable(text: str) -> str:
    """Replaces control characters, so that a card's text cannot send commands to the terminal."""
    if text.isprintable():
        return text
    return re.sub(_CONTROLS, lambda match: " " if match[0] == "\t" else "\ufffd", text)


def first_few(names: Sequence[str], limit: int) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def plural(number: int, one: str, many: str | None = None) -> str:
    """A count with its noun: "1 score", "1,200 scores". Give `many` if an "s" does not make it."""
    return f"{number:,} {agree(number, one, many or one + 's')}"


def agree(number: int, one: str, many: str) -> str:
    """The words that go with a count which stands elsewhere in the sentence: "is" or "are"."""
    return one if number == 1 else many
