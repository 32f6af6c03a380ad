"""What a served site answers at each address.

An owner's command may hold the index for minutes. Assets never need it, and a page waits only a
moment: then it is the copy last made of the same catalog, or a notice that reloads itself.
"""

from __future__ import annotations

import json
import mimetypes
from contextlib import suppress
from pathlib import Path
from threading import Lock

from starlette.datastructures import MultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ..cards.file_table import read_state
from ..catalog.index.index import Index, Snapshot
from ..catalog.index.locks import Busy
from ..catalog.sparql.query import Stop, evaluate
from ..catalog.sparql.server import Queries, unreadable
from ..catalog.sparql.text import unknown_terms
from ..errors import CroissantTasksError
from ..jsonld.namespaces import MEDIA_TYPE
from .context import templates
from .pages import LivePages
from .sections.assets import ASSETS
from .suggestions import Wanted

_PATIENCE, _RETRY = 0.5, "2"
_MAX_COPIES_BYTES = 64 * 2**20
_PREVIEW_ROWS = 1000
_SUGGESTING_SECONDS = 3


def _file(path: str, content: bytes) -> Response:
    media = MEDIA_TYPE if path.endswith(".jsonld") else mimetypes.guess_type(path)[0]
    return Response(content, media_type=media, headers={"X-Content-Type-Options": "nosniff"})


class _Copies:
    """The files last served. Those of an older catalog are never given: it may hide more by now."""

    def __init__(self) -> None:
        self._state: dict[str, str] = {}
        self._files: dict[str, bytes] = {}
        self._size, self._lock = 0, Lock()

    def keep(self, state: dict[str, str], path: str, content: bytes) -> None:
        with self._lock:
            if state != self._state:
                self._state, self._files, self._size = state, {}, 0
            self._size += len(content) - len(self._files.pop(path, b""))
            self._files[path] = content
            while self._size > _MAX_COPIES_BYTES:
                self._size -= len(self._files.pop(next(iter(self._files))))

    def get(self, state: dict[str, str], path: str) -> bytes | None:
        with self._lock:
            return self._files.get(path) if state == self._state else None


class Routes:
    def __init__(
        self, folder: Path | None, title: str | None, bundled: bool, timeout: float
    ) -> None:
        self._folder, self._queries = folder, Queries(folder, timeout)
        self._pages, self._copies = LivePages(title, bundled), _Copies()
        self._assets = {f"assets/{path.name}": path.read_bytes() for path in ASSETS.iterdir()}

    def prepare(self, index: Index) -> None:
        """Does what all pages share, so that the first visitor need not wait for it."""
        with self._pages.of(index) as pages:
            pages.prepare()
        for name in templates().list_templates():
            templates().get_template(name)

    def all(self) -> list[Route]:
        return [
            Route("/sparql", self._queries.endpoint, methods=["GET", "POST"]),
            Route("/console/answer", self._answer, methods=["POST"]),
            Route("/console/suggestions", self._suggestions, methods=["POST"]),
            *(Route(f"/{path}", self._asset, name=path) for path in self._assets),
            Route("/{path:path}", self._page),
        ]

    async def _asset(self, request: Request) -> Response:
        """It takes no thread, since pages may be using them all."""
        path = f"assets/{request.url.path.rpartition('/')[2]}"
        return _file(path, self._assets[path])

    def _page(self, request: Request) -> Response:
        path = request.path_params["path"] or "index.html"
        try:
            index = Index(self._folder)
            with index.reading(patience=_PATIENCE), self._pages.of(index) as pages:
                if (content := pages.content(path)) is None:
                    return PlainTextResponse("There is no such page.\n", 404)
                self._copies.keep(read_state(index.home), path, content)
        except Busy:
            if (content := self._copies.get(read_state(index.home), path)) is None:
                notice = templates().get_template("updating.html.jinja")
                text = notice.render(root="../" * path.count("/"))
                return HTMLResponse(text, 503, {"Retry-After": _RETRY, "Refresh": _RETRY})
        except CroissantTasksError as error:
            return unreadable(error)
        return _file(path, content)

    async def _answer(self, request: Request) -> Response:
        """The start of an answer for the console, with the name and page of what it mentions."""

        def job(form: MultiDict, snapshot: Snapshot, stop: Stop) -> Response:
            found = json.loads(self._queries.evaluate(form, snapshot, stop, _PREVIEW_ROWS))
            with self._pages.of(snapshot.index) as pages:
                pages.console.add_names(found.get("rows", ()))
            return JSONResponse(found | {"notes": list(unknown_terms(form["query"]))[:10]})

        return await self._queries.run(request, job)

    async def _suggestions(self, request: Request) -> Response:
        """Values for the query's parameter `name` that contain `typed`."""

        def job(form: MultiDict, snapshot: Snapshot, stop: Stop) -> Response:
            wanted = Wanted.of(form["query"], form.get("name", ""), form.get("typed", ""))
            rows = []
            # A box with no suggestions still works, so a slow look-up is just given up.
            with suppress(CroissantTasksError):
                if text := wanted.query():
                    store, limit = snapshot.index.store, _SUGGESTING_SECONDS
                    found = evaluate(text, "", store, limit, stop=stop, preview=_PREVIEW_ROWS)
                    rows = json.loads(found)["rows"]
            with self._pages.of(snapshot.index) as pages:
                return JSONResponse(pages.console.suggestions.of(wanted, rows))

        return await self._queries.run(request, job)
