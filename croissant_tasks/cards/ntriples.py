"""Writes a card's statements as N-Triples that can be merged with those of other cards."""

from collections.abc import Iterator
from json.encoder import encode_basestring as _quoted

from ..jsonld.graph import Literal, Value
from ..jsonld.namespaces import CR, IX, XSD
from .card import Card
from .identity import Links
from .inline_records import record_statements
from .node import Node

_STRING = XSD + "string"
# These become blank nodes, because their short ids recur in other datasets.
_DATASET_PARTS = [CR + name for name in ("RecordSet", "Field", "FileObject", "FileSet")]


def statements(card: Card, links: Links, blanks: Iterator[str]) -> Iterator[str]:
    """`blanks` supplies blank node labels.

    Inline records are left out, and so are `ix:` statements, which only the catalog may make.
    """
    graph, withheld = card.graph, record_statements(card)
    terms: dict[Value, str] = {}
    if card.kind == "dataset":
        terms = {node: next(blanks) for kind in _DATASET_PARTS for node in graph.instances(kind)}
    for node in (card.root, *card.nodes("Task", "Contract", "Artifact")):
        terms[node.id] = f"<{links.identity(node)}>"

    def term(value: Value) -> str:
        if isinstance(value, Literal):
            text = _quoted(value.text)
            # Croissant tags all text as English, which would break queries for plain strings.
            if value.language:
                return text if value.language == "en" else f"{text}@{value.language}"
            return text if value.datatype == _STRING else f"{text}^^<{value.datatype}>"
        found = next(blanks) if value[0] == "_" else f"<{links.identity(Node(card, value))}>"
        terms[value] = found
        return found

    for subject, properties in graph.nodes.items():
        start = terms.get(subject) or term(subject)
        for predicate, values in properties.items():
            if not predicate.startswith(IX) and (subject, predicate) not in withheld:
                for value in values:
                    yield f"{start} <{predicate}> {terms.get(value) or term(value)} .\n"
