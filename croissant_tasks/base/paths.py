"""Paths, and names that are safe to use in them."""

from __future__ import annotations

import os
import re
from pathlib import Path

PathLike = os.PathLike[str] | str


def is_local(location: str) -> bool:
    """Whether this is a path, and not a URL or a git address such as git@host:repo."""
    return not re.match(r"[A-Za-z][\w+.-]+:|[\w.-]+@[\w.-]+:", location)


def safe_name(name: str) -> str:
    """Replaces the characters that are not safe in a file name."""
    return "".join(c if c.isalnum() or c in "-_" else "_" for c in name[:50]) or "_"


def slug(name: str, dash: str = "_") -> str:
    """A short ASCII form of a name, for an identifier or a file name."""
    return re.sub(r"[^a-z0-9]+", dash, name.lower()).strip(dash)[:40] or "unnamed"


def host_of(path: Path) -> Path | None:
    """For the path of an embedded card, `host#name`, the file that it is embedded in."""
    host = path.with_name(name) if (name := path.name.rpartition("#")[0]).strip(".") else None
    return host if host and not os.path.exists(path) and os.path.isfile(host) else None
