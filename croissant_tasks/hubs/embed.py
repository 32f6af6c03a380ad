"""`ct embed`: puts cards into a hub's own files. It keeps the rest, and is safe to repeat."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base.files import write_text
from ..base.jsonable import Jsonable
from ..base.paths import PathLike, is_local
from ..cards.card import Card
from ..cards.embed import TASK_KINDS, parse_card, relocated, with_dependencies
from ..cards.inline_records import inline_records
from ..cards.model.contract import Contract
from ..cards.model.view import View
from ..cards.resolver import CardLike, CatalogPath, Resolver, several
from ..catalog.storage.competitions import newly_exposed
from ..check.checker import open_checked
from ..contracts.hidden_reference import full_id, hidden, secret_version
from ..contracts.secret_truth import has_secret_truth, pins_secret_truth, public_task
from ..errors import CroissantTasksError, InputError
from ..jsonld.embedded import is_page
from ..jsonld.source import BOM, MAX_BYTES, read_text
from . import html, readme


@dataclass(frozen=True)
class Embedded(Jsonable):
    path: Path
    cards: tuple[str, ...]
    changed: bool
    notes: tuple[str, ...] = ()


def embed(
    cards: CardLike | Iterable[CardLike],
    into: PathLike,
    *,
    system: str | None = None,
    catalog: CatalogPath = None,
) -> Embedded:
    """`into` is a Croissant file, a README.md or an HTML page. Linked cards are embedded too.

    `system` picks whose scores go into a README.
    """
    given, host = several(cards), Path(into)
    is_readme = host.suffix.lower() == ".md"
    if not os.path.isfile(host) and not is_readme:
        raise CroissantTasksError(f"{host}: there is no such file to embed into.")
    before = read_text(host) if os.path.exists(host) else ""
    text, resolver = before.removeprefix(BOM), Resolver(catalog)
    if is_readme:
        text, ids, notes = readme.add_cards(host, text, given, resolver, system)
    else:
        from . import croissant  # It loads mlcroissant, which takes a second.

        found = {card.id: card for item in given for card in _cards_for(item, resolver)}
        ready = [_embeddable(card, host, resolver) for card in found.values()]
        text = (html if is_page(host) else croissant).add_cards(host, text, ready)
        ids = [card.id or "" for card in ready]
        notes = [note for card in ready for note in _notes(card, host)]
        notes += _record_notes(ready, host, text)
    after = (BOM if before.startswith(BOM) else "") + text
    if len(after.encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"{host} would be larger than {MAX_BYTES // 2**20} MiB. Embed less in it.")
    if resolver.catalog and (contract := newly_exposed(Path(resolver.catalog), before, after)):
        raise InputError(
            f"{host} would name the data of the competition {contract.id}. Embed that contract "
            "alone: it brings the task that entrants may see."
        )
    if after != before:
        write_text(host, after)
    return Embedded(host, tuple(ids), after != before, tuple(notes))


def _cards_for(item: CardLike, resolver: Resolver) -> list[Card]:
    card = open_checked(item, resolver)
    if card.kind in ("dataset", "run", "verdict", "artifact") or not card.id:
        raise card.error(
            f'A {card.kind} card cannot be embedded here, nor can one without an "@id".'
        )
    if pins_secret_truth(card):
        return [card, public_task(card, resolver)]
    return with_dependencies(card, resolver)


def _embeddable(card: Card, host: Path, resolver: Resolver) -> Card:
    if secret := secret_version(card, resolver):
        return hidden(secret, None)
    return card if card.recorded_hash or card.path is None else relocated(card, host, resolver)


@dataclass(frozen=True)
class _Code(View):
    code_repository: str | None


def _notes(card: Card, host: Path) -> Iterator[str]:
    if card.kind == "contract" and card.id and full_id(card.id) != card.id:
        secret = "truth" if has_secret_truth(card) else "reference"
        yield f"{card.id} is the hidden version: its {secret} stays with you."
    for code in card.read_all(_Code, "SoftwareSourceCode"):
        if (path := code.code_repository) and is_local(path):
            yield f'{card.id} names its code by the path "{path}", which must work from {host.name}.'


def _record_notes(cards: list[Card], host: Path, text: str) -> Iterator[str]:
    """The host is the user's own file, so its records stay. They may be labels that are held out."""
    if not any(map(inline_records, cards if is_page(host) else [*cards, parse_card(text, host)])):
        return
    for card in cards:
        if card.kind in TASK_KINDS and card.read(Contract).holds_out_truth:
            yield (
                f"{card.id} holds out its labels, but {host.name} has records written inside it. "
                "If they are the scored ones, whoever gets the file gets the labels."
            )
