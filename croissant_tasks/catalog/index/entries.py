"""Turns one card into its index entry: its statements, its records and the ids to find it by.

Neither a hidden reference nor a record enters the index, so no query or export can give one away.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from json.encoder import encode_basestring as _quoted
from typing import NamedTuple

from ...base.digests import text_hash
from ...base.units import proportion_scale
from ...cards.card import Card, owned_ids
from ...cards.identity import Links, card_id
from ...cards.metrics import metric_name
from ...cards.model.view import About
from ...cards.ntriples import statements
from ...cards.outline import described_ids, is_stub, names_files
from ...contracts.hidden_reference import public
from ...jsonld.namespaces import IX, XSD
from ...results.facets import Facets, facets
from ...results.items import items
from ...results.record import Item, ScoreRecord, status_text
from ...results.reported import reported_scores
from ..layout import ORIGINAL, STUB
from .record_rows import ItemRow, ScoreRow, item_row, score_rows


class IndexEntry(NamedTuple):
    sha: str = ""
    id: str | None = None
    kind: str | None = None
    # `ORIGINAL`, `STUB` or `TABLE`. Only a file's path can make it a `COPY`.
    rank: int = ORIGINAL
    # The ids that it defines, the other ids that it describes, and those that it depends on.
    owned: tuple[str, ...] = ()
    mentioned: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    names_files: bool = False
    graph: str | None = None
    # N-Triples, compressed. A table's are made from it when they are needed.
    triples: bytes | None = b""
    scores: tuple[ScoreRow, ...] = ()
    items: tuple[ItemRow, ...] = ()
    # For a table: each key to find a solution by, with the start and size of its lines.
    spans: tuple[tuple[str, int, int], ...] = ()
    # Why the file is left out.
    error: str | None = None


# Entries that were read already, by the hash of their file.
KnownEntries = dict[str, IndexEntry]


def read_entry(card: Card, links: Links | None = None) -> IndexEntry:
    for run in card.read_all(About, "Run", "Verdict"):
        raise run.error("Add a run by its folder or archive, so that it can be verified.")
    links, shown = links or Links(None), public(card)
    return to_entry(card, [shown], reported_scores(shown, links), items(shown, links), links)


def to_entry(
    card: Card,
    shown: list[Card],
    scores: Iterable[ScoreRecord],
    found: Iterable[Item],
    links: Links,
) -> IndexEntry:
    """`shown` holds the cards whose statements are indexed for this card."""
    sha, scores = text_hash(card.source.text), list(scores)
    rows = tuple(map(item_row, found))
    blanks = (f"_:b{sha[:16]}x{number}" for number in range(2**62))
    lines = [line for each in shown for line in statements(each, links, blanks)]
    lines += index_statements(blanks, scores, rows)
    text, own = "".join(lines), card_id(card)
    owned = dict.fromkeys([own, *owned_ids(card.graph)])
    return IndexEntry(
        sha=sha,
        id=own,
        kind=card.kind,
        rank=STUB if len(owned) == 1 and is_stub(card) else ORIGINAL,
        owned=tuple(owned),
        mentioned=tuple(iri for iri in described_ids(card) if iri not in owned),
        needs=tuple(sorted(links.needs)),
        names_files=names_files(card),
        graph=f"urn:sha256:{text_hash(text)}",
        triples=zlib.compress(text.encode(), 1),
        scores=score_rows(scores),
        items=rows,
    )


def index_statements(
    blanks: Iterator[str], scores: Iterable[ScoreRecord], rows: Iterable[ItemRow]
) -> Iterator[str]:
    """The `ix:` statements, of a card or of a table."""
    for score in scores:
        yield from _score_lines(blanks, score)
    for row in rows:
        yield from _item_lines(row)


def _score_lines(blanks: Iterator[str], score: ScoreRecord) -> Iterator[str]:
    node, scale = next(blanks), proportion_scale(score.unit)
    yield f"{node} <{IX}task> <{score.task}> .\n"
    yield f"{node} <{IX}system> {_quoted(score.system)} .\n"
    yield f"{node} <{IX}metric> {_quoted(metric_name(score.metric))} .\n"
    yield f'{node} <{IX}status> "{status_text(score.status, score.replayed)}" .\n'
    yield f"{node} <{IX}score> {_quoted(score.stored())} .\n"
    yield from (f"{node} {rest}" for rest in _facet_statements(facets(score)))
    if score.value is not None:
        yield f'{node} <{IX}value> "{score.value / (scale or 1):.15g}"^^<{XSD}double> .\n'
    if score.unit:
        yield f"{node} <{IX}unit> {_quoted('fraction' if scale else score.unit)} .\n"
    if score.contract:
        yield f"{node} <{IX}contract> <{score.contract}> .\n"
    if score.sender:
        yield f"{node} <{IX}sender> {_quoted(score.sender)} .\n"
        yield f'{node} <{IX}senderKey> "{score.sender_key}" .\n'
    if "" in score.disputes:
        yield f"{node} <{IX}disputes> <{score.contract}> .\n"
    for (name, value), part in zip(score.subtasks.items(), blanks, strict=False):
        yield f"{node} <{IX}subtask> {part} .\n"
        yield f"{part} <{IX}subtaskName> {_quoted(name)} .\n"
        yield f'{part} <{IX}subtaskValue> "{value / (scale or 1):.15g}"^^<{XSD}double> .\n'
        if name in score.disputes:
            yield f"{part} <{IX}disputes> <{score.contract}> .\n"


@lru_cache(maxsize=1024)
def _facet_statements(found: Facets) -> list[str]:
    """Without their subject, since all the scores of an evaluation share them."""
    types = {"shots": f"^^<{XSD}integer>", "date": f"^^<{XSD}date>"}
    stated = ((name, value) for name, value in found._asdict().items() if value is not None)
    return [
        f"<{IX}{name}> {_quoted(str(value))}{types.get(name, '')} .\n" for name, value in stated
    ]


def _item_lines(item: ItemRow) -> Iterator[str]:
    yield f'<{item.id}> <{IX}kind> "{item.kind}" .\n'
    yield f"<{item.id}> <{IX}item> {_quoted(item.stored)} .\n"
    for name in item.names:
        yield f"<{item.id}> <{IX}name> {_quoted(name)} .\n"
    for used in item.uses:
        yield f"<{item.id}> <{IX}uses> <{used}> .\n"
