"""Signs a run as an in-toto Statement in a DSSE envelope, with an Ed25519 key.

The statement's subject is `run.jsonld`, which holds the hash of every other file.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ..base.digests import file_hash
from ..base.files import write_text
from ..base.json_text import dumps
from ..base.paths import PathLike
from ..cards.discovery import RUN_FILE
from ..errors import CroissantTasksError, InputError, missing_extra
from ..jsonld.namespaces import CT
from .archive import SIGNATURE
from .folder import file_problem, require_intact
from .record import Run, load_run

try:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from securesystemslib.dsse import Envelope
    from securesystemslib.exceptions import Error as SigningError
    from securesystemslib.signer import CryptoSigner, SSlibKey
except ImportError:
    raise missing_extra("A signature", "sign") from None

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT = "https://in-toto.io/Statement/v1"
_PREDICATE = CT + "run/v1"


def generate_key(path: PathLike) -> Path:
    """Writes a new private key to `path`, and returns the path of its public half."""
    private, public = Path(path), Path(f"{path}.pub")
    if private.exists() or public.exists():
        raise CroissantTasksError(f"{private} or its .pub exists, and a key is never overwritten.")
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    with os.fdopen(os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
    public.write_bytes(
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    return public


def _read_key(path: Path, *, private: bool) -> Any:
    try:
        raw = path.read_bytes()
        if private:
            return CryptoSigner(serialization.load_pem_private_key(raw, None))
        return SSlibKey.from_crypto(serialization.load_pem_public_key(raw))
    except OSError as error:
        raise CroissantTasksError(f"{path}: cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        kind = "private key without a passphrase" if private else "public key (the .pub file)"
        raise CroissantTasksError(
            f'{path}: a PEM {kind} is needed. "ct keygen" makes one.'
        ) from None


def _statement(run: Run) -> dict[str, Any]:
    return {
        "_type": _STATEMENT,
        "subject": [{"name": RUN_FILE, "digest": {"sha256": file_hash(run.folder / RUN_FILE)}}],
        "predicateType": _PREDICATE,
        "predicate": {
            "run": run.id,
            "contract": run.contract,
            "contractHash": run.contract_hash,
            "status": run.status,
            "score": run.score
            and {"metric": run.score.metric, "value": run.score.value, "unit": run.score.unit},
        },
    }


def _envelope(folder: Path) -> Envelope | None:
    if file_problem(folder, SIGNATURE):
        return None
    try:
        return Envelope.from_dict(json.loads((folder / SIGNATURE).read_bytes()))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, SigningError):
        return None


def sign(run: PathLike, key: PathLike) -> str:
    """Adds a signature to a run's folder, beside any that it has. Returns the key's id."""
    record = load_run(run)
    signer = _read_key(Path(key), private=True)
    secret = file_hash(Path(key))
    if copies := [name for name, digest in record.files.items() if digest == secret]:
        raise InputError(
            f"{record.folder}: {copies[0]} is the private key itself, so the run was not signed. "
            "Keep the key away from the code, and run again."
        )
    require_intact(record, "the run was not signed")
    payload = json.dumps(_statement(record), sort_keys=True).encode()
    envelope = _envelope(record.folder)
    if envelope is None or envelope.payload != payload:
        envelope = Envelope(payload, _PAYLOAD_TYPE, {})
    key_id: str = envelope.sign(signer).keyid
    write_text(record.folder / SIGNATURE, dumps(envelope.to_dict()))
    return key_id


def signature_check(folder: Path, keys: list[Path]) -> tuple[str | None, str | None]:
    """Returns the id of a key that signed the run as it is now, or else what is wrong."""
    public = [_read_key(path, private=False) for path in keys]
    envelope = _envelope(folder)
    if envelope is None:
        return None, f"the run is not signed: it has no readable {SIGNATURE}"
    try:
        signer = next(iter(envelope.verify(public, 1)))
        statement = json.loads(envelope.payload)
    except (SigningError, ValueError):
        return None, f"{SIGNATURE} holds no valid signature by the given keys"
    expected = _statement(load_run(folder))
    same = isinstance(statement, dict) and all(statement.get(k) == expected[k] for k in expected)
    if not same or envelope.payload_type != _PAYLOAD_TYPE:
        return None, f"{RUN_FILE} is not the one that was signed"
    return signer, None
