"""Commands that write pipelines and artifacts, and the steps that pipelines call."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

import croissant_tasks as api

from .completion import CARD, DIR, PATH
from .options import (
    agent_timeout_option,
    catalog_option,
    contract_option,
    folder_option,
    format_option,
    isolate_option,
    named_agent,
    secret_option,
    seed_option,
    solution_option,
    subtask_option,
)
from .output import note, say, say_json
from .runs import outcome


@click.command()
@click.argument("card", type=CARD)
@click.option(
    "--to",
    type=click.Choice(["python", "snakemake", "cwl"]),
    default="python",
    help="The kind of pipeline.",
)
@folder_option("The pipeline's folder.")
@solution_option
@click.option(
    "--seed",
    "seeds",
    metavar="N",
    type=click.IntRange(0),
    multiple=True,
    help="Snakemake runs each; the others, the first.",
)
@format_option()
@catalog_option
def emit(card: str, format_: str, **options: Any) -> None:
    """Write a card as a pipeline, in a folder that holds all it needs.

    \b
    Example: ct emit wine-qda --to snakemake --out pipeline
    """
    emitted = api.emit(card, **options)
    if format_ == "json":
        say_json(emitted.to_dict())
        return
    say(f"Wrote {emitted.folder}. Its README.md says how to run it.")
    for name in emitted.kept:
        changed = (
            f" Compare it with {name}.new." if (emitted.folder / f"{name}.new").exists() else ""
        )
        say(f"Kept your edits in {name}.{changed}")
    for gap in emitted.gaps:
        say(f"Before it can run: {gap}")


@click.group()
def step() -> None:
    """Take a run one step, as emitted pipelines do.

    \b
    Example: ct step prepare wine-qda --out runs/qda
    """


@step.command()
@click.argument("card", type=CARD)
@folder_option("The run's folder.")
@solution_option
@subtask_option
@seed_option
@click.option(
    "--engine", default="local", metavar="NAME", help="The engine's name, for the record."
)
@click.option(
    "--set-aside",
    is_flag=True,
    help="Keep a failed or different run as DIR.earlier-N, and start anew.",
)
@click.option("--within", type=DIR, help="The folder that the cards' paths count from.")
@catalog_option
def prepare(card: str, solution: str | None, within: str | None, **options: Any) -> None:
    """Check the data and code, and start the run's folder.

    \b
    Example: ct step prepare wine-qda --out runs/qda
    """
    cards = [
        given and (str(Path(within, given)) if within else given) for given in (card, solution)
    ]
    api.start_run(cards[0] or card, solution=cards[1] or None, log=note, **options)


@step.command()
@click.argument("run", type=PATH)
@click.argument("stage")
@secret_option
@isolate_option
def stage(run: str, stage: str, **options: Any) -> None:
    """Run one stage, given by its name or its number from 1.

    \b
    Example: ct step stage runs/qda 1
    """
    done = api.run_stage(run, int(stage) if stage.isdecimal() else stage, log=note, **options)
    if done.status == "failed":
        note(outcome(done))
        sys.exit(1)


@step.command()
@click.argument("run", type=PATH)
def score(run: str) -> None:
    """Score the predictions and save the verdict. Exits 1 only if the run has failed.

    \b
    Example: ct step score runs/qda
    """
    verdict, done = api.finish_run(run, log=note), api.load_run(run)
    note(f"{outcome(done)} ({verdict.verdict})")
    sys.exit(0 if done.status == "finished" else 1)


@click.command()
@click.argument("run", type=PATH)
@folder_option("The artifact's folder: new or empty.")
@contract_option
@click.option("--hide-reference", is_flag=True, help="Leave the reference scores out of it.")
@click.option(
    "--agent",
    metavar="COMMAND",
    help="Have this agent reproduce a contract, given in place of RUN, and add its notes.",
)
@agent_timeout_option
@format_option()
@catalog_option
def refine(
    run: str, contract: str | None, agent: str | None, timeout: float, format_: str, **options: Any
) -> None:
    """Turn a verified run into an artifact. It is proved by running it afresh.

    \b
    Example: ct refine runs/qda --out artifact
    """
    if agent:
        refined = api.refine_with_agent(
            contract or run, agent=named_agent(agent, timeout), log=note, **options
        )
    else:
        refined = api.refine(run, contract=contract, log=note, **options)
    if format_ == "json":
        say_json(refined.to_dict())
        return
    say(
        f"Wrote {refined.folder}. In a fresh folder and environment it was {refined.proof.verdict}."
    )
    for line in refined.notes:
        say(line)


@click.command()
@click.argument("artifact", type=DIR)
@folder_option("Where to write the four copies.")
@format_option()
def ablate(artifact: str, out: str, format_: str) -> None:
    """Copy an artifact four times, each without one of its parts.

    \b
    Example: ct ablate artifact --out ablations
    """
    folders = {part: str(folder) for part, folder in api.ablate(artifact, out).items()}
    if format_ == "json":
        say_json({"without": folders})
    else:
        say(f"Wrote {', '.join(folders.values())}.")
