"""What an implementer gets: the card, the records as stages get them, code to start from, and a brief.

It holds no reference score, held-out label or other solution. Prose is scrubbed of the reference.
"""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

from ...artifacts.artifact import ARTIFACT, CODEBASE, ORIGINAL, PARTS
from ...base import resources
from ...base.digests import file_hash
from ...base.files import Files, write_files
from ...base.paths import host_of, is_local, slug
from ...base.templates import render
from ...cards.card import Card, read_card
from ...cards.discovery import RUN_FILE
from ...cards.model.contract import ReferenceScore
from ...cards.model.solution import Solution, Stage
from ...cards.model.view import pinned_files
from ...cards.resolver import CardLike, Resolver
from ...check.checker import open_checked, require
from ...contracts.attachments import Attachments
from ...contracts.code import take_code
from ...contracts.frozen import FrozenContract
from ...contracts.hidden_reference import hidden, salted
from ...errors import CroissantTasksError
from ...pipelines import skeleton
from ...pipelines.outline import outline
from ...runs.execution.job import make_job
from ...runs.execution.prepare import write_records
from ...runs.execution.stage import DATA, stage_data
from ...runs.record import INPUTS, TRUTH
from ..agent import BRIEF
from ..audit.run_rules import is_about

CONDITIONS = ("card", "original", "refined", *(f"without-{part}" for part in PARTS))
STARTED = "started.json"
_MAX_SEARCHED = 20_000
_PROSE = (".md", ".txt", ".rst")


@dataclass(frozen=True)
class Assignment:
    """A contract to implement. `card` is as it was given, and `frozen` is that pinned."""

    card: Card
    frozen: Card
    resolver: Resolver

    @classmethod
    def of(cls, card: CardLike, resolver: Resolver) -> Assignment:
        given = open_checked(card, resolver)
        if given.kind not in ("contract", "problem"):
            raise given.root.error(
                f"This is a {given.kind} card, and a contract or problem is needed."
            )
        return cls(given, make_job(given, None, resolver).contract.card, resolver)

    @property
    def contract(self) -> FrozenContract:
        return FrozenContract.of(self.frozen)

    def giveaways(self) -> list[Path]:
        """The files and folders on this machine that hold the reference, the labels or a solution."""
        attached = Attachments(self.card, self.resolver, by_id=True, code=False)
        paths = [*self.resolver.catalogs, *attached.files.values(), *attached.left_behind]
        paths += [host_of(self.card.path) or self.card.path] if self.card.path else []
        for code in self.frozen.root.nodes("implementation"):
            place = code.text("codeRepository") or ""
            if place and is_local(place):
                folder = self.card.folder / place
                holds_more = Path.cwd().is_relative_to(folder.resolve())
                paths += (
                    [folder / name for name in list(pinned_files(code))[:1000]]
                    if holds_more
                    else [folder]
                )
        paths += (found for top in {Path.cwd(), self.card.folder} for found in _earlier_work(top))
        return [
            *paths,
            *(
                found
                for kept in ("replays", "data", "index-*")
                for found in resources.user_cache().glob(kept)
            ),
        ]


def _earlier_work(top: Path) -> Iterator[Path]:
    """The runs, attempts and artifacts below a folder."""
    for parent, folders, names in islice(os.walk(top), _MAX_SEARCHED):
        if {RUN_FILE, STARTED, ARTIFACT}.intersection(names) and parent != str(top):
            folders.clear()
            yield Path(parent)
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in ("site-packages", "node_modules")
        ]


def scrubbed(text: str, reference: ReferenceScore | None) -> str:
    """Without any number that is the reference, in percent or as a fraction, to two digits or more."""
    values = [v for v in (reference.value, *reference.values) if v] if reference else []
    values += (
        [sum(reference.values, Decimal(0)) / len(reference.values)]
        if reference and reference.values
        else []
    )

    def hide(match: re.Match[str]) -> str:
        number = Decimal(match[0].replace(",", "."))
        is_it = any(
            is_about(number, abs(value)) or is_about(abs(value), number) for value in values
        )
        return "[hidden]" if len(number.as_tuple().digits) > 1 and is_it else match[0]

    return (
        re.sub(r"(?<![\w.])[0-9]{0,20}[.,]?[0-9]{1,20}(?![\w]|\.\d)", hide, text)
        if values
        else text
    )


