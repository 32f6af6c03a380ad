"""The commands of `ct` and `ct-shacl`, without running any."""

import shlex

from croissant_tasks.cli.check import ct_shacl
from croissant_tasks.cli.main import ct


def commands():
    found = [("ct", ct), ("ct-shacl", ct_shacl)]
    for name, command in found:
        found += (
            (f"{name} {word}", inner) for word, inner in getattr(command, "commands", {}).items()
        )
    return dict(found)


def parse(line):
    """Raises where click would refuse the line."""
    words = shlex.split(line)
    name = max((n for n in commands() if n.split() == words[: len(n.split())]), key=len)
    assert not hasattr(commands()[name], "commands"), line
    commands()[name].make_context(name, words[len(name.split()) :])
