"""A run's record. It is stored as the card `run.jsonld`, which lists the hash of every other file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from ..base.digests import file_list
from ..base.files import write_text
from ..base.format_version import FORMAT_VERSION
from ..base.json_text import Json
from ..base.jsonable import without_empty
from ..base.messages import first_few
from ..base.paths import PathLike, safe_name
from ..base.units import show_size
from ..cards.card import Card, known_card, read_card
from ..cards.discovery import RUN_FILE, runs_under
from ..cards.edit import sealed
from ..cards.model.run import EXTERNAL, RunRecord
from ..contracts.frozen import FrozenContract
from ..errors import CroissantTasksError
from ..jsonld.namespaces import CONTEXT_URL

CONTRACT = "contract.jsonld"
TRUTH = "truth.jsonl"
SCORES = "scores.jsonl"
JUDGEMENTS = "judgements.jsonl"
CODE = "code/"
EVALUATOR = "evaluator/"
INPUTS = "inputs/"
OUTPUTS = "outputs/"
LOGS = "logs/"
# These are not evidence. They keep a run whole when it is committed to git.
_FOR_GIT = {
    ".gitattributes": "# Files here are hashed, so git must not change their line ends.\n* -text\n",
    ".gitignore": "# The logs are part of the evidence.\n!/logs/\n!*.log\n",
}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def input_files(contract: FrozenContract, *, distinct: bool = True) -> list[str]:
    """The file of the scored records, then that of each training scope.

    Long names are cut and odd characters replaced, so a name that is already taken gets a number.
    """
    names: list[str] = []
    for scope in (contract.data_scope, *contract.training_data):
        stem = INPUTS + safe_name(scope.name)
        is_taken = distinct and f"{stem}.jsonl" in names
        names.append(f"{stem}.{len(names) + 1}.jsonl" if is_taken else f"{stem}.jsonl")
    return names


@dataclass(frozen=True, kw_only=True)
class Run(RunRecord):
    """What a run says about itself. `verify` checks how much of it is true."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def under(self, prefix: str) -> dict[str, str]:
        """The hashes of the files in one of the run's folders, by their paths inside it."""
        return {p.removeprefix(prefix): h for p, h in self.files.items() if p.startswith(prefix)}

    @property
    def inputs(self) -> dict[str, str]:
        """The files that were there before any stage ran."""
        later = (OUTPUTS, LOGS, SCORES, JUDGEMENTS)
        return {p: h for p, h in self.files.items() if not p.startswith(later)}

    @property
    def hashes(self) -> dict[str, str]:
        """Those of its files, and of the large deliveries that it only refers to."""
        return {**self.large_files, **self.files}

    @property
    def gpu_use(self) -> dict[str, str]:
        """What its stages recorded of their GPUs, in words."""
        peaks = [r.peak_gpu_memory for r in self.stages if r.peak_gpu_memory is not None]
        found = {
            "GPU": " and ".join(sorted({name for r in self.stages for name in r.gpu_models})),
            "GPU driver": " and ".join(sorted({r.gpu_driver for r in self.stages if r.gpu_driver})),
            "peak GPU memory": show_size(max(peaks)) if peaks else "",
        }
        return {label: text for label, text in found.items() if text}

    def is_replay(self, contract: FrozenContract) -> bool:
        """Whether its outputs were made elsewhere, and the contract accepts that."""
        return self.engine == EXTERNAL and contract.accepts_outputs

    def scored(self, contract: FrozenContract) -> str:
        """The path of the predictions in the run: a file, or a folder with one for each subtask."""
        own = self.predictions if self.is_replay(contract) else None
        return OUTPUTS + (own or contract.plan.predictions)

    def scored_files(self, contract: FrozenContract) -> dict[str, str]:
        """The listed files of predictions, by subtask. That of a lone file is the empty text."""
        scored = self.scored(contract)
        if scored in self.files or not self.is_replay(contract):
            return {"": scored} if scored in self.files else {}
        return {unquote(n.partition(".")[0]): f"{scored}/{n}" for n in self.under(f"{scored}/")}

    def has_published_outputs(self, contract: FrozenContract) -> bool:
        pins = {pin.subtask or "": (pin.sha256 or "").lower() for pin in contract.outputs}
        found = {part: self.files[name] for part, name in self.scored_files(contract).items()}
        return bool(pins) and found == pins

    def visible_code(self, contract: FrozenContract) -> list[str]:
        """The files of the code that stages get."""
        withheld = set(self.withheld)
        return [name for name in contract.usable_code(self.under(CODE)) if name not in withheld]

    def failed(self, reason: str) -> Run:
        return replace(self, status="failed", reason=reason, ended_at=now())

    def to_dict(self) -> Json:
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
        sealed(self.to_card(), path).save(path, inline=True)
        for name, text in _FOR_GIT.items():
            if not (self.folder / name).exists():
                write_text(self.folder / name, text)

    def to_card(self) -> Json:
        system = self.system
        code = {"@type": "SoftwareSourceCode", "url": system.repository}
        code |= {"revision": system.revision, "requirements": system.requirements}
        solution = {
            "@type": "TaskSolution",
            "name": system.name,
            "isBasedOn": self.task,
            "reproduces": list(system.reproduces),
            "implementation": without_empty(code),
            "stages": [{"name": s.name, "command": list(s.command)} for s in system.stages],
            "models": [model.to_card() for model in system.models],
        }
        return {
            "@context": CONTEXT_URL,
            "@id": self.id,
            "@type": ["Run", "EvaluationTask"],
            "formatVersion": FORMAT_VERSION,
        } | without_empty(
            {
                "status": self.status,
                "reason": self.reason,
                "contract": self.contract,
                "contractHash": self.contract_hash,
                "isBasedOn": self.task,
                "solution": system.id,
                "evaluatedSolution": without_empty(solution),
                "evaluationResults": self.score and self.score.to_card(),
                "seed": self.seed,
                "smoke": self.smoke or None,
                "secretTruth": self.secret_truth or None,
                "engine": self.engine,
                "startedAt": self.started_at,
                "endedAt": self.ended_at,
                "stageRecords": [record.to_dict() for record in self.stages],
                "files": file_list(dict(sorted(self.files.items()))),
                "largeFiles": file_list(dict(sorted(self.large_files.items()))),
                "predictions": self.predictions,
                "withheld": list(self.withheld),
                "platform": dict(self.platform),
            }
        )


def run_card(folder: Path) -> Card:
    if not folder.is_dir():
        cause = "this is a file" if folder.exists() else "there is no such folder"
        raise CroissantTasksError(f"{folder}: {cause}. Name a run's folder.")
    if not (folder / RUN_FILE).is_file():
        inside = first_few(list(map(str, runs_under(folder))), 5)
        advice = f"Name a run in it: {inside}." if inside else '"ct reproduce" makes one.'
        raise CroissantTasksError(f"{folder} is not a run: it has no {RUN_FILE}. {advice}")
    return known_card(read_card(folder / RUN_FILE))


def load_run(folder: PathLike) -> Run:
    """Reads a run folder's record without judging it."""
    return run_card(Path(folder)).read(Run)


def own_contract(folder: Path) -> FrozenContract:
    """The run's copy of its contract. It proves nothing until it is compared with a trusted one."""
    return FrozenContract.of(read_card(folder / CONTRACT))
