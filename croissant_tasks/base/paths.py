"""Paths, and names that are safe to use in them."""

from __future__ import annotations

import os
import re
from pathlib import Path

PathLike = os.PathLike[str] | str


def is_local(location: str) -> bool:
    """A path, rather than a URL or a git address such as git@host:repo."""
    return not re.match(r"[A-Za-z][\w+.-]+:|[\w.-]+@[\w.-]+:", location)


def safe_name(name: str) -> str:
    """A user's name for something, made fit to be part of a file's name."""
    return "".join(c if c.isalnum() or c in "-_" else "_" for c in name[:50]) or "_"


def slug(name: str, dash: str = "_") -> str:
    """A name as it can stand in an identifier or a file's name."""
    return re.sub(r"[^a-z0-9]+", dash, name.lower()).strip(dash)[:40] or "unnamed"


def host_of(path: Path) -> Path | None:
    """The file that carries the card at this path, if it is not a file itself."""
    host = path.with_name(name) if (name := path.name.rpartition("#")[0]).strip(".") else None
    return host if host and not os.path.exists(path) and os.path.isfile(host) else None
