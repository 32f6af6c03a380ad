"""Keeps a competition in a catalog's private folder, and its data out of the rest.

The folder has the owner's contract and the truth, and never the dataset. So the index, from which
every page, query and release is made, has no card that could name it.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ...base.digests import file_hash, text_hash
from ...base.files import write_text
from ...base.paths import is_local
from ...cards.card import Card, read_card
from ...cards.model.run import EXTERNAL
from ...cards.resolver import Resolver
from ...contracts.frozen import FrozenContract
from .. import layout

# Beside the truth: the hashes and the address by which other cards would show the dataset.
_MARKS = "dataset.txt"
_CONTRACT = "contract.jsonld"
_GITIGNORE = "# This folder holds secret labels, and must never be published.\n*\n"


def private_folder(change: Path) -> Path:
    write_text(change / layout.PRIVATE / ".gitignore", _GITIGNORE)
    return change / layout.PRIVATE


def has_truth(folder: Path, card: Card) -> bool:
    """Whether the competition is stored here, with its truth intact."""
    from ...runs.record import TRUTH

    pin = FrozenContract.of(card).data_scope.truth_hash
    is_there = all((folder / name).is_file() for name in (_CONTRACT, TRUTH, _MARKS))
    return is_there and file_hash(folder / TRUTH) == pin


def write_competition(card: Card, resolver: Resolver, folder: Path) -> None:
    """Stores all that scoring needs: the contract, the truth and the evaluator's code."""
    from ...datasets.scope import about_dataset
    from ...runs.execution.job import make_job
    from ...runs.execution.prepare import prepare
    from ...runs.record import INPUTS

    folder.mkdir()
    prepare(make_job(card, None, resolver), folder, engine=EXTERNAL)
    shutil.rmtree(folder / INPUTS)
    scope = FrozenContract.of(card).data_scope
    dataset = about_dataset(scope, resolver)
    marks = [*scope.files.values(), scope.tree_hash, scope.records_hash, scope.truth_hash]
    marks.append(text_hash(dataset.card.source.text))
    addresses = (dataset.id, card.to_dict()["dataScope"].get("datasetId"))
    marks += (f'"{iri}"' for iri in addresses if iri and not is_local(iri))
    write_text(folder / _MARKS, "".join(f"{mark}\n" for mark in dict.fromkeys(marks) if mark))


def _marks(catalog: Path) -> dict[str, Path]:
    """Each text that shows a competition's dataset, with that competition's folder."""
    return {
        mark: path.parent
        for path in sorted(catalog.glob(f"{layout.PRIVATE}/*/{_MARKS}"))
        for mark in path.read_text("utf-8").splitlines()
    }


def newly_exposed(catalog: Path, before: str, after: str) -> Card | None:
    """The contract of a competition whose data a text names after a change, and did not before."""
    added = (home for mark, home in _marks(catalog).items() if mark in after and mark not in before)
    return next((read_card(home / _CONTRACT) for home in added), None)


def exposures(competitions: Path, catalog: Path) -> Iterator[tuple[Path, Card]]:
    """Each file in `catalog` that is or names the data of one of these, with that one's contract."""
    marks = _marks(competitions)
    for parent, folders, names in os.walk(catalog) if marks else ():
        is_top = Path(parent) == catalog
        folders[:] = sorted(
            f for f in folders if not is_top or (f[0] != "." and f != layout.PRIVATE)
        )
        for path in filter(Path.is_file, (Path(parent, name) for name in sorted(names))):
            found = [file_hash(path)]
            if path.suffix.lower() in (".json", ".jsonld"):
                text = path.read_bytes().decode("utf-8-sig", "replace")
                found += [text_hash(text), *(mark for mark in marks if mark in text)]
            homes = (marks[mark] for mark in found if mark in marks)
            yield from ((path, read_card(home / _CONTRACT)) for home in homes)
