"""One attempt: a fresh workspace, an agent's work in it, and our own run and verdict of what it delivers.

An attempt's folder holds `workspace/`, `agent.log`, `solution/`, `run/` and, once it is judged,
`attempt.json`. Of the agent's solution card only the commands are used.
"""

from __future__ import annotations

import json
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...base.digests import file_hash, tree_hash
from ...base.files import write_files, write_text
from ...base.format_version import FORMAT_VERSION, require_version
from ...base.json_text import dumps
from ...base.jsonable import Jsonable
from ...base.progress import Log, silent
from ...cards.card import read_card
from ...cards.model.solution import Solution
from ...catalog.catalog import Catalog
from ...contracts.code import code_files
from ...errors import CroissantTasksError, InputError
from ...pipelines import skeleton
from ...runs.execution.runner import run
from ...runs.verification.verdict import Verdict, save_verdict
from ...runs.verification.verifier import verify
from ..agent import Agent, Work, secrets, small_file, work
from ..audit.auditor import audit
from .workspace import STARTED, Assignment, prepare_workspace

WORKSPACE, RUN, SOLUTION, RECORD = "workspace", "run", "solution", "attempt.json"
FAILURES = ("blocked", "out of resources", "wrong number")
_MAX_DELIVERED = 200 * 2**20


@dataclass(frozen=True)
class Attempt(Jsonable):
    """`outcome` is success, blocked, out of resources or wrong number; or prepared, before any work.

    `leads` counts what the audit's rules found. `tokens` and `cost` are the agent's own word.
    """

    folder: str
    contract: str
    condition: str
    agent: str
    outcome: str
    reason: str = ""
    verdict: str | None = None
    score: float | None = None
    leads: int = 0
    seconds: float = 0.0
    timeout: float | None = None
    tokens: float | None = None
    cost: float | None = None
    concealed: bool = False


def attempt(
    job: Assignment,
    folder: Path,
    agent: Agent | None,
    *,
    condition: str = "card",
    artifact: Path | None = None,
    brief: str = "implement",
    collect: str | None = None,
    concealed: Iterable[Path] = (),
    log: Log = silent,
) -> Attempt:
    """A judged attempt stands. With no agent it is only prepared; `collect` names who then worked in it."""
    name, workspace = agent.label if agent else collect or "", folder / WORKSPACE
    state = _state(
        folder,
        {"formatVersion": FORMAT_VERSION, "contractHash": job.frozen.hash, "condition": condition},
    )
    # What a person delivers can be mended and collected again.
    is_mended = (
        collect and not state.get("agent") and state.get("judged") != _method_hash(workspace)
    )
    if (folder / RECORD).exists() and not is_mended:
        return _recorded(folder, name)
    if collect and not workspace.is_dir():
        raise CroissantTasksError(f"There is no workspace at {workspace} to collect from.")
    if (
        agent
        and not state.get("agent")
        and workspace.is_dir()
        and state.get("method") != _method_hash(workspace)
    ):
        raise CroissantTasksError(
            f"Someone has worked in {workspace}. Pass --collect, or name another folder."
        )
    (folder / RECORD).unlink(missing_ok=True)
    state["agent"] = bool(agent or state.get("agent"))
    write_text(folder / STARTED, dumps(state))
    for part in (SOLUTION, RUN, *([WORKSPACE] if agent else [])):
        shutil.rmtree(folder / part, ignore_errors=True)
    if not workspace.exists():
        prepare_workspace(job, workspace, condition, artifact, brief)
        state["method"] = _method_hash(workspace)
        write_text(folder / STARTED, dumps(state))
    made = Attempt(str(folder), job.contract.id or "", condition, name, "prepared")
    if agent is None and not collect:
        return made
    done = Work()
    if agent:
        log(f"{folder}: {name} is working")
        done = work(agent, workspace, folder / "agent.log", [*job.giveaways(), *concealed])
        made = replace(
            made,
            seconds=done.seconds,
            timeout=agent.timeout,
            tokens=done.tokens,
            cost=done.cost,
            concealed=done.concealed,
        )
    made = _judged(job, folder, made, done)
    log(f"{folder}: {made.outcome}. {made.reason}")
    write_text(folder / STARTED, dumps(state | {"judged": _method_hash(workspace)}))
    if agent or made.verdict:
        write_text(folder / RECORD, dumps({"formatVersion": FORMAT_VERSION, **made.to_dict()}))
    return made


def _state(folder: Path, wanted: dict[str, Any]) -> dict[str, Any]:
    """What the folder's attempt is at, whether an agent has begun, and the hashes of its method."""
    if not (folder / STARTED).exists():
        if folder.exists() and any(folder.iterdir()):
            raise CroissantTasksError(
                f"{folder} is not empty, and is no attempt. Name another folder."
            )
        return wanted
    require_version(folder / STARTED, folder)
    state: dict[str, Any] = json.loads((folder / STARTED).read_bytes())
    if not wanted.items() <= state.items():
        raise CroissantTasksError(
            f"{folder} is an attempt at another contract. Name another folder."
        )
    return state


