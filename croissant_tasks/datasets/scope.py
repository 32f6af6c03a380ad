"""The records in a data scope: its record sets, split, rows and folds, and their truth."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from ..base import known_files
from ..base.messages import first_few
from ..base.suggestions import did_you_mean
from ..cards.card import Card
from ..cards.model.evaluator import Evaluator
from ..cards.model.task import DataScope
from ..cards.model.view import About
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..cards.vocabulary import FOLD, ROW, SUBTASK
from ..errors import InputError
from ..jsonld.namespaces import local_name
from ..tables.nested import ABSENT, follow, paths_in, splits
from . import folds, hub
from .dataset import Dataset, files_on_disk
from .description import Record, short
from .distribution import cached_files, is_croissant, local_hashes
from .shards import Shards
from .splits import spelling

_log = logging.getLogger("croissant_tasks")


def find_dataset(scope: DataScope, resolver: Resolver) -> Dataset | None:
    """The scope's dataset, if its link leads to a Croissant file."""
    found = resolver.follow(scope.node, "dataset")
    return Dataset(found) if found and is_croissant(found) else None


def dataset_files(scope: DataScope, resolver: Resolver) -> list[Path]:
    """Every local or cached file that holds the scope's dataset. Reads no records."""
    dataset = _dataset_of(scope, resolver)
    shards = filter(None, map(known_files.find, hub_pins(scope).values()))
    return [*files_on_disk(dataset), *cached_files(dataset), *shards]


def hub_pins(scope: DataScope) -> dict[str, str]:
    """The hashes of the files that the scope pins in a hub's repository."""
    return {name: digest for name, digest in scope.files.items() if name.startswith(hub.PREFIX)}


def about_dataset(scope: DataScope, resolver: Resolver) -> About:
    return About.read(_dataset_of(scope, resolver))


def _dataset_of(scope: DataScope, resolver: Resolver) -> Node:
    written = scope.node.node("dataset")
    found = resolver.resolve(written) if written else None
    if found and not is_croissant(found) and found.iri:
        found = resolver.by_id(found.iri, beside=scope.card.folder)
    if found is None or not is_croissant(found):
        raise scope.error(
            "No Croissant file was found for the dataset "
            f'"{written.written_id if written else ""}". '
            'Save its Croissant file, and give that file\'s path under "dataset".',
            "dataset",
        )
    return found


