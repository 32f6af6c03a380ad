"""Commands that make, verify and sign runs."""

from __future__ import annotations

import sys
from typing import Any

import click

import croissant_tasks as api

from ..base.messages import plural
from . import options as opt
from .completion import CARD, DIR, FILE, PATH
from .output import note, say, say_json, say_result

_COLOURS = {"pass": "green", "fail": "red", "unknown": "yellow"}
_MEANINGS = {
    "reproduced": "the score is verified and agrees with the reference",
    "verified": "the score is verified, and there is nothing to compare it with",
    "replayed": "the outputs were made elsewhere, and scoring them again gives this score",
    "differs": "the score is verified, but does not agree with the reference",
    "unverified": "something could not be seen",
    "incomplete": "the run did not do all that the contract requires",
    "invalid": "the evidence or the reported score does not hold",
}
_run_options = opt.stack(
    opt.out_folder("The run's folder: new or empty."),
    opt.solution,
    opt.subtask,
    click.option("--environment", type=DIR, help="A virtual environment for the stages."),
    click.option(
        "--outputs",
        "--predictions",
        "outputs",
        type=PATH,
        help="Run nothing, and score outputs made elsewhere.",
    ),
    opt.value(
        "--system", "NAME", "The system that made --outputs, if it is not the contract's own."
    ),
    opt.seed,
    opt.flag("--resume", "Continue an unfinished run."),
    opt.secret,
    opt.isolate,
    opt.format_and_catalog,
)


@click.command()
@click.argument("cards", type=CARD, nargs=-1, required=True, metavar="CARD...")
@_run_options
@opt.choice("--on --engine on", "local snakemake cwl slurm", "The engine.", default="local")
@opt.value("--engine-arg engine_arguments", "WORD", "Passed on to the engine.", multiple=True)
@opt.flag("--smoke", "A quick trial on 20 records, which never counts.")
@click.option(
    "--repeat",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Run N seeds, into DIR/seed-0 and on.",
)
@opt.flag("--fill-reference", "With --repeat, write the scores into the contract.")
@opt.judge
def run(cards: tuple[str, ...], out: str, format_: str, **options: Any) -> None:
    """Run contracts, and keep the evidence.

    \b
    Example: ct run wine-qda wine-lda --out runs --on snakemake
    """
    repeat, fill, outputs = map(options.pop, ("repeat", "fill_reference", "outputs"))
    on, extra, system = map(options.pop, ("on", "engine_arguments", "system"))
    if system and not outputs:
        raise click.UsageError("--system goes with --outputs.")
    as_workflow = on != "local" or len(cards) > 1
    if fill and not repeat:
        raise click.UsageError("--fill-reference goes with --repeat.")
    if outputs and (repeat or options["smoke"] or options["resume"] or options["subtask"]):
        raise click.UsageError("--outputs takes no --repeat, --smoke, --resume or --subtask.")
    if as_workflow and (fill or outputs or options["environment"]):
        raise click.UsageError(
            "--fill-reference, --outputs and --environment take one card, and no --on."
        )
    refused: dict[str, str] = {}
    if as_workflow:
        first = options.pop("seed")
        start = first or 0
        seeds = [] if first is None and not repeat else range(start, start + (repeat or 1))
        del options["resume"], options["environment"]
        batch = api.run_many(
            cards, out, on=on, seeds=seeds, engine_arguments=extra, log=note, **options
        )
        runs, refused = list(batch.runs), batch.refused
    elif outputs:
        names = ("solution", "secrets", "model", "judgements", "catalog")
        known = {name: options[name] for name in names}
        runs = [api.adopt(cards[0], outputs, out, system=system, log=note, **known)]
    elif repeat:
        runs = list(api.repeat(cards[0], out, repeat, fill_reference=fill, log=note, **options))
    else:
        runs = [api.run(cards[0], out, log=note, **options)]
    if format_ == "json":
        many = {"runs": [done.to_dict() for done in runs], "refused": refused}
        say_json(many if repeat or len(cards) > 1 else runs[0].to_dict())
    else:
        for done in runs:
            say(outcome(done))
        for folder, why in refused.items():
            say(f"{folder}: not started: {why}")
    if fill:
        note(f"Wrote the {plural(len(runs), 'score')} into {cards[0]} as its reference.")
    statuses = {done.status for done in runs}
    if "unfinished" in statuses:
        sys.exit(2)
    sys.exit(1 if refused or "failed" in statuses else 0)


