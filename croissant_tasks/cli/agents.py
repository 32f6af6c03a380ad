"""The commands that work with models and agents."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import croissant_tasks as api

from .completion import CARD, DIR, FILE, PATH
from .options import (
    agent_timeout_option,
    catalog_option,
    contract_option,
    folder_option,
    format_option,
    named_agent,
    timeout_option,
)
from .output import note, say, say_json, say_table

_CONDITIONS = ["card", "original", "refined"]
_CONDITIONS += (f"without-{part}" for part in ("codebase", "environment", "launcher", "guide"))
_attempts_option = click.option(
    "-n",
    "--attempts",
    metavar="N",
    type=click.IntRange(1),
    default=1,
    help="How many attempts; 1 by default.",
)


def _with_model(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--model", metavar="NAME", help="The model's name at its endpoint.")
    @click.option(
        "--model-url",
        metavar="URL",
        help="An OpenAI-compatible endpoint. Its key is read from CT_MODEL_KEY.",
    )
    @click.option(
        "--max-tokens",
        metavar="N",
        type=click.IntRange(1),
        default=500_000,
        show_default=True,
        help="For the whole job.",
    )
    @click.option(
        "--reply-tokens",
        metavar="N",
        type=click.IntRange(1),
        default=8_000,
        show_default=True,
        help="For each reply.",
    )
    @timeout_option(1800, "the whole job")
    @wraps(command)
    def named(
        model: str | None,
        model_url: str | None,
        max_tokens: int,
        reply_tokens: int,
        timeout: float,
        **options: Any,
    ) -> None:
        if bool(model) != bool(model_url):
            raise click.UsageError(
                "Give both --model and --model-url. Nothing is sent anywhere that you do not name."
            )
        chosen = (
            api.Model(
                model, model_url, max_tokens=max_tokens, timeout=timeout, reply_tokens=reply_tokens
            )
            if model and model_url
            else None
        )
        command(model=chosen, **options)

    return named


def _say_usage(usage: Any) -> None:
    note(
        f"{usage.model.name}: {usage.calls} calls, {usage.tokens:,} tokens, {usage.seconds:.0f} s."
    )


@click.command()
@click.argument("paper", type=FILE)
@click.option(
    "--out",
    default="draft",
    show_default=True,
    type=DIR,
    help="The folder for the cards: new or empty.",
)
@click.option("--repo", type=DIR, help="Also read this repository's README and scoring files.")
@click.option("--about", metavar="NAME", help="The benchmark, where the paper has several.")
@click.option("--id", metavar="ADDRESS", help="The problem's id, which the others start with.")
@click.option(
    "--part-size",
    type=int,
    metavar="N",
    default=24_000,
    show_default=True,
    help="Characters of the paper in each question.",
)
@format_option()
@_with_model
def draft(paper: str, out: str, model: api.Model | None, format_: str, **options: Any) -> None:
    """Have a model draft cards from a paper. Every fact's quote is confirmed without it.

    \b
    Example: ct draft paper.pdf --model NAME --model-url http://127.0.0.1:8080/v1
    """
    if model is None:
        raise click.UsageError("Name a model with --model and --model-url.")
    done = api.draft(paper, out, model, log=note, **options)
    if format_ == "json":
        say_json(done.to_dict())
    else:
        _say_usage(done.usage)
        say(
            f"Wrote {len(done.cards)} model-made cards to {done.folder}. Read them against the paper.",
            bold=True,
        )
        rejected = (
            f'Rejected for {each.get("topic") or each["system"]}, "{each["value"][:60]}": {each["reason"]}.'
            for each in done.rejected
        )
        for line in (*done.gaps, *rejected, *done.notes, *map(str, done.report.findings[:20])):
            say(line)
    sys.exit(2 if not done.finished else 0 if done.report.conforms else 1)


@click.command()
@click.argument("card", type=CARD)
@folder_option("The folder for the attempts.")
@click.option(
    "--agent",
    metavar="COMMAND",
    help="Gets a folder and a brief. Without one, workspaces are only prepared.",
)
@click.option(
    "--collect",
    metavar="NAME",
    help="Run and verify what NAME has written in the prepared workspaces.",
)
@_attempts_option
@agent_timeout_option
@format_option()
@catalog_option
def implement(
    card: str, out: str, agent: str | None, timeout: float, format_: str, **options: Any
) -> None:
    """Have an agent implement a card, and verify what it delivers. It never sees the reference.

    \b
    Example: ct implement wine-lda --out attempts --agent "my-agent --yes" -n 3
    """
    done = api.implement(
        card, out, named_agent(agent, timeout) if agent else None, log=note, **options
    )
    prepared = [each for each in done.attempts if each.outcome == "prepared"]
    if format_ == "json":
        say_json(done.to_dict())
    elif prepared:
        for each in prepared:
            say(f"Prepared {each.folder}/workspace. Its BRIEF.md says what to do.")
        say("When the work is done, run this again with --collect NAME.")
    else:
        rows = (
            [
                a.folder,
                a.outcome,
                "" if a.score is None else f"{a.score:.6g}",
                str(a.leads),
                a.reason,
            ]
            for a in done.attempts
        )
        say_table(["attempt", "outcome", "score", "leads", "why"], rows)
        say(f"Distinct implementations that succeed: {done.distinct}.", bold=True)
    sys.exit(0 if prepared or done.distinct else 1)


@click.command()
@click.argument("run", type=PATH)
@contract_option
@format_option()
@catalog_option
@_with_model
def audit(run: str, format_: str, **options: Any) -> None:
    """Trace a run's score to its code, and list what looks wrong. A model is optional.

    \b
    Example: ct audit runs/qda
    """
    done = api.audit(run, **options)
    if format_ == "json":
        say_json(done.to_dict())
    else:
        for step in done.trail:
            say(step)
        for lead in done.findings:
            say(f"{lead.file}:{lead.line}: {lead.kind} (by {lead.by}): {lead.message}", fg="yellow")
            say(f"    {lead.quote}") if lead.quote else None
        for line in done.dismissed:
            say(f"Dismissed: {line}", dim=True)
        _say_usage(done.usage) if done.usage else None
        say(
            f"Verdict: {done.verdict.verdict}. Leads to look into: {len(done.findings)}. They do "
            "not change it.",
            bold=True,
        )
    if done.failure:
        note(f"error: only the rules were applied. {done.failure}")
    sys.exit(2 if done.failure else 0 if done.verdict.passed else 1)


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CONTRACT...")
@folder_option("The folder for attempts and the report. A bench in it is resumed.")
@click.option(
    "--agent", "agents", multiple=True, required=True, metavar="[NAME=]COMMAND", help="Repeatable."
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    type=click.Choice(_CONDITIONS),
    default=_CONDITIONS,
    help="Repeatable; all by default.",
)
@click.option(
    "--artifact",
    "artifacts",
    multiple=True,
    type=DIR,
    help="A contract's refined artifact. Missing ones are made.",
)
@_attempts_option
@agent_timeout_option
@format_option()
@catalog_option
def bench(
    cards: tuple[str, ...],
    out: str,
    agents: tuple[str, ...],
    timeout: float,
    format_: str,
    **options: Any,
) -> None:
    """Measure agents on contracts. They start from a card, the original code or an artifact.

    \b
    Example: ct bench wine-lda longley-ols --agent mine="my-agent --yes" --out bench
    """
    done = api.bench(
        cards, out, [named_agent(each, timeout) for each in agents], log=note, **options
    )
    if format_ == "json":
        say_json(done.to_dict())
    else:
        header, *rows = done.table()
        say_table(header, rows)
        say(f"The report and its plot are in {done.folder / 'report.md'}.")


@click.command()
@catalog_option
def mcp(catalog: str | None) -> None:
    """Serve an MCP client over stdio. Its tools are check, show, query, emit, score and verify.

    \b
    Example: ct mcp --catalog results
    """
    api.serve_mcp(catalog=catalog)
