"""Tells which of a dataset's splits is for training, and which is to be scored."""

from __future__ import annotations

from collections import Counter
from typing import Any
from unicodedata import normalize

from ..errors import CroissantTasksError
from ..jsonld.namespaces import local_name
from .dataset import Dataset

TRAINING = ("train", "training", "trainingsplit")
SCORED = ("test", "testing", "testsplit", "validation", "valid", "val", "dev", "validationsplit")


def spelling(split: str) -> str:
    """The same for names that differ only in letter case or width, outer spaces or a full stop."""
    return normalize("NFKC", split).strip().rstrip(".").casefold()


def _is_split(node: Any) -> bool:
    return any(str(kind).endswith("/Split") for kind in node.data_types or ())


def declared_splits(dataset: Dataset, record_set: str) -> tuple[str | None, dict[str, list[str]]]:
    """The field that is or references a `cr:Split`, and the other names of each of its values."""
    fields = dataset.fields(record_set)
    for splits in filter(_is_split, dataset.record_sets.values()):
        keys = {key.uuid for key in splits.fields}
        for name, field in fields.items():
            if (key := field.references.uuid) in keys:
                rows = splits.data or ()
                return name, {str(row.get(key)): list(map(str, row.values())) for row in rows}
    return next((name for name, field in fields.items() if _is_split(field)), None), {}


def by_name(counts: Counter[str | None], other_names: dict[str, list[str]]) -> dict[str, str]:
    """Each split under its short lower-case names. Raises if the data spells one in two ways."""
    found: dict[str, str] = {}
    for split in filter(None, counts):
        if (other := found.setdefault(spelling(local_name(split)), split)) != split:
            raise CroissantTasksError(
                f'The split is "{other}" in {counts[other]} of the records, and "{split}" in '
                f"{counts[split]}. Spell it one way in the data."
            )
    others = {spelling(local_name(n)): s for s in found.values() for n in other_names.get(s, ())}
    return others | found
