"""Looks at a run's files. No path in a run's record is followed out of its folder."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

from ..base.digests import file_hash
from .record import CODE, EVALUATOR, INPUTS, OUTPUTS, Run


def file_problem(folder: Path, name: str) -> str | None:
    """Why a listed file cannot be read as part of the run."""
    root = folder.resolve()
    parts = PurePosixPath(name)
    if parts.is_absolute() or ".." in parts.parts or "\0" in name or "\\" in name:
        return "lies outside the run"
    try:
        if (root / name).resolve() != root / name:
            return "is a link"
        return None if (root / name).is_file() else "is missing"
    except (OSError, RuntimeError):
        return "cannot be read"


def damaged_files(run: Run) -> dict[str, str]:
    """Each listed file that is not as recorded, with what is wrong."""
    faults = {
        name: file_problem(run.folder, name)
        or ("has changed" if file_hash(run.folder / name) != digest else None)
        for name, digest in run.files.items()
    }
    return {name: fault for name, fault in faults.items() if fault}


def unlisted_files(run: Run) -> list[str]:
    """Files that someone has put among the evidence."""
    folders = [run.folder / name for name in (CODE, EVALUATOR, INPUTS, OUTPUTS)]
    paths = (
        Path(top, name)
        for f in folders
        if not f.is_symlink()
        for top, _, names in os.walk(f)
        for name in names
    )
    return sorted({path.relative_to(run.folder).as_posix() for path in paths} - run.files.keys())
