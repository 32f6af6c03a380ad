"""Serves a catalog: the explorer, and its SPARQL endpoint."""

from __future__ import annotations

import socket
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..cards.resolver import CatalogPath
from ..catalog.catalog import reading
from ..errors import missing_extra

if TYPE_CHECKING:
    from starlette.applications import Starlette


def web_app(
    *,
    catalog: CatalogPath = None,
    title: str | None = None,
    bundled: bool = True,
    timeout: float = 10,
) -> Starlette:
    """An ASGI application, to mount in a server of your own. `timeout` is for each query."""
    try:
        from starlette.applications import Starlette

        from ..catalog.sparql.server import sparql_route
        from .live import page_route
    except ModuleNotFoundError:
        raise missing_extra("Serving", "serve") from None
    folder = Path(catalog) if catalog else None
    with reading(folder):
        return Starlette(routes=[sparql_route(folder, timeout), page_route(folder, title, bundled)])


def serve(
    *,
    catalog: CatalogPath = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    title: str | None = None,
    bundled: bool = True,
    timeout: float = 10,
    ready: Callable[[str], None] | None = None,
) -> None:
    """Serves until interrupted. `ready` is called with the address once it listens."""
    app = web_app(catalog=catalog, title=title, bundled=bundled, timeout=timeout)
    import uvicorn
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    if host in ("127.0.0.1", "localhost"):
        # Else a web page could read a private catalog, by pointing a name of its own at loopback.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=1024) as listener:
        if ready:
            ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
