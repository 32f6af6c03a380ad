"""The version that every stored format carries. A newer one is refused before any of it is believed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CroissantTasksError

if TYPE_CHECKING:
    pass

FORMAT_VERSION = 1


def too_new(what: object, version: object) -> str:
    return (
        f"{what} has format {version}, and this version reads format {FORMAT_VERSION}. "
        "Upgrade croissant-tasks."
    )


def require_version(marker: Path, what: object) -> None:
    """For a JSON file that is no card, if it is there."""
    if not marker.exists():
        return
    try:
        version = int(json.loads(marker.read_bytes())["formatVersion"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise CroissantTasksError(
            f'{what}: {marker.name} must hold {{"formatVersion": {FORMAT_VERSION}}}.'
        ) from None
    if version > FORMAT_VERSION:
        raise CroissantTasksError(too_new(what, version))
