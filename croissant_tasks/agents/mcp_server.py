"""Offers commands as tools to an MCP client. Each returns the command's JSON output."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, Literal

from .. import __version__
from ..api.diff import diff as compare
from ..api.load import load_card
from ..api.replay import replay as replay_logs
from ..api.score import score as score_file
from ..api.show import summarise
from ..base.json_text import Json
from ..base.messages import plural
from ..cards.card import Card
from ..cards.discovery import is_run_path
from ..cards.inline_records import inline_records, without_records
from ..cards.resolver import CatalogPath, Resolver
from ..catalog.catalog import Catalog
from ..catalog.index.replays import without_reference, without_truth
from ..catalog.reports.system_scores import SystemScores
from ..check.checker import check_cards
from ..check.findings import Profile, Report
from ..contracts.hidden_reference import is_secret, public, secret_version
from ..contracts.secret_truth import has_secret_truth
from ..errors import CroissantTasksError, missing_extra
from ..pipelines.emit import emit as emit_pipeline
from ..runs.archive import opened
from ..runs.record import load_run, own_contract
from ..runs.verification import verifier
from .mcp_answers import bounded, page

_MAX_ROWS = 500


def serve_mcp(*, catalog: CatalogPath = None) -> None:
    """Speaks MCP on standard input and output until the client leaves."""
    try:
        from mcp.server.mcpserver import MCPServer
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.types import ToolAnnotations
    except ModuleNotFoundError:
        raise missing_extra("MCP", "agents") from None
    about = (
        "Cards state machine-learning tasks and claims. A card is a path, or a name in the "
        "catalog such as wine-qda."
    )
    server = MCPServer(
        "croissant-tasks", instructions=about, version=__version__, log_level="WARNING"
    )

    def tool(read_only: bool) -> Callable[[Callable[..., Json]], None]:
        def offer(job: Callable[..., Json]) -> None:
            @wraps(job)
            def call(**arguments: Any) -> Json:
                try:
                    return job(**arguments)
                except (CroissantTasksError, OSError) as error:
                    raise ToolError(str(error)) from None

            server.tool(annotations=ToolAnnotations(read_only_hint=read_only))(call)

        return offer

    def shown(name: str) -> Card:
        card = load_card(name, catalog=catalog)
        return public(secret_version(card, Resolver(catalog)) or card)

    @tool(read_only=True)
    def check(paths: list[str], profile: Profile = "core") -> Json:
        """Check cards or folders. Each finding has its line, its cause and the fix."""
        return _without_secrets(check_cards(paths, profile=profile, catalog=catalog)).to_dict()

    @tool(read_only=True)
    def show(card: str) -> Json:
        """Sum up a card, and say what it lacks. A hidden reference stays hidden."""
        return summarise(shown(card), catalog=catalog)

    @tool(read_only=True)
    def query(sparql: str = "", parameters: dict[str, str | float] | None = None) -> Json:
        """Ask the catalog in SPARQL, or by a saved query's name. With no query, list the saved ones.

        Every score has ix:task, ix:system, ix:metric, ix:value and ix:status.
        """
        if not sparql:
            return {saved.name: saved.text for saved in Catalog(catalog).saved_queries()}
        answer = Catalog(catalog).query(sparql, parameters or {})
        notes = list(answer.notes)
        if len(answer.rows) > _MAX_ROWS:
            notes.append(f"Only {_MAX_ROWS} of {plural(len(answer.rows), 'row')} are given.")
        return {"boolean": answer.boolean, "rows": answer.rows[:_MAX_ROWS], "notes": notes}

    @tool(read_only=False)
    def emit(card: str, out: str, to: Literal["python", "snakemake", "cwl"] = "python") -> Json:
        """Write a runnable pipeline for a contract or problem into `out`. Edited files are kept."""
        return emit_pipeline(shown(card), out, to=to, catalog=catalog).to_dict()

    @tool(read_only=False)
    def score(card: str, predictions: str) -> Json:
        """Score a file of predictions by a card's evaluator. One that is a command is run."""
        return score_file(card, predictions, catalog=catalog).to_dict()

    @tool(read_only=False)
    def verify(run: str, contract: str | None = None) -> Json:
        """Judge a run's folder or archive on six axes. A trusted contract's command evaluator is run."""
        verdict, resolver = (
            verifier.verify(run, contract=contract, catalog=catalog),
            Resolver(catalog),
        )
        trusted = (
            resolver.open_task(contract) if contract else resolver.find(verdict.contract or "")
        )
        if trusted and has_secret_truth(trusted):
            return without_truth(verdict).to_dict()
        is_private = trusted and secret_version(trusted, resolver)
        return (without_reference(verdict) if is_private else verdict).to_dict()

    @tool(read_only=False)
    def replay(
        paths: list[str],
        out: str,
        harness: Literal["lm-eval", "inspect"] | None = None,
        task: str | None = None,
        system: str | None = None,
    ) -> Json:
        """Score a harness's logs again from their raw responses, and write cards and runs into `out`.

        If the server has a catalog, the runs are recorded there. `task` is the card that the logs
        were run on, and `system` replaces their name for the model. `cut` lists what was shortened.
        """
        if task and secret_version(load_card(task, catalog=catalog), Resolver(catalog)):
            raise _owners_only(task, "replay")
        done = replay_logs(paths, out, harness=harness, task=task, system=system, catalog=catalog)
        return bounded({"passed": done.passed, **done.to_dict()})

    @tool(read_only=True)
    def diff(before: str, after: str) -> Json:
        """Compare two cards by meaning, or two runs: does one beat the other, and why do they differ?

        `cut` lists what was shortened. A difference in a hidden reference, or in records inside a
        card, makes `same` false but is not listed.
        """

        def side(name: str) -> Card | str:
            if not is_run_path(name):
                return without_records(shown(name))
            with opened(Path(name)) as folder:
                if has_secret_truth(own_contract(load_run(folder).folder).card):
                    raise _owners_only(name, "diff")
            return name

        found = compare(side(before), side(after), catalog=catalog).to_dict()
        if found["same"]:
            # They may differ in what is withheld.
            found["same"] = compare(before, after, catalog=catalog).same
        return bounded(found)

    @lru_cache(maxsize=1)
    def scores(name: str, task: str | None, metric: str | None) -> SystemScores:
        return Catalog(catalog).system(name, task=task, metric=metric)

    @tool(read_only=True)
    def system(
        name: str, task: str | None = None, metric: str | None = None, offset: int = 0
    ) -> Json:
        """List a system's scores in the catalog, under all its names, up to 100 at a time.

        `total` counts them. Narrow them by `task` or `metric`, or pass `next` as `offset` for more.
        """
        # Later pages continue the first one's list, which is slow to gather when it is long.
        if not offset:
            scores.cache_clear()
        return page(scores(name, task, metric), offset)

    server.run()


def _owners_only(name: str, command: str) -> CroissantTasksError:
    return CroissantTasksError(
        f'{name} has a secret truth or reference, which the answer could quote. Use "ct {command}".'
    )


def _without_secrets(report: Report) -> Report:
    """A finding quotes its line, which must not hold a hidden reference or a record."""
    resolver = Resolver()

    def is_private(path: str) -> bool:
        card = resolver.read(Path(path))
        return bool(card and card.kind and (is_secret(card) or inline_records(card)))

    private = set(filter(is_private, {finding.path for finding in report.findings}))
    found = (f._replace(excerpt="") if f.path in private else f for f in report.findings)
    return report._replace(findings=tuple(found))
