"""The records in a data scope, and the hashes that pin them.

Records are hashed as the JSON Lines that a run hands to its stages: one object a line, keys
sorted, no spaces. So a verifier can hold a run's files against a contract without the dataset.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..base.digests import file_hash
from ..base.suggestions import did_you_mean
from ..cards.card import Card
from ..cards.model.evaluator import ROW, Evaluator
from ..cards.model.task import DataScope
from ..cards.model.view import About
from ..cards.node import Node
from ..cards.resolver import Resolver
from ..jsonld.namespaces import local_name
from .dataset import Dataset, Record, is_croissant, local_files, local_path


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
    """Where to write the records, with or without their truth, and the truth alone."""

    records: Path | None = None
    unlabelled: Path | None = None
    truth: Path | None = None


def find_dataset(scope: DataScope, resolver: Resolver) -> Dataset | None:
    """The scope's dataset, if its link leads to a Croissant file."""
    found = resolver.follow(scope.node, "dataset")
    return Dataset(found) if found and is_croissant(found) else None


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
    """`evaluator` says which fields are id and truth; None where records are not scored."""

    def __init__(
        self,
        scope: DataScope,
        resolver: Resolver,
        evaluator: Evaluator | None,
        dataset: Card | None = None,
    ) -> None:
        self.scope, self.evaluator = scope, evaluator
        self.dataset = Dataset(dataset.root if dataset else _dataset_of(scope, resolver))
        choices = list(self.dataset.record_sets)
        self.record_set = self.scope.record_set or (choices[0] if len(choices) == 1 else "")
        self._require(self.record_set, choices, "record set", "recordSet")
        self.fields = list(self.dataset.fields(self.record_set))
        self.split_field = (self.scope.split_field or "split").removeprefix(self.record_set + "/")
        if self.scope.split:
            self._require(self.split_field, self.fields, "field", "splitField")
        for name in evaluator.truth_fields if evaluator else ():
            if name != ROW or (evaluator and evaluator.id_field):
                self._require(name, self.fields, "field", "recordSet")

    def _require(self, name: str, choices: list[str], what: str, key: str) -> None:
        if name not in choices:
            known = ", ".join(f'"{choice}"' for choice in choices[:30]) or "none"
            cause = f'The dataset has no {what} "{name}".' if name else f'"{key}" is needed.'
            hint = did_you_mean(name, choices, f"It has {known}.")
            raise self.scope.error(f"{cause} {hint}", key)

    def file_hashes(self) -> dict[str, str]:
        """The dataset's local files. Raises if one is not as the dataset or the scope pins it."""
        card, hashes = self.dataset.node.card, {}
        for written, file in local_files(self.dataset.node).items():
            path = local_path(card, written)
            if path.is_dir():
                continue
            if not path.is_file():
                raise file.error(f'The data file "{written}" does not exist.', "contentUrl")
            name = Path(written).as_posix()
            found = file_hash(path)
            declared = (file.text("sha256") or "").lower()
            if self.scope.files.get(name, found) != found or (
                len(declared) == 64 and declared != found
            ):
                raise file.error(
                    f'The data file "{written}" does not have its recorded hash.', "sha256"
                )
            # A pinned path stays inside the dataset's folder; recordsHash covers any other file.
            if ".." not in Path(name).parts and not Path(name).is_absolute():
                hashes[name] = found
        return hashes

    def records(self) -> Iterator[Record]:
        records = self.dataset.records(self.record_set)
        if ROW not in self.fields and not (self.evaluator and self.evaluator.id_field):
            records = ({ROW: number, **record} for number, record in enumerate(records))
        if self.scope.split:
            records = self._of_split(records)
        start, _, stop = (self.scope.rows or ":").partition(":")
        return islice(records, int(start or 0), int(stop) if stop else None)

    def _of_split(self, records: Iterator[Record]) -> Iterator[Record]:
        seen = set()
        for record in records:
            split = str(record[self.split_field])
            seen.add(split)
            if self.scope.split in (split, local_name(split)):
                yield record
        splits = sorted(seen | {local_name(split) for split in seen})
        self._require(self.scope.split or "", splits, "split", "split")

    def pin(self, copies: Copies = Copies(), limit: int | None = None) -> DataPins:
        """Reads the records once. With a `limit` it takes a few and compares nothing."""
        files = self.file_hashes()
        hashes = [hashlib.sha256() for _ in range(3)]
        truth_fields = self.evaluator.truth_fields if self.evaluator else ()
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
                self._check_record(record, ids, count)
                forms = (
                    record,
                    {name: value for name, value in record.items() if name != secret},
                    {name: record[name] for name in truth_fields},
                )
                for form, digest, target in zip(forms, hashes, targets, strict=True):
                    line = (json.dumps(form, sort_keys=True, separators=(",", ":")) + "\n").encode()
                    digest.update(line)
                    if target:
                        target.write(line)
        version = self.dataset.node.text("version")
        pins = DataPins(self.record_set, version, files, count, *(h.hexdigest() for h in hashes))
        if limit is None:
            self._compare(pins)
        return pins

    def _check_record(self, record: Record, ids: set[str], number: int) -> None:
        if self.evaluator:
            key = record[self.evaluator.key]
            if key is None or str(key) in ids:
                fault = "is empty" if key is None else f'repeats "{key}"'
                other = (
                    f'Rename the field "{ROW}" to have the rows numbered, or name an "idField".'
                    if ROW in self.fields
                    else 'Name another "idField", or none to have the rows numbered.'
                )
                raise self.scope.error(
                    f'The field "{self.evaluator.key}" {fault} in record {number}, so it cannot be '
                    f"the records' id. {other}",
                    "recordSet",
                )
            ids.add(str(key))

    def _compare(self, pins: DataPins) -> None:
        scope = self.scope
        if pins.count == 0:
            raise self.scope.error("No record is in this data scope.", "rows")
        if scope.count not in (None, pins.count):
            message = f'"count" is {scope.count}, but {pins.count} records are in this data scope.'
            raise self.scope.error(message, "count")
        if scope.version and pins.version and scope.version != pins.version:
            raise self.scope.error(
                f'The dataset that was found has version "{pins.version}".', "version"
            )
        if scope.records_hash not in (None, pins.records_hash):
            message = "The dataset no longer gives the records that were frozen."
            raise self.scope.error(message, "recordsHash", "wrong-hash")
