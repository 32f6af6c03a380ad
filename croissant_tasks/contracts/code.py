"""Copies an implementation's code from a folder or from git, and checks it against its pins."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..base.digests import file_hash, tree_hash
from ..base.files import copy_file
from ..base.paths import is_local
from ..cards.discovery import RUN_FILE
from ..cards.model.solution import Implementation
from .git import export_commit, is_clean_checkout

MAX_FILES = 50_000
MAX_BYTES = 2 * 2**30

# A folder that holds one of these is an environment, a run or a catalog rather than code.
_NOT_CODE = ("pyvenv.cfg", "conda-meta", RUN_FILE, "ct-catalog.json")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")


@dataclass(frozen=True)
class Code:
    files: dict[str, str]
    commit: str | None = None


def take_code(declared: Implementation, target: Path) -> Code:
    """Copies the code into `target`. Raises `CardError` if it is not what the card pins."""
    target.mkdir(parents=True, exist_ok=True)
    location = declared.repository
    if location is None:
        raise declared.error('Add "codeRepository": the folder or git address that holds the code.')
    folder = declared.card.folder / location if is_local(location) else None
    if folder and not folder.is_dir():
        message = f'"{location}" is not a folder. Give the folder that holds the code.'
        raise declared.error(message, "codeRepository")
    commit = None
    if (
        folder is None
        or declared.revision
        or (not declared.files and is_clean_checkout(folder, code_files(folder)))
    ):
        with tempfile.TemporaryDirectory(prefix="ct-git-") as scratch:
            commit = export_commit(
                declared, folder or location, declared.revision or "HEAD", Path(scratch), MAX_BYTES
            )
            tree = Path(scratch) / "tree"
            files = _copy(declared, tree, list(code_files(tree, tracked=True)), target)
    else:
        files = _copy(declared, folder, list(declared.files or code_files(folder)), target)
    changed = [name for name, pinned in declared.files.items() if files.get(name) != pinned]
    if changed or declared.tree_hash not in (None, tree_hash(files)):
        what = f'"{changed[0]}" has' if changed else "The code at this revision has"
        raise declared.error(f"{what} changed since it was pinned.", "codeRepository", "wrong-hash")
    return Code(files, commit)


def code_pins(declared: Implementation) -> Code:
    """The current hashes and commit of the code."""
    with tempfile.TemporaryDirectory(prefix="ct-code-") as scratch:
        return take_code(declared, Path(scratch))


def read_code(declared: Implementation) -> dict[str, bytes]:
    """The content of each file of the code."""
    with tempfile.TemporaryDirectory(prefix="ct-code-") as scratch:
        names = take_code(declared, Path(scratch)).files
        return {name: Path(scratch, name).read_bytes() for name in names}


def is_pinned_code(pinned: Implementation, files: Mapping[str, str]) -> bool:
    return tree_hash(files) == (pinned.tree_hash or tree_hash(pinned.files))


def code_files(folder: Path, tracked: bool = False) -> Iterator[str]:
    """Lists a folder's code. Hidden files, private keys and cards (which hold references) are skipped."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if tracked
            or not (
                name.startswith(".")
                or name in ("__pycache__", "node_modules")
                or any(Path(parent, name, sign).exists() for sign in _NOT_CODE)
            )
        ]
        for name in names:
            path = Path(parent, name)
            if not name.endswith((".jsonld", ".pyc")) and (tracked or not _is_secret(path)):
                yield path.relative_to(folder).as_posix()


def _is_secret(path: Path) -> bool:
    if path.name.startswith("."):
        return True
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return bool(_PRIVATE_KEY.match(file.read(64)))


def _copy(declared: Implementation, folder: Path, names: list[str], target: Path) -> dict[str, str]:
    root, size, files = folder.resolve(), 0, {}
    for name in sorted(names):
        source = (folder / name).resolve()
        if not source.is_relative_to(root) or not source.is_file():
            fault = "does not exist" if source.is_relative_to(root) else "leads out of the folder"
            raise declared.error(f'"{name}" in the code {fault}.', "codeRepository")
        size += source.stat().st_size
        if size > MAX_BYTES or len(names) > MAX_FILES:
            raise declared.error(
                f"The code is more than {MAX_BYTES // 2**30} GiB or {MAX_FILES:,} files. "
                "Keep it in a folder of its own, apart from data and models.",
                "codeRepository",
            )
        copy_file(source, target / name)
        files[name] = file_hash(target / name)
    if not files:
        raise declared.error("There is no code here.", "codeRepository")
    return files
