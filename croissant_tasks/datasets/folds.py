"""Gives each record of a data scope its fold, for cross-validation.

Frozen contracts pin the result, so the way of dealing must never change. It uses SHA-256 in place
of a random generator, whose numbers may differ between versions of a library.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from ..base.digests import text_hash
from ..base.messages import plural, quote
from ..cards.model.task import DataScope
from ..cards.vocabulary import FOLD
from .description import Record

MAX_FOLDS = 1_000


def deal(strata: Sequence[Any], folds: int, seed: int) -> list[int]:
    """Shuffles each stratum, and deals one after another to the folds in turn, like cards."""

    def place(position: int) -> tuple[str, str]:
        return json.dumps(strata[position], sort_keys=True), text_hash(f"{seed}:{position}")

    dealt = [0] * len(strata)
    for turn, position in enumerate(sorted(range(len(strata)), key=place)):
        dealt[position] = turn % folds
    return dealt


def members(folds: Iterable[Any]) -> list[list[int]]:
    """The positions of each fold's records. Folds are in order: numbers, then names."""
    found: dict[Any, list[int]] = {}
    for position, fold in enumerate(folds):
        found.setdefault(fold, []).append(position)
    return [found[fold] for fold in sorted(found, key=lambda f: (isinstance(f, str), f))]


def require_valid(scope: DataScope) -> None:
    for key, value in (("seed", scope.seed), ("stratify", scope.stratify)):
        if value is not None and (scope.fold_field or not scope.has_folds):
            cause = (
                'the folds come from "foldField"' if scope.fold_field else 'there are no "folds"'
            )
            raise scope.error(f'"{key}" would have no effect, since {cause}. Remove it.', key)
    if scope.folds is not None and not 2 <= scope.folds <= MAX_FOLDS:
        raise scope.error(f'"folds" must be from 2 to {MAX_FOLDS:,}.', "folds")
    if scope.has_folds and not scope.held_out:
        message = 'Cross-validation always holds out the truth of a fold. Remove "heldOut".'
        raise scope.error(message, "heldOut")


def with_folds(scope: DataScope, records: Sequence[Record], values: Sequence[Any]) -> list[Record]:
    """`values` has each record's value of the scope's `foldField` or `stratify`, if it has one."""
    if scope.fold_field:
        _require_published(scope, values)
    elif scope.folds:
        if 0 < len(records) < scope.folds:
            message = (
                f"{plural(len(records), 'record is', 'records are')} too few for "
                f"{plural(scope.folds, 'fold')}."
            )
            raise scope.error(message, "folds")
        values = deal(values, scope.folds, scope.seed or 0)
    return [record | {FOLD: fold} for record, fold in zip(records, values, strict=True)]


def _require_published(scope: DataScope, folds: Sequence[Any]) -> None:
    field = quote(scope.fold_field)
    for number, fold in enumerate(folds, 1):
        if fold is None or fold == "" or isinstance(fold, list | dict):
            message = f"The field {field} names no fold in record {number}: it is {quote(fold)}."
            raise scope.error(message, "foldField")
    count = len(set(folds))
    if folds and not 2 <= count <= MAX_FOLDS:
        message = f"There must be 2 to {MAX_FOLDS:,} folds, and the field {field} names {count:,}."
        raise scope.error(message, "foldField")
    if folds and scope.folds not in (None, count):
        raise scope.error(
            f'"folds" is {scope.folds}, but the field {field} names {count}.', "folds"
        )
