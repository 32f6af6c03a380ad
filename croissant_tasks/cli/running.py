"""Commands that make, judge, sign and pack runs."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import click

import croissant_tasks as api

from .shell import catalog_option, format_option, note, say, say_json

_TINTS = {"pass": "green", "fail": "red", "unknown": "yellow"}
_MEANINGS = {
    "reproduced": "the score is verified and agrees with the reference",
    "verified": "the score is verified, and there is nothing to compare it with",
    "differs": "the score is verified, but does not agree with the reference",
    "unverified": "something could not be seen",
    "incomplete": "the run did not do all that the contract requires",
    "invalid": "the evidence or the reported score does not hold",
}


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.argument("card"),
            click.option(
                "--out", required=True, metavar="DIR", help="The run's folder: new or empty."
            ),
            click.option(
                "--solution", metavar="CARD", help="Run this solution, not the contract's own."
            ),
            click.option(
                "--seed", type=click.IntRange(0), help="CT_SEED; by default the contract's, or 0."
            ),
            click.option("--resume", is_flag=True, help="Continue an unfinished run."),
            click.option(
                "--secret",
                "secrets",
                multiple=True,
                metavar="NAME",
                help="Grant a variable that a stage asks for.",
            ),
            click.option(
                "--isolate/--no-isolate", default=None, help="Demand or decline bubblewrap."
            ),
            format_option(),
            catalog_option,
        ]
    ):
        command = option(command)
    return command


@click.command()
@_run_options
@click.option("--smoke", is_flag=True, help="A quick trial on 20 records, which never counts.")
@click.option(
    "--repeat", type=click.IntRange(1), metavar="N", help="Run N seeds, into DIR/seed-0 and on."
)
@click.option(
    "--fill-reference", is_flag=True, help="With --repeat, write the scores into the contract."
)
@click.option(
    "--outputs", metavar="PATH", help="Run nothing: bring in outputs that were made elsewhere."
)
def run(
    card: str,
    out: str,
    format_: str,
    repeat: int | None,
    fill_reference: bool,
    outputs: str | None,
    **options: Any,
) -> None:
    """Run a contract, and keep the evidence.

    Example: ct run wine-qda --out runs/qda
    """
    if fill_reference and not repeat:
        raise click.UsageError("--fill-reference goes with --repeat.")
    if outputs and (repeat or options["smoke"] or options["resume"]):
        raise click.UsageError(
            "--outputs runs nothing, so it takes no --repeat, --smoke or --resume."
        )
    if outputs:
        runs = [
            api.adopt(
                card,
                outputs,
                out,
                solution=options["solution"],
                catalog=options["catalog"],
                progress=note,
            )
        ]
    elif repeat:
        runs = list(
            api.repeat(card, out, repeat, fill_reference=fill_reference, progress=note, **options)
        )
    else:
        runs = [api.run(card, out, progress=note, **options)]
    if format_ == "json":
        say_json({"runs": [done.to_dict() for done in runs]} if repeat else runs[0].to_dict())
    for done in runs if format_ == "text" else ():
        absent = (
            f" ({done.score.missing} predictions missing)"
            if done.score and done.score.missing
            else ""
        )
        trial = " (a smoke run, which never counts)" if done.smoke else ""
        say(f"{done.folder}: {done.score or done.reason}{absent}{trial}")
    if fill_reference:
        note(f"Wrote the {len(runs)} scores into {card} as its reference.")
    sys.exit(0 if all(done.status == "finished" for done in runs) else 1)


@click.command()
@_run_options
def reproduce(card: str, out: str, format_: str, **options: Any) -> None:
    """Check, run and verify a contract; and record the run, if a catalog is named.

    Example: ct reproduce wine-qda --out runs/qda
    """
    _announce(api.reproduce(card, out, progress=note, **options), format_)


@click.command()
@click.argument("run")
@click.option("--contract", metavar="CARD", help="The contract that you trust.")
@click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="FILE",
    help="Demand a signature by one of these public keys.",
)
@format_option()
@catalog_option
def verify(run: str, format_: str, **options: Any) -> None:
    """Judge a run's folder or archive, without running its solution.

    Exits 0 for reproduced and verified.

    Example: ct verify runs/qda --contract wine-qda
    """
    _announce(api.verify(run, **options), format_)


def _announce(verdict: api.Verdict, format_: str) -> None:
    if format_ == "json":
        say_json(verdict.to_dict())
    else:
        for name, axis in verdict.axes.items():
            click.echo(
                f"  {name:<10} {click.style(f'{axis.status:<7}', fg=_TINTS[axis.status])} ",
                nl=False,
            )
            say(axis.reason)
        say(f"{verdict.verdict}: {_MEANINGS[verdict.verdict]}.", bold=True)
        for line in verdict.notes:
            say(line)
    sys.exit(0 if verdict.passed else 1)


@click.command()
@click.argument("file")
def keygen(file: str) -> None:
    """Make a key for signing runs: FILE to keep, and FILE.pub to give out.

    Example: ct keygen lab.key
    """
    say(f"Keep {file} to yourself, and give out {api.generate_key(file)}.")


@click.command()
@click.argument("run")
@click.option("--key", required=True, metavar="FILE", help="Your private key.")
def sign(run: str, key: str) -> None:
    """Sign a run, as an in-toto Statement in a DSSE envelope.

    Example: ct sign runs/qda --key lab.key
    """
    say(f"Signed {run} with key {api.sign(run, key)[:12]}.")


@click.command()
@click.argument("run")
@click.option("--to", required=True, type=click.Choice(["zip", "ro-crate"]), help="The format.")
@click.option("--out", required=True, metavar="FILE", help="The zip file to write.")
def export(run: str, to: str, out: str) -> None:
    """Pack a run into one file, which still verifies.

    Example: ct export runs/qda --to ro-crate --out qda.crate.zip
    """
    say(f"Wrote {api.export_run(run, out, to=to)}.")