def _recorded(folder: Path, name: str) -> Attempt:
    try:
        said = json.loads((folder / RECORD).read_bytes())
        made = Attempt(**{key: value for key, value in said.items() if key != "formatVersion"})
    except (ValueError, TypeError, AttributeError):
        raise CroissantTasksError(
            f"{folder / RECORD} is damaged. Remove it to try again."
        ) from None
    if name and made.agent != name:
        raise CroissantTasksError(f"{folder} is an attempt by {made.agent}. Name another folder.")
    return replace(made, folder=str(folder))


def _delivered(workspace: Path) -> dict[str, Path]:
    """Plain files only: a link could lead to what the agent was not to see."""
    code = workspace / skeleton.METHOD
    names = (
        [*code_files(code), "solution.jsonld"] if code.is_dir() and not code.is_symlink() else []
    )
    return {
        n: code / n
        for n in names
        if (code / n).is_file() and (code / n).resolve() == code.resolve() / n
    }


def _method_hash(workspace: Path) -> str:
    return tree_hash({name: file_hash(path) for name, path in _delivered(workspace).items()})


def _judged(job: Assignment, folder: Path, made: Attempt, done: Work) -> Attempt:
    workspace = folder / WORKSPACE
    if done.timed_out:
        return replace(
            made,
            outcome="out of resources",
            reason=f"The agent was stopped after {made.timeout:g} s.",
        )
    if said := " ".join(small_file(workspace / "BLOCKED.md").split()):
        return replace(made, outcome="blocked", reason=f"The agent says: {said[:300]}")
    try:
        untouched = _method_hash(workspace) == json.loads((folder / STARTED).read_bytes()).get(
            "method"
        )
        if untouched and (made.condition == "card" or done.exit_code):
            ended = f", and exited with {done.exit_code}: see agent.log" if done.exit_code else ""
            raise InputError(f"The agent changed nothing in {skeleton.METHOD}{ended}.")
        finished = run(
            job.frozen,
            folder / RUN,
            solution=_take(job, folder, made),
            catalog=job.resolver.catalog,
        )
    except CroissantTasksError as error:
        return replace(made, outcome="blocked", reason=" ".join(str(error).split())[:400])
    verdict = verify(finished, contract=job.frozen, catalog=job.resolver.catalog)
    save_verdict(verdict, finished.folder)
    leads = len(audit(finished.folder, contract=job.frozen, catalog=job.resolver.catalog).findings)
    outcome, reason = _outcome(verdict)
    return replace(
        made,
        outcome=outcome,
        reason=reason,
        verdict=verdict.verdict,
        score=verdict.score.value if verdict.score else None,
        leads=leads,
    )


def _take(job: Assignment, folder: Path, made: Attempt) -> Path:
    """Copies the delivered code out of the workspace, under a solution card of our own."""
    files = _delivered(folder / WORKSPACE)
    if (card := files.pop("solution.jsonld", None)) is None:
        raise InputError(f"{skeleton.SOLUTION} is gone.")
    if sum(path.stat().st_size for path in files.values()) > _MAX_DELIVERED:
        raise InputError(f"{skeleton.METHOD} holds more than {_MAX_DELIVERED // 2**20} MiB.")
    for name, path in {**files, "solution.jsonld": card}.items():
        if any(secret.encode() in path.read_bytes() for secret in secrets()):
            raise InputError(
                f"{skeleton.METHOD}{name} holds a key from the environment, so it was not taken."
            )
    view = Solution.read(read_card(card).root)
    if not any(stage.command for stage in view.stages):
        raise InputError(f"{skeleton.SOLUTION} gives no stage a command.")
    head = {
        "@id": uuid.uuid4().urn,
        "name": made.agent + (f" ({made.condition})" if made.condition != "card" else ""),
        "isBasedOn": job.contract.task,
        "reproduces": job.card.kind == "contract" and job.contract.id,
        "modelMade": made.agent,
    }
    code = {
        "codeRepository": "code",
        "requirements": view.implementation and view.implementation.requirements,
    }
    copies = {f"code/{name}": path for name, path in files.items()}
    write_files(
        {**copies, "solution.jsonld": skeleton.solution_card(head, view.stages, code)},
        folder / SOLUTION,
    )
    return folder / SOLUTION / "solution.jsonld"


def _outcome(verdict: Verdict) -> tuple[str, str]:
    axes = verdict.axes
    if verdict.passed or verdict.verdict == "differs":
        reason = axes["replay" if verdict.verdict == "verified" else "reference"].reason
        return "success" if verdict.passed else "wrong number", f"{reason}."
    if axes["budget"].status == "fail":
        return "out of resources", f"{axes['budget'].reason}."
    return "blocked", next(f"{axis.reason}." for axis in axes.values() if axis.status != "pass")


def require_recordable(job: Assignment) -> None:
    """Before any agent is paid for."""
    if job.resolver.catalog:
        if job.frozen is not job.card:
            raise CroissantTasksError(
                f"{job.card.source.path} is not frozen, and a catalog keeps only runs of frozen "
                'contracts. Run "ct freeze" on it.'
            )
        Catalog(job.resolver.catalog).add(job.card)


def record(job: Assignment, made: Attempt) -> None:
    if job.resolver.catalog and made.verdict not in (None, "invalid"):
        Catalog(job.resolver.catalog).add(
            Path(made.folder, RUN), keep_failed=True, run_evaluators=True
        )
