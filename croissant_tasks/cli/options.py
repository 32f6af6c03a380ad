"""Options and arguments that several commands share, and builders for the common kinds.

A builder's `names` are click's, separated by spaces: "--secret secrets" fills `secrets`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any

import click

import croissant_tasks as api

from .. import __version__
from .completion import CONTRACT, DIR, FILE, SOLUTION

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Each harness, and the format of its logs. `ct replay` and `ct import` take either word.
LOG_FORMATS = {"lm-eval": "lm-eval-results", "inspect": "inspect-log"}


def typed(names: str, type: Any, help: str, **settings: Any) -> Decorator:
    """An option whose type gives its metavar. The other builders end here."""
    help += " Repeatable." if settings.get("multiple") else ""
    return click.option(*names.split(), type=type, help=help, **settings)


def choice(names: str, values: str | Iterable[str], help: str, **settings: Any) -> Decorator:
    """An option that takes one of some words, given as a list or separated by spaces."""
    words = values.split() if isinstance(values, str) else list(values)
    return typed(names, click.Choice(words), help, **settings)


def source_format(
    name: str, values: Iterable[str], same: Mapping[str, str], help: str, **settings: Any
) -> Decorator:
    """`--from`. It also takes the keys of `same`, which are other commands' words for its values."""
    return choice(
        f"--from {name}",
        [*values, *same],
        help,
        callback=lambda _context, _option, word: same.get(word, word),
        **settings,
    )


def number(names: str, help: str, minimum: int = 1, **settings: Any) -> Decorator:
    return value(names, "N", help, type=click.IntRange(minimum), **settings)


def value(names: str, metavar: str, help: str, **settings: Any) -> Decorator:
    return typed(names, settings.pop("type", None), help, metavar=metavar, **settings)


def flag(names: str, help: str) -> Decorator:
    return click.option(*names.split(), is_flag=True, help=help)


def standard(name: str, help: str) -> Decorator:
    """`--from`, for the file formats that a field has of its own."""
    return choice(f"--from {name}", "lines trec squad conll coco", help)


def agent(name: str, help: str, **settings: Any) -> Decorator:
    return value(f"--agent {name}", "[NAME=]COMMAND", help, **settings)


def output_format(*others: str) -> Decorator:
    return choice(
        "--format format_", ["text", "json", *others], "The output format.", default="text"
    )


def out_folder(help: str) -> Decorator:
    return click.option("--out", type=DIR, required=True, help=help)


def timeout(default: float, of: str) -> Decorator:
    seconds = click.FloatRange(0, min_open=True)
    return value("--timeout", "SECONDS", f"For {of}.", type=seconds, default=default)


def stack(*decorators: Decorator) -> Decorator:
    """Several options as one, listed in the given order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


version = click.version_option(__version__, message="croissant-tasks %(version)s")
catalog = click.option(
    "--catalog",
    envvar="CT_CATALOG",
    show_envvar=True,
    type=DIR,
    help="Your catalog's folder. The bundled catalog is always read too.",
)
format_and_catalog = stack(output_format(), catalog)
contract = click.option(
    "--contract", type=CONTRACT, help="The contract that you trust; by default the catalog's."
)
solution = click.option("--solution", type=SOLUTION, help="Use this one, not the contract's own.")
subtask = value("--subtask", "NAME", "Run this subtask of a problem.")
seed = number("--seed", "CT_SEED; by default the contract's, or 0.", minimum=0)
secret = value(
    "--secret secrets",
    "NAME",
    "Grant a variable that a stage or evaluator asks for.",
    multiple=True,
)
isolate = click.option("--isolate/--no-isolate", default=None, help="Require or skip bubblewrap.")
extract = value(
    "--extract",
    "STEP",
    "Takes the answer out of a prediction: first:REGEX, last:REGEX, remove:REGEX, number, boxed, "
    "choice, no-thinking, argmax or majority.",
    multiple=True,
)
unfolded = flag("--all whole", "Fold nothing away. JSON never does.")
agent_timeout = timeout(1800, "each attempt of an agent")
public_keys = typed(
    "--key keys", FILE, "Require a signature by one of these public keys.", multiple=True
)
on_conflict = choice(
    "--on-conflict",
    "refuse skip replace keep",
    "If an id exists with other content: add nothing, keep the old card, take the new, or keep both.",
    default="refuse",
)
title = value("--title", "TEXT", "The name at the top of each page.")
bundled = click.option(
    "--bundled/--no-bundled", default=True, help="Whether the pages show the bundled cards too."
)


def endpoint(whose: str, job: str, reply: str) -> Decorator:
    """Where a model is reached, and its caps. `pop_model` reads them."""
    return stack(
        value(
            "--model-url",
            "URL",
            f"The {whose}'s OpenAI-compatible endpoint. Its key is read from CT_MODEL_KEY.",
            envvar="CT_MODEL_URL",
            show_envvar=True,
        ),
        number("--max-tokens", f"For {job}.", default=500_000),
        number("--reply-tokens", f"For {reply}, with its reasoning.", default=8_000),
        timeout(1800, job),
    )


def pop_model(name: str, options: dict[str, Any]) -> api.Model | None:
    caps = {key: options.pop(key) for key in ("max_tokens", "reply_tokens", "timeout")}
    return api.Model(name, url, **caps) if (url := options.pop("model_url")) else None


def judge(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the `model` and `judgements` for an evaluator that has a judge."""

    @click.option("--judgements", type=FILE, help="The judge's judgements, if some were made.")
    @endpoint("judge", "all judgements", "each judgement")
    @wraps(command)
    def with_judge(**options: Any) -> None:
        model = pop_model("", options)  # The evaluator names it.
        command(model=model, **options)

    return with_judge


def parse_pairs(values: Sequence[str], option: str) -> dict[str, Any]:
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


def parse_agent(given: str, timeout: float) -> api.Agent:
    """From COMMAND or NAME=COMMAND."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", given, re.DOTALL)
    name, command = named.groups() if named else ("", given)
    return api.Agent(command, name, timeout=timeout)
