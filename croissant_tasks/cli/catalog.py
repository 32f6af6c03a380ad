"""`ct catalog`."""

from __future__ import annotations

import click

import croissant_tasks as api

from .shell import catalog_option, format_option, say, say_json, say_table


@click.group()
def catalog() -> None:
    """Keep cards and verified runs, and ask about them."""


@catalog.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@format_option()
@catalog_option
def add(paths: tuple[str, ...], format_: str, catalog: str | None) -> None:
    """Check and add cards, folders of cards and runs. Makes the catalog if needed.

    Example: ct catalog add contract.jsonld runs/first --catalog results
    """
    outcome = api.Catalog(catalog).add(paths)
    if format_ == "json":
        say_json(outcome.to_dict())
    else:
        say(f"Added {len(outcome.added):,}; {len(outcome.unchanged):,} already there.")


@catalog.command()
@click.argument("sparql")
@format_option()
@catalog_option
def query(sparql: str, format_: str, catalog: str | None) -> None:
    """Answer SPARQL text, a file of it, or a saved query's name.

    Example: ct catalog query 'SELECT ?name { ?c a ct:Contract ; sc:name ?name }'
    """
    answer = api.Catalog(catalog).query(sparql)
    if format_ == "json":
        say_json(answer.to_dict())
    elif "boolean" in answer.results:
        say(str(answer.results["boolean"]).lower())
    else:
        names = answer.results["head"]["vars"]
        say_table(names, ([row.get(name, "") for name in names] for row in answer.rows))


@catalog.command()
@click.argument("task", required=False)
@format_option()
@catalog_option
def leaderboard(task: str | None, format_: str, catalog: str | None) -> None:
    """Rank the verified scores of a task, or of every task.

    Example: ct catalog leaderboard wine-cultivar --catalog results
    """
    boards = api.Catalog(catalog).leaderboard(task)
    if format_ == "json":
        say_json({"boards": [board.to_dict() for board in boards]})
        return
    for board in boards:
        say(board.name, bold=True)
        rows = ([str(e.rank), e.system, f"{e.value:.6g}", e.verdict] for e in board.entries)
        say_table(["rank", "system", board.metric, "verdict"], rows, right=(0, 2))
    if not boards:
        say("There are no verified scores yet.")
