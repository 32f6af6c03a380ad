"""Writes the explorer as static files, which work offline and under any URL prefix."""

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

    Without `bundled`, it shows only those bundled cards that the catalog's own cards depend on.
    """
    out, folder = Path(out), Path(catalog) if catalog else None
    if folder and out.resolve().is_relative_to(folder.resolve()):
        raise CroissantTasksError(
            f"{out} is inside the catalog, which would read its cards twice. Write the site elsewhere."
        )
    existing = [out / name for name in (*FOLDERS, "index.html") if (out / name).exists()]
    if existing and not (out / MARKER).exists():
        raise CroissantTasksError(
            f"{existing[0]} is not part of a site, and would be replaced. Name another folder."
        )
    with reading(folder, progress) as snapshot:
        pages = Pages(snapshot, Sitemap(snapshot, bundled), title)
        out.mkdir(parents=True, exist_ok=True)
        (out / MARKER).write_text(json.dumps({"formatVersion": FORMAT_VERSION}) + "\n")
        # An old page could show something that has since been removed or hidden.
        for name in FOLDERS:
            shutil.rmtree(out / name, ignore_errors=True)
            (out / name).mkdir()
        paths = pages.paths()
        for path in counted(paths, "Writing pages", progress):
            (out / path).write_bytes(pages.content(path) or b"")
    return Site(out, len(paths))
