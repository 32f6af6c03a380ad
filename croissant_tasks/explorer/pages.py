"""The content at each path of the explorer. Cards come only in their public form."""

from __future__ import annotations

import json
import re
import shlex
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..base import units
from ..base.diagrams import column_svg
from ..base.json_text import dumps
from ..cards.card import Card
from ..cards.discovery import Role
from ..cards.model.contract import Contract
from ..cards.model.task import output_fields
from ..cards.node import Node
from ..catalog.index import lookups
from ..catalog.index.index import Snapshot
from ..catalog.index.indexer import IndexResolver
from ..catalog.reports.contents import Listed
from ..catalog.reports.leaderboard import Board, boards
from ..catalog.reports.lineage import lineage
from ..catalog.sparql.text import saved_queries
from ..check.card_check import Options, check_text
from ..contracts.hidden_reference import hidden, public
from ..errors import CroissantTasksError
from ..hubs.html import script_text
from ..jsonld.namespaces import local_name
from ..pipelines.outline import outline
from ..results.record import ScoreRecord
from ..runs.record import Run
from .plot import LEFT, RIGHT, plot
from .sitemap import Sitemap, page_name

FOLDERS = ("tasks", "contracts", "datasets", "runs", "cards", "badges", "panels", "assets")
_ASSETS = Path(__file__).parent / "assets"
_DEFAULT_TITLE = "Croissant Tasks"
# A larger card is only offered for download.
_MAX_EMBEDDED = 200_000


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["web"] = lambda text: bool(re.fullmatch(r"https?://[^\s/]\S*", str(text)))
    environment.filters.update(
        seconds=units.show_seconds,
        size=units.show_size,
        count="{:,}".format,
        short=local_name,
        join_words=shlex.join,
    )
    environment.globals.update(left=LEFT, right=RIGHT, show_score=units.show_score)
    return environment


