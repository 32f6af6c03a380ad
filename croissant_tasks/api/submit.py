"""Packs a run, or predictions for a competition. The catalog's owner scores either again."""

from __future__ import annotations

import logging
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.digests import file_hash
from ..base.files import PRIVATE
from ..base.format_version import FORMAT_VERSION
from ..base.json_text import dumps
from ..base.paths import PathLike, safe_name
from ..cards.card import Card
from ..cards.discovery import RUN_FILE
from ..cards.model.contract import Contract
from ..cards.model.task import DataScope
from ..cards.resolver import CardLike, CatalogPath, Resolver
from ..catalog.index.replays import require_verified
from ..contracts.hidden_reference import full_id, secret_version
from ..contracts.secret_truth import owners_hash
from ..errors import CroissantTasksError, InputError
from ..runs import archive
from ..runs.archive import SENDER, SUBMISSION
from ..runs.record import CONTRACT, INPUTS, load_run, own_contract
from ..runs.sender import checked_name, signed_statement
from ..runs.verification.verdict import AXES, Axis, Verdict
from ..runs.verification.verifier import verify

# The keys of the summary that the sender signs.
_SIGNED = ("run", "contract", "contractHash")


@dataclass(frozen=True)
class Submission:
    path: Path
    verdict: Verdict
    signer: str | None
    sender: str | None = None

    def to_dict(self) -> dict[str, Any]:
        own = {"path": str(self.path), "signer": self.signer, "sender": self.sender}
        return own | self.verdict.to_dict()


def submit(
    run: PathLike,
    out: PathLike | None = None,
    *,
    key: PathLike | None = None,
    name: str | None = None,
    system: str | None = None,
    contract: CardLike | None = None,
    catalog: CatalogPath = None,
) -> Submission:
    """Writes one zip file, by default beside the run. With `key`, the run is signed first.

    With `name` too, boards show who sent it. For a competition, `run` is a file of predictions,
    `contract` is the published one, and `system` says what made them: by default, `name`.
    """
    if name is not None and not key:
        raise CroissantTasksError('A name goes with a key (--key). "ct keygen" makes one.')
    name = None if name is None else checked_name(name, "--name")
    if not Path(run).exists():
        raise CroissantTasksError(f"{Path(run)}: there is no such file or folder.")
    if contract and Path(run).is_file():
        return _submit_predictions(Path(run), out, key, name, system, contract, Resolver(catalog))
    if system is not None or Path(run).is_file():
        raise CroissantTasksError(
            f"{Path(run)}: give a run's folder, or a file of predictions with the competition's "
            "--contract. Only the latter takes --system."
        )
    record = load_run(run)
    verdict = verify(record, contract=contract, catalog=catalog)
    try:
        require_verified(verdict)
    except InputError as error:
        message = f"{record.folder} was not packed, since no catalog would accept it: {error}."
        raise InputError(message) from None
    if record.system.name == "My method" or record.system.name.startswith("TODO"):
        logging.getLogger("croissant_tasks").warning(
            'The leaderboard will say "%s". Give the solution\'s card a "name", and run again.',
            record.system.name,
        )
    own = own_contract(record.folder).card
    named = Resolver(catalog).open_task(contract) if contract else own
    is_private = own.id == named.id and secret_version(named, Resolver(catalog))
    # A run that was made after the reference was hidden has a mark, which packing warns of.
    if is_private and not (record.secret_truth or (record.folder / PRIVATE).exists()):
        logging.getLogger("croissant_tasks").warning(
            "This run holds the reference of %s, which is hidden now. Share it once that is revealed.",
            own.id,
        )
    folder = record.folder.resolve()
    # The folder "." has no name or parent until it is resolved.
    parent = record.folder.parent if record.folder.name else folder.parent
    path = Path(out) if out else parent / f"{folder.name}.zip"
    if path.exists():  # Said before signing, which changes the run's folder.
        raise CroissantTasksError(f"{path} exists. Name another file with --out.")
    signer = None
    if key:
        from ..runs.signature import sign

        signer = sign(record, key)
    summary = {
        "formatVersion": FORMAT_VERSION,
        "run": record.id,
        "contract": record.contract,
        "contractHash": record.contract_hash,
        "configuration": {
            "system": record.system.name,
            "solution": record.system.id,
            "seed": record.seed,
            "stages": {stage.name: list(stage.command) for stage in record.system.stages},
        },
        "results": {k: v for k, v in verdict.to_dict().items() if k in ("metric", "score", "unit")},
    }
    texts = {SUBMISSION: dumps(summary)}
    if name and key:
        made_by = checked_name(record.system.name, "The system's name")
        said = {"name": name, "system": made_by, **{k: str(summary[k]) for k in _SIGNED}}
        texts[SENDER] = signed_statement(Path(key), RUN_FILE, record.folder / RUN_FILE, said)
    archive.write_zip(record, path, texts)
    return Submission(path, verdict, signer, name)


