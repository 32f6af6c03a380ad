"""Lists and pins the files of a dataset's FileSets that lie in local folders. Needs no mlcroissant.

A *listing* is what `sha256sum` prints for those files, by their paths from the Croissant file. Where
one lies beside that file, it says what the sets hold, so media may be absent and found by hash.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ..base import cache
from ..base.digests import file_hash, tree_hash
from ..base.known_files import known_hashes
from ..base.messages import plural
from ..cards.model.task import DataScope
from ..cards.node import Node
from ..cards.resolver import Resolver
from .distribution import (
    LISTING,
    is_listed_folder,
    listing_of,
    local_files,
    local_path,
    read_listing,
)
from .globs import at_top, names_in, select
from .media_types import is_media

METADATA = ("metadata.csv", "metadata.jsonl")


@dataclass(frozen=True)
class _LocalSet:
    """`prefix` leads from the Croissant file to the folder that holds the set."""

    prefix: str
    includes: tuple[str, ...]
    excludes: tuple[str, ...]
    holder: str | None

    def among(self, names: list[str]) -> list[str]:
        patterns = self.includes if self.holder else at_top(names, self.includes)
        return select(names, patterns, self.excludes)

    def on_disk(self, folder: Path) -> list[str]:
        """Looks only below the folders that the patterns start with."""
        starts = {re.sub(r"[^/]*([*?[{(].*)?$", "", p).removeprefix("./") for p in self.includes}
        starts = {""} if any(re.search(r"^/|(^|/)\.\.?/|//", s) for s in starts) else starts
        tops = [
            s for s in starts if not any(s != other and s.startswith(other) for other in starts)
        ]
        names = [top + name for top in tops for name in names_in(folder / self.prefix / top)]
        return self.among(sorted(names))


class LocalSets:
    def __init__(self, dataset: Node) -> None:
        self.dataset, self.folder = dataset, dataset.card.folder
        files = local_files(dataset)
        self.listing = listing_of(dataset)
        places = {file.id: name for name, file in files.items()}
        self.sets: dict[str, _LocalSet] = {}
        for file in dataset.nodes("distribution"):
            includes = (*file.texts("cr:includes"), *file.texts("sc:includes"))
            excludes = (*file.texts("cr:excludes"), *file.texts("sc:excludes"))
            links = file.nodes("cr:containedIn") + file.nodes("sc:containedIn")
            ids = [(link.node("cr:fileObject") or link).id for link in links]
            prefix = self._prefix(places.get(ids[0])) if len(ids) == 1 else None if ids else ""
            if includes and prefix is not None:
                holder = ids[0] if ids else None
                self.sets[id_as_written(file)] = _LocalSet(prefix, includes, excludes, holder)

    def _prefix(self, written: str | None) -> str | None:
        """None unless it is a folder: one that is here, or one that the listing has."""
        if written is None:
            return None
        path = local_path(self.dataset.card, written)
        name = written if path == self.folder / written else unquote(written)
        prefix = (posixpath.normpath(name) + "/").removeprefix("./")
        return prefix if path.is_dir() or is_listed_folder(self.dataset, name) else None

    @cached_property
    def listed(self) -> dict[str, str]:
        return read_listing(self.folder / self.listing)

    @cached_property
    def _present(self) -> dict[str, list[str]]:
        return {id: found.on_disk(self.folder) for id, found in self.sets.items()}

    @cached_property
    def present(self) -> list[str]:
        """The paths of the files that are here."""
        names = {self.sets[id].prefix + n for id, names in self._present.items() for n in names}
        return sorted(names - {self.listing})

    def names(self, set_id: str) -> list[str]:
        """The files of one set, here or not, by their paths inside what holds it."""
        own = self.sets[set_id]
        if len(self.hashes) == len(self.present):
            return self._present[set_id]
        inside = (name for name in sorted(self.hashes) if name.startswith(own.prefix))
        return own.among([name.removeprefix(own.prefix) for name in inside])

    @cached_property
    def found(self) -> dict[str, str]:
        """The hashes of the files that are here."""
        for name in self.present:
            if not name.isprintable() and re.search("[\n\r\ud800-\udfff]", name):
                raise self.dataset.error(f"Rename the data file {name!a}: its name is not text.")
        try:
            return known_hashes(self.folder, self.present)
        except OSError as error:
            message = f'The data file "{error.filename}" cannot be read: {error.strerror}.'
            raise self.dataset.error(message) from None

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The hashes of all the files. Raises if one is not as the listing has it."""
        if not self.listed:
            return self.found
        if self.listed == self.found:
            return self.listed
        absent = {n: h for n, h in self.listed.items() if n not in self.found and is_media(n)}
        if change := _difference(self.listed, absent | self.found):
            raise self.dataset.error(
                f'{change} since "{self.listing}" listed the files. Undo that, or describe the '
                'folder again with "ct new dataset".',
                code="wrong-hash",
            )
        return self.listed

    def require(self, scope: DataScope) -> None:
        """Raises, naming a file if it can, unless the files are those that the scope pins."""
        if not scope.tree_hash or tree_hash(self.hashes) == scope.tree_hash:
            return
        own = {Path(name).as_posix() for name in local_files(self.dataset)}
        pinned = {name: digest for name, digest in scope.files.items() if name not in own}
        if tree_hash(pinned) != scope.tree_hash:
            pinned = read_listing(path) if (path := cache.cached(scope.tree_hash)) else {}
        change = _difference(pinned, self.hashes) if pinned else "A file of a FileSet has changed"
        raise scope.error(
            f"{change} since the contract was frozen. Undo that, or amend it: "
            '"ct freeze COPY --amend REASON" on a copy of the contract.',
            "treeHash",
            "wrong-hash",
        )

    def with_labels(self) -> list[Path]:
        """The media and their labels, which are no part of any code."""
        return [self.folder / name for name in with_their_labels(self.present)]

    def telling_hashes(self, code: Mapping[str, Path]) -> set[str]:
        """The hashes of the media, and of the code's listings, tables and annotations of them."""
        found = {digest for name, digest in (self.listed or self.hashes).items() if is_media(name)}
        telling = [name for name in code if self.listed and is_coco(name)]
        for stem in (name.removesuffix(LISTING) for name in code if name.endswith(LISTING)):
            if not found.isdisjoint(read_listing(code[stem + LISTING]).values()):
                telling += (stem + end for end in (LISTING, ".csv", ".jsonl"))
        return found | {file_hash(code[name]) for name in telling if name in code}

    def kept_listing(self) -> Path:
        """The listing, in the user's cache under the hash by which a contract pins the files."""
        digest = tree_hash(self.hashes)
        if found := cache.cached(digest):
            return found
        with cache.scratch_file() as draft:
            draft.write_bytes(listing_text(self.hashes).encode())
            return cache.store(draft, digest, name=Path(self.listing).name, added=False)


