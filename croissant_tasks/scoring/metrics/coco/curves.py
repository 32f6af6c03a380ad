"""COCO's precision-recall curves, for any selection of images whose detections are matched.

A bootstrap asks for thousands of selections. So the curves of all categories and thresholds lie
end to end in one array, and a selection takes a few running sums over it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...columns import Floats, Indices
from .objects import Object


class Curves:
    """`categories` has what pycocotools found in each image, for each category.

    A curve has a point for each right detection, since only there can precision peak, and then a
    last one with a precision of 0. Detections are numbered by category, and then by falling score.
    """

    def __init__(self, categories: Iterable[list[Object]], recalls: Floats, images: int) -> None:
        self._recalls, self._images = recalls, images
        detected, wanted, ignored, points = [], [], [], []
        start = ignored_before = 0
        for found in categories:
            order = np.argsort(-_joined(found, "dtScores"), kind="stable")
            is_matched, is_ignored = (
                _joined(found, key)[:, order] != 0 for key in ("dtMatches", "dtIgnore")
            )
            rows = _images_of(found, "dtScores")[order]
            for matches, ignores in zip(is_matched, is_ignored, strict=True):
                right, skipped = np.flatnonzero(matches & ~ignores), np.flatnonzero(ignores)
                # For each point: its image, and how many detections and ignored ones lead up to it.
                curve = [
                    rows[right],
                    start + right + 1,
                    ignored_before + np.searchsorted(skipped, right),
                ]
                points.append(np.column_stack([curve, [images, start, ignored_before]]))
                ignored.append(rows[skipped])
                ignored_before += len(skipped)
            detected.append(rows)
            wanted.append(_images_of(found, "gtIgnore")[_joined(found, "gtIgnore") == 0])
            start += len(rows)
        self._detected, self._ignored, self._wanted = map(
            np.concatenate, (detected, ignored, wanted)
        )
        self._wanted_edges = _sums([len(rows) for rows in wanted])
        self._points = np.concatenate(points, axis=1)
        self._edges = _sums([curve.shape[1] for curve in points])

    def average_precision(self, rows: Indices) -> float:
        """The mean over the categories of which these images have any. An image may be repeated."""
        times = np.bincount(rows, minlength=self._images + 1)
        totals = np.diff(_sums(times[self._wanted])[self._wanted_edges])
        if not totals.any():
            return math.nan
        image, detected, ignored = self._points
        firsts, lasts, sizes = self._edges[:-1], self._edges[1:] - 1, np.diff(self._edges)
        hits = _sums(times[image])
        counted = _sums(times[self._detected])[detected] - _sums(times[self._ignored])[ignored]
        # Each curve counts from its own start. Its last point holds what came before that.
        precision = (hits[1:] - hits[firsts].repeat(sizes)) / np.maximum(
            counted - counted[lasts].repeat(sizes), 1
        )
        precision[lasts] = 0
        needed = _hits_needed(totals, self._recalls).repeat(len(sizes) // len(totals), axis=0)
        reached = np.searchsorted(hits[1:], hits[firsts, None] + needed)
        reached = reached.clip(firsts[:, None], lasts[:, None])
        best_until_next = np.maximum.reduceat(precision, reached.ravel()).reshape(reached.shape)
        best_later = np.maximum.accumulate(best_until_next[:, ::-1], axis=1)[:, ::-1]
        return float(best_later.reshape(len(totals), -1).mean(axis=1)[totals > 0].mean())


def _hits_needed(totals: Indices, recalls: Floats) -> Indices:
    """For each category and recall, the fewest hits at which `hits / total >= recall` in floats."""
    total = np.maximum(totals, 1)[:, None]
    hits: Indices = np.rint(total * recalls).astype(np.intp)
    return hits + (hits / total < recalls)


def _sums(counts: Indices | list[int]) -> Indices:
    """The sum of the first n counts, for each n from 0."""
    sums = np.zeros(len(counts) + 1, np.intp)
    np.cumsum(counts, out=sums[1:])
    return sums


def _joined(images: list[Object], key: str) -> Any:
    return np.concatenate([image[key] for image in images], axis=-1)


def _images_of(images: list[Object], key: str) -> Indices:
    ids = np.array([image["image_id"] for image in images], np.intp)
    return np.repeat(ids, [len(image[key]) for image in images])