def _submit_predictions(
    file: Path,
    out: PathLike | None,
    key: PathLike | None,
    name: str | None,
    system: str | None,
    contract: CardLike,
    resolver: Resolver,
) -> Submission:
    from ..runs.predictions import check_form, doubts, sent_name

    is_folder = not isinstance(contract, Card) and Path(contract).is_dir()
    if is_folder and not Path(str(contract), CONTRACT).is_file():
        raise CroissantTasksError(
            f"{contract} has no {CONTRACT}. Name the folder that the competition's owner published."
        )
    card = resolver.open_task(Path(str(contract), CONTRACT) if is_folder else contract)
    view, iri, pin = card.read(Contract), full_id(card.id or ""), owners_hash(card)
    if not (pin and view.evaluator and view.data_scope):
        raise card.error(
            "Only the published contract of a competition takes a file of predictions. For another, "
            'make a run of them with "ct run --outputs".'
        )
    scored = _inputs(card, view.data_scope)
    if not scored.is_file() or file_hash(scored) != view.data_scope.unlabelled_hash:
        damage = "has changed" if scored.is_file() else "is missing"
        raise InputError(f"{scored} {damage}. Get the whole folder that the owner published.")
    training = filter(Path.is_file, (_inputs(card, scope) for scope in view.training_data))
    for doubt in doubts(check_form(view, file, scored, file), next(training, None)):
        logging.getLogger("croissant_tasks").warning("%s", doubt)
    if not (key and name):
        raise CroissantTasksError(
            f"{file} has the right form. To pack it, say who sends it with --name and --key. "
            '"ct keygen" makes a key.'
        )
    summary = {"formatVersion": FORMAT_VERSION, "run": uuid.uuid4().urn}
    summary |= {"contract": iri, "contractHash": pin}
    said = {"name": name, "system": name if system is None else checked_name(system, "--system")}
    signed = said | {k: str(summary[k]) for k in _SIGNED}
    texts = {SENDER: signed_statement(Path(key), sent_name(file), file, signed)}
    path = Path(out) if out else file.with_name(f"{safe_name(said['system'])}.zip")
    archive.pack({sent_name(file): file}, texts | {SUBMISSION: dumps(summary | said)}, path)
    axes = dict.fromkeys(AXES, Axis("unknown", "only the competition's owner has the truth"))
    axes["artifacts"] = Axis("pass", f"{file.name} covers every record")
    verdict = Verdict(axes, signed["run"], iri, pin, "named", is_replay=True)
    return Submission(path, verdict, _signer(Path(key)), name)


def _signer(key: Path) -> str:
    from ..runs.signature import key_id

    return key_id(key, private=True)


def _inputs(contract: Card, scope: DataScope) -> Path:
    return contract.folder / f"{INPUTS}{safe_name(scope.name)}.jsonl"
