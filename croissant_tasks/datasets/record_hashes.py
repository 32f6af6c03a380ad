"""The hashes that pin a data scope's records.

Records are hashed as the JSON Lines that a run hands to its stages: one object a line, keys
sorted, no spaces. So a verifier can check a run's files against a contract without the dataset.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from ..base.digests import file_list
from ..base.download import DownloadError
from ..base.json_text import Json
from ..base.jsonable import without_empty
from ..base.messages import plural
from ..cards.model.task import DataScope
from ..cards.vocabulary import FOLD, ROW
from ..errors import InputError
from ..tables.nested import ABSENT
from .description import Record
from .distribution import cached_files
from .lines import record_line, record_lines
from .nested_fields import with_value
from .scope import ScopeReader, hub_pins
from .shards import Shards

_AMEND = 'amend it: "ct freeze COPY --amend REASON" on a copy of the contract.'

_BATCH = 256


@dataclass(frozen=True)
class DataPins:
    record_set: str | list[str]
    version: str | None
    files: dict[str, str]
    count: int
    records_hash: str
    unlabelled_hash: str
    truth_hash: str
    folds: int | None = None
    position: int | None = None

    def to_card(self, *, is_scored: bool) -> Json:
        """What freezing adds to the scope. Training data has no truth to pin."""
        data: Json = {"recordSet": self.record_set, "count": self.count}
        data |= without_empty({"folds": self.folds, "version": self.version or None})
        data |= without_empty({"position": self.position})
        data |= {"files": file_list(self.files), "recordsHash": self.records_hash}
        if is_scored:
            data |= {"unlabelledHash": self.unlabelled_hash, "truthHash": self.truth_hash}
        return data


@dataclass(frozen=True)
class Copies:
    """Where to write the full records, the records without their truth, and the truth alone."""

    records: Path | None = None
    unlabelled: Path | None = None
    truth: Path | None = None


def pin_records(
    reader: ScopeReader, copies: Copies = Copies(), limit: int | None = None
) -> DataPins:
    """Reads and hashes the records, and checks them against the scope unless there is a `limit`."""
    files = reader.file_hashes()
    try:
        pins = _pins(reader, files, copies, limit)
        if limit is None:
            _compare(reader.scope, pins)
    except DownloadError:
        raise
    except InputError as error:
        if reader.scope.records_hash and (correction := _correction(reader)):
            message = (
                "The data is unchanged, but the earlier version of croissant-tasks that froze "
                f"this contract misread it. {correction} Stored runs still verify. To run it "
                f"again, {_AMEND}"
            )
            raise reader.scope.error(message, "recordsHash", "wrong-hash") from error
        raise
    return pins


def _correction(reader: ScopeReader) -> str | None:
    """What we read differently now, if version 0.1.0's reading gives the frozen records."""
    from . import reader_0_1

    # That version had none of these, and its reader would download a cached file again.
    scope = reader.scope
    if scope.has_media or scope.has_folds or reader.added_fields:
        return None
    if cached_files(reader.dataset.node) or hub_pins(scope):
        return None

    def before() -> Iterator[Record]:
        return reader.selected(
            reader_0_1.records(reader.dataset.node, reader.record_sets[0]), Shards()
        )

    digest = hashlib.sha256()
    try:
        for record in before():
            digest.update(record_line(record))
    except Exception:  # That version could not read this data at all.
        return None
    if digest.hexdigest() != reader.scope.records_hash:
        return None
    try:
        return _difference(before(), reader.records())
    except InputError as error:
        return f"Correct this first: {error}"


def _pins(
    reader: ScopeReader, files: dict[str, str], copies: Copies, limit: int | None
) -> DataPins:
    hashes = [hashlib.sha256() for _ in range(3)]
    secret = reader.evaluator.truth_field if reader.evaluator else None
    hidden = secret and reader.path_of(secret)
    ids: set[str] = set()
    sizes: Counter[Any] = Counter()
    count = 0
    with ExitStack() as stack:
        targets = [
            stack.enter_context(path.open("wb")) if path else None
            for path in (copies.records, copies.unlabelled, copies.truth)
        ]
        pairs = reader.with_truths(reader.records())
        pairs = _in_folds(pairs, limit, sizes) if reader.scope.has_folds else islice(pairs, limit)
        while batch := list(islice(pairs, _BATCH)):
            records, truths = zip(*batch, strict=True)
            if reader.evaluator:
                _check_ids(reader, reader.evaluator.key, truths, ids)
            count += len(batch)
            full = record_lines(records)
            bare = record_lines([_without(r, hidden) for r in records]) if hidden else full
            texts = full, bare, record_lines(truths)
            for text, digest, target in zip(texts, hashes, targets, strict=True):
                digest.update(text)
                if target:
                    target.write(text)
    # A frozen scope keeps the pins that it has.
    shards = Shards() if reader.shards.is_of_clone else reader.shards
    files = files | dict(sorted(shards.read.items()))
    version = reader.dataset.node.text("version")
    sets = list(reader.record_sets) if len(reader.record_sets) > 1 else reader.record_sets[0]
    whole, unlabelled, truth = (digest.hexdigest() for digest in hashes)
    more = len(sizes) or None, shards.position_to_pin()
    return DataPins(sets, version, files, count, whole, unlabelled, truth, *more)


def _check_ids(reader: ScopeReader, field: str, records: Iterable[Record], seen: set[str]) -> None:
    for record in records:
        if (key := record[field]) is not None and (text := str(key)) not in seen:
            seen.add(text)
            continue
        problem = "is empty" if key is None else f'repeats "{key}"'
        advice = 'Name another "idField", or none to have the rows numbered.'
        if ROW in reader.fields:
            advice = f'Rename the field "{ROW}" to have the rows numbered, or name an "idField".'
        cause = f'The field "{field}" {problem} in record {len(seen) + 1}'
        raise reader.scope.error(f"{cause}, so it cannot be the records' id. {advice}", "recordSet")


def _compare(scope: DataScope, pins: DataPins) -> None:
    if pins.count == 0:
        raise scope.error("No record is in this data scope.", "rows")
    if scope.count not in (None, pins.count):
        message = (
            f'"count" is {scope.count}, but this data scope has {plural(pins.count, "record")}.'
        )
        raise scope.error(message, "count")
    if scope.version and pins.version and scope.version != pins.version:
        raise scope.error(f'The dataset that was found has version "{pins.version}".', "version")
    if scope.records_hash not in (None, pins.records_hash):
        message = (
            "The dataset no longer gives the records that were frozen: its Croissant file or "
            f"its data has changed, or is now read differently. Restore it, or {_AMEND}"
        )
        raise scope.error(message, "recordsHash", "wrong-hash")


def _without(record: Record, path: str) -> Record:
    rest = record.copy()
    return with_value(record, path, ABSENT) if rest.pop(path, ABSENT) is ABSENT else rest


def _in_folds(
    pairs: Iterable[tuple[Record, Record]], limit: int | None, sizes: Counter[Any]
) -> Iterator[tuple[Record, Record]]:
    """Up to `limit` records of each fold. `sizes` counts them all."""
    for record, truth in pairs:
        sizes[record[FOLD]] += 1
        if not limit or sizes[record[FOLD]] <= limit:
            yield record, truth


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
        size = plural(counts[1], "record")
        return f'The scope has {size}, not {counts[0]}, so change its "count" too.'
    return " ".join(list(changes.values())[:5]) or None
