"""Applies safe fixes to a file, leaving every other byte as it was."""

from __future__ import annotations

from pathlib import Path

from ...base import resources
from ...base.files import write_text
from ...base.paths import host_of
from ...errors import CroissantTasksError
from ...jsonld.source import BOM, read_text
from .recovery import read_repaired

# A syntax error hides the next one, so each takes a round of its own.
_MAX_ROUNDS = 2_000


def fix_file(path: Path, ignored: frozenset[str]) -> int:
    """Returns the number of fixes made. Embedded and bundled cards are never changed."""
    if host_of(path) or path.resolve().is_relative_to(resources.CATALOG):
        return 0
    try:
        original = read_text(path)
    except CroissantTasksError:
        return 0
    text, count = original.removeprefix(BOM), 0
    for _ in range(_MAX_ROUNDS):
        found = read_repaired(text, path)[1]
        edits = sorted({f.edit for f in found if f.edit and f.code not in ignored}, reverse=True)
        if not edits:
            break
        pieces, limit = [], len(text)
        for start, end, replacement in edits:
            if end <= limit:
                pieces += [text[end:limit], replacement]
                limit, count = start, count + 1
        text = text[:limit] + "".join(reversed(pieces))
    if count:
        write_text(path, (BOM if original.startswith(BOM) else "") + text)
    return count
