"""The commands that work with models and agents."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

import croissant_tasks as api

from ..base.messages import plural
from . import options as opt
from .completion import CARD, DIR, PATH
from .output import note, say, say_json, say_table

_CONDITIONS = ["card", "original", "refined"]
_CONDITIONS += (f"without-{part}" for part in ("codebase", "environment", "launcher", "guide"))
_MOST_REJECTIONS = 10
_attempts_option = opt.number("-n --attempts", "How many attempts.", default=1)


def _with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its `model`, or None if none is named."""

    @opt.value("--model", "NAME", "The model's name at its endpoint.")
    @opt.endpoint("model", "the whole job", "each reply")
    @wraps(command)
    def with_model(model: str | None, **options: Any) -> None:
        chosen = opt.pop_model(model or "", options)
        source = click.get_current_context().get_parameter_source("model_url")
        if not model and source is ParameterSource.ENVIRONMENT:
            chosen = None
        if bool(model) != bool(chosen):
            raise click.UsageError(
                "Give both --model and --model-url. Nothing is sent anywhere that you do not name."
            )
        command(model=chosen, **options)

    return with_model


def _say_usage(usage: Any) -> None:
    counts = f"{plural(usage.calls, 'call')}, {plural(usage.tokens, 'token')}"
    note(f"{usage.model.name}: {counts}, {usage.seconds:.0f} s.")


@click.command()
@click.argument("paper", type=PATH)
@click.option(
    "--out",
    default="draft",
    type=DIR,
    help="The folder for the cards: new or empty.",
)
@click.option("--repo", type=DIR, help="Also read this repository's README and scoring files.")
@opt.value("--about", "NAME", "The benchmark, where the paper has several.")
@opt.value("--id", "URI", "The problem's id, which the others start with.")
@click.option(
    "--part-size",
    type=int,
    metavar="N",
    default=24_000,
    help="Characters of the paper in each request.",
)
@opt.output_format()
@_with_model
def draft(paper: str, out: str, model: api.Model | None, format_: str, **options: Any) -> None:
    """Have a model draft cards from a paper. Each fact's quote is checked against the text.

    \b
    Example: ct draft paper.pdf --model NAME --model-url http://127.0.0.1:8080/v1
    """
    if model is None:
        raise click.UsageError("Name a model with --model and --model-url.")
    done = api.draft(paper, out, model, log=note, **options)
    if format_ == "json":
        say_json(done)
    else:
        _say_usage(done.usage)
        wrote = f"Wrote {plural(len(done.cards), 'model-made card')} to {done.folder}."
        say(f"{wrote} Read them against the paper.", bold=True)
        rejected = [
            f'Rejected for {each.get("topic") or each["system"]}, "{each["value"][:60]}": {each["reason"]}.'
            for each in done.rejected[:_MOST_REJECTIONS]
        ]
        if more := len(done.rejected) - len(rejected):
            rejected.append(
                f"{plural(more, 'more was', 'more were')} rejected. {done.folder / 'draft.json'} "
                "lists all."
            )
        for line in (*done.gaps, *rejected, *done.notes, *map(str, done.report.findings[:20])):
            say(line)
    if not done.finished:
        sys.exit(2)
    sys.exit(0 if done.report.conforms else 1)


@click.command()
@click.argument("card", type=CARD)
@opt.out_folder("The folder for the attempts.")
@opt.agent("agent", "The agent's command. Without it, workspaces are only prepared.")
@opt.value("--collect", "NAME", "Run and verify what NAME has written in the prepared workspaces.")
@_attempts_option
@opt.agent_timeout
@opt.format_and_catalog
def implement(
    card: str, out: str, agent: str | None, timeout: float, format_: str, **options: Any
) -> None:
    """Have an agent implement a card, and verify what it delivers. It never sees the reference.

    \b
    Example: ct implement wine-lda --out attempts --agent "my-agent --yes" -n 3
    """
    chosen = opt.parse_agent(agent, timeout) if agent else None
    done = api.implement(card, out, chosen, log=note, **options)
    prepared = [each for each in done.attempts if each.outcome == "prepared"]
    if format_ == "json":
        say_json(done)
    elif prepared:
        for each in prepared:
            say(f"Prepared {each.folder}/workspace. Its BRIEF.md says what to do.")
        say("When the work is done, run this again with --collect NAME.")
    else:
        rows = []
        for each in done.attempts:
            score = "" if each.score is None else f"{each.score:.6g}"
            rows.append([each.folder, each.outcome, score, str(each.leads), each.reason])
        say_table(["attempt", "outcome", "score", "leads", "why"], rows)
        say(f"Distinct implementations that succeed: {done.distinct}.", bold=True)
    sys.exit(0 if prepared or done.distinct else 1)


@click.command()
@click.argument("run", type=PATH)
@opt.contract
@opt.format_and_catalog
@_with_model
def audit(run: str, format_: str, **options: Any) -> None:
    """Trace a run's score to its code, and list what looks wrong. A model is optional.

    \b
    Example: ct audit runs/qda
    """
    done = api.audit(run, **options)
    if format_ == "json":
        say_json(done)
    else:
        for step in done.trail:
            say(step)
        for lead in done.findings:
            say(f"{lead.file}:{lead.line}: {lead.kind} (by {lead.by}): {lead.message}", fg="yellow")
            if lead.quote:
                say(f"    {lead.quote}")
        for line in done.dismissed:
            say(f"Dismissed: {line}", dim=True)
        if done.usage:
            _say_usage(done.usage)
        leads = f"Leads to look into: {len(done.findings)}. They do not change it."
        say(f"Verdict: {done.verdict.verdict}. {leads}", bold=True)
    if done.failure:
        note(f"error: only the rules were applied. {done.failure}")
        sys.exit(2)
    sys.exit(0 if done.verdict.passed else 1)


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CONTRACT...")
@opt.out_folder("The folder for attempts and the report. A bench in it is resumed.")
@opt.agent("agents", "An agent's command.", multiple=True, required=True)
@opt.choice(
    "--condition conditions",
    _CONDITIONS,
    "What agents start from.",
    multiple=True,
    default=_CONDITIONS,
    show_default="all",
)
@opt.typed(
    "--artifact artifacts",
    DIR,
    "A contract's refined artifact. Missing ones are made.",
    multiple=True,
)
@_attempts_option
@opt.agent_timeout
@opt.format_and_catalog
def bench(cards: tuple[str, ...], out: str, timeout: float, format_: str, **options: Any) -> None:
    """Measure agents on contracts. They start from a card, the original code or an artifact.

    \b
    Example: ct bench wine-lda longley-ols --agent mine="my-agent --yes" --out bench
    """
    agents = [opt.parse_agent(each, timeout) for each in options.pop("agents")]
    done = api.bench(cards, out, agents, log=note, **options)
    if format_ == "json":
        say_json(done)
    else:
        header, *rows = done.table()
        say_table(header, rows)
        say(f"The report and its plot are in {done.folder / 'report.md'}.")


@click.command()
@opt.catalog
def mcp(catalog: str | None) -> None:
    """Serve an MCP client over stdio.

    Its tools are check, show, query, emit, score, verify, replay, diff and system.

    \b
    Example: ct mcp --catalog results
    """
    api.serve_mcp(catalog=catalog)
