"""Finds what gives the labels away in the records that a competition publishes.

No message quotes a label. These are the common accidents, and not every possible leak.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, zip_longest
from typing import Any

from .description import Record
from .lines import record_line

# With fewer records than this, a score says much about each of them.
FEW_RECORDS = 20
# How many characters of a text are searched for a class. Ids and paths are shorter.
_LOOKED_AT = 120


def _texts(values: Iterable[Any]) -> list[bytes]:
    return [record_line({"": value}) for value in values]


def copied_labels(inputs: Sequence[Record], labels: Sequence[Any]) -> Iterator[str]:
    """The fields that equal the label, or that name each class: as a whole, or as "dog/2.jpg" does."""
    truth = _texts(labels)
    classes = _classes(truth)

    def names_classes(own: Sequence[Any]) -> bool:
        return len(set(own)) == classes == len(set(zip(own, truth, strict=True)))

    for name in dict.fromkeys(name for record in inputs for name in record):
        values = [record.get(name) for record in inputs]
        own = _texts(values)
        if own == truth or (classes and any(map(names_classes, chain([own], _pieces(values))))):
            yield name


def _pieces(values: Sequence[Any]) -> Iterator[Sequence[str | None]]:
    """The first folder of each text, then the second, and so on. Then their words and numbers."""
    if all(isinstance(value, str) for value in values):
        for piece in (r"[^/\\]+", r"[^\W\d_]+|\d+"):
            yield from zip_longest(*(re.findall(piece, text[:_LOOKED_AT]) for text in values))


def _classes(truth: Sequence[bytes]) -> int:
    """How many there are, or 0 if the labels do not repeat as classes do."""
    count = len(set(truth))
    return count if len(truth) >= FEW_RECORDS and 1 < count <= len(truth) / 4 else 0


def count_among(inputs: Sequence[Record], training: Iterable[Record], ignored: set[str]) -> int:
    """How many of the scored records are also in the training data, which has their labels."""
    names = sorted({name for record in inputs for name in record} - ignored)

    def text(record: Record) -> bytes:
        return record_line({name: record.get(name) for name in names})

    return len(set(map(text, inputs)).intersection(map(text, training)))


def count_twins(inputs: Sequence[Record], training: Iterable[Record], ignored: set[str]) -> int:
    """The same, with ids ignored. 0 if the scored records are often alike, as they then are by chance."""
    distinct = count_among(inputs, inputs, ignored)
    return count_among(inputs, training, ignored) if distinct >= 0.95 * len(inputs) else 0


def is_sorted_by_class(labels: Sequence[Any]) -> bool:
    truth = _texts(labels)
    return sum(a != b for a, b in pairwise(truth)) < _classes(truth)


def are_numbered_by_class(ids: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Shuffling the rows does not help then. Shorter ids come first, so that 9 is before 10."""
    keys = [(len(text), text) for text in _texts(ids)]
    return is_sorted_by_class([labels[n] for n in sorted(range(len(ids)), key=keys.__getitem__)])
