"""Each task's page, its badge, its panel, and the data files of its boards."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from ...cards.model.details import TaskDetails
from ...catalog.reports.contents import Listed
from ...catalog.reports.folding import Leaderboards, Request
from ..boards.pieces import TaskBoards
from ..boards.view import board_views, packed
from ..context import Context
from ..runs.commands import reproduce_command
from ..sitemap import page_name
from .section import ItemPages, data_script

_PATH = re.compile(r"(\w+)/([^./]+)(?:\.(0|[1-9][0-9]{0,8}))?\.(\w+)")


class Tasks(ItemPages):
    kind = "task"
    names = ("tasks", "badges", "panels", "boards")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._boards = lru_cache(8)(lambda task: TaskBoards(context, self._everything, task))

    @cached_property
    def _everything(self) -> Leaderboards:
        return Leaderboards(self.context.snapshot, None, Request(reported=True))

    def paths(self) -> Iterator[str]:
        for listed in self.context.map.of_kind("task"):
            name = page_name(listed.id)
            yield from (f"tasks/{name}.html", f"badges/{name}.svg", f"panels/{name}.html")
            if pieces := self._boards(listed.id).pieces:
                yield f"boards/{name}.js"
                yield from (f"boards/{name}.{place}.js" for place in range(len(pieces)))

    def prepare(self) -> None:
        """The first page also loads the checker and reads the verified scores."""
        tasks = self.context.map.of_kind("task")
        if smallest := min(tasks, key=lambda task: task.scores or math.inf, default=None):
            self.content(f"tasks/{page_name(smallest.id)}.html")

    def content(self, path: str) -> bytes | None:
        parts = _PATH.fullmatch(path)
        if not parts or not (listed := self.named(parts[2])):
            return None
        match parts[1], parts[3], parts[4]:
            case "badges", None, "svg":
                return self.context.render("badge.svg", "../", it=listed)
            case "panels", None, "html":
                return self.context.render("panel.html", "../", it=listed, **self._opening(listed))
            case "boards", None, "js":
                return data_script(self._boards(listed.id).index())
            case "boards", str(place), "js":
                return self._piece(self._boards(listed.id), int(place))
        return super().content(path)

    def _piece(self, boards: TaskBoards, place: int) -> bytes | None:
        if place >= len(boards.pieces):
            return None
        ranked = boards.ranked(boards.pieces[place])
        return data_script(packed(board_views(self.context, ranked, with_parts=True)))

    def _opening(self, listed: Listed) -> dict[str, Any]:
        boards = self._boards(listed.id)
        view = boards.headline and board_views(self.context, [boards.headline])[0]
        return {"board": view, "has_others": boards.has_others}

    def values(self, listed: Listed) -> dict[str, Any]:
        context, site = self.context, self.context.map
        contracts = site.of_kind("contract", listed.id)
        claims = (s for each in contracts for s in context.scores_under(each.id) if not s.verified)
        members = dict.fromkeys(each["task"] for each in site.contents.tasks[listed.id].members)
        return self._opening(listed) | {
            "claims": {claim.contract: claim for claim in reversed(list(claims))},
            "task": context.view(TaskDetails, listed.id),
            "members": [site.listed[iri] for iri in members if iri in site.listed],
            "contracts": contracts,
            "commands": [reproduce_command(context, each.id, listed.id) for each in contracts[:3]],
        }
