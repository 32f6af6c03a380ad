"""Runs an agent, which is any command, in a workspace and within a time limit.

An agent needs the user's own programs, keys and network, so it is not confined as a stage is.
Where bubblewrap works, the files that would give the answer away are hidden from it.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import CroissantTasksError
from ..process import sandbox
from ..process.supervisor import Process, supervise

BRIEF = "BRIEF.md"
_USAGE = "usage.json"
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_PLACES = re.compile(r"\{(folder|brief|prompt)\}")


@dataclass(frozen=True)
class Agent:
    """`command` gets the folder and the brief's path as two more arguments, unless it holds
    {folder}, {brief} or {prompt}, the brief's text. No shell reads it."""

    command: str
    name: str = ""
    _: KW_ONLY
    timeout: float = 1800

    @property
    def words(self) -> list[str]:
        try:
            words = shlex.split(self.command)
        except ValueError:
            raise CroissantTasksError("A quote in the agent's command is not closed.") from None
        if not words or not shutil.which(words[0]):
            raise CroissantTasksError(
                f'The agent\'s program "{words[0] if words else ""}" was not found.'
            )
        # It runs in the workspace, where a script's path from here would lead nowhere.
        return [
            os.path.abspath(w) if os.path.isfile(w) and (at or "/" in w) else w
            for at, w in enumerate(words)
        ]

    @property
    def label(self) -> str:
        scripts = [word for word in self.words if os.path.isfile(word)]
        return self.name or Path(scripts[-1] if scripts else self.words[0]).stem


class Work(NamedTuple):
    """`tokens` and `cost` are the agent's own word."""

    seconds: float = 0.0
    exit_code: int = 0
    timed_out: bool = False
    concealed: bool = False
    tokens: float | None = None
    cost: float | None = None


def secrets() -> list[str]:
    return [value for name, value in os.environ.items() if _SECRET.search(name) and len(value) >= 8]


def work(agent: Agent, workspace: Path, log: Path, concealed: Iterable[Path]) -> Work:
    workspace = workspace.resolve()
    places = {
        "folder": str(workspace),
        "brief": str(workspace / BRIEF),
        "prompt": (workspace / BRIEF).read_text("utf-8"),
    }
    words = agent.words if _PLACES.search(agent.command) else [*agent.words, "{folder}", "{brief}"]
    command = [_PLACES.sub(lambda match: places[match[1]], word) for word in words]
    if can_conceal := sandbox.available():
        scripts = [Path(word).resolve() for word in words if os.path.isfile(word)]
        command = sandbox.concealing(command, work=workspace, concealed=concealed, kept=scripts)
    environment = {
        key: value for key, value in os.environ.items() if key not in ("CT_CATALOG", "OLDPWD")
    }
    environment["PWD"] = str(workspace)
    process = Process(
        command=command, folder=workspace, environment=environment, wall_time=agent.timeout
    )
    done = supervise(process, log, secrets())
    return Work(
        done.seconds, done.exit_code, bool(done.stopped_by), can_conceal, *_usage(workspace)
    )


def _usage(workspace: Path) -> list[float | None]:
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        said = json.loads(small_file(workspace / _USAGE))
        return [
            n if type(n := said.get(key)) in (int, float) and 0 <= n < 1e15 else None
            for key in ("tokens", "cost")
        ]
    return [None, None]


def small_file(path: Path) -> str:
    """What an agent wrote for us to read; empty if it is a link, a pipe or huge."""
    is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size < 2**20
    text = path.read_text("utf-8-sig", "replace") if is_plain else ""
    for secret in secrets():
        text = text.replace(secret, "[secret]")
    return text
