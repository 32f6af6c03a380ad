"""Outside programs and files. A test that needs one skips without it, but never in CI."""

import csv
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

IN_CI = bool(os.environ.get("CI"))
in_ci = pytest.mark.skipif(
    not IN_CI, reason="slow, or needs an engine, server or browser: set CI=true"
)
assert SHARED.is_dir() or not IN_CI, f"CI must have the outside test files in {SHARED}"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside test files are absent")


def needs(present, what):
    """Skips where an outside program is missing, but never in CI."""
    if not present:
        assert not IN_CI, f"CI must have {what}"
        pytest.skip(f"needs {what}")


def needs_program(name):
    needs(shutil.which(name), name)


def shared_table(name):
    if not SHARED.is_dir():
        return []
    with (SHARED / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
