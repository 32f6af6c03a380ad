"""pycocotools matches each image's detections once. Any selection of images then adds those up."""

from __future__ import annotations

import io
import math
from contextlib import redirect_stdout
from typing import Any

from ....base.messages import agree, plural, quote
from ....errors import ScoringError, missing_extra
from ...columns import Rows, Scorer, choice, label, whole_number
from . import objects
from .curves import Curves
from .objects import Object


def _report_doubts(rows: Rows, truth: list[Object], given: list[Object], iou_type: Any) -> None:
    known = {label(item["category_id"]) for item in truth}
    if unknown := sorted({label(item["category_id"]) for item in given} - known):
        rows.notes.append(
            f"{plural(len(unknown), 'detected category', 'detected categories')}, such as "
            f"{quote(unknown[0])}, {agree(len(unknown), 'has', 'have')} no annotation, and COCO "
            f"leaves {agree(len(unknown), 'it', 'them')} out. "
            "Check that both sides number categories alike."
        )
    if iou_type is None and any(item.keys() & {"segmentation", "keypoints"} for item in given):
        rows.notes.append(
            'Boxes were scored. For masks or keypoints, declare "iou_type": "segm" or "keypoints".'
        )
    if any(item.get("id") == 0 for item in truth):
        rows.notes.append(
            "An annotation has the id 0, and pycocotools counts a detection of it as wrong. "
            "That was kept. Number annotations from 1 to have it count."
        )


def _evaluation(rows: Rows, iou_type: Any) -> Any:
    try:
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    except ImportError:
        raise missing_extra("This metric", "coco") from None

    kind = iou_type or "bbox"
    images, annotations, detections = objects.read(rows, kind)
    _report_doubts(rows, annotations, detections, iou_type)
    names = {label(item["category_id"]) for item in annotations}
    numbers = {name: number for number, name in enumerate(sorted(names))}
    is_zero_free = True
    for number, item in enumerate(annotations, 1):
        item["id"] = 0 if is_zero_free and item.get("id") == 0 else number
        is_zero_free &= item["id"] != 0
        item.setdefault("iscrowd", 0)
        if kind == "keypoints":
            item.setdefault("num_keypoints", sum(seen > 0 for seen in item["keypoints"][2::3]))
    for item in (*annotations, *detections):
        item["category_id"] = numbers.get(label(item["category_id"]), -1)
    if len({"bbox" in item for item in detections}) > 1:
        raise ScoringError(f'{rows.file}: either every detection has a "bbox", or none.')
    for item in detections if kind == "keypoints" else ():
        item.pop("segmentation", None)
    truth = COCO()
    categories = [{"id": number} for number in numbers.values()]
    truth.dataset = {
        "info": {},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }
    truth.createIndex()
    for item in detections:
        item.pop("caption", None)  # pycocotools would take these for captions of whole images.
    found = truth.loadRes(detections) if detections else COCO()
    found.dataset.setdefault("annotations", [])
    return COCOeval(truth, found, kind)


def coco_map(
    rows: Rows,
    *,
    iou_type: Any = None,
    threshold: Any = None,
    area: str = "all",
    max_detections: Any = None,
) -> Scorer:
    choice("iou_type", iou_type, "bbox", "segm", "keypoints", None)
    if threshold is not None and not (type(threshold) in (int, float) and 0 < threshold <= 1):
        raise ScoringError('The parameter "threshold" must be above 0 and at most 1.')
    with redirect_stdout(io.StringIO()):
        evaluation = _evaluation(rows, iou_type)
        own = evaluation.params
        choice("area", area, *own.areaRngLbl)
        own.areaRng = [own.areaRng[own.areaRngLbl.index(area)]]
        if max_detections is not None:
            own.maxDets = [whole_number("max_detections", max_detections)]
        if threshold is not None:
            own.iouThrs = [next((t for t in own.iouThrs if math.isclose(t, threshold)), threshold)]
        evaluation.evaluate()
    matched: dict[int, list[Object]] = {}
    for image in filter(None, evaluation.evalImgs):
        matched.setdefault(image["category_id"], []).append(image)
    if not matched:
        return lambda at: math.nan
    return Curves(matched.values(), own.recThrs, len(rows.ids)).average_precision
