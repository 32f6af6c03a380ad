"""Applies a field's `transform`: jsonPath, separator, regex or replace.

A problem is raised as a `ValueError`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ..base.patterns import Pattern
from ..errors import ScoringError
from . import json_paths
from .leaves import Leaf
from .values import (
    as_text,
    is_null,
    parsed_json,
)

# Takes a message about the field, with a value for its %s.
Warn = Callable[[str, str], None]


def transform(leaf: Leaf, step: Any, warn: Warn) -> Callable[[Any], Any]:
    """The function for one of a leaf's transforms."""
    if step.json_path:
        json_paths.find(step.json_path, [])  # A malformed path is refused even with no records.
        return partial(_find, leaf, step.json_path)
    if step.separator:
        return partial(_on_text, lambda text: text.split(step.separator))
    try:
        if step.regex:
            return partial(_on_text, partial(_search, warn, Pattern(step.regex)))
        parts = [p.replace("\\/", "/") for p in re.split(r"(?<!\\)/", step.replace)]
        if len(parts) != 2 or parts[0] == "." or re.search(parts[0], ""):
            raise re.error(r'write "pattern/replacement", with \ before a plain / . or $')
        re.sub(parts[0], parts[1], "")
        return partial(_on_text, partial(Pattern(parts[0]).sub, parts[1]))
    except (re.error, ScoringError) as error:
        name = "regex" if step.regex else "replace"
        cause = str(error).removesuffix(".")
        raise ValueError(f'the "{name}" of "{leaf.id}" is malformed: {cause}.') from None


def _search(warn: Warn, regex: Pattern, text: str) -> str | None:
    if not (found := regex.search(text)):
        warn('is null where its "regex" does not match, as in "%s".', text[:80])
        return None
    return next((group for group in found.groups() or [found[0]] if group is not None), None)


def _find(leaf: Leaf, path: str, value: Any) -> Any:
    if isinstance(value, str | bytes):
        value = parsed_json(as_text(value))
    if isinstance(value, list) and not re.match(r"\$?\[[-\d*:]", path):
        return [_find(leaf, path, item) for item in value]
    return json_paths.find(path, value, leaf.is_array or leaf.is_in_array)


def _on_text(change: Callable[[str], Any], value: Any) -> Any:
    if isinstance(value, list):
        return [_on_text(change, item) for item in value]
    if isinstance(value, dict):
        raise ValueError("which is not text, so it cannot be transformed.")
    return None if is_null(value) else change(as_text(value))
