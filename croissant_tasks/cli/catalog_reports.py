"""`ct catalog`: the commands that query a catalog."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import croissant_tasks as api

from ..base.messages import plural
from . import options as opt
from .catalog import with_catalog
from .completion import CARD, CONTRACT, METRIC, QUERY, TASK
from .output import note, say, say_json, say_table

if TYPE_CHECKING:
    from ..catalog.reports.board import Board

_SUBTASK_COLUMNS = 4


@click.command()
@click.argument("query", type=QUERY, required=False)
@opt.value("--param", "NAME=VALUE", "A value for $NAME in the query.", multiple=True)
@opt.timeout(30, "the query")
@opt.output_format("csv", "turtle")
@with_catalog
def query(
    query: str | None, param: tuple[str, ...], timeout: float, format_: str, catalog: api.Catalog
) -> None:
    """Run a SPARQL query: text, a file, or a saved query's name. With none, list the saved ones.

    \b
    Example: ct catalog query scores-of-task --param task=mmlu
    """
    if query is None:
        _list_saved(catalog, format_)
        return
    answer = catalog.query(query, opt.parse_pairs(param, "--param"), timeout=timeout)
    for warning in answer.notes:
        note(f"warning: {warning}")
    if format_ == "json":
        say_json(answer)
    elif format_ == "csv":
        sys.stdout.write(answer.to_csv())
    elif format_ == "turtle" or answer.triples is not None:
        for line in answer.to_turtle().removesuffix("\n").split("\n"):
            say(line)
    elif answer.boolean is not None:
        say(str(answer.boolean).lower())
    else:
        names = answer.columns
        say_table(names, ([row.get(name, "") for name in names] for row in answer.rows))


def _list_saved(catalog: api.Catalog, format_: str) -> None:
    saved = [
        (q.name, [p.name for p in q.parameters], q.description) for q in catalog.saved_queries()
    ]
    if format_ == "json":
        queries = [{"name": n, "parameters": p, "description": d} for n, p, d in saved]
        say_json({"queries": queries})
    else:
        rows = ([name, ", ".join(names), about] for name, names, about in saved)
        say_table(["name", "parameters", "answers"], rows)


@click.command("list")
@opt.choice(
    "--kind",
    "task contract dataset evaluator solution artifact run system benchmark",
    "What to list.",
    default="task",
)
@opt.value("--search", "TEXT", "Part of the name, id or description.")
@opt.value("--paper", "TEXT", "Part of a citation.")
@opt.value("--domain", "TEXT", "Part of a keyword.")
@click.option("--metric", type=METRIC, help="A metric, under any of its names.")
@opt.value("--dataset", "TEXT", "Part of a dataset's name or id.")
@opt.choice("--scale", "paper bounded", "The scale of its contracts.")
@opt.choice(
    "--status",
    "reported replayed reproduced independent disputed verified differs incomplete",
    "A claim's standing, or a run's verdict.",
)
@opt.output_format()
@with_catalog
def list_(kind: str, format_: str, catalog: api.Catalog, **filters: str | None) -> None:
    """List tasks, contracts or other cards.

    \b
    Example: ct catalog list --domain reasoning --metric accuracy
    """
    found = catalog.list(kind, **filters)
    if format_ == "json":
        say_json({"items": [item.to_dict() for item in found]})
    elif found and kind in ("system", "benchmark"):
        say_table(["name", "other names"], ([f.name, f.description or ""] for f in found))
    elif found:
        header = ["name", "status", "scores", "metrics", "id"]
        rows = [
            [f.name, f.status or "", f"{f.scores:,}", _first_few(f.metrics), f.id] for f in found
        ]
        if kind != "task":
            for row in (header, *rows):
                del row[2]  # Only tasks have a count of scores.
        say_table(header, rows, right=(2,) if kind == "task" else ())
    else:
        say(f"No {kind} matches.")


def _first_few(names: tuple[str, ...]) -> str:
    return ", ".join(names[:3]) + (f" +{len(names) - 3}" if len(names) > 3 else "")


@click.command()
@click.argument("task", type=TASK, required=False)
@opt.flag("--reported", "Also rank the scores that nobody has verified.")
@click.option("--metric", type=METRIC, help="Only this metric, in place of the headline one.")
@opt.value("--subset", "NAME", "Only this subset of the dataset.")
@opt.value("--split", "NAME", "Only this split.")
@opt.number("--shots", "Only this number of few-shot examples.", minimum=0)
@opt.flag("--join-revisions", "Let a suite's average draw on all of a model's revisions.")
@opt.unfolded
@opt.number("--top", "Only the best N ranks.")
@click.option(
    "--lower-is-better/--higher-is-better",
    default=None,
    help="The direction, where no card gives it.",
)
@opt.output_format()
@with_catalog
def leaderboard(
    task: str | None, whole: bool, format_: str, catalog: api.Catalog, **options: Any
) -> None:
    """Rank scores where they can be compared. TASK is a task, benchmark or suite; by default, all.

    \b
    Example: ct catalog leaderboard mmlu --reported
    """
    boards = catalog.leaderboard(task, fold=format_ == "text" and not whole, **options)
    if format_ == "json":
        say_json({"boards": [board.to_dict() for board in boards]})
        return
    from ..catalog.reports.board import with_short_commits

    for number, board in enumerate(with_short_commits(boards)):
        if number:
            say()
        say(board.title, bold=True)
        if board.setting:
            say(board.shown_setting, dim=True)
        if board.apart:
            say(f"Not comparable with the first board: {board.apart}.")
        _say_entries(board)
        if whole or not board.members:
            _say_subtasks(board)
        for text in (*board.notes, *_advice(board)):
            say(text, dim=True)
    if not boards and options["reported"]:
        say("There are no such scores.")
    elif not boards:
        say("There are no verified scores yet. Pass --reported for the others.")
    if boards.folded:
        say()
        say(boards.folded)


def _advice(board: Board) -> Iterator[str]:
    if board.lower_is_better is None and any(e.value is not None for e in board.entries):
        yield "Pass --lower-is-better or --higher-is-better. Until then, the list is not cut."
    if board.can_join_revisions:
        yield "Pass --join-revisions to rank them."


def _say_entries(board: Board) -> None:
    header = ["rank", "system", "score", "±", "status", "vs best"][: 5 + board.is_tested]
    has_senders = any(entry.sender for entry in board.entries)
    header += ["sent by"] * has_senders
    rows = [
        [str(e.rank or "-"), e.system, e.shown, e.shown_uncertainty, e.shown_status]
        + [e.shown_against_best] * board.is_tested
        + [e.sender or ""] * has_senders
        for e in board.entries
        if not e.lacks
    ]
    if rows or not board.members:
        say_table(header, rows, right=(0, 2))
    if lacking := [[entry.system, entry.text] for entry in board.entries if entry.lacks]:
        say_table(["not ranked", "why"], lacking)


def _say_subtasks(board: Board) -> None:
    entries, rows = board.by_subtask(_SUBTASK_COLUMNS)
    if rows:
        say()
        header = ["subtask", *(entry.heading for entry in entries)]
        say_table(header, rows, right=tuple(range(1, len(header))))
        if more := sum(bool(entry.subtasks) for entry in board.entries) - len(entries):
            say(
                f"--format json has the subtasks of {plural(more, 'more entry', 'more entries')}.",
                dim=True,
            )


@click.command()
@click.argument("contract", type=CONTRACT)
@opt.output_format()
@with_catalog
def standing(contract: str, format_: str, catalog: api.Catalog) -> None:
    """Show which runs confirm or dispute a contract's claim.

    \b
    Example: ct catalog standing wine-qda --catalog results
    """
    found = catalog.standing(contract)
    if format_ == "json":
        say_json(found)
        return
    say(f"{found.contract}: {found}", bold=True)
    groups = {
        "reproduced": found.reproduced,
        "differs": found.differing,
        "verified": found.replayed,
    }
    for verdict, runs in groups.items():
        for run in runs:
            is_replay = verdict == "verified" and run in found.made_elsewhere
            say(f"  {'replayed' if is_replay else verdict:<10}  {run}")
    for text in found.notes:
        say(text, dim=True)


@click.command()
@click.argument("card", type=CARD)
@opt.output_format("mermaid", "svg")
@with_catalog
def lineage(card: str, format_: str, catalog: api.Catalog) -> None:
    """Show what a card comes from, and which scores depend on it.

    \b
    Example: ct catalog lineage wine --catalog results
    """
    found = catalog.lineage(card)
    if format_ == "json":
        say_json(found)
        return
    for line in getattr(found, f"to_{format_}")().split("\n"):
        say(line)


@click.command()
@opt.output_format()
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
        subject = f"{conflict.subject}: " if conflict.kind == "id" else ""
        say(f"{conflict.kind}: {subject}{conflict.message}")
    if not found:
        say("There are no conflicts.")


COMMANDS = (list_, leaderboard, standing, lineage, conflicts, query)
