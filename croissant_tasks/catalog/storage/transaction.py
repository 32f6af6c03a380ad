"""Writes cards and runs into a change that is not yet committed, and settles their clashes."""

from __future__ import annotations

import logging
import os
import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ...base.digests import text_hash
from ...base.paths import safe_name
from ...cards.card import Card, read_card
from ...cards.discovery import RUN_FILE, Role, is_run
from ...cards.identity import Links
from ...cards.resolver import Resolver
from ...contracts.frozen import FrozenContract
from ...errors import CroissantTasksError, InputError
from ...jsonld.source import BOM, read_text
from ..index.database import COPY, STUB, File
from ..index.index import Snapshot
from ..index.indexer import IndexResolver
from ..index.triples import Entry
from . import journal, layout
from .id_conflicts import clashes

if TYPE_CHECKING:
    from ...runs.verification.verdict import Verdict

OnConflict = Literal["refuse", "skip", "replace", "keep"]


@dataclass(frozen=True)
class RunTerms:
    """On what terms runs are taken. With `keys`, one of them must have signed each."""

    run_evaluators: bool = False
    keep_failed: bool = False
    keys: tuple[Path, ...] = ()


class Staging:
    def __init__(
        self,
        held: Snapshot,
        change: journal.Change,
        in_memory: dict[Path, Card],
        policy: OnConflict,
    ) -> None:
        self.added: list[str] = []
        self.unchanged: list[str] = []
        self.conflicts: list[str] = []
        self.faulty = held.register.faulty()
        self._held, self._change, self._policy = held, change, policy
        self._resolver = IndexResolver(held.index, held.register)
        self._open = lru_cache(64)(lambda path: in_memory.get(path) or read_card(path))
        self._in_memory = in_memory
        # What this change brings: the files that own each id, and where each file was put.
        self._owners: dict[str, list[Path]] = {}
        self._staged: dict[Path, Path] = {}
        self._shas: set[str] = set()

    def add_card(self, path: Path, entry: Entry) -> None:
        register, name = self._held.register, entry.id or ""
        is_held = not entry.names_files and any(map(self._stays, register.with_sha(entry.sha)))
        if is_held or entry.sha in self._shas:
            self.unchanged.append(name)
            return
        held = {f for iri in entry.owned for f in register.having(iri, Role.OWNS) if self._stays(f)}
        new = {p for iri in entry.owned for p in self._owners.get(iri, ()) if p in self._staged}
        rivals: dict[Path, File | None] = {
            self._held.index.path(f.path): f for f in sorted(held) if not f.yields
        }
        rivals |= dict.fromkeys(sorted(new))
        if entry.stub and (held or new):
            self.unchanged.append(name)
            return
        if same := {other: file for other, file in rivals.items() if self._is_same(path, other)}:
            self._add_again(path, entry, same)
            return
        clashing = {
            other: found
            for other in rivals
            if (found := clashes(self._open(other), self._open(path)))
        }
        if clashing:
            other, found = next(iter(clashing.items()))
            more = f", and {len(found) - 1} more" if found[1:] else ""
            self.conflicts.append(
                f"{path}: {other} has the id {found[0].id} with other content ({found[0].change}){more}."
            )
            if self._policy in ("refuse", "skip"):
                return
            for other in clashing:
                self._make_way(entry, other, rivals[other])
        self._change.removed.update(
            file.path for file in held if file.yields == STUB and not file.bundled
        )
        self._store(path, entry)

    def _add_again(self, path: Path, entry: Entry, same: dict[Path, File | None]) -> None:
        """The card says the same, but its reference may be hidden since, or its files be others."""
        card = self._open(path)
        is_secret = card.root.has("salt")
        outdated = [other for other in same if is_secret and not self._open(other).root.has("salt")]
        first, file = next(iter(same.items()))
        # Adding can hide a reference, but never reveals one.
        may_renew = (
            file and not file.bundled and (is_secret or not self._open(first).root.has("salt"))
        )
        if entry.names_files and may_renew and not outdated:
            missing, differing = layout.changed_files(layout.attached(card, self._resolver), first)
            # A frozen contract pins its files, so the stored ones are as good as any.
            if differing and not card.root.has("contentHash"):
                self.conflicts.append(
                    f"{path}: {first} is this card, but with another {differing[0]}."
                )
                outdated = [first] if self._policy == "replace" else []
            elif missing and not differing:
                outdated = [first]
        for other in outdated:
            self._drop(other, same[other])
        self._store(path, entry) if outdated else self.unchanged.append(entry.id or "")

    def _stays(self, file: File) -> bool:
        gone = self._change.removed
        return file.yields != COPY and layout.stored_unit(file) not in gone

    def _is_same(self, path: Path, other: Path) -> bool:
        one, two = self._open(path), self._open(other)
        return (one.id, len(one.graph.nodes)) == (
            two.id,
            len(two.graph.nodes),
        ) and one.hash == two.hash

    def _make_way(self, entry: Entry, other: Path, file: File | None) -> None:
        if self._open(other).root.has("contentHash"):
            raise InputError(
                f"{self.conflicts[-1]}\nRuns rest on a frozen contract, so it cannot be replaced or "
                'doubled. Amend it with "ct freeze --amend", or remove it first.'
            )
        if self._policy != "replace":
            return
        old = self._open(other)
        tops = (site.id for site in old.sites if site.parent is None and site.id in old.graph.nodes)
        if lost := [
            iri for iri in tops if iri[0] != "_" and iri not in (*entry.owned, *entry.mentioned)
        ]:
            raise InputError(
                f"{self.conflicts[-1]}\nReplacing that file would also lose {lost[0]}. Edit it, "
                "or remove it first."
            )
        self._drop(other, file)

    def _drop(self, other: Path, file: File | None) -> None:
        if file is None:
            gone = self._staged.pop(other)
            shutil.rmtree(gone) if gone.is_dir() else gone.unlink()
            self.added.remove(Links(None).identity(self._open(other).root))
        elif file.bundled:
            raise InputError(
                f"{file.id} is a bundled card, and cannot be replaced. Use an id of your own."
            )
        else:
            self._change.removed.add(layout.stored_unit(file))

    def _store(self, path: Path, entry: Entry) -> None:
        assert self._held.index.folder
        name = f"{layout.CARDS}/{layout.stored_name(entry.id or '')}"
        for taken in (name + ".card", name + ".jsonld"):
            in_use = (
                os.path.lexists(self._held.index.folder / taken)
                and taken not in self._change.removed
            )
            if in_use or os.path.lexists(self._change.folder / taken):
                name += f"-{entry.sha[:8]}"
                break
        text = (
            self._in_memory[path].source.text
            if path in self._in_memory
            else read_text(path).removeprefix(BOM)
        )
        if text_hash(text) != entry.sha:
            raise CroissantTasksError(
                f"{path} changed while it was being added. Nothing was added."
            )
        attached = layout.attached(self._open(path), self._resolver) if entry.names_files else {}
        self._staged[path] = layout.write_card(text, attached, self._change.folder / name)
        self._shas.add(entry.sha)
        self.added.append(entry.id or "")
        for iri in entry.owned:
            self._owners.setdefault(iri, []).append(path)

    def add_run(self, source: Path, terms: RunTerms) -> None:
        from ...runs import archive
        from ...runs.record import load_run
        from ...runs.verification.verdict import save_verdict

        try:
            with archive.opened(source) as folder:
                run = load_run(folder)
                name = f"{layout.RUNS}/{safe_name(run.id.rpartition(':')[2])}"
                held = self._held.register.having(run.id, Role.OWNS)
                target = self._change.folder / name
                places = [self._held.index.path(file.path).parent for file in held]
                places += filter(is_run, (target, self._held.index.path(name)))
                # A new run is judged by its copy, so that nothing can change in between.
                for file in () if places else archive.evidence_files(run):
                    (target / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(folder / file, target / file)
                verdict = self._judged(folder if places else target, terms)
                if (
                    places
                    and read_card(places[0] / RUN_FILE).hash != read_card(folder / RUN_FILE).hash
                ):
                    raise InputError(f"{places[0]} is another run with this id")
        except InputError as error:
            reason = re.sub(r"\S*/ct-run-\w+(/|: )", "", str(error)).rstrip(".")
            raise InputError(f"{source} was refused: {reason}.") from None
        if not places:
            save_verdict(verdict, target)
        (self.unchanged if places else self.added).append(run.id)

    def _judged(self, folder: Path, terms: RunTerms) -> Verdict:
        from ...runs.record import load_run
        from ...runs.verification.axes import runs_own_code
        from ..index.runs import held_contract, replay, require_verified

        if terms.keys:
            from ...runs.signature import signature_check

            if fault := signature_check(folder, list(terms.keys))[1]:
                raise InputError(fault)
        run = load_run(folder)
        contract = held_contract(run, self._resolver, Resolver(self._change.folder))
        verdict = replay(folder, contract, terms.run_evaluators)
        if contract.root.has("salt") and runs_own_code(FrozenContract.of(contract), run):
            logging.getLogger("croissant_tasks").warning(
                "A run of %s's own code will show its score, which may give the hidden reference away.",
                contract.id,
            )
        return verdict if terms.keep_failed else require_verified(verdict)
