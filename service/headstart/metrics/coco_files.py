"""Reads true labels and predictions from COCO files."""

from pathlib import Path
from typing import Any

import hotcoco
import msgspec
import numpy as np

from headstart.errors import InputError
from headstart.files import coco
from headstart.metrics.detections import Detections, Shape
from headstart.metrics.labels import LabeledImage, LabelSet, aligned
from headstart.metrics.measures import EvalOptions
from headstart.metrics.numbering import positions, with_classes, with_images
from headstart.scoring.arrays import floats


def read_dataset(path: Path, *, is_truth: bool, iscrowd: str | None = None) -> LabelSet:
    """Reads a data set. `iscrowd` says what that flag marks: a "crowd", or just an "object"."""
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
    names = {category.id: str(category.name) for category in dataset.classes()}
    ids = [image.id for image in listed]
    rows, labels = positions(ids), positions(list(names))
    known = [
        a
        for a in dataset.annotations
        if a.image_id in rows and (a.category_id in labels or not is_truth)
    ]
    notices = []
    if strays := len(dataset.annotations) - len(known):
        what = "True labels" if is_truth else "Predictions"
        notices.append(f"{what} left out for an unlisted image or category: {strays:,}.")
    detections = _detections(known, path)
    detections.image[:] = [rows[a.image_id] for a in known]
    if is_truth and not iscrowd and _crowds_are_masks(known):
        iscrowd = "object"
        notices.append(
            f"The {detections.crowd.sum():,} masks with iscrowd 1 count as ordinary objects, since "
            "CVAT marks every mask so. If they are crowds, give --iscrowd crowd."
        )
    detections.crowd[:] &= iscrowd != "object"
    found = LabelSet(images, detections, list(names.values()), ids, list(names), notices=notices)
    return with_classes(found, [a.category_id for a in known], found, "as-written", path)


def read_results(path: Path, truth: LabelSet, options: EvalOptions) -> LabelSet:
    """Reads a result list, and puts its images in the truth's order."""
    if not truth.class_ids and not truth.image_ids:
        raise InputError(
            f"{path} has only ids, which mean nothing to a Label Studio export or to VOC. Give "
            "the COCO file or the YOLO folder that the model read as the truth."
        )
    results = coco.read_results(path)
    detections = _detections(results, path)
    names = {result.file_name: None for result in results}
    has_names = None not in names and any(image.addresses for image in truth.images)
    if results and has_names and options.image_ids != "as-written":  # a name settles the image
        rows = {name: row for row, name in enumerate(names)}
        detections.image[:] = [rows[result.file_name] for result in results]
        named = [LabeledImage(addresses=(name or "",)) for name in names]
        # The numbers of the results go along as labels, since some may be left out.
        found = LabelSet(named, detections._replace(label=np.arange(len(results))))
        found = aligned(found, truth.images, str(path))
        assert found.detections
        results = [results[number] for number in found.detections.label.tolist()]
    else:
        found = LabelSet([LabeledImage()] * len(truth.images), detections)
        found = with_images(found, [r.image_id for r in results], truth, options.image_ids, path)
    return with_classes(found, [r.category_id for r in results], truth, options.class_ids, path)


def _crowds_are_masks(found: list[coco.CocoAnnotation]) -> bool:
    """Tells a file whose `iscrowd` only says that a region is a mask: CVAT's, by the attribute
    that it always writes, or one that has nothing but such regions."""
    crowds = [a for a in found if a.iscrowd]
    if not crowds or not all(bytes(a.segmentation).startswith(b"{") for a in crowds):
        return False
    return len(crowds) == len(found) or all(b'"occluded"' in bytes(a.attributes) for a in crowds)


def _detections(found: list[coco.CocoAnnotation], path: Path) -> Detections:
    """Reads the regions, with their images and classes still to be filled in."""
    try:
        boxes = np.array([a.bbox or _box_of(a) for a in found], float).reshape(len(found), 4)
    except (ValueError, TypeError, KeyError, OverflowError):
        boxes = np.array([np.nan])
    if not (np.abs(boxes) <= coco.LARGEST).all():
        raise InputError(
            f"Each region in {path} needs a bbox of four numbers, a segmentation or keypoints."
        )
    segmented = np.array([len(a.segmentation) > len("null") for a in found], bool)
    return Detections(
        np.zeros(len(found), np.int64),
        np.zeros(len(found), np.int64),
        boxes,
        np.nan_to_num(floats([a.score for a in found]), nan=1.0),
        np.array([bool(a.iscrowd) for a in found], bool),
        np.where(segmented, Shape.SEGMENT, Shape.BOX),
        [a.segmentation for a in found] if segmented.any() else (),
        [a.keypoints for a in found] if any(a.keypoints for a in found) else (),
    )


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
