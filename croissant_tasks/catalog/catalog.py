"""A catalog: add cards and runs to it, and ask it questions."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..cards.card import Card
from ..cards.difference import differences
from ..cards.finder import RUN_FILE, CardLike, Finder, card_files
from ..cards.node import Node
from ..check.checker import require
from ..errors import CroissantTasksError, InputError
from ..runs import archives
from ..runs.evidence import load_run, run_card, safe_name
from ..runs.judging import VERIFIED
from ..runs.verifying import save_verdict, verify
from . import files
from .index import Answer, Index
from .leaderboard import Board, boards


@dataclass(frozen=True)
class Added:
    """The ids of what was added, and of what was already there."""

    added: tuple[str, ...]
    unchanged: tuple[str, ...]

    def to_dict(self) -> dict[str, list[str]]:
        return {"added": list(self.added), "unchanged": list(self.unchanged)}


class Catalog:
    """The catalog in a folder, read together with the bundled one; with no folder, that one alone."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(folder) if folder else None

    def add(self, items: CardLike | Iterable[CardLike]) -> Added:
        """Adds cards, folders of cards and runs. If any is refused, none is added."""
        from filelock import FileLock

        if self.folder is None:
            raise CroissantTasksError(
                "The bundled catalog is read-only. Name your own with --catalog."
            )
        given = [items] if isinstance(items, Card | Path | str) else list(items)
        runs = [Path(i) for i in given if not isinstance(i, Card) and (Path(i) / RUN_FILE).exists()]
        others = [item for item in given if isinstance(item, Card) or Path(item) not in runs]
        if others:
            require(others, catalog=self.folder if self.folder.is_dir() else None)
        files.create(self.folder)
        with (
            FileLock(self.folder / ".lock"),
            tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch,
        ):
            finder, staged = Finder(self.folder), Path(scratch)
            cards = [
                finder.open(path)
                for item in others
                for path in (
                    card_files(Path(item))
                    if not isinstance(item, Card) and Path(item).is_dir()
                    else [item]
                )
            ]
            fresh: dict[str, Card] = {}
            outcome = {
                card.id or card.hash: _stage_card(card, staged, finder, fresh) for card in cards
            }
            outcome |= {
                load_run(run).id: self._stage_run(run, staged, finder, fresh) for run in runs
            }
            for entry in staged.glob("*/*"):
                (self.folder / entry.parent.name).mkdir(exist_ok=True)
                entry.rename(self.folder / entry.relative_to(staged))
        return Added(
            *(tuple(key for key, new in outcome.items() if new is side) for side in (True, False))
        )

    def _stage_run(
        self, folder: Path, staged: Path, finder: Finder, fresh: dict[str, Card]
    ) -> bool:
        run = load_run(folder)
        held = finder.by_id(run.contract)
        contract = held.card if held else fresh.get(run.contract)
        if contract is None or not contract.root.has("contentHash"):
            raise InputError(
                f"{folder}: the catalog has no frozen contract {run.contract}. Add that first."
            )
        verdict = verify(folder, contract=contract)
        if verdict.verdict not in VERIFIED:
            axis = next(f"{n}: {a.reason}" for n, a in verdict.axes.items() if a.status != "pass")
            raise InputError(
                f"{folder} is {verdict.verdict}, and only verified runs are kept ({axis})."
            )
        card = run_card(folder)
        if card.nodes("Verdict"):
            raise InputError(f"{folder}: its record holds a verdict, which only the catalog gives.")
        if earlier := finder.by_id(run.id):
            if earlier.card.hash != card.hash:
                raise InputError(f"{folder}: {earlier.card.folder} is another run with this id.")
            return False
        target = staged / files.RUNS / safe_name(run.id.rpartition(":")[2])
        for name in archives.evidence_files(run):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, target / name)
        save_verdict(verdict, target)
        return True

    def query(self, sparql: str) -> Answer:
        """Answers SPARQL text, a file of it or a saved query's name, over all cards."""
        return Index(self.folder).query(sparql)

    def leaderboard(self, task: str | None = None) -> tuple[Board, ...]:
        """The verified scores, ranked where they can be compared."""
        return boards(Index(self.folder), task and Finder(self.folder).open(task).id)


def _stage_card(card: Card, staged: Path, finder: Finder, fresh: dict[str, Card]) -> bool:
    if card.nodes("Run", "Verdict"):
        raise InputError(
            f"{card.source.path}: a run is added by its folder, so that it can be verified."
        )
    known = finder.by_id(card.id) if card.id else None
    known = known or (fresh[card.id].root if card.id in fresh else None)
    if known and (change := next(differences(known, Node(card, card.root.id)), None)):
        raise InputError(
            f"{card.source.path}: {known.card.path} has this id with other content ({change})."
        )
    target = staged / "cards" / files.stored_name(card)
    if known or any(Path(finder.catalogs[0], "cards").glob(target.name + "*")):
        return False
    fresh[card.id or card.hash] = card
    files.copy_card(card, target, finder)
    return True