class Pages:
    """`console` adds the SPARQL console, which needs a server."""

    def __init__(
        self, held: Snapshot, sitemap: Sitemap, title: str | None, console: bool = False
    ) -> None:
        self._held, self._map, self._console = held, sitemap, console
        self._title = title or _DEFAULT_TITLE
        self._resolver = IndexResolver(held.index, held.register)
        self._read = lru_cache(16)(self._read_card)
        self._boards = lru_cache(4)(self._task_boards)

    def paths(self) -> list[str]:
        found = ["index.html", "datasets.html", "systems.html", "assets/tasks.js"]
        found += (f"assets/{path.name}" for path in sorted(_ASSETS.iterdir()))
        cards: dict[str, None] = {}
        for name, listed in self._map.by_name.items():
            found.append(f"{listed.kind}s/{name}.html")
            found += (f"badges/{name}.svg", f"panels/{name}.html") if listed.kind == "task" else ()
            for file in self._held.register.having(listed.id, Role.OWNS)[:1]:
                cards[f"cards/{file.sha}.jsonld"] = None
        return [*found, *cards]

    def content(self, path: str) -> bytes | None:
        folder, _, file = path.rpartition("/")
        name, _, suffix = file.partition(".")
        listed = self._map.by_name.get(name)
        match folder, suffix:
            case "", "html" if name in ("index", "datasets", "systems") or (
                name == "sparql" and self._console
            ):
                queries = (
                    saved_queries(self._held.index.folder).values() if name == "sparql" else ()
                )
                return self._render(file, "", queries=queries)
            case "assets", _ if file == "tasks.js":
                rows = json.dumps(self._map.task_rows(), separators=(",", ":"))
                return f"window.TASKS = {rows};\n".encode()
            case "assets", _ if file in [asset.name for asset in _ASSETS.iterdir()]:
                return (_ASSETS / file).read_bytes()
            case "cards", "jsonld" if found := self._held.register.with_sha(name):
                return dumps(self._given_out(found[0].path).to_dict(inline=True)).encode()
            case ("badges", "svg") | ("panels", "html") if listed and listed.kind == "task":
                return self._render(
                    f"{folder[:-1]}.{suffix}", "../", it=listed, boards=self._boards(listed.id)[0]
                )
            case _, "html" if listed and folder == f"{listed.kind}s":
                # A contract whose id clashes, or that has none, is in the index under another.
                node = self._node(listed.id)
                if node is None and listed.kind in ("contract", "run"):
                    return self._render("bare.html", "../", it=listed)
                facts = getattr(self, f"_{listed.kind}")(listed, node)
                return self._render(
                    f"{listed.kind}.html", "../", it=listed, **self._about(listed), **facts
                )
        return None

    def _render(self, template: str, root: str, **values: Any) -> bytes:
        shared = {"root": root, "site": self._map, "title": self._title, "console": self._console}
        text = (
            _templates()
            .get_template(f"{template}.jinja")
            .render(page_name=page_name, **shared, **values)
        )
        return text.encode(errors="replace")

    def _read_card(self, name: str) -> tuple[Card, tuple[str, ...] | None]:
        """A file's public card, and what keeps the card from being complete."""
        card = self._resolver.open(self._held.index.path(name))
        is_judged = card.kind not in ("dataset", "run")
        return public(card), check_text(
            card.source.text, None, Options(together=False)
        ).lacks if is_judged else None

    def _given_out(self, name: str) -> Card:
        """Of a contract that hides its reference, the version that others can run."""
        card = self._read(name)[0]
        has_stand_in = card.kind == "contract" and card.root.text("contentHash") not in (
            None,
            card.hash,
        )
        return (
            hidden(self._resolver.open(self._held.index.path(name)), None) if has_stand_in else card
        )

    def _node(self, iri: str) -> Node | None:
        for file in self._held.register.having(iri, Role.OWNS)[:1]:
            card = self._read(file.path)[0]
            return Node(card, iri) if iri in card.graph.nodes else card.root
        return None

    def _about(self, listed: Listed) -> dict[str, Any]:
        about: dict[str, Any] = {"node": self._node(listed.id)}
        for file in self._held.register.having(listed.id, Role.OWNS)[:1]:
            card, about["lacks"] = self._given_out(file.path), self._read(file.path)[1]
            about["download"] = f"cards/{file.sha}.jsonld"
            about["json_ld"] = (
                Markup(script_text(card)) if len(card.source.text) < _MAX_EMBEDDED else None
            )
        if (
            listed.kind != "task"
            or self._map.contents.tasks[listed.id].uses
            or self._map.below.get(listed.id)
        ):
            found = lineage(self._held, listed.id, with_reported=False)
            about["lineage"] = Markup(found.to_svg()) if len(found.graph) > 1 else None
            about["stale"] = found.stale
        return about

    def _task_boards(self, task: str) -> tuple[tuple[Board, ...], list[ScoreRecord]]:
        """A task with no scores of its own shows those of its subtasks."""
        tasks = self._map.contents.tasks
        family = [member.id for member in self._map.contents.family(tasks[task])]
        scores = lookups.scores_of(self._held, [task]) or lookups.scores_of(self._held, family[1:])
        # Claims have a table of their own.
        found = boards(
            (s for s in scores if s.verified or not s.contract), {iri: tasks[iri] for iri in family}
        )
        return tuple(
            sorted(found, key=lambda board: not any(e.verified for e in board.entries))
        ), scores

    def _task(self, listed: Listed, node: Node | None) -> dict[str, Any]:
        found, scores = self._boards(listed.id)
        contracts = self._map.of_kind("contract", listed.id)
        return {
            "boards": found,
            "claims": {score.origin: score for score in scores if score.origin == score.contract},
            "fields": output_fields(node) if node else (),
            "contracts": contracts,
            "commands": [self._command(contract.id) for contract in contracts[:3]],
            "plots": [(c, p) for c in contracts[:6] if (p := self._plot(c.id, scores)) and p.rows],
        }

    def _plot(self, contract: str, scores: list[ScoreRecord]) -> Any:
        node = self._node(contract)
        view = Contract.read(node) if node else None
        claim = next((score for score in scores if score.origin == contract), None)
        reference = (
            view.reference
            if view and claim and view.reference and view.reference.scale == view.scale
            else None
        )
        return plot(
            [s for s in scores if s.verified and s.contract == contract],
            reference,
            claim.unit if claim else None,
        )

    def _contract(self, listed: Listed, node: Node) -> dict[str, Any]:
        scores = lookups.scores_of(self._held, [listed.task or ""])
        stages = None
        with suppress(CroissantTasksError):
            stages = (
                Markup(
                    column_svg(
                        outline(node.card, None, self._resolver, with_data=False).plan.graph()
                    )
                )
                if node == node.card.root
                else None
            )
        tasks = self._map.contents.tasks
        return {
            "contract": Contract.read(node),
            "claim": next((score for score in scores if score.origin == listed.id), None),
            "standing": self._map.contents.standings[listed.id],
            "scores": {score.origin: score for score in scores},
            "boards": boards(
                (score for score in scores if score.contract == listed.id and score.verified), tasks
            ),
            "plot": self._plot(listed.id, scores),
            "stages": stages,
            "commands": [self._command(listed.id)],
        }

    def _dataset(self, listed: Listed, node: Node | None) -> dict[str, Any]:
        return {"item": lookups.items_by_id(self._held, [listed.id]).get(listed.id)}

    def _run(self, listed: Listed, node: Node) -> dict[str, Any]:
        item = self._map.runs[listed.id]
        contract = next(iri for iri, role in item.uses.items() if role == "contract")
        scores, run = lookups.scores_of(self._held, [listed.task or ""]), node.card.read(Run)
        solution = (
            run.system.id if self._held.register.having(run.system.id or "", Role.OWNS) else None
        )
        folder = self._held.register.having(listed.id, Role.OWNS)[0].path.rpartition("/")[0]
        again = self._command(
            contract, *(("--solution", solution) if solution else ()), "--seed", str(run.seed)
        )
        return {
            "item": item,
            "run": run,
            "contract": contract,
            "score": next((score for score in scores if score.origin == listed.id), None),
            "plot": self._plot(contract, scores),
            "commands": [
                shlex.join(["ct", "verify", f"CATALOG/{folder}", "--catalog", "CATALOG"]),
                again,
            ],
        }

    def _command(self, contract: str, *more: str) -> str:
        files = self._held.register.having(contract, Role.OWNS)
        name = local_name(contract)
        is_plain = (
            re.fullmatch(r"\w[\w.-]*", name)
            and len(lookups.named(self._held, name, ["contract"])) == 1
        )
        node = self._node(contract)
        if "--solution" not in more and not (
            node and (node.has("implementation") or node.has("solution"))
        ):
            more = ("--solution", "SOLUTION", *more)
        where = () if files and files[0].bundled else ("--catalog", "CATALOG")
        return shlex.join(
            ["ct", "reproduce", name if is_plain else contract, *more, "--out", "runs/mine", *where]
        )
