"""Commands that write, read, pin and compare cards."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from . import options as opt
from .completion import CARD, FILE, METRIC, PATH
from .output import note, say, say_json, say_result

_DRAWINGS = ("mermaid", "svg")


@click.command()
@click.argument(
    "kind", type=click.Choice(["dataset", "problem", "solution", "evaluator", "contract"])
)
@click.argument("data", type=CARD, required=False, metavar="[DATASET]")
@click.option("--out", type=FILE, help="Where to write the card; by default it is printed.")
@opt.value("--id", "URI", "The card's id: a URI that you control.")
@opt.value("--name", "NAME", "The card's name.")
@opt.value("--description", "TEXT", "What the card is about.")
@opt.value("--license", "ID", "Such as CC-BY-4.0.")
@click.option(
    "--dataset",
    type=CARD,
    metavar="PATH",
    help="For a dataset, a table or a folder of media. For a problem, a Croissant file or its URL.",
)
@opt.value("--columns", "A,B,…", "For a table with no header: the names of its columns.")
@opt.standard("format", "For a dataset: the file's format, if it is not a table.")
@opt.value("--record-set", "ID", "The record set to score; by default the widest.")
@opt.value("--truth", "FIELD", "The field that holds the right answer.")
@opt.value("--split", "NAME", "The split to score; by default test, or else validation.")
@opt.value("--train-split", "NAME", "The split to train on; by default train.")
@click.option(
    "--train-rows", type=int, metavar="N", help="Train on the first N rows, and score the rest."
)
@opt.flag("--hold-out", "For a problem: solutions get the scored records without their truth.")
@click.option("--metric", type=METRIC, help="By default accuracy, or rmse for a Float.")
@opt.extract
@click.option("--task", type=CARD, help="Its problem; for a solution, also a contract.")
@opt.flag("--reproduces", "For a solution: it implements the method of the --task contract.")
@click.option(
    "--solution", type=CARD, help="For a contract: the solution that it claims a score for."
)
@opt.value(
    "--outputs --predictions outputs",
    "PATH",
    "For a contract: the claim's own outputs, or their address.",
)
@opt.value(
    "--model models",
    "[NAME=]SOURCE",
    "A model: a hub's ORG/NAME, a path or an address. A contract takes its claim.",
    multiple=True,
)
@opt.value("--claim", "WORDS", 'Which claim in the model\'s card, such as "sst2 validation".')
@opt.format_and_catalog
def new(kind: str, data: str | None, out: str | None, format_: str, **options: Any) -> None:
    """Start a card. DATASET is short for --dataset.

    \b
    Example: ct new problem --dataset metadata.json --truth label --out problem.jsonld
    """
    if data and options["dataset"]:
        raise click.UsageError(f'Both "{data}" and --dataset name a dataset. Give one.')
    options["dataset"] = data or options["dataset"]
    card = api.new_card(kind, out, **options)
    if format_ == "json":
        say_json({"kind": kind, "id": card.id, "path": out, "card": card.to_dict()})
    elif out:
        note(f'Wrote {out}. "ct check {out}" lists what is left to fill in.')
    else:
        click.echo(card.source.text, nl=False)


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...")
@opt.flag("--inline", "Put the context inline, for tools that would fetch it.")
@opt.flag("--check", "Change nothing, and exit 1 if a file would change.")
@opt.output_format()
def fmt(paths: tuple[str, ...], inline: bool, check: bool, format_: str) -> None:
    """Lay cards out in the standard way, keeping their meaning.

    \b
    Example: ct fmt cards/
    """
    done = api.format_cards(paths, inline=inline, check=check)
    verb = "Would format" if check else "Formatted"
    say_result(format_, done, *(f"{verb} {path}" for path in done.changed))
    if format_ == "text":
        for error in done.errors:
            note(f"error: {error}")
    sys.exit(1 if done.errors or (check and done.changed) else 0)


@click.command()
@click.argument("card", type=CARD)
@click.option(
    "--graph",
    type=click.Choice(_DRAWINGS),
    is_flag=False,
    flag_value="mermaid",
    help="Draw its plan instead, as --format mermaid or svg does.",
)
@opt.output_format(*_DRAWINGS)
@opt.catalog
def show(card: str, graph: str | None, format_: str, catalog: str | None) -> None:
    """Summarise a card, or a run.

    \b
    Example: ct show wine-qda
    """
    if graph or format_ in _DRAWINGS:
        click.echo(api.draw_plan(card, graph or format_, catalog=catalog))
        return
    summary = api.summarise(card, catalog=catalog)
    if format_ == "json":
        say_json(summary)
        return
    kind = f"frozen {summary['kind']}" if summary["frozen"] else summary["kind"]
    say(f"{summary['name'] or card} ({kind})", bold=True)
    facts = {"id": [summary["id"] or "none"], **summary["facts"], "hash": [summary["hash"]]}
    if summary["lacks"]:
        facts["lacks"] = [", ".join(summary["lacks"])]
    if summary["errors"]:
        facts["errors"] = [f'{summary["errors"]}; see "ct check"']
    for heading, lines in facts.items():
        for number, line in enumerate(lines):
            say(f"  {'' if number else heading:<14}{' '.join(line.split())}")


@click.command()
@click.argument("card", type=CARD)
@click.option("--out", type=PATH, help="Where to write it; by default over the card.")
@opt.value("--amend", "REASON", "Make a new contract from an edited frozen one.")
@opt.value("--id", "URI", "The amendment's id; by default the old one with -v2.")
@opt.flag("--hide-reference", "Also write a version for implementers, to --out.")
@opt.flag("--hide-truth", "Make a competition, and write the folder to publish to --out.")
@opt.flag("--reveal", "Make a hidden reference public.")
@opt.format_and_catalog
def freeze(card: str, format_: str, **options: Any) -> None:
    """Pin a contract's data, code and evaluator under one hash.

    \b
    Example: ct freeze contract.jsonld
    """
    frozen = api.freeze(card, **options)
    if format_ == "json":
        say_json(frozen)
        return
    say(f"{frozen.contract.path} is frozen: {frozen.contract.hash}")
    if frozen.hidden and options["hide_truth"]:
        say(
            f"Publish the folder {frozen.hidden.folder}. Keep the contract and its data to yourself."
        )
    elif frozen.hidden:
        warning = "Keep the other to yourself: it holds the salt."
        say(f"{frozen.hidden.path} is for implementers. {warning}")
    for line in frozen.notes:
        note(line)


@click.command()
@click.argument("before", type=CARD)
@click.argument("after", type=CARD)
@opt.format_and_catalog
def diff(before: str, after: str, format_: str, catalog: str | None) -> None:
    """Test whether one run beats another, or compare two cards by meaning.

    It also lists whatever else differs between them, and exits 1 if anything does.

    \b
    Example: ct diff runs/qda runs/lda
    """
    found = api.diff(before, after, catalog=catalog)
    if format_ == "json":
        say_json(found)
    else:
        from .comparison import say_comparison

        say_comparison(found)
    sys.exit(0 if found.same else 1)
