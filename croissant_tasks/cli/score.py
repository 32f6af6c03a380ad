"""`ct score`."""

from __future__ import annotations

import re
import sys
from typing import Any

import click

import croissant_tasks as api

from ..base.messages import plural
from . import options as opt
from .completion import CARD, FILE, METRIC
from .output import note, say, say_json

_ABSENT = "wrong skip error"
_TEST_KEYS = ("program", "seconds", "memory")


@click.command()
@click.argument("card", type=CARD, required=False)
@click.option(
    "--predictions",
    "--outputs",
    "predictions",
    required=True,
    type=FILE,
    help="CSV, TSV, JSON, JSON Lines or Parquet.",
)
@opt.typed(
    "--references",
    FILE,
    "The truth, if not in the card's data or the predictions' rows.",
    multiple=True,
)
@opt.standard("output_format", "The files' format, if they are not tables.")
@opt.typed("--metric", METRIC, "Such as accuracy, f1 or ndcg@10.", multiple=True)
@opt.extract
@opt.value("--extract-truth", "STEP", "The same, for the truth.", multiple=True)
@opt.choice("--join", "id order", "How predictions meet their records; by default by id.")
@opt.value("--id id_field", "FIELD", "The field that rows are joined on.")
@opt.value("--truth truth_field", "FIELD", "The field that holds the right answer.")
@opt.value("--prediction prediction_field", "FIELD", "The field that holds the prediction.")
@opt.value("--param parameters", "NAME=VALUE", "A parameter of the metric.", multiple=True)
@opt.value("--filter", "FIELD=VALUE", "Score only records with this value.", multiple=True)
@opt.value("--group group_field", "FIELD", "The field that names each record's subtask.")
@opt.value(
    "--cluster cluster_field", "FIELD", "The field that names records which are not independent."
)
@opt.choice("--aggregation", "pooled macro weighted", "How subtasks combine; by default pooled.")
@opt.choice("--on-missing", _ABSENT, "A record with no prediction; by default wrong.")
@opt.choice("--on-null", _ABSENT, "A null or NaN prediction; by default wrong.")
@opt.choice("--on-null-truth", "error skip", "An empty truth; by default error.")
@opt.choice("--on-duplicate", "error first last wrong samples", "A repeated id; by default error.")
@opt.choice("--on-extra", "ignore error", "An unknown id; by default ignore.")
@opt.value("--fill-value", "VALUE", "The prediction to put in place of an absent one.")
@opt.number("--bootstrap", "Resamples for a 95% interval.", minimum=0, default=0)
@opt.value("--subtask", "NAME", "Which of the card's results these predictions are for.")
@opt.value(
    "--code-tests program",
    "TEMPLATE",
    "Run each prediction in this Python program, for pass@k. \\n is a line break.",
)
@opt.value("--test-seconds seconds", "SECONDS", "For each program; by default 10.", type=float)
@opt.value("--test-memory memory", "SIZE", "For each program; by default 1 GiB.")
@opt.secret
@opt.format_and_catalog
@opt.judge
def score(card: str | None, subtask: str | None, format_: str, **given: Any) -> None:
    """Score predictions, by a metric or by a card's evaluator.

    Given a card that reports results, it recomputes them, and exits 1 if they differ.

    \b
    Example: ct score --metric accuracy --predictions out.csv --truth label --prediction guess
    """
    given["parameters"] = _pairs(given["parameters"], "--param")
    given["filter"] = _pairs(given["filter"], "--filter") or None
    given["metric"], *others = given["metric"] or [None]
    given["other_metrics"] = tuple(others)
    tests = {key: value for key in _TEST_KEYS if (value := given.pop(key)) is not None}
    if "program" in tests and "\n" not in tests["program"]:
        tests["program"] = tests["program"].replace("\\n", "\n")
    given |= {"code_tests": tests or None, "log": note}
    options = {name: value for name, value in given.items() if value not in (None, ())}
    if card is None and "metric" not in options:
        raise click.UsageError("Name a CARD or a --metric.")
    if card and api.load_card(card, catalog=given["catalog"]).results:
        _exit_with_claims(api.check_claims(card, subtask=subtask, **options), format_)
        return
    if subtask is not None:
        raise click.UsageError(
            "--subtask chooses among the results that a card reports, and there are none. To score "
            "part of the records, use --filter or --group."
        )
    result = api.score(card or api.Evaluator(options["metric"]), **options)
    if format_ == "json":
        say_json(result)
    else:
        _say_score(result)
    for line in result.notes:
        note(f"warning: {line}")


def _pairs(values: tuple[str, ...], option: str) -> dict[str, Any]:
    """A class such as 3.10 keeps its digits, since the truth may also have 3.1."""
    found = opt.parse_pairs(values, option)
    for name, _, text in (value.partition("=") for value in values):
        if (option == "--filter" or name == "positive") and re.fullmatch(r"\d+\.\d+", text):
            found[name] = text
    return found


def _say_score(result: api.Score) -> None:
    odd = (f", {n:,} {kind}" for kind, n in result.counts.items() if n and kind != "rows")
    counts = f": {plural(result.rows, 'row')}{''.join(odd)}"
    for each in result.scores:
        spread = " (95% interval {:.6g} to {:.6g})".format(*each.interval) if each.interval else ""
        say(f"{each}{spread}{counts if each is result else ''}")
        for group, value in each.groups.items():
            say(f"  {group}: {value:.6g}")


def _exit_with_claims(claims: Any, format_: str) -> None:
    differing = [claim for claim in claims if claim.agrees is False]
    if format_ == "json":
        first = next(claim for claim in claims if claim.score)
        each = [claim.to_dict() for claim in claims]
        say_json({**first.score.to_dict(), "agrees": not differing, "claims": each})
    else:
        for claim in claims:
            word = {True: "agrees", False: "differs", None: "not checked"}[claim.agrees]
            say(f"{claim.result.metric} {word}: {claim.reason}")
            if claim.score:
                _say_score(claim.score)
        if differing:
            say("The card's values are not those of these predictions.", bold=True)
    for line in dict.fromkeys(
        line for claim in claims if claim.score for line in claim.score.notes
    ):
        note(f"warning: {line}")
    sys.exit(1 if differing else 0)
