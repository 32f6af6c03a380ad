"""`ct`, with its commands grouped by job."""

from __future__ import annotations

import click

from . import (
    agents,
    cards,
    catalog,
    catalog_reports,
    check,
    completion,
    formats,
    pipelines,
    runs,
    score,
)
from .group import Commands
from .options import version_option

for _question in catalog_reports.COMMANDS:
    catalog.group.add_command(_question)

_JOBS: dict[str, list[click.Command]] = {
    "Write cards": [
        cards.new,
        check.check,
        cards.fmt,
        cards.show,
        cards.diff,
        cards.freeze,
    ],
    "Run and judge": [runs.reproduce, runs.run, runs.verify, score.score],
    "Pipelines and artifacts": [pipelines.emit, pipelines.step, pipelines.refine, pipelines.ablate],
    "Find and compare": [catalog.group, formats.import_],
    "Models and agents": [agents.draft, agents.implement, agents.audit, agents.bench, agents.mcp],
    "Share": [
        formats.embed,
        formats.export,
        formats.site,
        formats.submit,
        runs.keygen,
        runs.sign,
    ],
    "Your shell": [completion.completion],
}


class _ByJob(Commands):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(85)) for c in commands])


@click.group(cls=_ByJob, commands=[command for commands in _JOBS.values() for command in commands])
@version_option
def ct() -> None:
    """State, find and check machine-learning results as cards.

    \b
    Example: ct reproduce wine-qda --out runs/qda
    """
