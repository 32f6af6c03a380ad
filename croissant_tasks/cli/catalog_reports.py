"""`ct catalog`: the commands that ask one."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from .catalog import with_catalog
from .completion import CARD, CONTRACT, METRIC, QUERY, TASK
from .options import format_option, pairs, timeout_option
from .output import note, say, say_json, say_table


@click.command()
@click.argument("query", type=QUERY, required=False)
@click.option(
    "--param", multiple=True, metavar="NAME=VALUE", help="A value for $NAME in the query."
)
@timeout_option(30, "the query")
@format_option("csv", "turtle")
@with_catalog
def query(
    query: str | None, param: tuple[str, ...], timeout: float, format_: str, catalog: api.Catalog
) -> None:
    """Answer SPARQL: text, a file, or a saved query's name. With none, list the saved ones.

    \b
    Example: ct catalog query scores-of-task --param task=mmlu
    """
    if query is None:
        saved = [
            (q.name, [p.name for p in q.parameters], q.description) for q in catalog.saved_queries()
        ]
        if format_ == "json":
            say_json(
                {
                    "queries": [
                        dict(zip(("name", "parameters", "description"), q, strict=True))
                        for q in saved
                    ]
                }
            )
        else:
            say_table(
                ["name", "parameters", "answers"],
                ([name, ", ".join(names), about] for name, names, about in saved),
            )
        return
    answer = catalog.query(query, pairs(param, "--param"), timeout=timeout)
    for warning in answer.notes:
        note(f"warning: {warning}")
    if format_ == "json":
        say_json(answer.to_dict())
    elif format_ == "csv":
        sys.stdout.write(answer.to_csv())
    elif format_ == "turtle" or answer.triples is not None:
        for line in answer.to_turtle().splitlines():
            say(line)
    elif answer.boolean is not None:
        say(str(answer.boolean).lower())
    else:
        names = answer.columns
        say_table(names, ([row.get(name, "") for name in names] for row in answer.rows))


@click.command("list")
@click.option(
    "--kind",
    type=click.Choice(["task", "contract", "dataset", "evaluator", "solution", "artifact", "run"]),
    default="task",
    help="What to list; tasks by default.",
)
@click.option("--search", metavar="TEXT", help="Part of the name, id or description.")
@click.option("--paper", metavar="TEXT", help="Part of a citation.")
@click.option("--domain", metavar="TEXT", help="Part of a keyword.")
@click.option("--metric", type=METRIC, help="A metric, under any of its names.")
@click.option("--dataset", metavar="TEXT", help="Part of a dataset's name or id.")
@click.option("--scale", type=click.Choice(["paper", "bounded"]), help="Of its contracts.")
@click.option(
    "--status",
    type=click.Choice(
        "reported replayed reproduced independent disputed verified differs incomplete".split()
    ),
    help="A claim's standing, or a run's verdict.",
)
@format_option()
@with_catalog
def list_(kind: str, format_: str, catalog: api.Catalog, **filters: str | None) -> None:
    """List tasks, contracts or other cards.

    \b
    Example: ct catalog list --domain reasoning --metric accuracy
    """
    found = catalog.list(kind, **filters)
    if format_ == "json":
        say_json({"items": [item.to_dict() for item in found]})
    elif found:
        header = ["name", "status", "scores", "metrics", "id"]
        rows = [[f.name, f.status or "", f"{f.scores:,}", _some(f.metrics), f.id] for f in found]
        kept = [n for n in range(5) if n != 2 or kind == "task"]
        say_table(
            [header[n] for n in kept],
            ([row[n] for n in kept] for row in rows),
            (2,) if kind == "task" else (),
        )
    else:
        say(f"No {kind} matches.")


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:3]) + (f" +{len(names) - 3}" if names[3:] else "")


@click.command()
@click.argument("task", type=TASK, required=False)
@click.option("--reported", is_flag=True, help="Also rank the scores that nobody has verified.")
@click.option("--metric", type=METRIC, help="Only this metric.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the best N ranks.")
@click.option(
    "--lower-is-better/--higher-is-better",
    default=None,
    help="The direction, where no card gives it.",
)
@format_option()
@with_catalog
def leaderboard(task: str | None, format_: str, catalog: api.Catalog, **options: Any) -> None:
    """Rank scores where they can be compared. TASK includes its subtasks; by default, all tasks.

    \b
    Example: ct catalog leaderboard mmlu --reported
    """
    boards = catalog.leaderboard(task, **options)
    if format_ == "json":
        say_json({"boards": [board.to_dict() for board in boards]})
        return
    for number, board in enumerate(boards):
        direction = {True: ", lower is better", False: "", None: ", direction unknown"}[
            board.lower_is_better
        ]
        if number:
            say()
        say(
            f"{board.name}: {board.metric}{f' ({board.unit})' if board.unit else ''}{direction}",
            bold=True,
        )
        if board.setting:
            say(", ".join(f"{key}: {value}" for key, value in board.setting.items()), dim=True)
        if board.apart:
            say(f"Not comparable with the first board: {board.apart}.")
        rows = (
            [str(e.rank or "-"), e.system, e.shown, e.shown_uncertainty, e.shown_status]
            for e in board.entries
        )
        say_table(["rank", "system", "score", "±", "status"], rows, right=(0, 2))
        for text in board.notes:
            say(text, dim=True)
    if not boards:
        say(
            "There are no such scores."
            if options["reported"]
            else "There are no verified scores yet. Pass --reported for the others."
        )


@click.command()
@click.argument("contract", type=CONTRACT)
@format_option()
@with_catalog
def standing(contract: str, format_: str, catalog: api.Catalog) -> None:
    """Say how far a contract's claim has been borne out.

    \b
    Example: ct catalog standing wine-qda --catalog results
    """
    found = catalog.standing(contract)
    if format_ == "json":
        say_json(found.to_dict())
        return
    say(f"{found.contract}: {found}", bold=True)
    for verdict, runs in (
        ("reproduced", found.reproduced),
        ("differs", found.differing),
        ("verified", found.replayed),
    ):
        for run in runs:
            say(f"  {verdict:<10}  {run}")


@click.command()
@click.argument("card", type=CARD)
@format_option("mermaid", "svg")
@with_catalog
def lineage(card: str, format_: str, catalog: api.Catalog) -> None:
    """Show what a card comes from, and which scores rest on it.

    \b
    Example: ct catalog lineage wine --catalog results
    """
    found = catalog.lineage(card)
    if format_ == "json":
        say_json(found.to_dict())
        return
    for line in getattr(found, f"to_{format_}")().split("\n"):
        say(line)


@click.command()
@format_option()
@with_catalog
def conflicts(format_: str, catalog: api.Catalog) -> None:
    """List clashing ids, contradicting scores and disputed claims.

    \b
    Example: ct catalog conflicts --catalog results
    """
    found = catalog.conflicts()
    if format_ == "json":
        say_json({"conflicts": [conflict.to_dict() for conflict in found]})
        return
    for conflict in found:
        say(
            f"{conflict.kind}: {f'{conflict.subject}: ' if conflict.kind == 'id' else ''}{conflict.message}"
        )
    if not found:
        say("There are no conflicts.")


COMMANDS = (list_, leaderboard, standing, lineage, conflicts, query)
