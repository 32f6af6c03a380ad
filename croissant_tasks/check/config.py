"""A project's `[tool.croissant-tasks]` table, from the nearest pyproject.toml above a card."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from ..errors import CroissantTasksError


class Settings:
    def __init__(self) -> None:
        self.ignored_in = cache(self._ignored_in)

    def _ignored_in(self, folder: Path) -> frozenset[str]:
        file = folder / "pyproject.toml"
        raw = file.read_bytes() if file.is_file() else b""
        if b"tool.croissant_tasks]" in raw:
            raise CroissantTasksError(f"{file}: the table is spelt [tool.croissant-tasks].")
        if b"croissant-tasks" in raw and (ignored := _read(file, raw)) is not None:
            return ignored
        return frozenset() if folder == folder.parent else self.ignored_in(folder.parent)


def _read(file: Path, raw: bytes) -> frozenset[str] | None:
    import tomllib

    try:
        table = tomllib.loads(raw.decode("utf-8-sig")).get("tool", {}).get("croissant-tasks")
    except (ValueError, AttributeError) as error:
        raise CroissantTasksError(f"{file}: not valid TOML: {error}") from None
    if table is None:
        return None
    codes: Any = table.get("ignore", []) if isinstance(table, dict) else None
    is_list_of_codes = isinstance(codes, list) and all(isinstance(code, str) for code in codes)
    if not is_list_of_codes or set(table) - {"ignore"}:
        usage = '[tool.croissant-tasks] takes only ignore = ["a-code", …].'
        raise CroissantTasksError(f"{file}: {usage}")
    return frozenset(code.strip().lower().replace("_", "-") for code in codes)
