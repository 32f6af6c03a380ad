"""Serves the explorer's pages, each made from the catalog as it stands."""

from __future__ import annotations

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ..cards.discovery import read_seal
from ..catalog.index.index import Index
from ..errors import CroissantTasksError
from ..jsonld.namespaces import MEDIA_TYPE
from .pages import Pages
from .sitemap import Sitemap


def page_route(folder: Path | None, title: str | None, bundled: bool) -> Route:
    # The sitemap, for as long as the index has this seal.
    kept: list[tuple[dict[str, str], Sitemap]] = []

    def page(request: Request) -> Response:
        path = request.path_params["path"] or "index.html"
        try:
            with Index(folder).reading() as held:
                seal = read_seal(held.index.home)
                sitemap = next((found for known, found in kept if known == seal), None) or Sitemap(
                    held, bundled
                )
                kept[:] = [(seal, sitemap)]
                content = Pages(held, sitemap, title, console=True).content(path)
        except CroissantTasksError as error:
            return PlainTextResponse(f"{error}\n", 500)
        if content is None:
            return PlainTextResponse("There is no such page.\n", 404)
        media = MEDIA_TYPE if path.endswith(".jsonld") else mimetypes.guess_type(path)[0]
        return Response(content, media_type=media, headers={"X-Content-Type-Options": "nosniff"})

    return Route("/{path:path}", page)
