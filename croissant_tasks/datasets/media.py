"""Gives an image, a sound or a video its value in a record: the path `ct-media/HASH.SUFFIX`.

Nothing is decoded. A problem is raised as a `ValueError`.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..base.known_files import known_hashes
from . import media_store
from .cells import Cells
from .description import Record
from .leaves import Leaf
from .media_sets import LocalSets
from .media_store import REFERENCE
from .media_types import is_media, is_media_type, suffix_of
from .plain_columns import converted

NAME_PARTS = ("filename", "fullpath", "filepath")


class MediaFiles:
    """Reads the fields that take whole files of media, or only their names."""

    def __init__(self, local: LocalSets | None) -> None:
        self.local = local

    def columns(
        self, origin: str, leaves: Sequence[Leaf], files: Callable[[], Sequence[Any]]
    ) -> dict[str, list[Any]] | None:
        """A column for each leaf, with a cell for each file. None if these are other fields."""
        whole = [leaf for leaf in leaves if leaf.part == "content" and is_media_type(leaf.kind)]
        if any(leaf.part not in ("content", *NAME_PARTS) for leaf in leaves):
            return None
        names = self.local.names(origin) if self.local and origin in self.local.sets else []
        if not (whole or (names and all(map(is_media, names)))):
            return None
        if self.local and names:
            prefix, hashes = self.local.sets[origin].prefix, self.local.hashes
            start = f"{self.local.folder.resolve()}/{prefix}"
            paths, digests = [start + n for n in names], [hashes[prefix + n] for n in names]
        else:
            names, paths = [file.name for file in files()], [str(f.ready()) for f in files()]
            hashes = known_hashes(Path(), paths)
            digests = [hashes[path] for path in paths]
        found: dict[str, list[Any]] = {}
        for leaf in leaves:
            if leaf in whole:
                found[leaf.id] = [
                    media_store.reference(digest, suffix_of(name))
                    for digest, name in zip(digests, names, strict=True)
                ]
            elif leaf.part == "content":
                found[leaf.id] = [Path(path).read_bytes() for path in paths]
            elif leaf.part == "filename":
                found[leaf.id] = [name.rpartition("/")[2] for name in names]
            else:
                found[leaf.id] = list(names if leaf.part == "fullpath" else paths)
            if leaf not in whole or leaf.is_array:
                cells = Cells(leaf, found[leaf.id].copy, as_files=True)
                found[leaf.id] = converted(leaf, found[leaf.id]) or cells.column(found[leaf.id])
            if leaf.sampling_rate:
                message = (
                    '"%s" is handed over as it is stored, so its "samplingRate" is not applied.'
                )
                logging.getLogger("croissant_tasks").warning(message, leaf.id)
        return found


def with_local_paths(records: Iterable[Record]) -> Iterator[Record]:
    """For use outside a stage: each reference becomes a path on this machine."""

    def changed(value: Any, change: Callable[[str], Any]) -> Any:
        if isinstance(value, dict):
            return {key: changed(item, change) for key, item in value.items()}
        if isinstance(value, list):
            return [changed(item, change) for item in value]
        found = isinstance(value, str) and REFERENCE.fullmatch(value)
        return change(found[1]) if found else value

    held, names = list(records), set[str]()
    changed(held, names.add)
    sources = media_store.sources(names)
    yield from changed(held, lambda name: sources[name].path)
