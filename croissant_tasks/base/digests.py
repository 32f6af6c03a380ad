"""SHA-256 hashes of files, text and sets of files."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path

from .json_text import Json


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def tree_hash(files: Mapping[str, str]) -> str:
    """The hash of what `sha256sum` prints for these files, sorted by path."""
    return text_hash("".join(f"{files[path]}  {path}\n" for path in sorted(files)))


def file_list(files: Mapping[str, str]) -> list[Json]:
    return [{"path": path, "sha256": digest} for path, digest in files.items()]
