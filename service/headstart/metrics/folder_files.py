"""Reads true labels and predictions from YOLO and VOC folders."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from headstart.errors import InputError
from headstart.files.images import upright_size
from headstart.files.label_folders import LabeledFile, LabelFolder, find_labels
from headstart.files.voc import VocFile, VocObject, read_voc
from headstart.files.yolo import YoloRegion, read_yolo
from headstart.metrics.detections import Detections, Shape
from headstart.metrics.labels import LabeledImage, LabelSet, aligned, with_shared_classes
from headstart.metrics.numbering import with_classes
from headstart.metrics.regions import image_sizes
from headstart.scoring.arrays import Floats, floats

# Stands in for the size of a YOLO image that is not there. The overlap of boxes does not need it.
NOMINAL_SIZE = (1000.0, 1000.0)


def read_truth(path: Path, split: str | None) -> LabelSet:
    folder = find_labels(path, is_truth=True, split=split)
    if folder.is_voc:
        return _from_voc(folder, is_truth=True)
    sizes = [_size_of(file) for file in folder.files]
    found = _from_yolo(folder, is_truth=True)
    assert found.detections
    numbers = sorted(folder.classes or range(found.detections.label.max(initial=0) + 1))
    images = [
        replace(image, size=size if all(size) else NOMINAL_SIZE)
        for image, size in zip(found.images, sizes, strict=True)
    ]
    detections = _in_pixels(found.detections, np.array([image.size for image in images]))
    return found._replace(
        images=images,
        detections=detections._replace(label=np.searchsorted(numbers, detections.label)),
        classes=[folder.classes.get(number, f"class {number}") for number in numbers],
        class_ids=numbers,
        named_classes=bool(folder.classes),
        unsized=next(
            (i.addresses[0] for i, s in zip(images, sizes, strict=True) if not all(s)), None
        ),
    )


def read_predictions(path: Path, truth: LabelSet, class_ids: str | None) -> LabelSet:
    """Reads predictions in the order of the truth's images."""
    folder = find_labels(path, is_truth=False)
    if folder.is_voc:
        truth.require_sizes(path)
        found = aligned(_from_voc(folder, is_truth=False), truth.images, str(path))
        return with_shared_classes(found, truth, path)

    found = aligned(_from_yolo(folder, is_truth=False), truth.images, str(path))
    assert found.detections
    sizes = image_sizes(truth.images, {})
    if not sizes[found.detections.image].all():
        raise InputError(
            f"{path} is in shares of the images' sizes, which the truth does not give."
        )
    detections = _in_pixels(found.detections, sizes)
    if folder.classes and truth.named_classes and not class_ids:
        numbers = sorted(folder.classes)
        named = detections._replace(label=np.searchsorted(numbers, detections.label))
        found = found._replace(detections=named, classes=[folder.classes[n] for n in numbers])
        return with_shared_classes(found, truth, path)
    if not truth.class_ids:
        raise InputError(
            f"{path} has only class numbers, and the truth only names. Put the model's "
            "classes.txt or data.yaml into that folder."
        )
    found, ids = found._replace(detections=detections), detections.label.tolist()
    return with_classes(found, ids, truth, class_ids, path, usual="from-0")


def _from_yolo(folder: LabelFolder, *, is_truth: bool) -> LabelSet:
    """Reads the regions as they are written: in shares, and with the files' class numbers."""
    image: list[int] = []
    regions: list[YoloRegion] = []
    for row, file in enumerate(folder.files):
        own = read_yolo(file.labels, folder.classes, is_truth=is_truth) if file.labels else []
        regions += own
        image += [row] * len(own)
    outlined = np.array([len(region.values) > 4 for region in regions], bool)
    boxes = np.array([_centre_and_size(region.values) for region in regions]).reshape(-1, 4)
    boxes[:, :2] -= boxes[:, 2:] / 2
    detections = Detections(
        np.array(image, np.int64),
        np.array([region.label for region in regions], np.int64),
        boxes,
        np.nan_to_num(floats([region.confidence for region in regions]), nan=1.0),
        np.zeros(len(regions), bool),
        np.where(outlined, Shape.SEGMENT, Shape.BOX),
        [[region.values] for region in regions] if outlined.any() else (),
    )
    notices = folder.notices + ([] if is_truth else _confidence_notices(regions))
    images = [LabeledImage(addresses=(file.name,)) for file in folder.files]
    return LabelSet(images, detections, notices=notices)


def _centre_and_size(values: list[float]) -> Sequence[float]:
    if len(values) == 4:
        return values
    left, right, top, bottom = (end(values[axis::2]) for axis in (0, 1) for end in (min, max))
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def _in_pixels(found: Detections, sizes: Floats) -> Detections:
    own = sizes[found.image]
    outlines = [
        [(np.reshape(ring, (-1, 2)) * size).ravel().tolist()]
        for (ring,), size in zip(found.segmentations, own, strict=False)
    ]
    return found._replace(box=found.box * np.tile(own, 2), segmentations=outlines)


def _from_voc(folder: LabelFolder, *, is_truth: bool) -> LabelSet:
    read = [read_voc(file.labels) if file.labels else VocFile((0, 0), []) for file in folder.files]
    objects = [one for file in read for one in file.objects]
    classes = sorted({one.name for one in objects})
    difficult = np.array([one.difficult and is_truth for one in objects], bool)
    detections = Detections(
        np.repeat(np.arange(len(read)), [len(file.objects) for file in read]),
        np.searchsorted(classes, [one.name for one in objects]),
        np.array([one.box for one in objects], float).reshape(-1, 4),
        np.nan_to_num(floats([one.confidence for one in objects]), nan=1.0),
        difficult,
        np.full(len(objects), Shape.BOX),
    )
    images = [
        LabeledImage(addresses=(file.name,), size=voc.size if all(voc.size) else _size_of(file))
        for file, voc in zip(folder.files, read, strict=True)
    ]
    notices = folder.notices + ([] if is_truth else _confidence_notices(objects))
    if difficult.any():
        notices.append(
            f"Objects marked difficult, which as in VOC do not count: {difficult.sum():,}."
        )
    return LabelSet(images, detections, classes, notices=notices)


def _size_of(file: LabeledFile) -> tuple[float, float]:
    return (file.image and upright_size(file.image)) or (0, 0)


def _confidence_notices(regions: Sequence[YoloRegion | VocObject]) -> list[str]:
    if all(region.confidence is not None for region in regions):
        return []
    return [
        "Predictions with no confidence count as sure, so mAP cannot rank them. Ultralytics "
        "writes it with save_conf=True."
    ]
