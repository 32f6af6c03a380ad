"""Puts users' values into messages."""

from __future__ import annotations

from typing import Any

from .json_text import one_line


def quote(value: Any) -> str:
    """A user's value inside a message: on one line, and not too long."""
    text = one_line(value)
    return text if len(text) <= 160 else text[:150] + "…" + text[-1]


def listing(names: Any, joiner: str = "and") -> str:
    quoted = [quote(name) for name in names]
    return f"{', '.join(quoted[:-1])} {joiner} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)
