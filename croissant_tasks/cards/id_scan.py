"""Finds the files that may describe an id or a name from their bytes, without parsing them.

It may offer a file in vain, but must never miss one. That rests on one fact: a prefix or a base
ends at a delimiter, so the text between an id's delimiters is written out somewhere in the file.
Escapes are undone first, and a file whose context breaks this rule is parsed after all.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..errors import CardError
from ..jsonld.namespaces import PREFIXES, https_schema
from ..jsonld.parser import Parser
from ..jsonld.source import Source, read_start

_DELIMITERS = ":/?#[]@"
_AS_SLASHES = str.maketrans(dict.fromkeys(_DELIMITERS, "/"))
_URLS = ("http://", "https://")
# Listing every id in the files costs as much as searching them for 3 to 10 documents.
_SEARCHES = 5
# Stands for an id that is not written as a URL, and so could be any id with its ending.
_ANY = ""

# The ids that a file describes, by their ending.
_Ids = dict[str, set[str]]


def start_of(path: Path | str) -> bytes:
    """A file's bytes, up to one more than a card may have. Empty if it is no readable file."""
    try:
        return read_start(path, pipes=False)
    except (OSError, ValueError):
        return b""


class _Search:
    """The files that pass a test, in order. It tests only as many as its readers go on to ask for."""

    def __init__(self, paths: list[str], test: Callable[[str], object]) -> None:
        self._untested = filter(test, paths)
        self._found: list[str] = []

    def __iter__(self) -> Iterator[str]:
        at = 0
        while at < len(self._found) or self._find_another():
            yield self._found[at]
            at += 1

    def _find_another(self) -> bool:
        if path := next(self._untested, None):
            self._found.append(path)
        return bool(path)


class IdScan:
    """Gives files in the order of `paths`. Ids that differ only after a "#" share one search."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._searches: dict[str, _Search] = {}
        self._ids: dict[str, _Ids] = {}
        self._by_ending: dict[str, list[str]] = {}
        self._unlisted = iter(self._paths)

    def named(self, name: str) -> Iterator[str]:
        """Also gives the files that have this name."""
        return self._listed_with(_ending(name))

    def describing(self, iri: str) -> Iterator[str]:
        ending, document = _ending(iri), iri.partition("#")[0]
        # The namespaces of our own context are written in no card.
        is_written = document[-1:] not in _DELIMITERS and f"{document}#" not in PREFIXES.values()
        if is_written and document not in self._searches and len(self._searches) < _SEARCHES:
            self._searches[document] = _Search(self._paths, _may_describe_part_of(document))
        paths = self._searches.get(document) or self._listed_with(ending)
        return (path for path in paths if {_ANY, iri} & self._ids_in(path).get(ending, set()))

    def _ids_in(self, path: str) -> _Ids:
        if path not in self._ids:
            self._ids[path] = _ids_in(path)
        return self._ids[path]

    def _listed_with(self, ending: str) -> Iterator[str]:
        found, given = self._by_ending.setdefault(ending, []), 0
        while True:
            if given < len(found):
                yield found[given]
                given += 1
            elif path := next(self._unlisted, None):
                for other in self._ids_in(path):
                    self._by_ending.setdefault(other, []).append(path)
            else:
                return


def _ending(iri: str) -> str:
    """The last text between delimiters."""
    return iri.translate(_AS_SLASHES).rstrip("/").rpartition("/")[2]


def _unescaped(raw: bytes) -> bytes:
    if b"\\" not in raw:
        return raw
    escapes = rb"\\(?:[\\/]|u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*)"
    return re.sub(escapes, lambda m: json.loads(b'"%s"' % m[0]).encode(errors="replace"), raw)


def _may_describe_part_of(document: str) -> Callable[[str], bool]:
    """A test that fails if the file has the document's id only in links: {"@id": "…"}."""
    name = _ending(document)
    ending = name.encode(errors="replace")
    mentions = re.compile(re.escape(ending) + rb'(?:#[^"]*)?"(\s*})?').finditer

    def test(path: str) -> bool:
        raw = _unescaped(start_of(path))
        # In indented JSON, `rfind` takes half as long as `in`.
        for mention in mentions(raw) if raw.rfind(ending) != -1 else ():
            if not mention[1]:
                return True
            quote = raw.rfind(b'"', 0, mention.start())
            if raw[raw.rfind(b"{", 0, quote) + 1 : quote].strip() != b'"@id":':
                return True
        return raw.rfind(b'"@prefix"') != -1 or path.rpartition(".")[0].endswith(name)

    return test


def _ids_in(path: str) -> _Ids:
    original = start_of(path)
    raw = _unescaped(original)
    if not raw or not (path[-1] in "dD" or b'"@context"' in raw):
        return {}
    ids = [written.decode(errors="replace") for written in _described(raw)]
    found = {_ending(os.path.splitext(os.path.basename(path))[0]): {_ANY}}  # noqa: PTH119, PTH122
    if _is_respelt(raw, ids):
        ids += _parsed_ids(original, path)
    embeds = b"subjectOf" in raw
    for written in ids:
        is_exact = written.startswith(_URLS) and not embeds
        found.setdefault(_ending(written), set()).add(https_schema(written) if is_exact else _ANY)
    return found


def _described(raw: bytes) -> Iterator[bytes]:
    """The id of each object that has other keys too. Datasets often have only a url."""
    # A pattern that starts with plain text is found many times faster.
    for pattern in (rb'id"\s*:\s*"([^"]*)"\s*([,}])', rb'url"\s*:\s*"([^"]*)"\s*([,}])'):
        for match in re.finditer(pattern, raw):
            before = raw[max(match.start() - 200, 0) : match.start()]
            is_key = before.endswith((b'"', b'"@', b":", b"/"))
            if is_key and (match[2] == b"," or before.rpartition(b'"')[0].rstrip()[-1:] != b"{"):
                yield match[1]


def _is_respelt(raw: bytes, ids: list[str]) -> bool:
    """Whether "@id" has another name, or a prefix or base gives the ending of an id."""
    return bool(
        b'"@prefix"' in raw
        or re.search(rb'@id"(?!\s*:)(?<!"@type": "@id")', raw)
        or any(written.endswith(":") or _ending(written) in ("", ".", "..") for written in ids)
    )


def _parsed_ids(raw: bytes, path: str) -> Iterable[str]:
    try:
        return Parser(Source(raw.decode("utf-8-sig", "replace"), path)).graph().nodes
    except CardError:
        return ()
