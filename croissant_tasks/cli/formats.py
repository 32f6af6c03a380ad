"""The commands that take from, and give to, other tools: import, export, embed, site and submit."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from ..formats import registry
from .completion import CARD, DIR, FILE, METRIC, PATH, TASK
from .options import (
    bundled_option,
    catalog_option,
    contract_option,
    folder_option,
    format_option,
    on_conflict_option,
    title_option,
)
from .output import ProgressBar, note, say, say_json


@click.command("import")
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--from", "from_", required=True, type=click.Choice(registry.READ), help="The files' format."
)
@click.option("--out", type=DIR, help="Write the cards here instead of into the catalog.")
@click.option("--system", metavar="NAME", help="The model, where the file names none.")
@click.option(
    "--task",
    type=TASK,
    help="File all scores under this task: one in the catalog, or a new one.",
)
@click.option("--dataset", metavar="NAME", help="The dataset, where the file names none.")
@click.option("--metric", type=METRIC, help="The metric, where the file names none.")
@click.option(
    "--unit", metavar="UNIT", help="percent, fraction or another, where the file states none."
)
@on_conflict_option
@format_option()
@catalog_option
def import_(paths: tuple[str, ...], from_: str, format_: str, **options: Any) -> None:
    """Make cards of other tools' results and task definitions.

    \b
    Example: ct import results.csv --from csv --catalog results
    """
    done = api.import_files(paths, from_, progress=ProgressBar(), **options)
    if format_ == "json":
        say_json(done.to_dict())
        return
    for text in done.notes:
        note(text)
    say(
        f"Imported {done.scores:,} scores and added {len(done.cards):,} cards; {done.known:,} "
        "scores were repeats or already there."
    )


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CARD...")
@click.option(
    "--to",
    required=True,
    type=click.Choice([*registry.WRITTEN, "zip", "ro-crate"]),
    help="The format. zip and ro-crate pack one whole run.",
)
@click.option(
    "--out", type=PATH, help="The file or folder to write; by default, one file is printed."
)
@click.option("--system", metavar="NAME", help="Only this system's scores.")
@format_option()
@catalog_option
def export(cards: tuple[str, ...], to: str, out: str | None, format_: str, **options: Any) -> None:
    """Write scores in another tool's format, or pack a run. Give cards, runs or a task.

    \b
    Example: ct export mmlu --system "Llama 3 8B" --to hf-model-index
    """
    packs = to not in registry.WRITTEN
    if (packs or to in registry.FOLDERS) and not out:
        raise click.UsageError(f"--to {to} needs --out.")
    if packs and cards[1:]:
        raise click.UsageError(f"--to {to} packs one run.")
    if packs and out:
        files, notes = {str(api.export_run(cards[0], out, to=to)): ""}, tuple[str, ...]()
    else:
        done = api.export_scores(cards, out, to=to, **options)
        files, notes = dict(done.files), done.notes
    if format_ == "json":
        say_json({"files": files, "notes": notes})
        return
    for text in notes:
        note(text)
    for name, text in files.items():
        say(f"Wrote {name}.") if out else sys.stdout.write(text)


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CARD...")
@click.option(
    "--into", required=True, type=FILE, help="A Croissant file, a README.md or an HTML page."
)
@click.option("--system", metavar="NAME", help="For a README: only this system's scores.")
@format_option()
@catalog_option
def embed(cards: tuple[str, ...], into: str, format_: str, **options: Any) -> None:
    """Put cards into a Croissant file, a README or a web page.

    \b
    Example: ct embed contract.jsonld --into croissant.json
    """
    done = api.embed(cards, into, **options)
    if format_ == "json":
        say_json(done.to_dict())
        return
    for text in done.notes:
        note(text)
    say(f"{'Embedded in' if done.changed else 'Already in'} {into}: {', '.join(done.cards)}.")


@click.command()
@folder_option("The folder to write.")
@title_option
@bundled_option
@format_option()
@catalog_option
def site(out: str, format_: str, **options: Any) -> None:
    """Write a catalog's explorer as a static site.

    \b
    Example: ct site --out site --catalog results
    """
    done = api.write_site(out, progress=ProgressBar(), **options)
    if format_ == "json":
        say_json(done.to_dict())
    else:
        say(f"Wrote {done.files:,} files. Open {done.folder / 'index.html'}.")


@click.command()
@click.argument("run", type=PATH)
@click.option("--out", type=FILE, help="The zip file to write; by default beside the run.")
@click.option("--key", type=FILE, help="A private key to sign the run with.")
@contract_option
@format_option()
@catalog_option
def submit(run: str, out: str | None, format_: str, **options: Any) -> None:
    """Pack a verified run for a catalog's owner. It sends nothing.

    \b
    Example: ct submit runs/qda --key lab.key
    """
    done = api.submit(run, out, **options)
    if format_ == "json":
        say_json(done.to_dict())
    else:
        signed = f", signed with key {done.signer[:12]}" if done.signer else ""
        say(
            f'Wrote {done.path} ({done.verdict.verdict}{signed}). The owner adds it with "ct catalog add".'
        )
