"""Downloads one address into one file, and carries on where an earlier attempt stopped.

A server may stall, cut off, ignore a range or send other bytes. Only the hash says that a file is
right, so only a file with a known hash is ever put together from several answers.
"""

from __future__ import annotations

import logging
import re
import shutil
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import CroissantTasksError, InputError
from .digests import file_hash
from .messages import plural
from .units import show_size

# A server has stalled if it sends less than this many bytes in this many seconds.
STALL_BYTES, STALL_SECONDS = 1024, 20.0
# The most that we take from a server that does not say how long the file is.
MAX_UNSTATED = 2 * 2**30
# We give up after this many attempts in a row that got no further, or this many in all.
_MAX_FRUITLESS, _MAX_ATTEMPTS = 3, 100
_PAUSE_SECONDS = 0.5
_KEEP_FREE = 64 * 2**20

_log = logging.getLogger("croissant_tasks")

Credentials = tuple[str, str] | None


class DownloadError(CroissantTasksError):
    """A file could not be downloaded."""


class DataUnavailable(DownloadError, InputError):
    """A hub or server did not send a dataset's file."""


class WrongDownload(DownloadError, InputError):
    """A server sent a whole file, but not the one with the pinned hash."""


class _Interrupted(Exception):
    """An attempt failed in a way that the next one may not."""


def is_address(text: str) -> bool:
    return bool(re.match("https?://", text, re.IGNORECASE))


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


def file_name(url: str) -> str:
    return unquote(re.split("[?#]", url)[0].rstrip("/").rpartition("/")[2])


def download(url: str, part: Path, sha256: str | None, credentials: Credentials = None) -> str:
    """Completes the file `part`, and returns its hash. An error gives the cause alone."""
    if not is_address(url):
        raise DownloadError("only http:// and https:// addresses are downloaded")
    part.touch()
    transfer = _Transfer(url, part, credentials, may_resume=bool(sha256))
    transfer.complete()
    found = file_hash(part)
    if sha256 not in (None, found) and transfer.is_pieced:
        part.write_bytes(b"")
        transfer = _Transfer(url, part, credentials, may_resume=False)
        transfer.complete()
        found = file_hash(part)
    if sha256 not in (None, found):
        size = part.stat().st_size
        part.unlink()
        raise WrongDownload(
            f"the server sent another file, of {plural(size, 'byte')} and SHA-256 {found}"
        )
    return found


class _Transfer:
    def __init__(self, url: str, part: Path, credentials: Credentials, may_resume: bool) -> None:
        self._url, self._part, self._credentials = url, part, credentials
        self._may_resume, self._was_reached = may_resume, False
        self.is_pieced = False

    @property
    def _size(self) -> int:
        return self._part.stat().st_size

    def complete(self) -> None:
        furthest, fruitless = self._size, 0
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                self._attempt()
                return
            except _Interrupted as cause:
                has_advanced = self._may_resume and self._size > furthest
                fruitless = 0 if has_advanced and cause.args != (_stalled(),) else fruitless + 1
                furthest = max(furthest, self._size)
                if fruitless == _MAX_FRUITLESS or attempt == _MAX_ATTEMPTS:
                    raise DownloadError(f"{cause} ({plural(attempt, 'attempt')})") from None
                time.sleep(_PAUSE_SECONDS * fruitless)

    def _attempt(self) -> None:
        import requests
        import urllib3

        offset = self._size if self._may_resume else 0
        headers = {"Accept-Encoding": "identity"} | (
            {"Range": f"bytes={offset}-"} if offset else {}
        )
        try:
            with requests.get(
                self._url,
                headers=headers,
                auth=self._credentials,
                stream=True,
                timeout=STALL_SECONDS,
                # requests would read a redirect's body into memory, however long it is.
                hooks={"response": lambda found, **_: found.close() if found.is_redirect else None},
            ) as response:
                self._was_reached = True
                self._receive(response, *self._span(response, offset))
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError):
            raise _Interrupted(_stalled()) from None
        except requests.exceptions.SSLError:
            raise DownloadError("no secure connection could be made to the server") from None
        except requests.ConnectionError as error:
            if self._was_reached or isinstance(error.args[0], urllib3.exceptions.ProtocolError):
                raise _Interrupted("the connection was cut") from None
            raise DownloadError("the server cannot be reached") from None
        except requests.TooManyRedirects:
            raise DownloadError("the server redirects without end") from None
        except ValueError:
            raise DownloadError("it is, or leads to, no valid http(s) address") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise _Interrupted("the connection was cut") from None

    def _span(self, response: Any, offset: int) -> tuple[int, int | None]:
        """Where in the file the answer starts, and the whole file's length if the server gives it."""
        status, headers = response.status_code, response.headers
        is_encoded = headers.get("Content-Encoding", "identity") != "identity"
        if status == 200:
            return 0, None if is_encoded else response.raw.length_remaining
        span = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", headers.get("Content-Range", ""))
        if status == 206 and span and int(span[1]) <= offset and not is_encoded:
            return int(span[1]), int(span[2])
        if offset and status in (206, 400, 416, 501):
            self._may_resume = False
            raise _Interrupted("the server sent another part than was asked for")
        is_passing = status >= 500 or status in (408, 429)
        raise (_Interrupted if is_passing else DownloadError)(f"the server answered {status}")

    def _receive(self, response: Any, done: int, total: int | None) -> None:
        self.is_pieced = done > 0
        room = done + max(shutil.disk_usage(self._part).free - _KEEP_FREE, 0)
        if total and total > room:
            raise DownloadError(f"it has {show_size(total)}, and the disk has no room for that")
        limit = min(room, MAX_UNSTATED) if total is None else total
        step = f"Downloading {file_name(self._url)}"
        checked_at, checked_size = time.monotonic(), done
        with self._part.open("r+b") as file:
            file.truncate(done)
            file.seek(done)
            while chunk := response.raw.read1(2**20, decode_content=True):
                done += file.write(chunk)
                if done > limit:
                    file.truncate(0)
                    raise DownloadError(f"the server kept sending after {show_size(limit)}")
                if total:
                    _log.info(step, extra={"progress": (step, done, total)})
                if time.monotonic() - checked_at > STALL_SECONDS:
                    if done - checked_size < STALL_BYTES:
                        raise _Interrupted(_stalled())
                    if not total:
                        _log.info("%s: %s so far", step, show_size(done))
                    checked_at, checked_size = time.monotonic(), done
        if total and done < total:
            raise _Interrupted("the connection was cut")


def _stalled() -> str:
    return f"the server stalled for {STALL_SECONDS:g} s"
