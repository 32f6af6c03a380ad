"""Finds the content for each path of the explorer. It never shows a secret reference or truth."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from ..cards.file_table import read_state
from ..catalog.index.index import Index, Snapshot
from .context import Context
from .sections.assets import Assets
from .sections.cards import Cards
from .sections.compare import Compare
from .sections.console import Console
from .sections.contracts import Contracts
from .sections.datasets import Datasets
from .sections.runs import Runs
from .sections.search import Search
from .sections.section import Section
from .sections.systems import Systems
from .sections.tasks import Tasks
from .sitemap import Sitemap

_SECTIONS: tuple[type[Section], ...] = (
    Search, Tasks, Systems, Compare, Contracts, Runs, Datasets, Cards, Console, Assets,
)  # fmt: skip


class Pages:
    """`console` adds the SPARQL console, which needs a server."""

    def __init__(
        self, snapshot: Snapshot, title: str | None, bundled: bool, console: bool = False
    ) -> None:
        context = Context(snapshot, Sitemap(snapshot, bundled), title, console)
        self._sections = [section(context) for section in _SECTIONS]
        self._owners = {name: section for section in self._sections for name in section.names}

    def paths(self) -> list[str]:
        return [path for section in self._sections for path in section.paths()]

    def prepare(self) -> None:
        self.content("index.html")
        for section in self._sections:
            section.prepare()

    def content(self, path: str) -> bytes | None:
        section = self._owners.get(path.partition("/")[0])
        return section.content(path) if section else None

    @property
    def console(self) -> Console:
        return next(section for section in self._sections if isinstance(section, Console))


class LivePages:
    """The pages of a catalog that may change. What they remember is dropped when it does."""

    def __init__(self, title: str | None, bundled: bool) -> None:
        self._title, self._bundled = title, bundled
        self._kept: tuple[dict[str, str], Snapshot, Pages] | None = None
        # Sections share one connection to the index, and fill their caches as they go.
        self._lock = Lock()

    @contextmanager
    def of(self, index: Index) -> Iterator[Pages]:
        """The caller must be reading the index."""
        with self._lock:
            state = read_state(index.home)
            if self._kept and self._kept[0] != state:
                self._kept[1].database.close()
                self._kept = None
            if not self._kept:
                snapshot = Snapshot(index)
                pages = Pages(snapshot, self._title, self._bundled, console=True)
                self._kept = state, snapshot, pages
            yield self._kept[2]
