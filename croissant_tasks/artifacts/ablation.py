"""`ct ablate`: writes four copies of an artifact, each without one of its refined parts."""

from __future__ import annotations

from pathlib import Path

from ..base.files import write_files
from ..base.paths import PathLike
from ..cards.card import read_card
from ..check.checker import require
from ..errors import CroissantTasksError
from ..runs.folder import file_problem
from .artifact import ARTIFACT, CODEBASE, ORIGINAL, PARTS, Artifact, describe


def ablate(artifact: PathLike, out: PathLike) -> dict[str, Path]:
    """Returns each part's folder, `out/without-<part>`.

    The codebase is replaced by the contract's original code. Each other part is removed.
    """
    source = Path(artifact).parent if Path(artifact).name == ARTIFACT else Path(artifact)
    if not (source / ARTIFACT).is_file():
        raise CroissantTasksError(f'{source} has no {ARTIFACT}. "ct refine" makes an artifact.')
    require([source / ARTIFACT])
    card = read_card(source / ARTIFACT)
    names = card.read(Artifact).names
    for name in names:
        if fault := file_problem(source, name):
            raise card.error(f"{name} {fault}.")
    folders = {part: Path(out, f"without-{part}") for part in PARTS}
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise CroissantTasksError(f"{taken[0]} exists. Name another folder.")
    original = {
        CODEBASE + n.removeprefix(ORIGINAL): source / n for n in names if n.startswith(ORIGINAL)
    }
    for part, folder in folders.items():
        files = {name: source / name for name in names}
        if part != "codebase" or original:
            gone = (PARTS[part], *((ORIGINAL, "changes.patch") if part == "codebase" else ()))
            files = {name: path for name, path in files.items() if not name.startswith(gone)}
        write_files({**files, **original} if part == "codebase" else files, folder)
        dropped = {"@context", "files", *PARTS, *(["ambiguities"] if part == "guide" else [])}
        head = {key: value for key, value in card.to_dict().items() if key not in dropped}
        describe(folder, head | {"@id": f"{card.id}-without-{part}"})
    return folders
