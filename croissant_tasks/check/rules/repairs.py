"""Collects findings, each with the change that the author most likely meant.

Every repair is made in memory, so that later rules see the intended card and one mistake gives
one finding. Only a safe repair also has an edit of the text, which `--fix` applies.
"""

from __future__ import annotations

from typing import Any

from ...base.json_text import one_line
from ...jsonld.source import Edit, Place, Pointer, Source, value_at
from ..findings import Finding, Severity, finding


class Repairs:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.findings: dict[tuple[int, int, str], Finding] = {}
        self._renames: list[tuple[dict[str, Any], int, str, str | None]] = []
        self._values: list[tuple[Any, str | int, Any]] = []

    def report(
        self, place: Place, severity: Severity, code: str, message: str, edit: Edit | None = None
    ) -> None:
        found = finding(self.source, place, severity, code, message, edit)
        self.findings.setdefault((found.line, found.column, code), found)

    def rename(self, pointer: Pointer, key: str | None, safe: bool) -> Edit | None:
        """Renames a key, or removes it if the new key is taken. Returns the edit if it is safe."""
        holder = value_at(self.source.data, pointer[:-1])
        if key in holder:
            key, safe = None, False
        opening = self.source.span(Place(pointer[:-1]))[0]
        self._renames.append((holder, opening, str(pointer[-1]), key))
        return self._edit(Place(pointer, on_key=True), key) if safe else None

    def replace(self, pointer: Pointer, value: Any, safe: bool) -> Edit | None:
        self._values.append((value_at(self.source.data, pointer[:-1]), pointer[-1], value))
        return self._edit(Place(pointer), value) if safe else None

    def add(self, pointer: Pointer, key: str, value: Any, safe: bool) -> Edit | None:
        """Adds an entry to the object at a pointer. The edit inserts it as the first entry."""
        self._values.append((value_at(self.source.data, pointer), key, value))
        if not safe:
            return None
        after = self.source.span(Place(pointer))[0] + 1
        rest = self.source.text[after : after + 200]
        gap = rest[: len(rest) - len(rest.lstrip())]
        return after, after, f"{gap}{one_line(key)}: {one_line(value)},{'' if gap else ' '}"

    def apply(self) -> bool:
        """Changes the data in memory. Returns whether there was anything to change."""
        for holder, step, value in self._values:
            holder[step] = value
        for holder, opening, old, new in self._renames:
            value = holder.pop(old, None)
            if new is not None:
                holder.setdefault(new, value)
                self.source.renamed[opening, new] = self.source.renamed.get((opening, old), old)
        changed = bool(self._values or self._renames)
        self._values, self._renames = [], []
        return changed

    def _edit(self, place: Place, value: Any) -> Edit | None:
        start, end = self.source.span(place)
        # After an earlier repair, the place may no longer be a single string in the text.
        return (start, end, one_line(value)) if self.source.text[start] == '"' else None
