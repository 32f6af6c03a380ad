"""The records in a data scope, and the hashes that pin them.

Records are hashed as the JSON Lines that a run hands to its stages: one object a line, keys
sorted, no spaces. So a verifier can check a run's files against a contract without the dataset.
"""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from ..base.suggestions import did_you_mean
from ..cards.card import Card
from ..cards.model.evaluator import Evaluator
from ..cards.model.task import DataScope
from ..cards.model.view import About
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..cards.vocabulary import ROW
from ..errors import InputError
from ..jsonld.namespaces import local_name
from .dataset import Dataset, files_on_disk
from .description import Record, short
from .distribution import is_croissant, local_hashes
from .splits import spelling

_AMEND = 'amend it: "ct freeze COPY --amend REASON" on a copy of the contract.'

_log = logging.getLogger("croissant_tasks")


@dataclass(frozen=True)
class DataPins:
    record_set: str
    version: str | None
    files: dict[str, str]
    count: int
    records_hash: str
    unlabelled_hash: str
    truth_hash: str


@dataclass(frozen=True)
class Copies:
    """Where to write the full records, the records without their truth, and the truth alone."""

    records: Path | None = None
    unlabelled: Path | None = None
    truth: Path | None = None


def find_dataset(scope: DataScope, resolver: Resolver) -> Dataset | None:
    """The scope's dataset, if its link leads to a Croissant file."""
    found = resolver.follow(scope.node, "dataset")
    return Dataset(found) if found and is_croissant(found) else None