def prepare_workspace(
    job: Assignment, folder: Path, condition: str, artifact: Path | None, brief: str = "implement"
) -> None:
    contract, frozen, resolver = job.contract, job.frozen, job.resolver
    files, stages = _starting_code(job, condition, artifact)
    head = {"@id": f"{contract.task}-method", "name": "My method", "isBasedOn": contract.task}
    files[skeleton.SOLUTION] = _solution(head, stages)
    files["contract.jsonld"] = _public(job).source.text.encode()
    task = resolver.follow(frozen.root, "task")
    own = resolver.follow(frozen.root, "solution")
    found = outline(frozen, None, resolver)
    values = {
        "condition": condition,
        "contract": contract,
        "task": task,
        "method": [node for node in (frozen.root, own) if node and job.card.kind == "contract"],
        "ambiguities": frozen.root.nodes("ambiguities"),
        "outline": found,
        "python": sys.executable,
        "protocol": json.dumps(dict(contract.protocol)),
        "data": stage_data(contract),
        "extras": sorted(name for name in files if name.startswith("artifact/")),
        "scrub": lambda text: scrubbed(str(text or ""), contract.reference),
    }
    files[BRIEF] = render(f"{brief}.md", __package__, **values)
    files["try.py"] = render("try.py", __package__, **values)
    with tempfile.TemporaryDirectory(prefix="ct-workspace-") as scratch:
        names = write_records(contract, resolver, Path(scratch)).keys() - {TRUTH}
        files |= {f"{DATA}/{name.removeprefix(INPUTS)}": Path(scratch, name) for name in names}
        write_files(files, folder)


def _solution(head: dict[str, str | None], stages: tuple[Stage, ...]) -> bytes:
    """A stage with no command keeps an empty one, for the implementer to fill in."""
    card = {
        **head,
        "@type": "TaskSolution",
        "implementation": {"@type": "SoftwareSourceCode", "codeRepository": "."},
    }
    steps = [{"name": stage.name, "command": list(stage.command)} for stage in stages]
    return Card.from_dict({**card, "stages": steps}).source.text.encode()


def _public(job: Assignment) -> Card:
    """Even its name may quote the reference."""
    reference = job.contract.reference
    data = job.frozen.to_dict()
    if reference and not reference.commitment:
        data = hidden(salted(job.frozen), None).to_dict()
    for key in ("implementation", "solution", "contentHash", "description", "quotes"):
        data.pop(key, None)
    for stage in data["stages"]:
        stage.pop("command", None)
    data["dataScope"]["heldOut"] = job.contract.holds_out_truth
    return Card.from_dict(data | {"name": scrubbed(data.get("name", ""), reference)})


def _starting_code(
    job: Assignment, condition: str, artifact: Path | None
) -> tuple[Files, tuple[Stage, ...]]:
    contract = job.contract
    bare = tuple(Stage(stage.name) for stage in contract.stages)
    if condition == "card":
        found = outline(job.frozen, None, job.resolver)
        files, stages = skeleton.skeleton(found), []
        for stage in found.plan.stages:
            script = (
                "main.py"
                if found.plan.predictions in stage.delivers
                else f"stage_{slug(stage.name)}.py"
            )
            files.setdefault(skeleton.METHOD + script, render("stage.py", __package__, stage=stage))
            stages.append(Stage(stage.name, ("python", script)))
        return files, tuple(stages)
    if condition == "original":
        code = contract.implementation
        if code is None:
            raise CroissantTasksError(
                f"{contract.id} names no code, so there is no original to start from."
            )
        with tempfile.TemporaryDirectory(prefix="ct-code-") as scratch:
            return _shown(
                job, {n: Path(scratch, n) for n in take_code(code, Path(scratch)).files}
            ), bare
    assert artifact
    require([artifact / ARTIFACT])
    root, without = read_card(artifact / ARTIFACT).root, condition.removeprefix("without-")
    names = [name for key in (*PARTS, "files") for name in pinned_files(root, key)]
    start = (
        ORIGINAL
        if without == "codebase" and any(n.startswith(ORIGINAL) for n in names)
        else CODEBASE
    )
    files = _shown(job, {n.removeprefix(start): artifact / n for n in names if n.startswith(start)})
    for part, name in (("environment", "environment/requirements.txt"), ("guide", PARTS["guide"])):
        if part != without and name in names:
            text = (artifact / name).read_text("utf-8", "replace")
            files[f"artifact/{name}"] = (
                scrubbed(text, contract.reference) if part == "guide" else text
            ).encode()
    return files, bare if without == "launcher" else Solution.read(
        read_card(artifact / "solution.jsonld").root
    ).stages


def _shown(job: Assignment, code: dict[str, Path]) -> Files:
    """Code goes as it is, less ready-made outputs, held-out data and any card; its prose is scrubbed."""
    contract, files = job.contract, {}
    outputs = {name for stage in contract.stages for name in stage.delivers}
    withheld = (
        set(contract.data_scope.files.values())
        if contract.data_scope and contract.holds_out_truth
        else set()
    )
    for name, path in code.items():
        if name not in outputs and path.suffix != ".jsonld" and file_hash(path) not in withheld:
            is_prose = path.suffix.lower() in _PROSE and "requirements" not in name
            files[skeleton.METHOD + name] = (
                scrubbed(path.read_text("utf-8", "replace"), contract.reference).encode()
                if is_prose
                else path.read_bytes()
            )
    return dict(files)