class ScopeReader:
    """`evaluator` names the id and truth fields. It is None for records that are not scored."""

    def __init__(
        self,
        scope: DataScope,
        resolver: Resolver,
        evaluator: Evaluator | None,
        dataset: Card | None = None,
        mapping: Mapping[str, Path] | None = None,
    ) -> None:
        self.scope, self.evaluator = scope, evaluator
        node = dataset.root if dataset else _dataset_of(scope, resolver)
        self.dataset = Dataset(node, mapping, scope.decodes_media)
        choices = list(self.dataset.record_sets)
        self.record_sets = scope.record_sets or (choices[0] if len(choices) == 1 else "",)
        self._id_field = evaluator.id_field if evaluator else None
        self._truth_fields = evaluator.truth_fields if evaluator else ()
        # The files that the latest call of `records` has read or passed over.
        self.shards = Shards()
        folds.require_valid(scope)
        for name in self.record_sets:
            self._require(name, choices, "record set", "recordSet")
        own = {name: list(self.dataset.fields(name)) for name in self.record_sets}
        self.fields = list(dict.fromkeys(field for fields in own.values() for field in fields))
        self.split_field = self._short(scope.split_field or "split")
        self.added_fields = self._fields_to_add()
        for name, fields in own.items():
            self._require_fields([*fields, *self.added_fields], name)
        # A field that the evaluator names by its whole id has that name in the records.
        whole = {self._short(n): n for n in self._truth_fields if n not in self.fields}
        self._renamed = {own: name for own, name in whole.items() if own in self.fields}

    def _short(self, name: str) -> str:
        return short(name, self.record_sets[0]) if len(self.record_sets) == 1 else name

    def _fields_to_add(self) -> list[str]:
        scope, added = self.scope, {}
        is_asked_for = SUBTASK in self._truth_fields and SUBTASK not in self.fields
        if len(self.record_sets) > 1 or is_asked_for:
            added[SUBTASK] = "recordSet", "the name of its record set. Rename it"
        if scope.has_folds and self._short(scope.fold_field or "") != FOLD:
            key = "foldField" if scope.fold_field else "folds"
            added[FOLD] = key, f'its fold. Rename it, or use it with "foldField": "{FOLD}"'
        for name, (key, use) in added.items():
            if name in self.fields:
                message = f'The dataset has a field "{name}", where each record would get {use}.'
                raise scope.error(message, key)
        return list(added)

    def _require_fields(self, fields: list[str], record_set: str) -> None:
        scope = self.scope
        what = f'field in "{record_set}" named' if len(self.record_sets) > 1 else "field"
        before_folds = [name for name in fields if name != FOLD or FOLD not in self.added_fields]
        if scope.split:
            self._require(self.split_field, before_folds, what, "splitField")
        wanted = [
            (n, fields, "recordSet") for n in self._truth_fields if n != ROW or self._id_field
        ]
        wanted += [(scope.fold_field or "", before_folds, "foldField")]
        wanted += [(scope.stratify or "", before_folds, "stratify")]
        for name, known, key in wanted:
            if name and not any(start in known for start, _ in splits(self._short(name))):
                self._require(self._short(name), known, what, key)

    def _require(self, name: str, choices: list[str], what: str, key: str) -> None:
        if name not in choices:
            known = ", ".join(f'"{choice}"' for choice in choices[:30]) or "none"
            cause = f'The dataset has no {what} "{name}".' if name else f'"{key}" is needed.'
            hint = did_you_mean(name, choices, f"It has {known}.")
            raise self.scope.error(f"{cause} {hint}", key)

    def file_hashes(self) -> dict[str, str]:
        """Hashes the local files. Raises if one differs from the dataset's or the scope's pin."""
        return local_hashes(self.dataset.node, self.scope.files)

    def records(self) -> Iterator[Record]:
        self.shards = shards = self._new_shards()
        records = self.selected(self._all_records(shards), shards)
        if self.evaluator and self.scope.has_media and self.scope.held_out:
            from .media_names import unnamed

            records = unnamed(records, self.dataset, self.scope, self.evaluator)
        if not self.scope.has_folds:
            return records
        held, by = list(records), self.scope.fold_field or self.scope.stratify
        key = "foldField" if self.scope.fold_field else "stratify"
        values = [self._value(record, by) if by else None for record in held]
        if by and held and all(value is ABSENT for value in values):
            raise self._no_such_path(by, key)
        known = [None if value is ABSENT else value for value in values]
        return iter(folds.with_folds(self.scope, held, known))

    def truths(self) -> list[Record]:
        """Of each record, what the evaluator reads. A nested value is under its whole path."""
        return [truth for _, truth in self.with_truths(self.records())]

    def _new_shards(self) -> Shards:
        scope = self.scope
        pinned, written = hub_pins(scope), scope.node.text("position") or ""
        position = int(written) if pinned and written.isdecimal() else None
        is_of_clone = bool(scope.records_hash and not pinned)
        return Shards(
            self.split_field, scope.split, self._is_numbered, pinned, position, is_of_clone
        )

    def _all_records(self, shards: Shards) -> Iterator[Record]:
        for name in self.record_sets:
            added = {SUBTASK: name} if SUBTASK in self.added_fields else None
            records = self.dataset.records(name, shards)
            yield from (record | added for record in records) if added else records

    @property
    def _is_numbered(self) -> bool:
        has_own_rows = all(ROW in self.dataset.fields(name) for name in self.record_sets)
        return not has_own_rows and not self._id_field

    def selected(self, records: Iterator[Record], shards: Shards) -> Iterator[Record]:
        """Numbers a record set's records, and keeps those of the scope's split and rows."""
        if self._is_numbered:
            records = ({ROW: n + shards.passed, **record} for n, record in enumerate(records))
        if self.scope.split:
            records = self._of_split(records, self.scope.split, shards)
        if names := self._renamed:
            records = ({names.get(k, k): v for k, v in record.items()} for record in records)
        start, _, stop = (self.scope.rows or ":").partition(":")
        return islice(records, int(start or 0), int(stop) if stop else None)

    def path_of(self, name: str) -> str:
        """Where a field, or a path into one, is in the records."""
        own = self._short(name)
        if own in self.fields:
            return self._renamed.get(own, own)
        inner = (f"{self._renamed.get(a, a)}.{b}" for a, b in splits(own) if a in self.fields)
        return next(inner, own)

    def _value(self, record: Record, name: str) -> Any:
        return record[name] if name in record else follow(record, self.path_of(name))

    def with_truths(self, records: Iterable[Record]) -> Iterator[tuple[Record, Record]]:
        unseen: list[str] | None = None
        wanted = self._truth_fields
        for record in records:
            try:
                truth, unseen = {name: record[name] for name in wanted}, []
            except KeyError:
                found = {name: self._value(record, name) for name in wanted}
                unseen = [n for n in (found if unseen is None else unseen) if found[n] is ABSENT]
                truth = {name: None if v is ABSENT else v for name, v in found.items()}
            yield record, truth
        if unseen:
            raise self._no_such_path(unseen[0], "recordSet")

    def _no_such_path(self, path: str, key: str) -> InputError:
        first = next(self._all_records(self._new_shards()))
        known = [inner for name, value in first.items() for inner in paths_in(value, name, 3)]
        hint = did_you_mean(path, known, f"There is {first_few(known, 10)}." if known else "")
        return self.scope.error(f'No record has a value at "{path}". {hint}'.strip(), key)

    def _of_split(self, records: Iterator[Record], wanted: str, shards: Shards) -> Iterator[Record]:
        seen: dict[str, bool] = {}
        for record in records:
            split = str(record[self.split_field])
            if split not in seen:
                seen[split] = wanted in (split, local_name(split))
            if seen[split]:
                yield record
        seen = dict.fromkeys(sorted(shards.other_splits), False) | seen
        self._require(wanted, sorted({*seen, *map(local_name, seen)}), "split", "split")
        for split, is_taken in seen.items():
            if not is_taken and spelling(wanted) in (spelling(split), spelling(local_name(split))):
                message = (
                    f'The split "{wanted}" leaves out the records whose "{self.split_field}" is '
                    f'"{split}". Spell it one way in the data.'
                )
                if not self.scope.records_hash:
                    raise self.scope.error(message, "split")
                _log.warning("%s", message)
