"""`ct-shacl`, which loads as little as it can: authors run it on every save."""

from __future__ import annotations

import os
import sys
from typing import Any

import click

import croissant_tasks as api

from . import options as opt
from .completion import CARD, CODE, FILE
from .group import Commands
from .output import say_json, wants_colour

_profile_option = opt.choice(
    "--profile",
    "core complete frozen",
    "core: well formed. complete: reproducible by others. frozen: also pinned.",
    default="core",
)


@click.group(cls=Commands)
@opt.version
def ct_shacl() -> None:
    """Check Croissant Tasks cards.

    \b
    Example: ct-shacl check cards/
    """


@ct_shacl.command()
@click.argument("paths", type=CARD, nargs=-1, required=True, metavar="PATH...")
@_profile_option
@opt.output_format("sarif", "turtle")
@opt.typed("--shapes", FILE, "More SHACL rules, in Turtle.", multiple=True)
@opt.choice("--engine", "auto pyshacl", "pyshacl is the slower reference engine.", default="auto")
@opt.flag("--strict", "Fail on warnings too.")
@opt.flag("--fix", "Apply the safe fixes to the files.")
@opt.typed("--ignore", CODE, "Leave out the findings with this code.", multiple=True)
@opt.number("--jobs", "Processes to use; by default one per core.")
@opt.catalog
def check(paths: tuple[str, ...], format_: str, **options: Any) -> None:
    """Check cards, and folders of them.

    \b
    Example: ct-shacl check cards/ --profile complete
    """
    cards = [_as_card(given, options["catalog"]) for given in paths]
    report = api.check_cards(cards, use_settings=True, **options)
    click.echo(api.render_report(report, format_, colour=wants_colour(sys.stdout)))
    sys.exit(0 if report.conforms else 1)


def _as_card(given: str, catalog: str | None) -> api.Card | str:
    """A solution in a score table has no file, so its card is checked in memory."""
    if os.path.exists(given) or "#" in given:
        return given
    card = api.load_card(given, catalog=catalog)
    return given if card.path else card


@ct_shacl.command()
@click.argument("code", type=CODE, required=False)
def explain(code: str | None) -> None:
    """Say what a finding's code means, or list the codes.

    \b
    Example: ct-shacl explain unknown-term
    """
    text = api.explain(code)
    click.echo(click.wrap_text(text, 88, preserve_paragraphs=True) if code else text)


@ct_shacl.command()
@_profile_option
def shapes(profile: Any) -> None:
    """Print a profile's SHACL shapes, for any other engine.

    \b
    Example: ct-shacl shapes --profile complete > complete.ttl
    """
    click.echo(api.profile_shapes(profile))


@ct_shacl.command()
def schema() -> None:
    """Print a JSON Schema that gives editors completion.

    \b
    Example: ct-shacl schema > card.schema.json
    """
    say_json(api.json_schema())
