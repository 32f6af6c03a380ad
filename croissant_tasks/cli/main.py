"""`ct`, with its commands grouped by job."""

from __future__ import annotations

import click

from . import (
    agents,
    cache,
    cards,
    catalog,
    catalog_reports,
    catalog_systems,
    check,
    completion,
    formats,
    pipelines,
    replay,
    runs,
    score,
)
from . import options as opt
from .group import Commands

for _command in (*catalog_reports.COMMANDS, *catalog_systems.COMMANDS):
    catalog.group.add_command(_command)

_SECTIONS: dict[str, list[click.Command]] = {
    "Write cards": [cards.new, check.check, cards.fmt, cards.show, cards.diff, cards.freeze],
    "Run and judge": [
        runs.reproduce,
        runs.run,
        runs.verify,
        replay.replay,
        score.score,
        cache.group,
    ],
    "Pipelines and artifacts": [pipelines.emit, pipelines.step, pipelines.refine, pipelines.ablate],
    "Find and compare": [catalog.group, formats.import_],
    "Models and agents": [agents.draft, agents.implement, agents.audit, agents.bench, agents.mcp],
    "Share": [formats.embed, formats.export, formats.site, formats.submit, runs.keygen, runs.sign],
    "Your shell": [completion.completion],
}


class _Program(Commands):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        if word not in self.commands and not ctx.resilient_parsing:
            groups = (c for c in self.commands.values() if isinstance(c, click.Group))
            meant = [f'"ct {g.name} {word}"' for g in groups if word in g.commands]
            meant += [f'"ct-shacl {word}"'] * (word in check.ct_shacl.commands)
            meant += ['"ct --help"'] * (word == "help") + ['"ct --version"'] * (word == "version")
            if meant:
                ctx.fail(f'There is no command "{word}". Use {" or ".join(meant)}.')
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in _SECTIONS.items():
            with formatter.section(job):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(85)) for c in commands])


@click.group(
    cls=_Program,
    commands=[command for commands in _SECTIONS.values() for command in commands],
)
@opt.version
def ct() -> None:
    """State, find and check machine-learning results as cards.

    \b
    Example: ct reproduce wine-qda --out runs/qda
    """
