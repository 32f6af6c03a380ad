"""All of a catalog's cards as one queryable dataset, with a named graph for each."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from ..cards import bundle
from ..cards.card import read_card
from ..cards.finder import VERDICT_FILE, card_files
from ..cards.graph import to_quad
from ..cards.hashing import file_hash
from ..cards.names import PREFIXES
from ..errors import CroissantTasksError, InputError
from . import files


@dataclass(frozen=True)
class Answer:
    """W3C SPARQL results, as JSON data."""

    results: dict[str, Any]

    @property
    def rows(self) -> list[dict[str, str]]:
        bindings = self.results.get("results", {}).get("bindings", [])
        return [{name: term["value"] for name, term in row.items()} for row in bindings]

    def to_dict(self) -> dict[str, Any]:
        return self.results


class Index:
    def __init__(self, folder: Path | None) -> None:
        if folder:
            files.require_catalog(folder)
        self.store = ox.Store()
        paths = [path for top in filter(None, (bundle.CATALOG, folder)) for path in card_files(top)]
        for digest, path in {file_hash(path): path for path in paths}.items():
            card = read_card(path)
            # A card can bring others with it, but only the catalog's own verdicts count.
            is_ours = (
                folder and path.name == VERDICT_FILE and path.parents[1] == folder / files.RUNS
            )
            if card.nodes("Verdict") and not is_ours:
                continue
            triples = (to_quad(*triple).triple for triple in card.graph.triples())
            text = ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES)
            self.store.load(
                text, ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(f"urn:sha256:{digest}")
            )

    def query(self, sparql: str) -> Answer:
        for path in (sparql, bundle.CATALOG / "queries" / f"{sparql}.rq"):
            if os.path.isfile(path):
                sparql = Path(path).read_text("utf-8-sig")
                break
        if "service" in sparql.lower():
            raise CroissantTasksError("SERVICE is not allowed: a query never uses the network.")
        try:
            found = self.store.query(sparql, prefixes=PREFIXES, use_default_graph_as_union=True)
        except SyntaxError as error:
            raise InputError(f"The query does not parse: {error}") from None
        if isinstance(found, ox.QueryTriples):
            raise CroissantTasksError("Only SELECT and ASK queries are answered.")
        return Answer(json.loads(found.serialize(format=ox.QueryResultsFormat.JSON) or b""))
