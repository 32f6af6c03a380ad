"""What the index holds of one file: its statements, its records, and the ids to find it by.

A hidden reference never enters the index, so no query, export or page can give it away.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping
from json.encoder import encode_basestring as _quoted
from typing import NamedTuple

from ...base.digests import text_hash
from ...base.units import proportion_scale
from ...cards.card import Card, owned_ids
from ...cards.identity import Links
from ...cards.metrics import metric_name
from ...cards.node import Node
from ...cards.resolver import Resolver
from ...contracts.hidden_reference import public
from ...jsonld.context import iri_of
from ...jsonld.graph import Literal, Value
from ...jsonld.namespaces import CR, IX, XSD, local_name
from ...results.items import items
from ...results.record import Item, ScoreRecord
from ...results.reported import reported_scores

_STRING = XSD + "string"
# A dataset's parts have short ids that other datasets use too.
_DATASET_PARTS = [CR + name for name in ("RecordSet", "Field", "FileObject", "FileSet")]
_ON_DISK = ("codeRepository", "contentUrl", "path")


class Entry(NamedTuple):
    sha: str = ""
    id: str | None = None
    kind: str | None = None
    # A stub only names a task, and gives way to any card that describes it.
    stub: bool = False
    owned: tuple[str, ...] = ()
    mentioned: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    names_files: bool = False
    graph: str | None = None
    # N-Triples, compressed.
    triples: bytes = b""
    # Why the file is left out.
    fault: str | None = None


def read_entry(
    card: Card, resolver: Resolver | None = None, renamed: Mapping[str, str] = {}
) -> Entry:
    """`renamed` gives other ids to those that an earlier card has with other content."""
    if claimed := card.nodes("Run", "Verdict"):
        raise claimed[0].error(
            "A run is added by its folder or archive, so that it can be verified.", code="bad-card"
        )
    links, shown = _Renaming(resolver, renamed), public(card)
    return to_entry(card, [shown], reported_scores(shown, links), items(shown, links), links)


class _Renaming(Links):
    def __init__(self, resolver: Resolver | None, renamed: Mapping[str, str]) -> None:
        super().__init__(resolver)
        self._renamed = renamed

    def identity(self, node: Node) -> str:
        found = super().identity(node)
        return self._renamed.get(found, found)


def to_entry(
    card: Card,
    shown: list[Card],
    scores: Iterable[ScoreRecord],
    found: Iterable[Item],
    links: Links,
) -> Entry:
    sha, found = text_hash(card.source.text), list(found)
    blanks = (f"_:b{sha[:16]}x{number}" for number in range(2**62))
    lines = [line for each in shown for line in _statements(each, links, blanks)]
    lines += (line for score in scores for line in _score_lines(next(blanks), score))
    lines += (line for item in found for line in _item_lines(item))
    text, own = "".join(lines), Links(None).identity(card.root)
    owned = dict.fromkeys([own, *owned_ids(card.graph)])
    return Entry(
        sha=sha,
        id=own,
        kind=card.kind,
        stub=len(owned) == 1 and card.root.text("creativeWorkStatus") == "Stub",
        owned=tuple(owned),
        mentioned=tuple(n for n in card.graph.nodes if n[0] != "_" and n not in owned),
        needs=tuple(sorted(links.needs)),
        names_files=bool(card.links) or any(card.graph.subjects(iri_of(key)) for key in _ON_DISK),
        graph=f"urn:sha256:{text_hash(text)}",
        triples=zlib.compress(text.encode(), 1),
    )


def _statements(card: Card, links: Links, blanks: Iterator[str]) -> Iterator[str]:
    graph = card.graph
    terms: dict[Value, str] = {}
    if card.kind == "dataset":
        terms = {node: next(blanks) for kind in _DATASET_PARTS for node in graph.instances(kind)}
    for node in (card.root, *card.nodes("Task", "Contract", "Artifact")):
        terms[node.id] = f"<{links.identity(node)}>"

    def term(value: Value) -> str:
        if isinstance(value, Literal):
            text = _quoted(value.text)
            # Croissant tags all text as English, and queries would have to know which cards do.
            if value.language:
                return text if value.language == "en" else f"{text}@{value.language}"
            return text if value.datatype == _STRING else f"{text}^^<{value.datatype}>"
        found = next(blanks) if value[0] == "_" else f"<{links.identity(Node(card, value))}>"
        terms[value] = found
        return found

    for subject, properties in graph.nodes.items():
        start = terms.get(subject) or term(subject)
        for predicate, values in properties.items():
            if not predicate.startswith(IX):
                for value in values:
                    yield f"{start} <{predicate}> {terms.get(value) or term(value)} .\n"


def _score_lines(node: str, score: ScoreRecord) -> Iterator[str]:
    scale = proportion_scale(score.unit)
    yield f"{node} <{IX}task> <{score.task}> .\n"
    yield f"{node} <{IX}system> {_quoted(score.system)} .\n"
    yield f"{node} <{IX}metric> {_quoted(metric_name(score.metric))} .\n"
    yield f'{node} <{IX}status> "{score.status}" .\n'
    yield f"{node} <{IX}score> {_quoted(score.stored())} .\n"
    if score.value is not None:
        yield f'{node} <{IX}value> "{score.value / (scale or 1):.15g}"^^<{XSD}double> .\n'
    if score.unit:
        yield f"{node} <{IX}unit> {_quoted('fraction' if scale else score.unit)} .\n"
    if score.contract:
        yield f"{node} <{IX}contract> <{score.contract}> .\n"


def _item_lines(item: Item) -> Iterator[str]:
    yield f'<{item.id}> <{IX}kind> "{item.kind}" .\n'
    yield f"<{item.id}> <{IX}item> {_quoted(item.stored())} .\n"
    for name in dict.fromkeys([local_name(item.id).casefold(), item.name.casefold()]):
        yield f"<{item.id}> <{IX}name> {_quoted(name)} .\n"
    for used in item.uses:
        yield f"<{item.id}> <{IX}uses> <{used}> .\n"
