"""What all of the explorer's pages share: the index, the sitemap, the cards and the templates."""

from __future__ import annotations

import re
import shlex
from functools import cache, cached_property, lru_cache
from typing import Any

import jinja2
from markupsafe import Markup

from ..base import units
from ..base.messages import first_few, plural
from ..cards.file_table import Role
from ..cards.inline_records import inline_records
from ..cards.model.view import About, V
from ..catalog.identities.benchmarks import Benchmarks
from ..catalog.identities.systems import Systems
from ..catalog.index import lookups
from ..catalog.index.database import File
from ..catalog.index.index import Snapshot
from ..catalog.index.indexer import IndexResolver
from ..catalog.reports.contents import Listed
from ..catalog.reports.lineage import lineage
from ..contracts.hidden_reference import full_id
from ..hubs.html import script_text
from ..jsonld.namespaces import name_from_id
from ..results.imported import IMPORTED
from ..results.record import ScoreRecord, status_text
from . import digits, evidence
from .card_files import CardFile
from .roster import Roster
from .sitemap import Sitemap, page_name

_DEFAULT_TITLE = "Croissant Tasks"
# A card with more characters than this is not embedded in its page, only offered for download.
_MAX_EMBEDDED = 200_000
_LONG_WORD = 16
_WORD_START = re.compile(r"(?<=[_/])(?=\w)|(?<=[a-z])(?=[A-Z])")


def _breakable(name: str) -> Markup:
    """Lets a long name_like_this or NameLikeThis wrap between its words, and not inside one."""
    parts = (
        _WORD_START.split(name) if max(map(len, name.split()), default=0) > _LONG_WORD else [name]
    )
    return Markup("<wbr>").join(parts)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["web"] = lambda text: bool(re.fullmatch(r"https?://[^\s/]\S*", str(text)))
    environment.tests["imported"] = lambda iri: iri.startswith(IMPORTED)
    environment.filters.update(
        seconds=units.show_seconds,
        size=units.show_size,
        count="{:,}".format,
        plural=plural,
        breakable=_breakable,
        short=name_from_id,
        first_few=first_few,
        join_words=shlex.join,
    )
    environment.globals.update(page_name=page_name, full_id=full_id)
    environment.globals.update(status_text=status_text, digits=digits, evidence=evidence)
    return environment


def primary_first(scores: list[ScoreRecord]) -> list[ScoreRecord]:
    return sorted(scores, key=lambda score: bool(score.secondary))


class Context:
    """Lives as long as the index is unchanged, so what it and the sections remember stays true."""

    def __init__(
        self, snapshot: Snapshot, sitemap: Sitemap, title: str | None, console: bool
    ) -> None:
        self.snapshot, self.map, self.console = snapshot, sitemap, console
        self._title = title or _DEFAULT_TITLE
        self.resolver = IndexResolver(snapshot.index, snapshot.database)
        self.benchmarks = Benchmarks(snapshot)
        self.read = lru_cache(16)(self._read_file)

    @cached_property
    def systems(self) -> Systems:
        return Systems(self.snapshot)

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.snapshot, self.map, self.systems, self.benchmarks)

    def system_path(self, name: str) -> str | None:
        """The page of the system that scores call by this name."""
        return self.roster.path(name)

    def render(self, template: str, root: str, /, **values: Any) -> bytes:
        shared = {"root": root, "site": self.map, "title": self._title, "console": self.console}
        shared["system_path"] = self.system_path
        page = templates().get_template(f"{template}.jinja")
        return page.render(**shared, **values).encode(errors="replace")

    def _read_file(self, name: str) -> CardFile:
        return CardFile(self.resolver.open(self.snapshot.index.path(name)), self.resolver)

    def file(self, iri: str) -> File | None:
        """The index's entry for the file that owns this id, if there is one."""
        return next(iter(self.snapshot.database.having(iri, Role.OWNS)), None)

    def path(self, iri: str) -> str:
        return self.snapshot.database.having(iri, Role.OWNS)[0].path

    def card(self, iri: str) -> CardFile:
        return self.read(self.path(iri))

    def view(self, view: type[V], iri: str) -> V | None:
        file = self.file(iri)
        return self.read(file.path).shown.read(view, iri) if file else None

    def scores_under(self, contract: str) -> list[ScoreRecord]:
        """A contract's claims and the scores of its runs, those of the primary metric first."""
        task = lookups.task_of(self.map.contents.contracts[contract])
        found = lookups.scores_by(self.snapshot, "scores-of-contracts", ids=[task or ""])
        return primary_first([score for score in found if score.contract == contract])

    def about(self, listed: Listed) -> dict[str, Any]:
        """The values that all kinds of page share."""
        values: dict[str, Any] = {"about": self.view(About, listed.id)}
        if file := self.file(listed.id):
            card = self.read(file.path)
            values |= {"lacks": card.lacks(listed.id), "download": f"cards/{file.sha}.jsonld"}
            values["has_records"] = bool(inline_records(card.shown))
            if len(card.download.source.text) < _MAX_EMBEDDED:
                values["json_ld"] = Markup(script_text(card.download))
        tasks = self.map.contents.tasks
        if listed.kind != "task" or tasks[listed.id].uses or self.map.below.get(listed.id):
            found = lineage(self.snapshot, listed.id, with_reported=False)
            values["lineage"] = Markup(found.to_svg()) if len(found.graph) > 1 else None
            values["stale"] = found.stale
        return values