def media_sets(scopes: Iterable[DataScope], resolver: Resolver) -> list[LocalSets]:
    """Those of each dataset whose media one of the scopes refers to."""
    datasets = {resolver.follow(scope.node, "dataset") for scope in scopes if scope.has_media}
    return [LocalSets(dataset) for dataset in datasets if dataset]


def id_as_written(file: Node) -> str:
    """The id by which mlcroissant knows a file."""
    sites = [site.data for site in file.card.sites_of(file.id)]
    written = max(sites, key=len, default={})
    return str(written.get("@id") or written.get("name") or file.id)


def _difference(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    if before == now:
        return None
    first, *more = sorted(n for n in before.keys() | now.keys() if before.get(n) != now.get(n))
    what = "was added" if first not in before else "has changed" if first in now else "was removed"
    return f'The data file "{first}" {what}' + (
        f" (and {plural(len(more), 'more differs', 'more differ')})" * bool(more)
    )


def listing_text(hashes: Mapping[str, str]) -> str:
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes))


def is_coco(name: str) -> bool:
    """Whether it has a name that COCO, CVAT or Roboflow give to a file of annotations."""
    return bool(re.search(r"(?i)(^|/)(instances|_?annotations)[^/]*\.json$", name))


def with_their_labels(names: Iterable[str]) -> set[str]:
    """The media among these paths, and the places where their transcripts and metadata would be."""
    media = set(filter(is_media, names))
    found = media | {name.rpartition(".")[0] + ".txt" for name in media}
    for folder in {name.rpartition("/")[0] for name in media}:
        above = (Path(folder), *Path(folder).parents)
        found.update((parent / name).as_posix() for parent in above for name in METADATA)
    return found
