"""State, find and check machine-learning results as Croissant cards.

The names below are the whole public API. Each is imported when it is first used, so that a
command pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "errors": ("CardError", "CroissantTasksError", "InputError", "ScoringError"),
    "cards.card": ("Card",),
    "cards.resolver": ("load_card",),
    "cards.model.contract": ("Evaluator",),
    "api.new": ("new_card",),
    "cards.format": ("format_cards",),
    "check.checker": ("check_cards",),
    "check.findings": ("CheckFailed", "Finding", "Report"),
    "check.reporters": ("render_report",),
    "check.codes": ("explain",),
    "check.json_schema": ("json_schema",),
    "check.shacl.engine": ("profile_shapes",),
    "api.show": ("summarise",),
    "scoring.evaluator": ("Score",),
    "api.score": ("check_claims", "score"),
    "base.diagrams": ("draw_plan",),
    "pipelines.emit": ("emit",),
    "artifacts.ablation": ("ablate",),
    "runs.execution.engines": ("run_many",),
    "artifacts.refine": ("refine",),
    "runs.execution.steps": ("finish_run", "run_stage", "start_run"),
    "api.diff": ("diff",),
    "runs.record": ("Run", "load_run"),
    "runs.ro_crate": ("export_run",),
    "api.freeze": ("freeze",),
    "runs.verification.axes": ("Verdict",),
    "runs.execution.seeds": ("repeat",),
    "runs.execution.runner": ("run",),
    "runs.execution.external": ("adopt",),
    "runs.signature": ("generate_key", "sign"),
    "runs.verification.verifier": ("verify",),
    "catalog.catalog": ("Catalog",),
    "api.reproduce": ("reproduce",),
    "hubs.embed": ("embed",),
    "explorer.static_site": ("write_site",),
    "formats.exporter": ("export_scores",),
    "hubs.croissant": ("records_of", "tasks_of"),
    "api.submit": ("submit",),
    "formats.importer": ("import_files",),
    "explorer.server": ("serve", "web_app"),
    "agents.agent": ("Agent",),
    "agents.audit.auditor": ("audit",),
    "agents.bench.bench": ("bench",),
    "agents.draft.draft": ("draft",),
    "agents.implement.implement": ("implement", "refine_with_agent"),
    "agents.mcp_server": ("serve_mcp",),
    "base.llm": ("Model",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

if TYPE_CHECKING:
    from .agents.agent import Agent as Agent
    from .agents.audit.auditor import audit as audit
    from .agents.bench.bench import bench as bench
    from .agents.draft.draft import draft as draft
    from .agents.implement.implement import implement as implement
    from .agents.implement.implement import refine_with_agent as refine_with_agent
    from .agents.mcp_server import serve_mcp as serve_mcp
    from .api.claims import check_claims as check_claims
    from .api.diff import diff as diff
    from .api.freeze import freeze as freeze
    from .api.new import new_card as new_card
    from .api.reproduce import reproduce as reproduce
    from .api.score import score as score
    from .api.show import draw_plan as draw_plan
    from .api.show import summarise as summarise
    from .api.submit import submit as submit
    from .artifacts.ablation import ablate as ablate
    from .artifacts.refine import refine as refine
    from .base.llm import Model as Model
    from .cards.card import Card as Card
    from .cards.format import format_cards as format_cards
    from .cards.model.contract import Evaluator as Evaluator
    from .cards.resolver import load_card as load_card
    from .catalog.catalog import Catalog as Catalog
    from .check.checker import check_cards as check_cards
    from .check.codes import explain as explain
    from .check.findings import CheckFailed as CheckFailed
    from .check.findings import Finding as Finding
    from .check.findings import Report as Report
    from .check.json_schema import json_schema as json_schema
    from .check.reporters import render_report as render_report
    from .check.shacl.engine import profile_shapes as profile_shapes
    from .errors import CardError as CardError
    from .errors import CroissantTasksError as CroissantTasksError
    from .errors import InputError as InputError
    from .errors import ScoringError as ScoringError
    from .explorer.server import serve as serve
    from .explorer.server import web_app as web_app
    from .explorer.static_site import write_site as write_site
    from .formats.exporter import export_scores as export_scores
    from .formats.importer import import_files as import_files
    from .hubs.croissant import records_of as records_of
    from .hubs.croissant import tasks_of as tasks_of
    from .hubs.embed import embed as embed
    from .pipelines.emit import emit as emit
    from .runs.execution.engines import run_many as run_many
    from .runs.execution.external import adopt as adopt
    from .runs.execution.runner import run as run
    from .runs.execution.seeds import repeat as repeat
    from .runs.execution.steps import finish_run as finish_run
    from .runs.execution.steps import run_stage as run_stage
    from .runs.execution.steps import start_run as start_run
    from .runs.export import export_run as export_run
    from .runs.record import Run as Run
    from .runs.record import load_run as load_run
    from .runs.signature import generate_key as generate_key
    from .runs.signature import sign as sign
    from .runs.verification.verdict import Verdict as Verdict
    from .runs.verification.verifier import verify as verify
    from .scoring.evaluator import Score as Score
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOME_OF[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
