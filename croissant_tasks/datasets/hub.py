"""A dataset's repository on the Hugging Face Hub, read through the hub's client and its cache.

Nothing is cloned. A file is fetched when it is read, and is pinned by its hash under a path
that holds the commit: `hf:datasets/ORG/NAME@COMMIT/PATH`.
"""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..base import known_files
from ..base.digests import text_hash
from ..base.download import STALL_SECONDS, DataUnavailable, DownloadError, WrongDownload
from ..base.files import write_text
from ..base.format_version import FORMAT_VERSION
from ..base.resources import user_cache
from .shards import Shards

# No local file's pin has a colon, and a pinned path may have no "//".
PREFIX = "hf:datasets/"
_NAME = r"([\w.-]+(?:/(?!tree/)[\w.-]+)?)"
_MAX_FOOTER = 2**28

_log = logging.getLogger("croissant_tasks")


def repository_at(url: str) -> tuple[str, str | None] | None:
    """The name and the revision, if this is the address of a dataset's repository or page."""
    from huggingface_hub import constants

    sites = f"https://huggingface\\.co|https://hf\\.co|hf:/|{re.escape(constants.ENDPOINT)}"
    found = re.fullmatch(rf"(?:{sites})/datasets/{_NAME}(?:(?:/tree/|@)([^?#]+?))?/?", url)
    return (found[1].removesuffix(".git"), found[2] and unquote(found[2])) if found else None


def token() -> str | None:
    """The hub's own token, or else the one that mlcroissant clones with."""
    from huggingface_hub import get_token

    return None if get_token() else os.environ.get("CROISSANT_GIT_PASSWORD")


@contextmanager
def hub_errors(what: str, kind: type[Exception] = DataUnavailable) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client raises its own kinds, and those of its HTTP library.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = " ".join(str(error).split())[:200].removesuffix(".") or type(error).__name__
        if status in (401, 403, 404):
            advice = 'Check its name. If it is private or gated, run "hf auth login"'
            cause = f"the hub answered {status}. {advice}"
        raise kind(f"Cannot get {what}: {cause}.") from None


class Repository:
    """It stays at the commit of the files that `shards` pins, for as long as the hub has that."""

    def __init__(self, name: str, revision: str | None, shards: Shards) -> None:
        self._name, self._shards = name, shards
        own = re.compile(re.escape(PREFIX + name) + "@([0-9a-f]{40})/(.+)")
        pins = [found for address in shards.pinned if (found := own.fullmatch(address))]
        self._pinned = {found[2]: shards.pinned[found[0]] for found in pins}
        self.commit, self.names = self._listing(pins[0][1] if pins else None, revision)
        if gone := sorted(self._pinned.keys() - set(self.names)):
            raise self._changed(f"{gone[0]} is gone")

    def _listing(self, commit: str | None, revision: str | None) -> tuple[str, list[str]]:
        try:
            return self._at(commit or revision)
        except DownloadError as error:
            if commit is None:
                if not (last := _recalled(f"{self._name}@{revision}")) or "answered" in str(error):
                    raise
                _log.warning("%s Using commit %s, which was seen last.", error, last[0][:12])
                return last[0], last[1]
            # The hub rewrites the history of its Parquet branch, so a commit may not last.
            with suppress(DownloadError):
                return self._at(revision)
            if not all(map(known_files.find, self._pinned.values())):
                raise
            _log.warning("%s Only its pinned files are read.", error)
            return commit, sorted(self._pinned)

    def _at(self, revision: str | None) -> tuple[str, list[str]]:
        from huggingface_hub import HfApi

        key = f"{self._name}@{revision}"
        known = _recalled(key)
        if known and known[0] == revision and all(map(known_files.find, self._pinned.values())):
            return known[0], known[1]
        with hub_errors(f"the dataset {self._name}"):
            found = HfApi(token=token()).dataset_info(
                self._name, revision=revision, timeout=STALL_SECONDS
            )
        listed = str(found.sha), sorted(file.rfilename for file in found.siblings or ())
        _remember(key, listed)
        _remember(f"{self._name}@{listed[0]}", listed)
        return listed

    def address(self, name: str) -> str:
        return f"{PREFIX}{self._name}@{self.commit}/{name}"

    def fetch(self, name: str) -> Path:
        if self._pinned and name not in self._pinned and self._has_moved:
            raise self._changed(f"{name} is new")
        path = self._file(name)
        found = self._shards.read[self.address(name)] = known_files.known_hash(path)
        if self._pinned.get(name, found) != found:
            raise self._changed(f"{name} has the SHA-256 {found}, not {self._pinned[name]}")
        return path

    @property
    def _has_moved(self) -> bool:
        return self.address(next(iter(self._pinned))) not in self._shards.pinned

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        if name in self._pinned and (path := known_files.find(self._pinned[name])):
            return path
        with hub_errors(f"{name} of the dataset {self._name}"):
            return Path(
                hf_hub_download(
                    self._name, name, repo_type="dataset", revision=self.commit, token=token()
                )
            )

    def _changed(self, how: str) -> WrongDownload:
        return WrongDownload(
            f"The dataset {self._name} has changed since it was pinned: {how}. Supply the pinned "
            'files with "ct cache add PATH", or use "ct freeze COPY --amend REASON" on a copy of '
            "the contract."
        )

    def parquet_rows(self, name: str, count: Callable[[Any], int]) -> int:
        """Applies `count` to the file's footer, or to all of it if the hub sends no parts."""
        from ..tables.arrow import file_of

        if (rows := _recalled(self.address(name))) is None:
            end = self._end_of(name, 8)
            size = end and int.from_bytes(end[:4], "little") + 8
            footer = self._end_of(name, size) if size and size < _MAX_FOOTER else None
            rows = count(file_of(b"PAR1" + footer) if footer else self._file(name))
            _remember(self.address(name), rows)
        return int(rows)

    def _end_of(self, name: str, size: int) -> bytes | None:
        import requests
        from huggingface_hub import constants, hf_hub_url
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        if constants.HF_HUB_OFFLINE:
            return None
        url = hf_hub_url(self._name, name, repo_type="dataset", revision=self.commit)
        headers = build_hf_headers(token=token()) | {
            "Range": f"bytes=-{size}",
            "Accept-Encoding": "identity",
        }
        with (
            suppress(requests.RequestException),
            requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS) as response,
        ):
            if response.status_code == 206:
                end = next(response.iter_content(size), b"")
                return end if len(end) == size and end.endswith(b"PAR1") else None
        return None


def _note(key: str) -> Path:
    from huggingface_hub import constants

    return user_cache() / "hub" / text_hash(f"{constants.ENDPOINT} {key}")


def _recalled(key: str) -> Any:
    with suppress(OSError, ValueError, LookupError, TypeError):
        note = json.loads(_note(key).read_bytes())
        if note["formatVersion"] == FORMAT_VERSION:
            return note["value"]
    return None


def _remember(key: str, value: Any) -> None:
    write_text(_note(key), json.dumps({"formatVersion": FORMAT_VERSION, "value": value}))
