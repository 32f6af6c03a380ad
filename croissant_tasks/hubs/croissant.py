"""Cards in a Croissant file, under `subjectOf`, which is the one link that mlcroissant keeps.

A summary never links back to the dataset or types anything as one: the first sends mlcroissant
into endless recursion, and the second can become its root.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..base.json_text import Json, dumps, one_line
from ..cards.card import Card
from ..cards.node import Node
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..contracts.hidden_reference import replaced_ids
from ..contracts.resolve import resolve
from ..datasets.dataset import validate
from ..datasets.scope import ScopeReader
from ..errors import CroissantTasksError, InputError
from ..formats.model import stated_only
from ..jsonld.context import iri_of
from ..jsonld.embedded import embedded_cards, embedded_text
from ..jsonld.namespaces import MEDIA_TYPE, TYPE
from ..jsonld.parser import Parser
from ..jsonld.source import Place, Source

_TEXTS = "name description citation license keywords recordSet split".split()
_TEXTS += "metric expectedMetric value unit tolerance".split()
TASK_KINDS = ("problem", "task", "contract")
_PARTS = ("evaluator", "referenceScore", "dataScope", "evaluation", "evaluationResults")


def embedded(host: Path, text: str, cards: list[Card]) -> str:
    dataset = Card(Parser(Source(text, host)), host)
    site = dataset.sites[0] if dataset.sites else None
    if dataset.kind != "dataset" or site is None or site.pointer or site.id != dataset.root.id:
        raise InputError(f"{host}: this is not a Croissant file with a Dataset at its top.")
    key_for = site.context.key_for
    key = next((k for k in site.data if site.context.term(k).iri == iri_of("subjectOf")), None)
    old = site.data[key] if key else []
    old = old if isinstance(old, list) else [old]
    new = {card.id: _summary(card, key_for) for card in cards}
    heirs = {iri: card.id for card in cards for iri in replaced_ids(card)}
    entries = [new.pop(heirs.get(e.get("@id"), ""), e) if embedded_text(e) else e for e in old]
    if taken := [iri for iri in new if iri in dataset.graph.nodes]:
        raise InputError(f"{host} already describes {taken[0]} in its own way. Remove that first.")
    if [*entries, *new.values()] == old:
        return text
    text = _with_value(dataset.source, key, key_for(iri_of("subjectOf")), [*entries, *new.values()])
    faults = validate(Card(Parser(Source(text, host)), host).root)[0]
    if faults:
        raise InputError(
            f"{host}: mlcroissant does not accept the dataset, so it was left alone: {faults[0]}"
        )
    return text


def _with_value(source: Source, key: str | None, new_key: str, value: Any) -> str:
    text = source.text
    members = dict(source.entries(source.span(Place())[0]))
    last = members[key] if key else list(members.values())[-1]
    indent = re.search(r"(\r?\n[ \t]*)?\Z", text[max(last.start - 200, 0) : last.start])
    newline = indent[0] if indent else ""
    written = dumps(value).rstrip("\n").replace("\n", newline) if newline else one_line(value)
    if key:
        return text[: last.value_start] + written + text[last.end :]
    return f"{text[: last.end]},{newline}{json.dumps(new_key)}: {written}{text[last.end :]}"


def _summary(card: Card, key_for: Callable[[str], str]) -> Json:
    def term(key: str) -> str:
        return key_for(iri_of(key))

    def brief(node: Node, depth: int) -> Json:
        types = [key_for(str(kind)) for kind in node.card.graph.values(node.id, TYPE)]
        found: dict[str, list[Any]] = {"@type": types} | {
            term(key): list(node.texts(key)) for key in _TEXTS
        }
        for key in _PARTS if depth < 2 else ():
            found[term(key)] = [
                brief(part, depth + 1) for part in node.nodes(key) if part.described
            ]
        return {
            key: values[0] if len(values) == 1 else values
            for key, values in stated_only(found).items()
        }

    task = card.root.node("task")
    exact = {
        "@type": term("DataDownload"),
        term("encodingFormat"): MEDIA_TYPE,
        term("text"): one_line(card.to_dict()),
    }
    links = {term("task"): {"@id": task.iri}} if task and task.iri else {}
    return {"@id": card.id, **brief(card.root, 0), **links, term("encoding"): exact}


def tasks_of(dataset: Any) -> tuple[Card, ...]:
    """The tasks and contracts in an `mlcroissant.Dataset`, or in the Croissant file or page at a path."""
    place = dataset if isinstance(dataset, os.PathLike | str) else dataset.jsonld
    if isinstance(place, os.PathLike | str) and os.path.isfile(place):
        return tuple(
            card for card in Resolver().embedded_in(Path(place)) if card.kind in TASK_KINDS
        )
    if isinstance(dataset, os.PathLike | str):
        raise CroissantTasksError(f"{dataset}: there is no such file.")
    texts = embedded_cards(
        Path("dataset.json"), json.dumps(dataset.metadata.to_json(), default=str)
    )
    cards = (Card(Parser(Source(text, f"<{name}>"))) for name, text in texts.items())
    return tuple(card for card in cards if card.kind in TASK_KINDS)


def records_of(
    task: CardLike, dataset: Any = None, *, catalog: CatalogPath = None
) -> Iterator[dict[str, Any]]:
    """The records that a task or contract scores. Unlike reading a card, this may download data.

    `dataset` is the `mlcroissant.Dataset` to read, for a card that cannot lead to its file.
    """
    resolver = Resolver(catalog)
    draft = resolve(resolver.open_task(task), resolver)
    if (scope := draft.data_scope) is None:
        raise draft.card.error('This card has no "dataScope", so it names no records.')
    source = None
    if dataset is not None:
        folder = Path(dataset.metadata.ctx.folder or ".")
        source = Card.from_dict(
            json.loads(json.dumps(dataset.metadata.to_json(), default=str)), folder / "dataset.json"
        )
    return ScopeReader(scope, resolver, draft.evaluator, source).records()
