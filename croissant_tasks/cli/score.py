"""`ct score`."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from .completion import CARD, FILE, METRIC
from .options import catalog_option, format_option, pairs
from .output import note, say, say_json

_ABSENT = click.Choice(["wrong", "skip", "error"])


@click.command()
@click.argument("card", type=CARD, required=False)
@click.option(
    "--predictions", required=True, type=FILE, help="CSV, TSV, JSON, JSON Lines or Parquet."
)
@click.option(
    "--references",
    type=FILE,
    help="The truth, if not in the card's data or the predictions' rows.",
)
@click.option("--metric", type=METRIC, help="Such as accuracy, f1, rmse or ndcg@10.")
@click.option("--id", "id_field", metavar="COL", help="The column that rows are joined on.")
@click.option("--truth", "truth_field", metavar="COL", help="The column of right answers.")
@click.option("--prediction", "prediction_field", metavar="COL", help="The column of predictions.")
@click.option("--param", multiple=True, metavar="NAME=VALUE", help="A parameter of the metric.")
@click.option(
    "--filter",
    "filter_",
    multiple=True,
    metavar="COL=VALUE",
    help="Score only records with this value.",
)
@click.option(
    "--group", "group_field", metavar="COL", help="The column that names each record's subtask."
)
@click.option(
    "--aggregation",
    type=click.Choice(["pooled", "macro", "weighted"]),
    help="How subtasks combine.",
)
@click.option("--on-missing", type=_ABSENT, help="A record with no prediction; by default wrong.")
@click.option("--on-null", type=_ABSENT, help="A null or NaN prediction; by default wrong.")
@click.option("--on-null-truth", type=click.Choice(["error", "skip"]), help="An empty truth.")
@click.option(
    "--on-duplicate", type=click.Choice(["error", "first", "last", "wrong"]), help="A repeated id."
)
@click.option("--on-extra", type=click.Choice(["ignore", "error"]), help="An unknown id.")
@click.option(
    "--fill-value", metavar="VALUE", help="The prediction to put in place of an absent one."
)
@click.option(
    "--bootstrap",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Resamples for a 95% interval.",
)
@click.option(
    "--subtask", metavar="NAME", help="Which of the card's results these predictions are for."
)
@format_option()
@catalog_option
def score(
    card: str | None,
    param: tuple[str, ...],
    filter_: tuple[str, ...],
    subtask: str | None,
    format_: str,
    **given: Any,
) -> None:
    """Score predictions, by a metric or by a card's evaluator.

    Given a card that reports results, it recomputes them, and exits 1 if they differ.

    \b
    Example: ct score --metric accuracy --predictions out.csv --truth label --prediction guess
    """
    given |= {"parameters": pairs(param, "--param"), "filter": pairs(filter_, "--filter") or None}
    options = {name: value for name, value in given.items() if value is not None}
    if card is None and "metric" not in options:
        raise click.UsageError("Name a CARD or a --metric.")
    if card and api.load_card(card, catalog=given["catalog"]).results:
        _claims(api.check_claims(card, subtask=subtask, **options), format_)
        return
    result = api.score(card or api.Evaluator(options["metric"]), **options)
    if format_ == "json":
        say_json(result.to_dict())
    else:
        _describe(result)
    for line in result.notes:
        note(f"warning: {line}")


def _describe(result: api.Score) -> None:
    counts = [f"{count:,} {name}" for name, count in result.counts.items() if count]
    spread = " (95% interval {:.6g} to {:.6g})".format(*result.interval) if result.interval else ""
    say(f"{result}{spread}: {', '.join(counts)}")
    for group, value in result.groups.items():
        say(f"  {group}: {value:.6g}")


def _claims(claims: Any, format_: str) -> None:
    differing = [claim for claim in claims if claim.agrees is False]
    if format_ == "json":
        first = next(claim for claim in claims if claim.score)
        say_json(
            {
                **first.score.to_dict(),
                "agrees": not differing,
                "claims": [c.to_dict() for c in claims],
            }
        )
    else:
        for claim in claims:
            word = {True: "agrees", False: "differs", None: "not checked"}[claim.agrees]
            say(f"{claim.result.metric} {word}: {claim.reason}")
            if claim.score:
                _describe(claim.score)
        if differing:
            say("The card's values are not those of these predictions.", bold=True)
    sys.exit(1 if differing else 0)