def outcome(done: api.Run) -> str:
    missing = done.score.missing if done.score else 0
    absent = f" ({plural(missing, 'prediction')} missing)" if missing else ""
    trial = " (a smoke run, which never counts)" if done.smoke else ""
    return f"{done.folder}: {done.score or done.reason or 'unfinished'}{absent}{trial}"


@click.command()
@click.argument("card", type=CARD)
@_run_options
@opt.contract
@opt.judge
def reproduce(card: str, out: str, format_: str, **options: Any) -> None:
    """Check, run and verify a contract. If a catalog is named, record the run there.

    Given a run's folder or archive in place of CARD, it runs that run's code again.

    \b
    Example: ct reproduce wine-qda --out runs/qda
    """
    _exit_with_verdict(api.reproduce(card, out, log=note, **options), format_)


@click.command()
@click.argument("run", type=PATH)
@opt.contract
@opt.public_keys
@opt.secret
@opt.format_and_catalog
def verify(run: str, format_: str, **options: Any) -> None:
    """Judge a run's folder or archive, without running its solution.

    Exits 0 for reproduced, verified and replayed.

    \b
    Example: ct verify runs/qda --contract wine-qda
    """
    _exit_with_verdict(api.verify(run, **options), format_)


def say_scores(verdict: api.Verdict) -> None:
    """Each metric and subtask beside its claim, where there is more than the one score."""
    scores = verdict.scores
    rows = [
        row
        for each in scores
        for row in [(each["metric"], each), *((f"  {n}", s) for n, s in each["subtasks"].items())]
    ]
    width = max((len(name) for name, _ in rows), default=0)
    for name, found in rows if len(rows) > 1 else ():
        word = {True: "agrees with", False: "differs from", None: "beside"}[found["agrees"]]
        claim = "" if found["reported"] is None else f"{word} {found['reported']:.6g}"
        say(f"  {name:<{width}}  {found['value']:<9.6g} {claim}".rstrip())


def _exit_with_verdict(verdict: api.Verdict, format_: str) -> None:
    if format_ == "json":
        say_json(verdict)
    else:
        for name, axis in verdict.axes.items():
            status = click.style(f"{axis.status:<7}", fg=_COLOURS[axis.status])
            click.echo(f"  {name:<10} {status} ", nl=False)
            say(axis.reason)
        say_scores(verdict)
        meaning = _MEANINGS[verdict.verdict]
        meaning = meaning.replace("verified", "replayed") if verdict.is_replay else meaning
        say(f"{verdict.verdict}: {meaning}.", bold=True)
        for line in verdict.notes:
            say(line)
    sys.exit(0 if verdict.passed else 1)


@click.command()
@click.argument("file", type=FILE)
@opt.output_format()
def keygen(file: str, format_: str) -> None:
    """Make a key for signing runs. Keep FILE, and give out FILE.pub.

    \b
    Example: ct keygen lab.key
    """
    public = str(api.generate_key(file))
    paths = {"path": file, "publicPath": public}
    say_result(format_, paths, f"Keep {file} to yourself, and give out {public}.")


@click.command()
@click.argument("run", type=PATH)
@click.option("--key", required=True, type=FILE, help="A private key to sign the run with.")
@opt.output_format()
def sign(run: str, key: str, format_: str) -> None:
    """Sign a run, as an in-toto Statement in a DSSE envelope.

    \b
    Example: ct sign runs/qda --key lab.key
    """
    signer = api.sign(run, key)
    say_result(format_, {"path": run, "signer": signer}, f"Signed {run} with key {signer[:12]}.")
