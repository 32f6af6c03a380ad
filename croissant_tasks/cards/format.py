"""`ct fmt`: gives cards a standard layout, and keeps their meaning and digits."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..base import json_text
from ..base.files import write_text
from ..base.jsonable import Jsonable
from ..base.paths import PathLike, host_of
from ..errors import CardError
from ..jsonld.source import read_text, value_at
from .card import known_card, read_card
from .discovery import card_files
from .resolver import several

_FIRST = ("$schema", "@context", "@id", "@type")


@dataclass(frozen=True)
class Formatted(Jsonable):
    """`errors` say why a file was left alone."""

    changed: tuple[Path, ...]
    errors: tuple[str, ...]


def format_cards(
    paths: PathLike | Iterable[PathLike], *, inline: bool = False, check: bool = False
) -> Formatted:
    """Formats files and folders of cards. With `check`, it only says which would change."""
    changed, errors = [], []
    for given in map(Path, several(paths)):
        for path in card_files(given) if given.is_dir() else [given]:
            try:
                if _format(path, inline, write=not check):
                    changed.append(path)
            except CardError as error:
                errors.append(str(error))
    return Formatted(tuple(changed), tuple(errors))


def _format(path: Path, inline: bool, write: bool) -> bool:
    if host_of(path):
        raise CardError("An embedded card has no file of its own to format.", path)
    card = known_card(read_card(path))
    if card.source.has_duplicates:
        message = 'A key is given twice, and formatting would lose one. "ct check" shows where.'
        raise CardError(message, path, code="duplicate-key")
    data = card.to_dict(inline=inline)
    for site in card.sites:
        target = value_at(data, site.pointer)
        ordered = {key: target[key] for key in _FIRST if key in target} | target
        target.clear()
        target.update(ordered)
    text = json_text.dumps(data)
    changed = text != read_text(path)
    if changed and write:
        write_text(path, text)
    return changed
