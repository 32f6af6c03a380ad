"""A query's answer, and the forms in which it can be written."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyoxigraph as ox

from ...errors import CroissantTasksError
from ...jsonld.namespaces import PREFIXES
from ...tables.csv_writer import csv_text
from ..index.binding import own_query


@dataclass(frozen=True)
class Answer:
    """W3C SPARQL results as JSON data. The triples of a CONSTRUCT or DESCRIBE come as rows too."""

    results: dict[str, Any]
    # N-Triples, where the answer is a graph.
    triples: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, data: bytes, notes: Iterable[str] = ()) -> Answer:
        if not data.startswith(b"#"):
            return cls(json.loads(data), None, tuple(notes))
        store = ox.Store()
        store.load(data, ox.RdfFormat.N_TRIPLES)
        found = store.query(own_query("statements"))
        assert isinstance(found, ox.QuerySolutions)
        results = json.loads(found.serialize(format=ox.QueryResultsFormat.JSON) or b"")
        return cls(results, data[2:].decode(), tuple(notes))

    @property
    def boolean(self) -> bool | None:
        """The answer to an ASK."""
        return self.results.get("boolean")

    @property
    def columns(self) -> list[str]:
        return list(self.results["head"].get("vars", []))

    @property
    def rows(self) -> list[dict[str, str]]:
        bindings = self.results.get("results", {}).get("bindings", [])
        return [{name: _text(term) for name, term in row.items()} for row in bindings]

    def to_dict(self) -> dict[str, Any]:
        return self.results

    def to_csv(self) -> str:
        if self.boolean is not None:
            return str(self.boolean).lower() + "\r\n"
        columns = self.columns
        return csv_text([columns, *([row.get(name, "") for name in columns] for row in self.rows)])

    def to_turtle(self) -> str:
        if self.triples is None:
            raise CroissantTasksError("Turtle is for the graphs that CONSTRUCT and DESCRIBE give.")
        triples = sorted(ox.parse(self.triples, ox.RdfFormat.N_TRIPLES), key=str)
        turtle = ox.serialize(triples, format=ox.RdfFormat.TURTLE, prefixes=PREFIXES) or b""
        return turtle.decode()


def _text(term: dict[str, Any]) -> str:
    return f"_:{term['value']}" if term["type"] == "bnode" else str(term["value"])
