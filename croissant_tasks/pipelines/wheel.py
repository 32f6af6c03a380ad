"""Builds this package as a wheel, so that an emitted folder runs with the version that wrote it."""

from __future__ import annotations

import base64
import hashlib
import io
import re
import zipfile
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

from .. import __version__
from ..base import resources

WHEEL = f"vendor/croissant_tasks-{__version__}-py3-none-any.whl"

_PACKAGE = Path(__file__).resolve().parent.parent


def dependencies() -> dict[str, str]:
    """What this package needs, each at the version that is installed."""
    needed = [
        line for line in distribution("croissant-tasks").requires or () if "extra ==" not in line
    ]
    return {
        name: version(name) for name in sorted(re.split(r"[^\w.-]", line)[0] for line in needed)
    }


@cache
def wheel() -> bytes:
    """Gives the same bytes each time. The bundled cards are left out, since they hold references."""
    files = {
        f"croissant_tasks/{path.relative_to(_PACKAGE).as_posix()}": path.read_bytes()
        for path in _PACKAGE.rglob("*")
        if path.is_file()
        and not {"__pycache__", "_data"}.intersection(path.relative_to(_PACKAGE).parts)
    }
    for folder in (resources.VOCAB, resources.SHAPES, resources.CATALOG / "queries"):
        inside = folder.relative_to(resources.VOCAB.parent).as_posix()
        files |= {
            f"croissant_tasks/_data/{inside}/{p.name}": p.read_bytes() for p in folder.iterdir()
        }
    info, installed = f"croissant_tasks-{__version__}.dist-info", distribution("croissant-tasks")
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    # Drop the description. It is the README, which quotes reference scores.
    files[f"{info}/METADATA"] = files[f"{info}/METADATA"].partition(b"\n\n")[0] + b"\n"
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: ct\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = [
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for name, data in sorted(files.items())
    ]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
