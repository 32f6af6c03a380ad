"""Writes the explorer as files that work from disk, under any path, and offline."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..base.format_version import FORMAT_VERSION
from ..base.jsonable import Jsonable
from ..base.paths import PathLike
from ..base.progress import Progress, counted
from ..cards.resolver import CatalogPath
from ..catalog.catalog import reading
from ..errors import CroissantTasksError
from .pages import FOLDERS, Pages
from .sitemap import Sitemap

MARKER = ".ct-site.json"


@dataclass(frozen=True)
class Site(Jsonable):
    folder: Path
    files: int


def write_site(
    out: PathLike,
    *,
    catalog: CatalogPath = None,
    title: str | None = None,
    bundled: bool = True,
    progress: Progress = None,
) -> Site:
    """Writing again replaces the site's own files, and leaves others, such as a CNAME, alone.

    Without `bundled`, it shows only those bundled cards that the catalog's own rest on.
    """
    out, folder = Path(out), Path(catalog) if catalog else None
    if folder and out.resolve().is_relative_to(folder.resolve()):
        raise CroissantTasksError(
            f"{out} is inside the catalog, which would read its cards twice. Write the site elsewhere."
        )
    if not (out / MARKER).exists() and (
        own := [n for n in (*FOLDERS, "index.html") if (out / n).exists()]
    ):
        raise CroissantTasksError(
            f"{out / own[0]} is not a site's, and would be replaced. Name another folder."
        )
    with reading(folder, progress) as held:
        pages = Pages(held, Sitemap(held, bundled), title)
        out.mkdir(parents=True, exist_ok=True)
        (out / MARKER).write_text(json.dumps({"formatVersion": FORMAT_VERSION}) + "\n")
        # A page that stayed behind could show what has since been removed or hidden.
        for name in FOLDERS:
            shutil.rmtree(out / name, ignore_errors=True)
            (out / name).mkdir()
        paths = pages.paths()
        for path in counted(paths, "Writing pages", progress):
            (out / path).write_bytes(pages.content(path) or b"")
    return Site(out, len(paths))
