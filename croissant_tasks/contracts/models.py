"""Pins a model by its commit and its files' hashes, and finds those files again.

Weights stay where they are: in the hub client's cache, at their path, or in our cache if they came
from an address. Runs and catalogs hold only their hashes.
"""

from __future__ import annotations

import os
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..base.cache import fetch
from ..base.download import file_name
from ..base.known_files import find, known_hash, last_seen
from ..base.messages import plural
from ..base.progress import Log, silent
from ..cards.model.models import UsedModel
from ..errors import CroissantTasksError, InputError
from . import hub

# Each file takes three of the 9,000 arguments that bubblewrap allows.
MAX_FILES = 2_000


def pinned_model(model: UsedModel, log: Log = silent) -> UsedModel:
    """The model with its pins, and with its files on this machine. Pins that it has must hold."""
    if model.kind == "api":
        return model
    if model.files and (model.kind != "hub" or hub.COMMIT.fullmatch(model.revision or "")):
        folder = _folder(model)
        for name, digest in model.files.items():
            if folder and (folder / name).is_file() and known_hash(folder / name) != digest:
                raise model.error(_changed(model, folder / name), "files", "wrong-hash")
        model_files(model, log)
        return model
    try:
        model, paths = _listed(model, log)
    except ValueError as error:
        raise model.error(f'The model "{model.name}": {error}', "source") from None
    files = {name: known_hash(path) for name, path in paths.items()}
    for name, digest in model.files.items():
        if files.get(name) != digest:
            raise model.error(_changed(model, name), "files", "wrong-hash")
    return replace(model, files=files)


def _folder(model: UsedModel) -> Path | None:
    """Where the model's files lie, under their own names, if they are on this machine."""
    if model.kind == "hub":
        return hub.snapshot(model.repository, model.revision or "")
    return model.local_path.parent if model.local_path and model.is_file else model.local_path


def _listed(model: UsedModel, log: Log) -> tuple[UsedModel, dict[str, Path]]:
    if model.kind == "address":
        return model, {file_name(model.source): fetch(model.source, model.sha256, log)}
    if (path := model.local_path) is None:
        wanted = model.revision or model.source.partition("@")[2] or None
        commit, names = hub.listing(model.repository, wanted)
        names = _limited(
            hub.included(names, model.includes) if model.includes else hub.needed(names)
        )
        log(f"Getting {plural(len(names), 'file')} of {model.repository} at {commit[:12]}")
        paths = {name: hub.download(model.repository, commit, name) for name in names}
        return replace(model, revision=commit), paths
    if path.is_file():
        return model, {path.name: path}
    if not path.is_dir():
        raise ValueError(
            f'"{model.source}" does not exist. For a hub\'s model, write hf://ORG/NAME.'
        )
    walk = (Path(top, name) for top, _, names in os.walk(path) for name in names)
    found = (file.relative_to(path).as_posix() for file in walk if file.is_file())
    names = list(islice((name for name in found if "/." not in f"/{name}"), 50 * MAX_FILES))
    names = _limited(hub.included(names, model.includes) if model.includes else sorted(names))
    # Without the slash, this folder would be taken for its one file.
    source = model.source + "/" * (names == [model.source.rpartition("/")[2]])
    return replace(model, source=source), {name: path / name for name in names}


def _limited(names: list[str]) -> list[str]:
    if not 0 < len(names) <= MAX_FILES:
        raise ValueError(
            f'It has {plural(len(names), "file")}, and may have 1 to {MAX_FILES:,}. See "includes".'
        )
    return names


def model_files(model: UsedModel, log: Log = silent) -> dict[str, Path]:
    """Each pinned file, found by its hash. One that is not on this machine is downloaded."""
    return {name: find(sha) or _fetched(model, name, log) for name, sha in model.files.items()}


def _fetched(model: UsedModel, name: str, log: Log) -> Path:
    digest = model.files[name]
    if model.kind == "address":
        return fetch(model.source, digest, log)
    if model.kind == "hub":
        path = hub.snapshot(model.repository, model.revision or "") / name
        if not path.is_file():
            log(f"Downloading {name} of {model}")
            path = hub.download(model.repository, model.revision or "", name)
        if known_hash(path) != digest:
            raise InputError(_changed(model, path))
        return path.resolve()
    if (seen := last_seen(digest)) and seen.is_file():
        raise InputError(_changed(model, seen))
    raise CroissantTasksError(
        f'The file "{name}" of the model "{model.name}" ({model.source}) is not on this machine. '
        f'Get it, and run "ct cache add PATH". Its SHA-256 is {digest}.'
    )


def _changed(model: UsedModel, file: Path | str) -> str:
    advice = "Delete it, to have it downloaded again" if model.kind == "hub" else "Restore it"
    return (
        f'{file}, a file of the model "{model.name}", has changed since it was pinned. {advice}, '
        "or amend the contract."
    )
