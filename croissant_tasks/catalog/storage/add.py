"""Adds cards and runs to a catalog: check, find id conflicts, stage, commit and index."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ...base.jsonable import Jsonable
from ...base.progress import Progress, counted
from ...cards.card import Card, read_card
from ...cards.discovery import (
    RUN_FILE,
    VERDICT_FILE,
    card_files,
    is_run,
    is_run_path,
    is_table_card,
)
from ...cards.outline import linked_paths
from ...cards.resolver import CardLike, Resolver
from ...check.card_check import check_file
from ...check.checker import check_together, files_and_cards
from ...check.findings import CheckFailed
from ...check.parallel import check_each
from ...contracts.secret_truth import has_secret_truth, owners_hash, pins_secret_truth
from ...errors import CroissantTasksError, InputError
from .. import journal, layout
from ..index.entries import IndexEntry
from ..index.index import Index, Snapshot
from ..index.indexer import INDEXING
from ..layout import STUB
from .tables import add_table
from .transaction import OnConflict, RunTerms, Staging

_ADVICE = (
    "Nothing was added. Give each its own id, or add it with --on-conflict replace (the new card takes "
    "over), skip (the old one stays) or keep (both stay, and one is renamed). A frozen contract "
    "can only be skipped or amended."
)


@dataclass(frozen=True)
class Added(Jsonable):
    """The ids of what was added and of what was already there, and each conflict that was resolved."""

    added: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    warnings: int = 0


def add(
    folder: Path,
    given: list[CardLike],
    on_conflict: OnConflict,
    terms: RunTerms,
    progress: Progress,
    *,
    cross_card: bool = True,
    outdated: Iterable[Path] = (),
) -> Added:
    """Without `cross_card`, the checks across cards are skipped. Imported cards do not need them.

    The `outdated` files of the catalog are removed in the same change.
    """
    cards, runs, tables = _sorted_by_kind(given)
    existing = folder if folder.is_dir() else None
    paths, in_memory = files_and_cards(cards, existing)
    options = INDEXING._replace(cross_card=cross_card)
    results = counted(check_each(paths, options), "Checking", progress, len(paths))
    checked = dict(zip(paths, results, strict=True))
    contracts = (p for p, c in checked.items() if c.extracted and c.extracted.kind == "contract")
    competitions = _competitions({p: read_card(p) for p in contracts} | in_memory)
    named = (read_card(p) for p, c in checked.items() if c.extracted and c.extracted.names_files)
    linking = (card for card in chain(named, in_memory.values()) if not has_secret_truth(card))
    for path in _linked_cards(linking, paths):
        paths.append(path)
        checked[path] = check_file(path, options)
    report = check_together(checked, in_memory, options, existing)
    if not report.conforms:
        # The report that the caller sees also says what each card lacks.
        options = options._replace(gaps=True)
        checked = dict(zip(paths, check_each(paths, options), strict=True))
        raise CheckFailed(check_together(checked, in_memory, options, existing))
    entries: dict[Path, IndexEntry] = {
        path: checked[path].extracted for path in (*paths, *in_memory) if path not in competitions
    }
    del checked
    layout.create(folder)
    index = Index(folder, progress)
    with index.writing():
        with Snapshot(index) as snapshot, journal.changing(folder) as change:
            gone = (snapshot.database.at(path.relative_to(folder).as_posix()) for path in outdated)
            change.removed.update(file.removal_path for file in gone if file)
            staging = Staging(snapshot, change, in_memory, on_conflict)
            # Stubs come last, so that none is stored only to be replaced.
            ordered = sorted(entries.items(), key=lambda pair: pair[1].rank == STUB)
            for path, entry in counted(ordered, "Storing", progress):
                staging.add_card(path, entry)
            if staging.conflicts and on_conflict == "refuse":
                raise InputError("\n".join([*staging.conflicts, _ADVICE]))
            for card in competitions.values():
                staging.add_competition(card, Resolver(existing))
            if runs:
                from .runs import RunStaging

                replays = RunStaging(snapshot, change, terms)
                for iri, is_new in map(replays.add, counted(runs, "Replaying", progress)):
                    (staging.added if is_new else staging.unchanged).append(iri)
            staging.require_no_exposure()
            for table in counted(tables, "Storing tables", progress):
                iri, is_new = add_table(table, snapshot, change)
                (staging.added if is_new else staging.unchanged).append(iri)
            if tables:
                layout.allow_tables(folder)
            if competitions:
                layout.allow_competitions(folder)
        skipped = [file.path for file in staging.broken if file.path.endswith(RUN_FILE)]
        warnings = sum(finding.code != "id-conflict" for finding in report.findings)
        ids = tuple(staging.added), tuple(staging.unchanged)
        done = Added(*ids, tuple(staging.conflicts), warnings)
        known = {entry.sha: entry for entry in entries.values()}
        del staging, entries, ordered, report  # Indexing needs the memory.
        try:
            index.refresh(known, skipped if terms.run_evaluators else ())
        except CroissantTasksError as error:
            raise CroissantTasksError(f"Everything was added. {error}") from None
    return done


def _competitions(cards: dict[Path, Card]) -> dict[Path, Card]:
    """Those of the cards that are competitions. Only the owner's frozen contract can be added."""
    found = {path: card for path, card in cards.items() if has_secret_truth(card)}
    for card in found.values():
        if owners_hash(card):
            raise card.error("This is the entrants' version. A catalog needs the owner's contract.")
        if not (card.is_frozen and pins_secret_truth(card)):
            raise card.error('Freeze a competition first, with "ct freeze --hide-truth".')
    return found


def _sorted_by_kind(given: list[CardLike]) -> tuple[list[CardLike], list[Path], list[Path]]:
    """The cards, the runs and the score tables."""
    tables: list[Path] = []
    cards: list[CardLike] = []
    runs: list[Path] = []
    for item in given:
        if isinstance(item, Card):
            cards.append(item)
            continue
        inside = list(card_files(Path(item))) if os.path.isdir(item) else []
        for path in inside or [Path(item)]:
            if path.name in (RUN_FILE, VERDICT_FILE) and is_run(path.parent):
                runs.append(path.parent)
            elif is_table_card(path):
                tables.append(path.parent)
            else:
                (runs if is_run_path(path) else cards).append(path)
    return cards, list(dict.fromkeys(runs)), tables


def _linked_cards(cards: Iterable[Card], given: list[Path]) -> list[Path]:
    """The cards that these name by path, directly or not. They are added too."""
    found: dict[str, Path] = {}
    resolver = Resolver()
    for start in cards:
        pending = [start]
        for card in pending:
            for path in filter(os.path.isfile, linked_paths(card)):
                real = os.path.realpath(path)
                if real not in found and (other := resolver.read(path)) and other.kind:
                    found[real] = Path(os.path.normpath(path))
                    pending.append(other)
    known = set(map(os.path.realpath, given)) if found else set()
    return [path for real, path in found.items() if real not in known]