def dataset_files(scope: DataScope, resolver: Resolver) -> list[Path]:
    """Every local file that holds the scope's dataset, resolved. Reads no records."""
    return files_on_disk(_dataset_of(scope, resolver))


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
        self.dataset = Dataset(dataset.root if dataset else _dataset_of(scope, resolver), mapping)
        choices = list(self.dataset.record_sets)
        self.record_set = scope.record_set or (choices[0] if len(choices) == 1 else "")
        self._require(self.record_set, choices, "record set", "recordSet")
        self.fields = list(self.dataset.fields(self.record_set))
        self.split_field = (self.scope.split_field or "split").removeprefix(self.record_set + "/")
        if self.scope.split:
            self._require(self.split_field, self.fields, "field", "splitField")
        self._id_field = evaluator.id_field if evaluator else None
        self._truth_fields = evaluator.truth_fields if evaluator else ()
        for name in self._truth_fields:
            if name != ROW or self._id_field:
                self._require(short(name, self.record_set), self.fields, "field", "recordSet")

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
        return self._selected(self.dataset.records(self.record_set))

    def _selected(self, records: Iterator[Record]) -> Iterator[Record]:
        if ROW not in self.fields and not self._id_field:
            records = ({ROW: number, **record} for number, record in enumerate(records))
        if self.scope.split:
            records = self._of_split(records, self.scope.split)
        # A field that the evaluator names by its whole id has that name in the records.
        names = {short(n, self.record_set): n for n in self._truth_fields if n not in self.fields}
        if set(names) - {ROW}:
            records = ({names.get(k, k): v for k, v in record.items()} for record in records)
        start, _, stop = (self.scope.rows or ":").partition(":")
        return islice(records, int(start or 0), int(stop) if stop else None)

    def _of_split(self, records: Iterator[Record], wanted: str) -> Iterator[Record]:
        seen: dict[str, bool] = {}
        for record in records:
            split = str(record[self.split_field])
            if split not in seen:
                seen[split] = wanted in (split, local_name(split))
            if seen[split]:
                yield record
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

    def pin(self, copies: Copies = Copies(), limit: int | None = None) -> DataPins:
        """Reads and hashes the records, and checks them against the scope unless there is a `limit`."""
        files = self.file_hashes()
        try:
            pins = self._pins(files, copies, limit)
            if limit is None:
                self._compare(pins)
        except InputError as error:
            if self.scope.records_hash and (correction := self._correction()):
                message = (
                    "The data is unchanged, but the earlier version of croissant-tasks that froze "
                    f"this contract misread it. {correction} Stored runs still verify. To run it "
                    f"again, {_AMEND}"
                )
                raise self.scope.error(message, "recordsHash", "wrong-hash") from error
            raise
        return pins

    def _correction(self) -> str | None:
        """What we read differently now, if version 0.1.0's reading gives the frozen records."""
        from . import reader_0_1

        def before() -> Iterator[Record]:
            return self._selected(reader_0_1.records(self.dataset.node, self.record_set))

        digest = hashlib.sha256()
        try:
            for record in before():
                digest.update(_line(record))
        except Exception:  # That version could not read this data at all.
            return None
        if digest.hexdigest() != self.scope.records_hash:
            return None
        try:
            return _difference(before(), self.records())
        except InputError as error:
            return f"Correct this first: {error}"

    def _pins(self, files: dict[str, str], copies: Copies, limit: int | None) -> DataPins:
        hashes = [hashlib.sha256() for _ in range(3)]
        secret = self.evaluator.truth_field if self.evaluator else None
        ids: set[str] = set()
        count = 0
        with ExitStack() as stack:
            targets = [
                stack.enter_context(path.open("wb")) if path else None
                for path in (copies.records, copies.unlabelled, copies.truth)
            ]
            for record in islice(self.records(), limit):
                count += 1
                if self.evaluator:
                    self._check_id(self.evaluator.key, record, ids, count)
                forms = (
                    record,
                    {name: value for name, value in record.items() if name != secret},
                    {name: record[name] for name in self._truth_fields},
                )
                for form, digest, target in zip(forms, hashes, targets, strict=True):
                    line = _line(form)
                    digest.update(line)
                    if target:
                        target.write(line)
        version = self.dataset.node.text("version")
        return DataPins(self.record_set, version, files, count, *(h.hexdigest() for h in hashes))

    def _check_id(self, field: str, record: Record, seen: set[str], number: int) -> None:
        key = record[field]
        if key is None or str(key) in seen:
            problem = "is empty" if key is None else f'repeats "{key}"'
            advice = 'Name another "idField", or none to have the rows numbered.'
            if ROW in self.fields:
                advice = (
                    f'Rename the field "{ROW}" to have the rows numbered, or name an "idField".'
                )
            cause = f'The field "{field}" {problem} in record {number}'
            raise self.scope.error(
                f"{cause}, so it cannot be the records' id. {advice}", "recordSet"
            )
        seen.add(str(key))

    def _compare(self, pins: DataPins) -> None:
        scope = self.scope
        if pins.count == 0:
            raise scope.error("No record is in this data scope.", "rows")
        if scope.count not in (None, pins.count):
            message = f'"count" is {scope.count}, but {pins.count} records are in this data scope.'
            raise scope.error(message, "count")
        if scope.version and pins.version and scope.version != pins.version:
            raise scope.error(
                f'The dataset that was found has version "{pins.version}".', "version"
            )
        if scope.records_hash not in (None, pins.records_hash):
            message = (
                "The dataset no longer gives the records that were frozen: its Croissant file or "
                f"its data has changed, or is now read differently. Restore it, or {_AMEND}"
            )
            raise scope.error(message, "recordsHash", "wrong-hash")


def _line(record: Record) -> bytes:
    return (json.dumps(record, sort_keys=True, separators=(",", ":")) + "\n").encode()


def _difference(before: Iterable[Record], after: Iterable[Record]) -> str | None:
    counts = [0, 0]
    changes: dict[str, str] = {}
    for number, (old, new) in enumerate(zip_longest(before, after), 1):
        counts = [counts[0] + (old is not None), counts[1] + (new is not None)]
        for name in sorted(old.keys() | new.keys()) if old and new else ():
            was, now = (json.dumps(record.get(name), sort_keys=True) for record in (old, new))
            if was != now and name not in changes:
                changes[name] = f'"{name}" in record {number} is {now[:60]}, not {was[:60]}.'
    if counts[0] != counts[1]:
        return f'The scope has {counts[1]} records, not {counts[0]}, so change its "count" too.'
    return " ".join(list(changes.values())[:5]) or None
