"""The tuples that a catalog answers with. Each is also a table, for pandas and for a notebook."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...base.messages import plural
from ...results.facets import facets
from ...results.record import ScoreRecord
from ...results.setting import setting_text
from ..frames import FACETS, FLAG, LIST, NUMBER, TEXT, WHOLE, Tabular, html_block, html_text
from .board import BOARD_COLUMNS, Board

if TYPE_CHECKING:
    from .contents import Listed

SCORE_COLUMNS = {"task": TEXT, "system": TEXT, "metric": TEXT, "value": NUMBER, "unit": TEXT}
SCORE_COLUMNS |= {"uncertainty": NUMBER, "status": TEXT, **FACETS, "lower_is_better": FLAG}
SCORE_COLUMNS |= dict.fromkeys(["text", "setting", "source", "origin"], TEXT)
_SHOWN_BOARDS = 10


class Boards(Tabular, tuple[Board, ...]):
    """`folded` says what was left out, if folding was asked for. A row's `board` is its place here."""

    folded: str | None = None

    def _types(self) -> Mapping[str, str]:
        return {"board": WHOLE, **BOARD_COLUMNS}

    def _records(self) -> Iterator[Mapping[str, Any]]:
        for place, board in enumerate(self):
            yield from ({"board": place, **row} for row in board._records())

    def _repr_html_(self) -> str:
        shown = [board._repr_html_() for board in self[:_SHOWN_BOARDS]]
        more = f"These are the first {len(shown)} of {plural(len(self), 'board')}."
        texts = (more if len(self) > len(shown) else None, None if self else "There are no boards.")
        return html_block(*shown, *map(html_text, (*texts, self.folded)))


def score_row(score: ScoreRecord) -> dict[str, Any]:
    return vars(score) | facets(score)._asdict() | {"setting": setting_text(score.setting)}


class Scores(Tabular, tuple[ScoreRecord, ...]):
    def _types(self) -> Mapping[str, str]:
        return SCORE_COLUMNS

    def _records(self) -> Iterator[Mapping[str, Any]]:
        return map(score_row, self)


class Listing(Tabular, tuple["Listed", ...]):
    def _types(self) -> Mapping[str, str]:
        own = {"name": TEXT, "kind": TEXT, "status": TEXT, "scores": WHOLE}
        own |= dict.fromkeys(["metrics", "domains", "datasets", "scales", "papers"], LIST)
        return own | dict.fromkeys(["id", "task", "description"], TEXT)

    def _records(self) -> Iterator[Mapping[str, Any]]:
        return (vars(each) | {"datasets": tuple(each.datasets)} for each in self)
