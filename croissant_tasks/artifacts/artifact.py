"""A refined artifact's parts, and the card that lists their files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.digests import file_hash, file_list
from ..cards.card import Card
from ..cards.model.view import Id, Pins, View

ARTIFACT = "artifact.jsonld"
CODEBASE = "codebase/"
ORIGINAL = "original/"
# The files of each part, by how their paths start.
PARTS = {
    "codebase": CODEBASE,
    "environment": "environment/",
    "launcher": "run.sh",
    "guide": "GUIDE.md",
}


@dataclass(frozen=True)
class Artifact(View):
    """The view of an artifact's card: its contract, and the files of each part."""

    reproduces: Id
    codebase: Pins
    environment: Pins
    launcher: Pins
    guide: Pins
    files: Pins

    @property
    def names(self) -> list[str]:
        return [*self.codebase, *self.environment, *self.launcher, *self.guide, *self.files]


def describe(folder: Path, head: dict[str, Any]) -> None:
    """Writes the artifact's card, with the hash of every file under its part."""
    names = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
    parts: dict[str, dict[str, str]] = {}
    for name in names:
        part = next((part for part, start in PARTS.items() if name.startswith(start)), "files")
        parts.setdefault(part, {})[name] = file_hash(folder / name)
    listed = {part: file_list(parts[part]) for part in (*PARTS, "files") if part in parts}
    Card.from_dict(head | listed).save(folder / ARTIFACT, inline=True)
