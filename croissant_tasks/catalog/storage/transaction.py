"""Stages cards in a change that is not yet committed, and resolves id conflicts."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ...base.digests import text_hash
from ...cards.card import Card, read_card
from ...cards.file_table import Role
from ...cards.identity import card_id
from ...cards.outline import top_level_ids
from ...cards.resolver import Resolver
from ...cards.shared_ids import same_content
from ...contracts.hidden_reference import commitment, is_secret
from ...contracts.secret_truth import public_task
from ...errors import CroissantTasksError, InputError
from ...jsonld.source import BOM, read_text
from .. import journal, layout
from ..index.database import File
from ..index.entries import IndexEntry, read_entry
from ..index.id_conflicts import conflicting_ids
from ..index.index import Snapshot
from ..index.indexer import IndexResolver
from ..layout import COPY, ORIGINAL, STUB
from .competitions import exposures, has_truth, private_folder, write_competition

OnConflict = Literal["refuse", "skip", "replace", "keep"]


@dataclass(frozen=True)
class RunTerms:
    """Which runs are accepted. With `keys`, each run must be signed by one of them."""

    run_evaluators: bool = False
    keep_failed: bool = False
    keys: tuple[Path, ...] = ()


class Staging:
    def __init__(
        self,
        snapshot: Snapshot,
        change: journal.Change,
        in_memory: dict[Path, Card],
        policy: OnConflict,
    ) -> None:
        self.added: list[str] = []
        self.unchanged: list[str] = []
        self.conflicts: list[str] = []
        self.broken = snapshot.database.with_errors()
        self._snapshot, self._change, self._policy = snapshot, change, policy
        self._resolver = IndexResolver(snapshot.index, snapshot.database)
        self._open = lru_cache(64)(lambda path: in_memory.get(path) or read_card(path))
        self._in_memory = in_memory
        # For the cards in this change: which own each id, where each is staged, and their hashes.
        self._owners: dict[str, list[Path]] = {}
        self._staged: dict[Path, Path] = {}
        self._shas: set[str] = set()

    def add_card(self, path: Path, entry: IndexEntry) -> None:
        database, index = self._snapshot.database, self._snapshot.index
        is_stored = not entry.names_files and any(map(self._stays, database.with_sha(entry.sha)))
        if is_stored or entry.sha in self._shas:
            self.unchanged.append(entry.id or "")
            return
        old = set(filter(self._stays, database.owning(entry.owned)))
        new = {p for iri in entry.owned for p in self._owners.get(iri, ()) if p in self._staged}
        if entry.rank == STUB and (old or new):
            self.unchanged.append(entry.id or "")
            return
        # The cards that share an id with this one. Those that are only staged have no `File`.
        stored = {index.path(file.path): file for file in sorted(old) if file.rank == ORIGINAL}
        others = stored | dict.fromkeys(sorted(new))
        read = self._open
        if same := {p: file for p, file in others.items() if same_content(read(path), read(p))}:
            self._add_again(path, entry, same)
            return
        found = {p: ids for p in others if (ids := conflicting_ids(read(p), read(path)))}
        if found:
            other, ((iri, change), *rest) = next(iter(found.items()))
            more = f", and {len(rest)} more" if rest else ""
            message = f"{path}: {other} has the id {iri} with other content ({change}){more}."
            self.conflicts.append(message)
            if self._policy in ("refuse", "skip"):
                return
            for other in found:
                self._resolve_conflict(entry, other, others[other])
        self._change.removed.update(f.path for f in old if f.rank == STUB and not f.bundled)
        self._store(path, entry)

    def add_competition(self, card: Card, resolver: Resolver) -> None:
        """Stores the owner's contract in private, and a card for its task that names no data."""
        iri, index = card.id or "", self._snapshot.index
        name = f"{layout.PRIVATE}/{layout.stored_name(iri)}"
        held = [self._snapshot.card(f) for f in self._snapshot.database.having(iri, Role.OWNS)]
        held += filter(None, [Resolver(self._change.folder).card_for(iri)])
        if any(other.hash != card.hash for other in held):
            raise InputError(
                f"{card.source.path}: the catalog has another contract with the id {iri}. Amend it "
                'with "ct freeze --amend", or remove it first.'
            )
        if (self._change.folder / name).exists() or has_truth(index.path(name), card):
            self.unchanged.append(iri)
            return
        private_folder(self._change.folder)
        self._change.removed.update([name] * index.path(name).exists())
        write_competition(card, resolver, self._change.folder / name)
        self.added.append(iri)
        task = public_task(card, resolver)
        entry, path = read_entry(task), Path(f"<task of {iri}>")
        known = self._snapshot.database.having(task.id or "", Role.OWNS)
        if task.id not in self._owners and all(file.rank == STUB for file in known):
            self._in_memory[path] = task
            self.add_card(path, entry)

    def require_no_exposure(self) -> None:
        """Raises if a competition's data would be among the files that pages and queries show."""
        catalog, staged = self._snapshot.index.path("."), self._change.folder
        sources = {place: source for source, place in self._staged.items()}
        for home, scanned in ((catalog, staged), (staged, staged), (staged, catalog)):
            for path, contract in exposures(home, scanned):
                source = next((sources[p] for p in (path, *path.parents) if p in sources), None)
                what = source or ("A run" if scanned == staged else path)
                advice = "Leave it out" if scanned == staged else "Remove it from the catalog first"
                raise InputError(
                    f"{what} holds or names the data of the competition {contract.id}, which pages "
                    f"and queries would then show. {advice}: the contract brings all that it needs."
                )

    def _add_again(self, path: Path, entry: IndexEntry, same: dict[Path, File | None]) -> None:
        """Adds a known card only if it now hides its reference, or its attached files differ."""
        card = self._open(path)
        outdated = [other for other in same if is_secret(card) and not is_secret(self._open(other))]
        first, file = next(iter(same.items()))
        # Adding can hide a reference, but never reveals one.
        would_reveal = is_secret(self._open(first)) and not is_secret(card)
        if would_reveal and commitment(card):
            message = 'The catalog still hides the reference of %s. "ct freeze --reveal" shows it.'
            layout.log.warning(message, card.id)
        if entry.names_files and file and not (file.bundled or would_reveal or outdated):
            attached = layout.attached_files(card, self._resolver)
            missing, differing = layout.changed_files(attached, first)
            # A frozen contract pins its files, so the stored ones need no replacing.
            if differing and card.recorded_hash is None:
                message = f"{path}: {first} is this card, but with another {differing[0]}."
                self.conflicts.append(message)
                outdated = [first] if self._policy == "replace" else []
            elif missing and not differing:
                outdated = [first]
        for other in outdated:
            self._drop(other, same[other])
        if outdated:
            self._store(path, entry)
        else:
            self.unchanged.append(entry.id or "")

    def _stays(self, file: File) -> bool:
        return file.rank != COPY and file.removal_path not in self._change.removed

    def _resolve_conflict(self, entry: IndexEntry, other: Path, file: File | None) -> None:
        if self._open(other).recorded_hash is not None:
            raise InputError(
                f"{self.conflicts[-1]}\nRuns depend on a frozen contract, so its id cannot be "
                'reused. Amend it with "ct freeze --amend", or remove it first.'
            )
        if self._policy != "replace":
            return
        for iri in top_level_ids(self._open(other)):
            if iri not in (*entry.owned, *entry.mentioned):
                advice = f"Replacing that file would also lose {iri}. Edit it, or remove it first."
                raise InputError(f"{self.conflicts[-1]}\n{advice}")
        self._drop(other, file)

    def _drop(self, other: Path, file: File | None) -> None:
        if file is None:
            gone = self._staged.pop(other)
            (shutil.rmtree if gone.is_dir() else os.unlink)(gone)
            self.added.remove(card_id(self._open(other)))
        elif file.bundled:
            raise InputError(f"The bundled card {file.id} cannot be replaced. Use your own id.")
        else:
            self._change.removed.add(file.removal_path)

    def _store(self, path: Path, entry: IndexEntry) -> None:
        catalog, change = self._snapshot.index.folder, self._change
        name = f"{layout.CARDS}/{layout.stored_name(entry.id or '')}"
        for taken in (name + ".card", name + ".jsonld"):
            in_use = os.path.lexists(f"{catalog}/{taken}") and taken not in change.removed
            if in_use or os.path.lexists(f"{change.folder}/{taken}"):
                name += f"-{entry.sha[:8]}"
                break
        card = self._in_memory.get(path)
        text = card.source.text if card else read_text(path).removeprefix(BOM)
        if text_hash(text) != entry.sha:
            raise CroissantTasksError(f"{path} changed while it was read. Nothing was added.")
        files = layout.attached_files(self._open(path), self._resolver) if entry.names_files else {}
        self._staged[path] = layout.write_card(text, files, change.folder / name)
        self._shas.add(entry.sha)
        self.added.append(entry.id or "")
        for iri in entry.owned:
            self._owners.setdefault(iri, []).append(path)
