"""`ct cache`: the commands that fill, list and prune the cache of pinned files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

import croissant_tasks as api

from ..base.messages import plural
from ..base.units import show_size
from . import options as opt
from .completion import PATH
from .output import ProgressBar, note, say, say_json, say_table


@click.group("cache")
def group() -> None:
    """Keep the files that cards name by address and hash.

    \b
    Example: ct cache add downloads/
    """


@group.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@opt.output_format()
def add(paths: tuple[str, ...], format_: str) -> None:
    """Copy in files, folders and the members of archives, so that they need no download.

    \b
    Example: ct cache add test.jsonl outputs.tar.xz
    """
    cache = api.Cache(progress=ProgressBar(), log=note)
    _report(format_, "added", cache.add(paths), f"Added {{}} to {cache.folder}.", cache)


@group.command("list")
@opt.output_format()
def list_(format_: str) -> None:
    """List the cached files.

    \b
    Example: ct cache list --format json
    """
    cache = api.Cache(progress=ProgressBar())
    files = cache.files()
    if format_ == "text":
        _say_files(files)
    _report(format_, "files", files, "{} in the cache.", cache)


@group.command()
@opt.number("--unused-days", "Also remove downloads that were not used for N days.", minimum=0)
@opt.flag("--all all_", "Also remove every download.")
@opt.flag("--added", "With either of those, also remove files that were added by hand.")
@opt.flag("--dry-run", "Only list what would be removed.")
@opt.output_format()
def prune(unused_days: int | None, all_: bool, added: bool, dry_run: bool, format_: str) -> None:
    """Check every file, and remove damaged ones and unfinished downloads.

    \b
    Example: ct cache prune --unused-days 90 --dry-run
    """
    if all_ and unused_days is not None:
        raise click.UsageError("Give --all or --unused-days, not both.")
    unused_days = 0 if all_ else unused_days
    if added and unused_days is None:
        raise click.UsageError("--added needs --all or --unused-days.")
    cache = api.Cache(progress=ProgressBar())
    removed = cache.prune(unused_days=unused_days, added=added, dry_run=dry_run)
    if format_ == "text":
        _say_files(removed)
    line = "Would remove {}." if dry_run else "Removed {}."
    _report(format_, "removed", removed, line, cache, dryRun=dry_run)
    if unused_days is None:
        note("To remove sound files too, give --unused-days N or --all.")
    elif not added and (kept := [file for file in cache.files() if file.state == "added"]):
        note(f"Kept what was added by hand: {_amount(kept)}. To remove that too, give --added.")


def _report(
    format_: str, key: str, files: Sequence[Any], line: str, cache: api.Cache, **more: Any
) -> None:
    if format_ == "json":
        say_json({"folder": str(cache.folder), key: [file.to_dict() for file in files], **more})
    else:
        say(line.replace("{}", _amount(files), 1))


def _amount(files: Sequence[Any]) -> str:
    return f"{plural(len(files), 'file')} ({show_size(sum(file.size for file in files))})"


def _say_files(files: Sequence[Any]) -> None:
    rows = [(f.sha256[:12], show_size(f.size), f.state, f.used[:10], f.name or "") for f in files]
    if rows:
        say_table(("SHA-256", "Size", "State", "Last used", "Name"), rows, right=(1,))
