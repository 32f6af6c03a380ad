"""Metrics on one box for each record. A side is x2 - x1, with no pixel added and never negative."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import ScoringError
from ..columns import Column, Floats, Rows, Scorer, choice, mean_of

__all__ = ["box_accuracy", "iou"]


def _corners(column: Column, layout: str) -> Floats:
    boxes = np.zeros((len(column.values), 4))
    for row, box in enumerate(column.structured()):
        if box is not None:
            if len(box) != 4 or not all(isinstance(n, int | float) and abs(n) < 1e100 for n in box):
                raise column.fail(row, "a box of four numbers is needed")
            boxes[row] = box
    if layout == "cxcywh":
        boxes[:, :2] -= boxes[:, 2:] / 2
    if layout != "xyxy":
        boxes[:, 2:] += boxes[:, :2]
    return boxes


def _report_doubts(rows: Rows, true: Floats, given: Floats) -> None:
    if (is_inverted := (true[:, 2:] < true[:, :2]).any(axis=1)).any():
        doubt = (
            'that box ends before it starts, so nothing overlaps it. Check the parameter "format"'
        )
        rows.notes.append(str(rows.truth.fail(int(is_inverted.argmax()), doubt)))
    smaller, larger = sorted((true.max(), given.max()))
    if 0 < smaller <= 1 and larger > 10:
        rows.notes.append("One side's boxes seem to be in pixels, and the other's from 0 to 1.")


def _overlaps(rows: Rows, layout: str) -> Floats:
    choice("format", layout, "xyxy", "xywh", "cxcywh")
    true, given = _corners(rows.truth, layout), _corners(rows.prediction, layout)
    _report_doubts(rows, true, given)

    def area(low: Floats, high: Floats) -> Floats:
        return np.asarray(np.clip(high - low, 0, None).prod(axis=1))

    shared = area(np.maximum(true[:, :2], given[:, :2]), np.minimum(true[:, 2:], given[:, 2:]))
    union = area(true[:, :2], true[:, 2:]) + area(given[:, :2], given[:, 2:]) - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=union > 0))


def iou(rows: Rows, *, format: str = "xyxy") -> Scorer:
    return mean_of(_overlaps(rows, format))


def box_accuracy(rows: Rows, *, threshold: Any = 0.5, format: str = "xyxy") -> Scorer:
    if not isinstance(threshold, int | float) or not 0 < threshold <= 1:
        raise ScoringError('The parameter "threshold" must be above 0 and at most 1.')
    return mean_of((_overlaps(rows, format) >= threshold).astype(np.float64))
