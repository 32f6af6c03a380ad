"""Commands that write pipelines and artifacts, and the steps that pipelines call."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

import croissant_tasks as api

from . import options as opt
from .completion import CARD, DIR, PATH
from .output import note, say, say_json, say_result
from .runs import outcome


@click.command()
@click.argument("card", type=CARD)
@opt.choice(
    "--to",
    "python snakemake cwl lm-eval inspect",
    "The kind of pipeline or task.",
    default="python",
)
@opt.out_folder("The pipeline's folder.")
@opt.solution
@opt.number(
    "--seed seeds", "Snakemake runs each seed; other kinds run the first.", minimum=0, multiple=True
)
@opt.format_and_catalog
def emit(card: str, format_: str, **options: Any) -> None:
    """Write a card as a pipeline, in a folder that holds all it needs.

    \b
    Example: ct emit wine-qda --to snakemake --out pipeline
    """
    emitted = api.emit(card, **options)
    if format_ == "json":
        say_json(emitted)
        return
    say(f"Wrote {emitted.folder}. Its README.md says how to run it.")
    for name in emitted.kept:
        new = f"{name}.new"
        advice = f" Compare it with {new}." if (emitted.folder / new).exists() else ""
        say(f"Kept your edits in {name}.{advice}")
    for gap in emitted.gaps:
        say(f"Before it can run: {gap}")
    for line in emitted.notes:
        say(line)
    if emitted.command:
        say("Run it with a model's name in place of MODEL:")
        say(f"  {emitted.command}")


@click.group()
def step() -> None:
    """Perform one step of a run, as emitted pipelines do.

    \b
    Example: ct step prepare wine-qda --out runs/qda
    """


@step.command()
@click.argument("card", type=CARD)
@opt.out_folder("The run's folder.")
@opt.solution
@opt.subtask
@opt.seed
@opt.value("--engine", "NAME", "The engine's name, for the record.", default="local")
@opt.flag("--set-aside", "Keep a failed or different run as DIR.earlier-N, and start anew.")
@click.option("--within", type=DIR, help="The folder that CARD and --solution are in.")
@opt.catalog
def prepare(card: str, solution: str | None, within: str | None, **options: Any) -> None:
    """Check the data and code, and start the run's folder.

    \b
    Example: ct step prepare wine-qda --out runs/qda
    """
    if within:
        card = str(Path(within, card)) if card else card
        solution = str(Path(within, solution)) if solution else None
    api.start_run(card, solution=solution or None, log=note, **options)


@step.command()
@click.argument("run", type=PATH)
@click.argument("stage")
@opt.secret
@opt.isolate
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
@opt.secret
@opt.judge
def score(run: str, **options: Any) -> None:
    """Score the predictions and save the verdict. Exits 1 only if the run has failed.

    \b
    Example: ct step score runs/qda
    """
    verdict, done = api.finish_run(run, log=note, **options), api.load_run(run)
    note(f"{outcome(done)} ({verdict.verdict})")
    sys.exit(0 if done.status == "finished" else 1)


@click.command()
@click.argument("run", type=PATH)
@opt.out_folder("The artifact's folder: new or empty.")
@opt.contract
@opt.flag("--hide-reference", "Leave the reference scores out of it.")
@opt.agent(
    "agent",
    "Have this agent reproduce a contract, given in place of RUN, and add its notes.",
)
@opt.agent_timeout
@opt.format_and_catalog
def refine(
    run: str, contract: str | None, agent: str | None, timeout: float, format_: str, **options: Any
) -> None:
    """Turn a verified run into an artifact. It is tested by running it in a new folder.

    \b
    Example: ct refine runs/qda --out artifact
    """
    if agent:
        chosen = opt.parse_agent(agent, timeout)
        refined = api.refine_with_agent(contract or run, agent=chosen, log=note, **options)
    else:
        refined = api.refine(run, contract=contract, log=note, **options)
    proof = f"In a fresh folder and environment it was {refined.proof.verdict}."
    say_result(format_, refined, f"Wrote {refined.folder}. {proof}", *refined.notes)


@click.command()
@click.argument("artifact", type=DIR)
@opt.out_folder("Where to write the four copies.")
@opt.output_format()
def ablate(artifact: str, out: str, format_: str) -> None:
    """Copy an artifact four times, each without one of its parts.

    \b
    Example: ct ablate artifact --out ablations
    """
    folders = {part: str(folder) for part, folder in api.ablate(artifact, out).items()}
    say_result(format_, {"without": folders}, f"Wrote {', '.join(folders.values())}.")
