"""Reads true labels and predictions from COCO files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hotcoco
import msgspec
import numpy as np

from headstart.errors import InputError
from headstart.files import coco
from headstart.metrics.detections import Detections, Shape
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.scoring.arrays import floats

Positions = dict[coco.CocoId, int]


def read_dataset(path: Path, *, is_truth: bool) -> LabelSet:
    dataset = coco.read_dataset(path)
    # COCO breaks ties in confidence by the order of the image ids.
    distinct = {str(image.id): image for image in dataset.images}.values()
    listed = sorted(distinct, key=lambda image: (isinstance(image.id, str), image.id))
    if is_truth and not listed:
        raise InputError(f"{path} lists no images.")
    images = [
        LabeledImage((i.id,), (i.file_name,) if i.file_name else (), (i.width or 0, i.height or 0))
        for i in listed
    ]
    names = {category.id: str(category.name) for category in dataset.categories}
    ids = [image.id for image in listed]
    found = LabelSet(images, None, list(names.values()), ids, list(names))
    rows, labels = _positions(ids), _positions(found.class_ids)
    known = [
        a
        for a in dataset.annotations
        if a.image_id in rows and (a.category_id in labels or not is_truth)
    ]
    if strays := len(dataset.annotations) - len(known):
        what = "True labels" if is_truth else "Predictions"
        notice = f"{what} left out for an unlisted image or category: {strays:,}."
        found = found._replace(notices=[notice])
    return _with_detections(found, known, rows, path)


def read_results(path: Path, truth: LabelSet) -> LabelSet:
    """Reads a result list. It uses the truth's ids, so its images are in the truth's order."""
    if not truth.image_ids:
        raise InputError(
            f"{path} has only ids, which mean nothing to a Label Studio export. Give the COCO "
            "file that the model read as the truth."
        )
    found, rows = coco.read_results(path), _positions(truth.image_ids)
    if stray := next((a for a in found if a.image_id not in rows), None):
        raise InputError(
            f"{path} refers to the image {stray.image_id!r}, which the truth does not list."
        )
    images = [LabeledImage()] * len(truth.images)
    empty = LabelSet(images, classes=truth.classes, class_ids=truth.class_ids)
    return _with_detections(empty, found, rows, path)


def _positions(ids: Sequence[coco.CocoId]) -> Positions:
    """The position of each id. Tools write the same id as 7 and as "7"."""
    found: Positions = {str(id_): n for n, id_ in enumerate(ids)}
    whole = {id_: n for id_, n in found.items() if str(id_).removeprefix("-").isdecimal()}
    return found | {int(id_): n for id_, n in whole.items()}


def _with_detections(
    labels: LabelSet, found: list[coco.CocoAnnotation], rows: Positions, path: Path
) -> LabelSet:
    classes, notices = list(labels.classes), list(labels.notices)
    class_of = _positions(labels.class_ids)
    if unknown := sorted({a.category_id for a in found} - class_of.keys(), key=str):
        notices.append(
            f"The truth has no category {unknown[0]!r}, so its detections count as wrong. Check "
            "that both files number their categories alike."
        )
        class_of |= {id_: len(classes) + n for n, id_ in enumerate(unknown)}
        classes += [f"category {id_}" for id_ in unknown]
    try:
        boxes = np.array([a.bbox or _box_of(a) for a in found], float).reshape(len(found), 4)
    except (ValueError, TypeError, KeyError, OverflowError):
        boxes = np.array([np.nan])
    if not (np.abs(boxes) <= coco.LARGEST).all():
        raise InputError(
            f"Each region in {path} needs a bbox of four numbers, a segmentation or keypoints."
        )
    segmented = np.array([len(a.segmentation) > len("null") for a in found], bool)
    detections = Detections(
        np.fromiter([rows[a.image_id] for a in found], np.int64, len(found)),
        np.fromiter([class_of[a.category_id] for a in found], np.int64, len(found)),
        boxes,
        np.nan_to_num(floats([a.score for a in found]), nan=1.0),
        np.array([bool(a.iscrowd) for a in found], bool),
        np.where(segmented, Shape.SEGMENT, Shape.BOX),
        [a.segmentation for a in found] if segmented.any() else (),
        [a.keypoints for a in found] if any(a.keypoints for a in found) else (),
    )
    return labels._replace(detections=detections, classes=classes, notices=notices)


def _box_of(annotation: coco.CocoAnnotation) -> list[float]:
    mask: Any
    if annotation.keypoints:
        points = np.reshape(annotation.keypoints, (-1, 3))[:, :2]
    elif isinstance(mask := msgspec.json.decode(annotation.segmentation), dict):
        if isinstance(mask["counts"], list):
            mask = hotcoco.mask.frPyObjects(mask, *mask["size"])
        return list(hotcoco.mask.to_bbox(mask).ravel())
    else:
        points = np.concatenate(mask).reshape(-1, 2)
    return [*points.min(axis=0), *np.ptp(points, axis=0)]
