"""`ct catalog`: the commands that change, release and serve a catalog."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import croissant_tasks as api

from ..base.messages import plural
from . import options as opt
from .completion import CARD, DIR, PATH
from .output import ProgressBar, note, say, say_json, say_result, say_table

_run_evaluators = opt.flag(
    "--run-evaluators", "Replay runs whose evaluator runs code: a command, or code tests."
)


def with_catalog(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its `catalog`, in a folder or on a server."""

    @opt.catalog
    @opt.value("--endpoint", "URL", "A SPARQL 1.1 server to query, or to publish to.")
    @opt.value("--update-endpoint", "URL", "Where that server takes updates, if elsewhere.")
    @opt.value("--endpoint-graph", "URI", "The server's graph that holds the catalog.")
    @wraps(command)
    def opened(catalog: str | None, **options: Any) -> None:
        keys = ("endpoint", "update_endpoint", "endpoint_graph")
        remote = {key: value for key in keys if (value := options.pop(key))}
        command(catalog=api.Catalog(catalog, progress=ProgressBar(), **remote), **options)

    return opened


@click.group("catalog")
def group() -> None:
    """Keep cards and verified runs, and query them.

    \b
    Example: ct catalog leaderboard mmlu --reported
    """


@group.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@opt.on_conflict
@_run_evaluators
@opt.flag("--keep-failed", "Also keep incomplete runs, without a score.")
@opt.public_keys
@opt.output_format()
@with_catalog
def add(paths: tuple[str, ...], format_: str, catalog: api.Catalog, **options: Any) -> None:
    """Check and add cards, runs and submissions. Makes the catalog if needed.

    \b
    Example: ct catalog add contract.jsonld runs/first --catalog results
    """
    outcome = catalog.add(paths, **options)
    if format_ == "json":
        say_json(outcome)
        return
    for conflict in outcome.conflicts:
        note(f"conflict ({options['on_conflict']}): {conflict}")
    say(f"Added {len(outcome.added):,}; {len(outcome.unchanged):,} already there.")
    if outcome.warnings:
        note(f'"ct check" has warnings on these cards ({outcome.warnings:,}).')


@group.command()
@click.argument("names", type=CARD, nargs=-1, required=True, metavar="CARD...")
@opt.output_format()
@with_catalog
def remove(names: tuple[str, ...], format_: str, catalog: api.Catalog) -> None:
    """Remove cards and runs, by id, name or path.

    \b
    Example: ct catalog remove my-contract --catalog results
    """
    removed = catalog.remove(names)
    say_result(format_, {"removed": removed}, *(f"Removed {name}" for name in removed))


@group.command()
@click.option("--out", type=DIR, help="The folder for the release.")
@opt.choice("--to", "nquads trig jsonld", "Only this format.", multiple=True)
@opt.output_format()
@with_catalog
def export(out: str | None, to: tuple[str, ...], format_: str, catalog: api.Catalog) -> None:
    """Write a release with a SHA-256 index, or publish to a server.

    \b
    Example: ct catalog export --out release --catalog results
    """
    if not out and not catalog.endpoint:
        raise click.UsageError("Give --out DIR for a release, or --endpoint URL to publish.")
    found: dict[str, Any] = {}
    if out:
        release = catalog.export(out, to=to) if to else catalog.export(out)
        found = release.to_dict()
        if format_ == "text":
            _say_counts(release, format_)
    if catalog.endpoint:
        found["sent"] = catalog.publish()
        if format_ == "text":
            say(f"Published: {plural(found['sent'], 'card')} had to be sent.")
    if format_ == "json":
        say_json(found)


@group.command()
@click.argument("folder", type=DIR, required=False, metavar="[RELEASE]")
@_run_evaluators
@opt.format_and_catalog
def verify(folder: str | None, run_evaluators: bool, format_: str, catalog: str | None) -> None:
    """Check a release, or a whole catalog, and print its counts. A catalog's runs are replayed.

    \b
    Example: ct catalog verify release
    """
    opened = api.Catalog(folder or catalog, progress=ProgressBar())
    found = opened.verify(run_evaluators=run_evaluators)
    _say_counts(found, format_)
    if format_ == "text":
        say("All holds." if found.passed else f"Faults: {len(found.faults):,}.", bold=True)
    sys.exit(0 if found.passed else 1)


def _say_counts(found: Any, format_: str) -> None:
    if format_ == "json":
        say_json(found)
        return
    if found.counts:
        rows = ([f"{n:,}", name.replace("Scores", " scores")] for name, n in found.counts.items())
        say_table(["count", "of"], rows, right=(0,))
    for fault in found.faults:
        say(fault, fg="red")


@group.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    help="0 takes any free one.",
)
@opt.timeout(10, "each query")
@opt.value(
    "--cors",
    "[ORIGIN]",
    "Let the pages of this origin read the replies; without ORIGIN, of any.",
    multiple=True,
    is_flag=False,
    flag_value="*",
)
@opt.title
@opt.bundled
@opt.catalog
def serve(**options: Any) -> None:
    """Serve the explorer and a read-only SPARQL endpoint, /sparql.

    \b
    Example: ct catalog serve --catalog results
    """
    api.serve(ready=lambda url: note(f"Serving {url} and {url}sparql"), **options)
