"""A log's header and samples, alike whether it is an .eval file or JSON."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...scoring.harnesses.samples import decode
from ..json_yaml import Part
from . import eval_file
from .json_log import members

_NEEDED = {"status", "eval", "plan", "results"}


class _Header(Part):
    """Errors name a key and no line, since an .eval file has none."""

    @property
    def place(self) -> str:
        return str(self.path)

    def _at(self, step: str | int, data: Any) -> Part:
        return _Header(data, self.path, (*self.pointer, step), self.line_of)


def header(path: Path) -> Part:
    """Everything in the log but its samples."""
    data: Any = {}
    with eval_file.explained(path):
        if eval_file.is_eval(path):
            data = decode(eval_file.header(path)[0])
        else:
            for key, value in members(path):
                if key != "samples":
                    data[key] = value
                elif data.keys() >= _NEEDED:
                    break
    return _Header(data, path, (), lambda _: 1)


def samples(path: Path) -> Iterator[Any]:
    """Each epoch of each sample."""
    with eval_file.explained(path):
        if eval_file.is_eval(path):
            yield from map(decode, eval_file.samples(path))
        else:
            yield from (value for key, value in members(path) if key == "samples")
