"""Publishes a catalog to a SPARQL 1.1 server, and asks it there. Only the named address is used.

The server holds the merge of all cards in one graph, with a line for each card that is in it.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyoxigraph as ox
import requests
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from ...base.progress import Progress, counted
from ...cards.identity import address
from ...errors import CroissantTasksError
from ...jsonld.namespaces import IX, XSD
from ..index.index import Snapshot
from .query import QueryTimeout
from .text import keywords, with_prefixes

# Virtuoso refuses an update of more than about 10,000 statements, or fewer if they are long.
_LINES_AT_ONCE = 500
_BLANK_SUBJECT = re.compile(r"^_:(\w+)")
_BLANK_OBJECT = re.compile(r" _:(\w+) \.$")


class Endpoint:
    """A user and password come from the address or from ~/.netrc."""

    def __init__(self, url: str, update_url: str | None, graph: str, timeout: float) -> None:
        for given in filter(None, (url, update_url)):
            if not re.match(r"https?://[^/\s]", given):
                raise CroissantTasksError(
                    "An endpoint's address must start with http:// or https://."
                )
        if not address(graph):
            raise CroissantTasksError(
                f'The graph\'s name must be an address or URN, not "{graph}".'
            )
        self._url, self._graph, self._timeout = url, graph, timeout
        self._update_url = update_url or re.sub(r"/query/?$", "/update", url)
        self._shown = re.sub(r"//[^/]*@", "//", url)
        self._session = requests.Session()
        # Until the server says how it wants a password.
        self._auth: Any = _anonymous

    def close(self) -> None:
        self._session.close()

    def _post(self, url: str, form: dict[str, str], accept: str = "*/*") -> bytes:
        options: dict[str, Any] = {
            "headers": {"Accept": accept},
            "timeout": self._timeout,
            "allow_redirects": False,
        }
        try:
            reply = self._session.post(url, form, auth=self._auth, **options)
            if reply.status_code in (401, 403) and self._auth is _anonymous:
                login = requests.utils.get_netrc_auth(url) or requests.utils.get_auth_from_url(url)
                is_digest = "Digest" in reply.headers.get("WWW-Authenticate", "")
                self._auth = (HTTPDigestAuth if is_digest else HTTPBasicAuth)(*login)
                reply = self._session.post(url, form, auth=self._auth, **options)
        except requests.Timeout:
            raise QueryTimeout(
                f"{self._shown} did not answer within {self._timeout:g} s."
            ) from None
        except requests.exceptions.ChunkedEncodingError:
            raise self._cut_off() from None
        except requests.RequestException as error:
            raise CroissantTasksError(
                f"{self._shown} cannot be reached ({type(error).__name__})."
            ) from None
        if reply.status_code >= 300:
            cause = reply.headers.get("Location") or " ".join(reply.text.split())[:300]
            raise CroissantTasksError(
                f"{self._shown} answered {reply.status_code} {reply.reason}: {cause}"
            )
        # Virtuoso ends an answer early at its limits of rows or time, and says so only here.
        if (
            reply.status_code == 206
            or "X-SPARQL-MaxRows" in reply.headers
            or "X-SQL-State" in reply.headers
        ):
            raise self._cut_off()
        return reply.content

    def _cut_off(self) -> CroissantTasksError:
        return CroissantTasksError(
            f"The answer of {self._shown} is cut off, or is no SPARQL result. Narrow the query, or "
            "raise the server's limits of time and rows."
        )

    def _evaluate(self, sparql: str, graph: str) -> bytes:
        form = {"query": with_prefixes(sparql), "default-graph-uri": graph}
        is_graph = not {"CONSTRUCT", "DESCRIBE"}.isdisjoint(keywords(sparql))
        accept = (
            "application/n-triples, text/turtle;q=0.9"
            if is_graph
            else "application/sparql-results+json"
        )
        data = self._post(self._url, form, accept)
        try:
            if is_graph:
                triples = ox.parse(data, ox.RdfFormat.TURTLE)
                return b"#\n" + (ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES) or b"")
            return json.dumps(_standard(json.loads(data))).encode()
        except (SyntaxError, ValueError, LookupError, TypeError, AttributeError):
            raise self._cut_off() from None

    def _select(self, sparql: str, graph: str) -> list[tuple[str, ...]]:
        found = json.loads(self._evaluate(sparql, graph))
        names = found["head"]["vars"]
        return [tuple(row[name]["value"] for name in names) for row in found["results"]["bindings"]]

    @cached_property
    def _published(self) -> str:
        if not self._select(f"SELECT ?by {{ <{self._graph}> ix:publishedBy ?by }}", self._graph):
            raise CroissantTasksError(
                f'{self._shown} holds no catalog in the graph {self._graph}. "ct catalog export '
                '--endpoint" publishes one.'
            )
        return self._graph

    def evaluate(self, sparql: str) -> bytes:
        return self._evaluate(sparql, self._published)

    def select(self, sparql: str) -> Iterator[tuple[str, ...]]:
        return iter(self._select(sparql, self._published))

    def _update(self, text: str) -> None:
        self._post(self._update_url, {"update": text})

    def publish(self, held: Snapshot, publisher: str, progress: Progress) -> int:
        """Makes the server's graph mirror the catalog. Returns how many cards were sent."""
        graph, staged = self._graph, f"{self._graph}:staged"
        owners = {
            row[0] for row in self._select(f"SELECT ?by {{ <{graph}> ix:publishedBy ?by }}", graph)
        }
        if owners - {publisher} or (
            not owners and self._select("SELECT ?s { ?s ?p ?o } LIMIT 1", graph)
        ):
            raise CroissantTasksError(
                f"The graph {graph} at {self._shown} holds another catalog, or other data. Name "
                "another with --endpoint-graph, or drop it on the server."
            )
        there = self._held_cards()
        wanted = held.register.graphs()
        # A statement may stand in several cards, so a removal means sending all again, aside.
        target = graph if owners and there <= set(wanted) else staged
        sent = [name for name in wanted if target == staged or name not in there]
        if target == staged:
            self._update(f"DROP SILENT GRAPH <{staged}>")
        lines = [f'<{graph}> <{IX}publishedBy> "{publisher}" .']
        for name, triples in held.register.triples(counted(sent, "Publishing", progress)):
            for line in [*triples.decode().split("\n")[:-1], f"<{graph}> <{IX}holds> <{name}> ."]:
                named = _BLANK_SUBJECT.sub(r"<urn:ct:\1>", line)
                lines.append(_BLANK_OBJECT.sub(r" <urn:ct:\1> .", named))
                if len(lines) == _LINES_AT_ONCE:
                    self._insert(target, lines)
        self._insert(target, lines)
        if target == staged:
            self._update(f"MOVE <{staged}> TO <{graph}>")
        return len(sent)

    def _held_cards(self) -> set[str]:
        """Asked in sixteen parts, to stay under a server's limit of rows."""
        query = 'SELECT ?card {{ <{}> ix:holds ?card FILTER (STRSTARTS(STR(?card), "urn:sha256:{:x}")) }}'
        return {
            row[0]
            for n in range(16)
            for row in self._select(query.format(self._graph, n), self._graph)
        }

    def _insert(self, graph: str, lines: list[str]) -> None:
        if lines:
            self._update(f"INSERT DATA {{ GRAPH <{graph}> {{\n" + "\n".join(lines) + "\n} }")
        lines.clear()


def _anonymous(request: Any) -> Any:
    return request


def _standard(found: dict[str, Any]) -> dict[str, Any]:
    """Virtuoso has its own names for typed literals, truth and the answer to an ASK."""
    if "boolean" in found:
        return {"head": {}, "boolean": bool(found["boolean"])}
    names, rows = found["head"]["vars"], found["results"]["bindings"]
    if names == ["__ASK_RETVAL"]:
        return {"head": {}, "boolean": any(row["__ASK_RETVAL"]["value"] != "0" for row in rows)}
    for term in (term for row in rows for term in row.values()):
        term["type"] = term["type"].removeprefix("typed-")
        if term.get("datatype") == XSD + "boolean":
            term["value"] = "true" if term["value"] in ("1", "true") else "false"
        elif term.get("datatype") == XSD + "double" and math.isfinite(float(term["value"])):
            term["value"] = repr(float(term["value"])).removesuffix(".0")
    return {"head": {"vars": names}, "results": {"bindings": rows}}
