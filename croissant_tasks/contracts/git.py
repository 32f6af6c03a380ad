"""Exports a commit's files from git, byte for byte. No attribute, filter or hook is applied."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..cards.model.solution import Implementation
from ..errors import CroissantTasksError

_LINK = "120000"


def _git(*arguments: str, folder: Path, **streams: Any) -> subprocess.CompletedProcess[str]:
    settings = ["core.autocrlf=false", "core.fsmonitor=false", "protocol.ext.allow=never"]
    try:
        return subprocess.run(
            ["git", *(word for setting in settings for word in ("-c", setting)), *arguments],
            cwd=folder,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            **{"input": "", "stdout": subprocess.PIPE, **streams},
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise CroissantTasksError("This code is in git, and git is not installed.") from None


def is_clean_checkout(folder: Path, files: Iterable[str]) -> bool:
    """Whether the files are exactly those of HEAD, so that the commit can be pinned in their place."""
    if not (tracked := tracked_files(folder)):
        return False
    # Of a file in Git LFS, a commit has only a pointer.
    in_lfs = _git("ls-files", "-z", ":(attr:filter=lfs)", folder=folder).stdout.split("\0")
    ignored = _git("ls-files", "-zoi", "--exclude-standard", folder=folder).stdout.split("\0")
    is_committed = set(files) <= {*tracked, *ignored} - set(in_lfs)
    return is_committed and not differs_from(folder, "HEAD")


def differs_from(folder: Path, commit: str) -> bool:
    """Whether the tracked files of a working copy, apart from cards, have changed since the commit."""
    return _git("diff", "--quiet", commit, "--", ".", ":!*.jsonld", folder=folder).returncode != 0


def export_commit(
    code: Implementation, repository: Path | str, revision: str, scratch: Path, room: int
) -> str:
    """Writes the files into `scratch`/tree, and returns the commit's id."""

    def git(*arguments: str, folder: Path, key: str = "revision", **streams: Any) -> str:
        done = _git(*arguments, folder=folder, **streams)
        if done.returncode:
            reason = done.stderr.strip().splitlines()[-1:] or [f'there is no revision "{revision}"']
            raise code.error(f"git could not get the code: {reason[0]}", key)
        return (done.stdout or "").strip()

    if isinstance(repository, str):
        clone = ("clone", "--bare", "--quiet", "--", repository, "git")
        git(*clone, folder=scratch, key="codeRepository")
        repository = scratch / "git"
    wanted = ("--verify", "--quiet", "--end-of-options", revision + "^{commit}")
    commit = git("rev-parse", *wanted, folder=repository)
    listing = git("ls-tree", "-rzl", commit, folder=repository)
    rows = (row.partition("\t") for row in listing.split("\0"))
    blobs = [(*about.split(), name) for about, _, name in rows if " blob " in about]
    if sum(int(blob[3]) for blob in blobs) > room:
        raise code.error(f"The code is more than {room // 2**30} GiB.", "codeRepository")
    # Links come last, so that no file is written through one.
    blobs.sort(key=lambda blob: blob[0] == _LINK)
    with tempfile.TemporaryFile(dir=scratch) as contents:
        ids = "".join(blob[2] + "\n" for blob in blobs)
        git("cat-file", "--batch", folder=repository, input=ids, stdout=contents)
        contents.seek(0)
        for mode, _, _, size, name in blobs:
            path = scratch / "tree" / name
            if not path.parent.resolve().is_relative_to((scratch / "tree").resolve()):
                raise code.error(f'"{name}" in the code leads out of the folder.', "codeRepository")
            contents.readline()
            _write(path, mode, contents.read(int(size) + 1)[:-1])
    return commit


def _write(path: Path, mode: str, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode == _LINK:
        path.symlink_to(os.fsdecode(content))
    else:
        path.write_bytes(content)
        path.chmod(0o755 if mode.endswith("755") else 0o644)


def tracked_files(folder: Path) -> list[str]:
    """The files that git tracks in a working copy. Any other folder has none."""
    if not (folder / ".git").exists() or not shutil.which("git"):
        return []
    return _git("ls-files", "-z", folder=folder).stdout.split("\0")[:-1]
