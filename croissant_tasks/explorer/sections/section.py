"""What a part of the site must be able to do."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, ClassVar

from ...catalog.reports.contents import Listed
from ..context import Context
from ..sitemap import page_name


class Section(ABC):
    # The files and folders at the top of the site that are this section's.
    names: ClassVar[tuple[str, ...]]

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def paths(self) -> Iterable[str]:
        """Every file, in an order in which they are quick to make."""

    @abstractmethod
    def content(self, path: str) -> bytes | None:
        """None if there is no such file. A served site passes on any path that a visitor asks for."""

    def prepare(self) -> None:  # noqa: B027
        """Does the work that all its pages share, so that a server's first visitor need not wait."""


class ItemPages(Section):
    """A page for each item of one kind, from the template of that name."""

    kind: ClassVar[str]

    @abstractmethod
    def values(self, listed: Listed) -> dict[str, Any]:
        """What the template shows, beside what all kinds of page have."""

    def paths(self) -> Iterator[str]:
        return (
            f"{self.kind}s/{page_name(it.id)}.html" for it in self.context.map.of_kind(self.kind)
        )

    def named(self, name: str) -> Listed | None:
        listed = self.context.map.by_name.get(name)
        return listed if listed and listed.kind == self.kind else None

    def content(self, path: str) -> bytes | None:
        listed = self.named(PurePosixPath(path).stem)
        if not listed or path != self.context.map.path(listed.id):
            return None
        # A contract or run with no id, or a clashing one, is indexed under another id.
        if self.kind in ("contract", "run") and not self.context.file(listed.id):
            return self.context.render("bare.html", "../", it=listed)
        values = self.context.about(listed) | self.values(listed)
        return self.context.render(f"{self.kind}.html", "../", it=listed, **values)


def data_script(value: object) -> bytes:
    """Data for `load` in dom.js. It is a script, since a page opened from disk may not fetch files."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    # As a string: browsers parse JSON faster than code, and "__proto__" stays a key.
    return f"loaded(JSON.parse({json.dumps(text)}));\n".encode()
