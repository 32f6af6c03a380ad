"""A run's record, and its stored form: the card `run.jsonld`, which lists every other file's hash."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..base.digests import file_list
from ..base.format_version import FORMAT_VERSION
from ..base.paths import PathLike, safe_name
from ..cards.card import Card, known_card, read_card
from ..cards.discovery import RUN_FILE
from ..cards.edit import sealed
from ..cards.model.contract import Stage, pinned_files
from ..cards.node import Node
from ..errors import CroissantTasksError
from ..jsonld.namespaces import CONTEXT_URL
from ..scoring.evaluator import Score

CONTRACT = "contract.jsonld"
TRUTH = "truth.jsonl"
CODE = "code/"
EVALUATOR = "evaluator/"
INPUTS = "inputs/"
OUTPUTS = "outputs/"
LOGS = "logs/"
# No evidence, and never packed: it warns whoever is about to share the run.
PRIVATE = "PRIVATE.txt"

EXTERNAL = "external"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def input_file(scope_name: str) -> str:
    return INPUTS + safe_name(scope_name) + ".jsonl"


@dataclass(frozen=True)
class StageRecord:
    name: str
    command: tuple[str, ...]
    started_at: str
    ended_at: str
    exit_code: int
    seconds: float
    cpu_seconds: float
    peak_memory: int
    peak_storage: int
    isolation: str
    cpus: int | None = None
    stopped_by: str | None = None
    unenforced: tuple[str, ...] = ()
    used: Mapping[str, str] = field(default_factory=dict)
    generated: Mapping[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return _without_empty(
            {
                "@type": "StageRecord",
                "name": self.name,
                "command": list(self.command),
                "startedAt": self.started_at,
                "endedAt": self.ended_at,
                "exitCode": self.exit_code,
                "stoppedBy": self.stopped_by,
                "seconds": self.seconds,
                "cpuSeconds": self.cpu_seconds,
                "cpus": self.cpus,
                "peakMemory": self.peak_memory,
                "peakStorage": self.peak_storage,
                "isolation": self.isolation,
                "unenforced": list(self.unenforced),
                "used": file_list(self.used),
                "generated": file_list(self.generated),
            }
        )

    @classmethod
    def read(cls, node: Node) -> StageRecord:
        for key in ("exitCode", "seconds", "peakMemory", "peakStorage", "startedAt", "endedAt"):
            if not node.has(key):
                raise node.error(f'A stage\'s record has no "{key}".')
        return cls(
            name=node.label,
            command=node.texts("command"),
            started_at=node.text("startedAt") or "",
            ended_at=node.text("endedAt") or "",
            exit_code=node.integer("exitCode") or 0,
            seconds=node.real("seconds") or 0.0,
            cpu_seconds=node.real("cpuSeconds") or 0.0,
            peak_memory=node.integer("peakMemory") or 0,
            peak_storage=node.integer("peakStorage") or 0,
            isolation=node.text("isolation") or "none",
            cpus=node.integer("cpus"),
            stopped_by=node.text("stoppedBy"),
            unenforced=tuple(sorted(node.texts("unenforced"))),
            used=pinned_files(node, "used"),
            generated=pinned_files(node, "generated"),
        )


@dataclass(frozen=True)
class System:
    """The solution that ran. `id` is None for code that a contract states by itself."""

    id: str | None
    name: str
    reproduces: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    repository: str | None = None
    revision: str | None = None
    requirements: str | None = None


@dataclass(frozen=True)
class Run:
    """What happened in a run, in its own words. `verify` says how much of it holds."""

    folder: Path
    id: str
    contract: str
    contract_hash: str
    task: str
    system: System
    status: str
    engine: str
    seed: int
    started_at: str
    smoke: bool = False
    ended_at: str | None = None
    platform: Mapping[str, Any] = field(default_factory=dict)
    stages: tuple[StageRecord, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    score: Score | None = None
    # Why there is no score.
    reason: str | None = None

    def __fspath__(self) -> str:
        return str(self.folder)

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "folder": str(self.folder),
            "contract": self.contract,
            "contractHash": self.contract_hash,
            "solution": self.system.id,
            "status": self.status,
            "reason": self.reason,
            "seed": self.seed,
            "smoke": self.smoke,
            "score": self.score and self.score.to_dict(),
            "stages": [record.to_dict() for record in self.stages],
        }

    def save(self) -> None:
        path = self.folder / RUN_FILE
        sealed(self._card(), path).save(path, inline=True)

    def _card(self) -> dict[str, Any]:
        system = self.system
        code = {
            "url": system.repository,
            "revision": system.revision,
            "requirements": system.requirements,
        }
        solution = {
            "@type": "TaskSolution",
            "name": system.name,
            "isBasedOn": self.task,
            "reproduces": list(system.reproduces),
            "implementation": _without_empty({"@type": "SoftwareSourceCode", **code}),
            "stages": [{"name": s.name, "command": list(s.command)} for s in system.stages],
        }
        return _without_empty(
            {
                "@context": CONTEXT_URL,
                "@id": self.id,
                "@type": ["Run", "EvaluationTask"],
                "formatVersion": FORMAT_VERSION,
                "status": self.status,
                "reason": self.reason,
                "contract": self.contract,
                "contractHash": self.contract_hash,
                "isBasedOn": self.task,
                "solution": system.id,
                "evaluatedSolution": _without_empty(solution),
                "evaluationResults": self.score and result_of(self.score),
                "seed": self.seed,
                "smoke": self.smoke or None,
                "engine": self.engine,
                "startedAt": self.started_at,
                "endedAt": self.ended_at,
                "stageRecords": [record.to_dict() for record in self.stages],
                "files": file_list(dict(sorted(self.files.items()))),
                "platform": dict(self.platform),
            }
        )

    @classmethod
    def read(cls, card: Card) -> Run:
        node = known_card(card).root
        solution, result = node.node("evaluatedSolution"), node.node("evaluationResults")
        if card.kind != "run" or solution is None or not node.has("formatVersion"):
            raise node.error("This is not the record of a run.")
        code = solution.node("implementation") or solution
        return cls(
            folder=card.folder,
            id=node.id,
            contract=node.reference("contract") or "",
            contract_hash=node.text("contractHash") or "",
            task=node.reference("isBasedOn") or "",
            system=System(
                id=node.reference("solution"),
                name=solution.label,
                reproduces=tuple(sorted(found.id for found in solution.nodes("reproduces"))),
                stages=tuple(Stage(s.label, s.texts("command")) for s in solution.nodes("stages")),
                repository=code.text("url"),
                revision=code.text("revision"),
                requirements=code.text("requirements"),
            ),
            status=node.text("status") or "unfinished",
            engine=node.text("engine") or EXTERNAL,
            seed=node.integer("seed") or 0,
            started_at=node.text("startedAt") or "",
            smoke=bool(node.flag("smoke")),
            ended_at=node.text("endedAt"),
            platform=node.mapping("platform"),
            stages=tuple(map(StageRecord.read, node.nodes("stageRecords"))),
            files=pinned_files(node),
            score=result and _score(result),
            reason=node.text("reason"),
        )

    def under(self, prefix: str) -> dict[str, str]:
        """The files in one of the run's folders, by their paths within it."""
        return {
            p[len(prefix) :]: digest for p, digest in self.files.items() if p.startswith(prefix)
        }


def result_of(score: Score) -> dict[str, Any]:
    return {
        "@type": "EvaluationResult",
        "metric": score.metric,
        "value": score.value,
        "unit": score.unit,
        "counts": score.counts,
    }


def _score(node: Node) -> Score:
    counts = node.mapping("counts")
    numbers = [counts.get(name, 0) for name in ("rows", "missing", "null", "duplicate", "extra")]
    return Score(
        node.text("metric") or "", node.real("value") or 0.0, node.text("unit") or "", *numbers
    )


def _without_empty(data: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in data.items() if value is not None and value not in ([], {})
    }


def run_card(folder: Path) -> Card:
    if not (folder / RUN_FILE).is_file():
        raise CroissantTasksError(f"{folder} is not a run: it has no {RUN_FILE}.")
    return read_card(folder / RUN_FILE)


def load_run(folder: PathLike) -> Run:
    """Reads a run folder's record without judging it."""
    return Run.read(run_card(Path(folder)))
