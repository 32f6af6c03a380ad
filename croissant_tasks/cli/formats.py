"""The commands that exchange cards with other tools: import, export, embed, site and submit."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from ..base.messages import plural
from ..formats import registry
from . import options as opt
from .completion import CARD, DIR, FILE, METRIC, PATH, TASK
from .output import ProgressBar, say_result


@click.command("import")
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@opt.source_format("from_", registry.READ, opt.LOG_FORMATS, "The files' format.", required=True)
@click.option("--out", type=DIR, help="Write the cards here instead of into the catalog.")
@opt.value("--system", "NAME", "The model, where the file names none.")
@click.option(
    "--task", type=TASK, help="File all scores under this task: one in the catalog, or a new one."
)
@opt.value("--dataset", "NAME", "The dataset, where the file names none.")
@click.option("--metric", type=METRIC, help="The metric, where the file names none.")
@opt.value("--unit", "UNIT", "percent, fraction or another, where the file states none.")
@opt.typed(
    "--only-metric only_metrics",
    METRIC,
    "Keep only this metric's scores. * stands for any text.",
    multiple=True,
)
@opt.flag("--skip-bad", "Import the good files, and list the bad ones.")
@opt.on_conflict
@opt.format_and_catalog
def import_(paths: tuple[str, ...], from_: str, format_: str, **options: Any) -> None:
    """Make cards from other tools' results and task definitions.

    \b
    Example: ct import results.csv --from csv --catalog results
    """
    done = api.import_files(paths, from_, progress=ProgressBar(), **options)
    added = f"Imported {plural(done.scores, 'score')} and added {plural(len(done.cards), 'card')}"
    known = f"{plural(done.known, 'score was a repeat', 'scores were repeats')} or already there."
    taken = done.files - len(done.skipped) - len(done.unused)
    files = (
        f"Took {taken:,} of {plural(done.files, 'file')} ({len(done.skipped):,} bad, "
        f"{len(done.unused):,} with nothing to import). --format json lists the others."
    )
    counts = [files] if taken < done.files else []
    say_result(format_, done, f"{added}; {known}", *counts, notes=done.notes)


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CARD...")
@opt.choice(
    "--to",
    [*registry.WRITTEN, "zip", "ro-crate"],
    "The format. zip and ro-crate pack one whole run.",
    required=True,
)
@click.option(
    "--out", type=PATH, help="The file or folder to write; by default, one file is printed."
)
@opt.value("--system", "NAME", "Only this system's scores.")
@opt.format_and_catalog
def export(cards: tuple[str, ...], to: str, out: str | None, format_: str, **options: Any) -> None:
    """Write scores in another tool's format, or pack a run. Give cards, runs or a task.

    \b
    Example: ct export mmlu --system "Llama 3 8B" --to hf-model-index
    """
    packs = to not in registry.WRITTEN
    if (packs or to in registry.FOLDERS) and not out:
        raise click.UsageError(f"--to {to} needs --out.")
    if packs and len(cards) > 1:
        raise click.UsageError(f"--to {to} packs one run.")
    if packs and out:
        files, notes = {str(api.export_run(cards[0], out, to=to)): ""}, tuple[str, ...]()
    else:
        done = api.export_scores(cards, out, to=to, **options)
        files, notes = dict(done.files), done.notes
    wrote = [f"Wrote {name}." for name in files] if out else []
    say_result(format_, {"files": files, "notes": notes}, *wrote, notes=notes)
    if format_ == "text" and not out:
        sys.stdout.writelines(files.values())


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CARD...")
@click.option(
    "--into", required=True, type=FILE, help="A Croissant file, a README.md or an HTML page."
)
@opt.value("--system", "NAME", "For a README: only this system's scores.")
@opt.format_and_catalog
def embed(cards: tuple[str, ...], into: str, format_: str, **options: Any) -> None:
    """Put cards into a Croissant file, a README or a web page.

    \b
    Example: ct embed contract.jsonld --into croissant.json
    """
    done = api.embed(cards, into, **options)
    state = "Embedded in" if done.changed else "Already in"
    say_result(format_, done, f"{state} {into}: {', '.join(done.cards)}.", notes=done.notes)


@click.command()
@opt.out_folder("The folder to write.")
@opt.title
@opt.bundled
@opt.format_and_catalog
def site(out: str, format_: str, **options: Any) -> None:
    """Write a catalog's explorer as a static site.

    \b
    Example: ct site --out site --catalog results
    """
    done = api.write_site(out, progress=ProgressBar(), **options)
    say_result(
        format_, done, f"Wrote {plural(done.files, 'file')}. Open {done.folder / 'index.html'}."
    )


@click.command()
@click.argument("run", type=PATH)
@click.option("--out", type=FILE, help="The zip file to write; by default beside the run.")
@click.option("--key", type=FILE, help="A private key to sign the run with.")
@opt.value("--name", "NAME", "Who sends it, as boards will show. Needs --key.")
@opt.value("--system", "NAME", "What made a competition's predictions; by default --name.")
@opt.contract
@opt.format_and_catalog
def submit(run: str, out: str | None, format_: str, **options: Any) -> None:
    """Pack a verified run for a catalog's owner. It sends nothing.

    For a competition, RUN is a file of predictions, and --contract is the published folder.

    \b
    Example: ct submit runs/qda --key lab.key
    """
    done = api.submit(run, out, **options)
    signed = f", signed with key {done.signer[:12]}" if done.signer else ""
    state = done.verdict.verdict if done.verdict.score else "its form is right"
    wrote = f"Wrote {done.path} ({state}{signed})."
    say_result(format_, done, f'{wrote} The owner adds it with "ct catalog add".')
