"""Answers one query in a process of its own, since the store cannot be interrupted from within.

Run as a script: the request is JSON on stdin, the answer goes to stdout, and a refusal to stderr.
"""

from __future__ import annotations

import json
import os
import re
import resource
import signal
import sys
from contextlib import suppress
from itertools import count
from typing import Any

import pyoxigraph as ox

MAX_ANSWER_BYTES = 256 * 2**20
MAX_MEMORY = 4 * 2**30
BAD_SYNTAX, USES_SERVICE, TOO_LARGE, FAILED = 3, 4, 5, 6


def _parses(text: str, prefixes: dict[str, str]) -> SyntaxError | None:
    try:
        ox.Store().query(text, prefixes=prefixes)
    except SyntaxError as error:
        return error
    except (OSError, RuntimeError):
        pass
    return None


def _refusal(text: str, prefixes: dict[str, str]) -> tuple[int, str] | None:
    """The parser itself says whether SERVICE is a keyword here: with the word changed, it must fail.

    The text as given is never evaluated until that is known.
    """
    other = next(word for n in count() if (word := f"zq{n:05}") not in text.lower())
    masked = re.sub("service", other, text, flags=re.IGNORECASE | re.ASCII)
    error = _parses(masked, prefixes)
    if error is None:
        return None
    keyword = rf"\b{other}(\s+SILENT)?\b"
    if masked != text and not _parses(
        re.sub(keyword, "GRAPH", masked, flags=re.IGNORECASE), prefixes
    ):
        return USES_SERVICE, ""
    return BAD_SYNTAX, str(error)


class _Capped:
    room = MAX_ANSWER_BYTES

    def write(self, data: bytes) -> int:
        self.room -= len(data)
        if self.room < 0:
            os._exit(TOO_LARGE)
        return sys.stdout.buffer.write(data)

    def flush(self) -> None:
        sys.stdout.buffer.flush()


def main(request: dict[str, Any]) -> tuple[int, str]:
    # The timer ends this process even if whoever started it is gone.
    signal.setitimer(signal.ITIMER_REAL, request["timeout"])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    text, prefixes = request["query"], request["prefixes"]
    if refusal := _refusal(text, prefixes):
        return refusal
    if request["store"] is None:
        return 0, ""
    try:
        graphs: dict[str, Any] = {
            k: list(map(ox.NamedNode, v)) for k, v in request["graphs"].items()
        }
        graphs["use_default_graph_as_union"] = not graphs and not request["hasDataset"]
        found = ox.Store.read_only(request["store"]).query(text, prefixes=prefixes, **graphs)
        out: Any = _Capped()
        if isinstance(found, ox.QueryTriples):
            out.write(b"#\n")
            found.serialize(out, ox.RdfFormat.N_TRIPLES)
        else:
            found.serialize(out, ox.QueryResultsFormat.JSON)
    except ValueError as error:
        return BAD_SYNTAX, f"a graph's name is not an address: {error}"
    except (OSError, RuntimeError) as error:
        return FAILED, str(error)
    return 0, ""


if __name__ == "__main__":
    status, reason = main(json.load(sys.stdin))
    sys.stderr.write(reason)
    sys.exit(status)
