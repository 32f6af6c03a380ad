"""The options that several commands have, so that each is spelt and explained alike."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

import croissant_tasks as api

from .. import __version__
from .completion import CONTRACT, DIR, FILE, SOLUTION

_Command = TypeVar("_Command", bound=Callable[..., Any])
catalog_option = click.option(
    "--catalog",
    envvar="CT_CATALOG",
    show_envvar=True,
    type=DIR,
    help="A catalog to use beside the bundled one.",
)
version_option = click.version_option(__version__, message="croissant-tasks %(version)s")


def format_option(*others: str) -> Callable[[_Command], _Command]:
    choices = click.Choice(["text", "json", *others])
    return click.option(
        "--format", "format_", type=choices, default="text", help="The output's form."
    )


def pairs(values: Sequence[str], option: str) -> dict[str, Any]:
    """NAME=VALUE options. A value that is JSON is read as JSON, and any other as text."""
    found = {}
    for item in values:
        name, equals, text = item.partition("=")
        if not equals:
            raise click.UsageError(f"{option} takes NAME=VALUE, not {item!r}.")
        try:
            found[name] = json.loads(text)
        except (ValueError, RecursionError):
            found[name] = text
    return found


def named_agent(given: str, timeout: float) -> api.Agent:
    """From COMMAND or NAME=COMMAND."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", given, re.DOTALL)
    name, command = named.groups() if named else ("", given)
    return api.Agent(command, name, timeout=timeout)


secret_option = click.option(
    "--secret",
    "secrets",
    multiple=True,
    metavar="NAME",
    help="Grant a variable that a stage asks for.",
)
isolate_option = click.option(
    "--isolate/--no-isolate", default=None, help="Demand or decline bubblewrap."
)
on_conflict_option = click.option(
    "--on-conflict",
    type=click.Choice(["refuse", "skip", "replace", "keep"]),
    default="refuse",
    help=(
        "For an id that comes again with other content: add nothing, keep the old card, take the "
        "new, or keep both apart."
    ),
)
title_option = click.option("--title", metavar="TEXT", help="The name at the top of each page.")


def timeout_option(default: float, of: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=f"For {of}.",
    )


def folder_option(about: str) -> Callable[[_Command], _Command]:
    return click.option("--out", type=DIR, required=True, help=about)


agent_timeout_option = timeout_option(1800, "each attempt of an agent")
contract_option = click.option(
    "--contract", type=CONTRACT, help="The contract that you trust; by default the catalog's."
)
solution_option = click.option(
    "--solution", type=SOLUTION, help="Use this solution, not the contract's own."
)
subtask_option = click.option("--subtask", metavar="NAME", help="Run this subtask of a problem.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="CT_SEED; by default the contract's, or 0."
)
public_keys_option = click.option(
    "--key",
    "keys",
    type=FILE,
    multiple=True,
    help="Demand a signature by one of these public keys.",
)
bundled_option = click.option(
    "--bundled/--no-bundled", default=True, help="Whether the pages show the bundled cards too."
)
