"""Writes JSON the way cards are laid out: digits kept, short values on one line."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ..errors import CroissantTasksError
from ..jsonld.embedded import host_of
from ..jsonld.source import Number

Json = dict[str, Any]
_WIDTH = 100


def dumps(data: Any) -> str:
    return _block(data, "", 0) + "\n"


def one_line(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{one_line(k)}: {one_line(v)}" for k, v in data.items()) + "}"
    if isinstance(data, list | tuple):
        return "[" + ", ".join(one_line(item) for item in data) + "]"
    if isinstance(data, Number):
        return data.text
    return json.dumps(data, ensure_ascii=False, allow_nan=False)


def _block(data: Any, indent: str, used: int) -> str:
    if not isinstance(data, dict | list | tuple) or not data:
        return one_line(data)
    values = data.values() if isinstance(data, dict) else data
    if indent and not any(isinstance(value, dict) for value in values):
        flat = one_line(data)
        if len(indent) + used + len(flat) < _WIDTH:
            return flat
    inner = indent + "  "
    if isinstance(data, dict):
        keys = [f"{one_line(key)}: " for key in data]
        brackets = "{}"
    else:
        keys = [""] * len(data)
        brackets = "[]"
    lines = [inner + k + _block(v, inner, len(k)) for k, v in zip(keys, values, strict=True)]
    return brackets[0] + "\n" + ",\n".join(lines) + "\n" + indent + brackets[1]


def write_text(path: Path, text: str) -> None:
    """Replaces a file in one step, so that an interruption leaves the old text or the new."""
    if host := host_of(path):
        raise CroissantTasksError(
            f'{path} lies within {host.name}. Write it to a file of its own, then "ct embed" that.'
        )
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
