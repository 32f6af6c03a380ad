"""`ct export` of a run: a plain zip, or a Workflow Run RO-Crate. Both still verify."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..base.paths import PathLike
from ..cards.discovery import RUN_FILE
from ..errors import CroissantTasksError, InputError
from . import archive
from .folder import require_intact
from .record import CONTRACT, load_run
from .ro_crate import METADATA, crate

FORMATS = ("zip", "ro-crate")


def export_run(run: PathLike, out: PathLike, *, to: str = "zip") -> Path:
    """Writes a zip file, which must not exist yet."""
    if to not in FORMATS:
        raise CroissantTasksError(f'A run is exported to {" or ".join(FORMATS)}, not "{to}".')
    with archive.opened(Path(run)) as folder:
        record = load_run(folder)
        require_intact(record, "the run was not exported", os.fspath(run))
        if CONTRACT not in record.files:
            raise InputError(
                f"{folder / RUN_FILE} does not list {CONTRACT}, so the run was not exported."
            )
        extra = {METADATA: json.dumps(crate(record), indent=2)} if to == "ro-crate" else {}
        archive.write_zip(record, Path(out), extra)
    return Path(out)
