"""Scores predictions where either side is in COCO's form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import hotcoco
import msgspec
import numpy as np

from headstart.errors import InputError
from headstart.files import coco
from headstart.metrics.detections import Detections, Scene
from headstart.metrics.evaluation import Resampled
from headstart.metrics.measures import MATCH_IOU, Marks, Matched, MeanSamples, Options, evaluate
from headstart.scoring.arrays import Bools, Ints, floats, table
from headstart.scoring.kinds.box import Box, Boxes
from headstart.scoring.kinds.geometry import Extents
from headstart.scoring.matching import match
from headstart.scoring.overlaps import PAIR, REGION, Overlaps


class Truth(NamedTuple):
    detections: Detections
    scene: Scene
    images: list[coco.CocoImage]
    category_ids: list[coco.CocoId]
    notices: list[str]


def truth_of(dataset: coco.Dataset, source: str) -> Truth:
    # COCO breaks ties in confidence by the order of the image ids.
    distinct = {str(image.id): image for image in dataset.images}.values()
    images = sorted(distinct, key=lambda image: (isinstance(image.id, str), image.id))
    if not images:
        raise InputError(f"{source} lists no images.")
    names = {category.id: str(category.name) for category in dataset.categories}
    rows, labels = numbered([image.id for image in images]), numbered(list(names))
    known = [a for a in dataset.annotations if a.image_id in rows and a.category_id in labels]
    notices = []
    if strays := len(dataset.annotations) - len(known):
        notices.append(f"True labels left out for an unlisted image or category: {strays:,}.")
    sizes = np.array([(image.width or 0, image.height or 0) for image in images], float)
    scene = Scene(sizes, np.arange(len(images)), list(names.values()))
    return Truth(columns(known, rows, labels, source), scene, images, list(names), notices)


def numbered(ids: Sequence[coco.CocoId]) -> dict[coco.CocoId, int]:
    """The position of each id. Tools write the same id as 7 and as "7"."""
    found: dict[coco.CocoId, int] = {str(id_): n for n, id_ in enumerate(ids)}
    whole = {id_: n for id_, n in found.items() if str(id_).removeprefix("-").isdecimal()}
    return found | {int(id_): n for id_, n in whole.items()}


def columns(
    found: list[coco.CocoAnnotation],
    rows: dict[coco.CocoId, int],
    labels: dict[coco.CocoId, int],
    source: str,
) -> Detections:
    try:
        boxes = np.array([a.bbox or _box_of(a) for a in found], float).reshape(len(found), 4)
    except (ValueError, TypeError, KeyError, OverflowError):
        boxes = np.array([np.nan])
    if not (np.abs(boxes) <= coco.LARGEST).all():
        raise InputError(
            f"Each region in {source} needs a bbox of four numbers, a segmentation or keypoints."
        )
    masked = all(len(a.segmentation) > len("null") for a in found)
    return Detections(
        np.fromiter([rows[a.image_id] for a in found], np.int64, len(found)),
        np.fromiter([labels[a.category_id] for a in found], np.int64, len(found)),
        boxes,
        np.nan_to_num(floats([a.score for a in found]), nan=1.0),
        np.array([bool(a.iscrowd) for a in found], bool),
        _Masks(found) if masked else None,
        [a.keypoints for a in found] if any(a.keypoints for a in found) else None,
    )


class _Masks(Sequence[Any]):
    """Decoded only if both sides have them: polygons are most of a COCO file."""

    def __init__(self, annotations: list[coco.CocoAnnotation]) -> None:
        self._annotations = annotations

    def __len__(self) -> int:
        return len(self._annotations)

    def __getitem__(self, row: Any) -> Any:
        return msgspec.json.decode(self._annotations[row].segmentation)


def _box_of(annotation: coco.CocoAnnotation) -> list[float]:
    if annotation.keypoints:
        points = np.reshape(annotation.keypoints, (-1, 3))[:, :2]
    elif isinstance(mask := msgspec.json.decode(annotation.segmentation), dict):
        if isinstance(mask["counts"], list):
            mask = hotcoco.mask.frPyObjects(mask, *mask["size"])
        return list(hotcoco.mask.to_bbox(mask).ravel())
    else:
        points = np.concatenate(mask).reshape(-1, 2)
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def score_detections(
    truth: Detections, predicted: Detections, scene: Scene, options: Options
) -> Resampled:
    counted = options.shown(predicted.score)
    overlaps = _overlaps(predicted, truth, len(scene.classes))
    i, j, _ = match(overlaps, options.thresholds, counted)
    counted &= ~_in_crowd(predicted, truth)
    counted[i] = True

    def marks(side: Detections, rows: Bools | Ints) -> Marks:
        return Marks(scene.episode[side.image[rows]], side.label[rows])

    samples = {"pixel_error": _keypoint_errors(predicted, truth, i, j, scene)}
    matched = Matched(
        marks(truth, ~truth.crowd),
        marks(predicted, counted),
        marks(predicted, i),
        samples,
        len(scene.episode),
    )
    scored = evaluate(matched, truth, predicted, scene, options)
    if inverted := sum((side.box[:, 2:] < 0).any(axis=1).sum() for side in (truth, predicted)):
        scored.evaluation.notices.append(
            f"Boxes with a negative width or height, which in COCO overlap nothing: {inverted:,}. "
            "A bbox is left, top, width and height."
        )
    return scored


def _overlaps(predicted: Detections, truth: Detections, classes: int) -> Overlaps:
    """To the matcher this is one image, in which only boxes of one image and class overlap."""

    def boxes(side: Detections) -> Boxes:
        (x, y), (width, height) = side.box.T[:2], side.box.T[2:].clip(0)
        extents = Extents(side.image * classes + side.label, x, y, x + width, y + height)
        numbers = np.array([x, y, width, height, 0 * x])
        return Boxes(extents, width * height, numbers)

    i, j, overlap = Box().overlaps(boxes(predicted), boxes(truth))
    pairs = table(PAIR, len(i), predicted=i, final=j, overlap=overlap, same_class=True)
    return Overlaps(
        table(REGION, len(predicted.image), kind=Box.code, confidence=predicted.score),
        table(REGION, len(truth.image), kind=Box.code),
        pairs[~truth.crowd[j]],
    )


def _in_crowd(predicted: Detections, truth: Detections) -> Bools:
    """As in COCO, a detection that lies in a crowd of its class is neither right nor wrong."""
    inside = np.zeros(len(predicted.image), bool)
    order = np.argsort(predicted.image, kind="stable")
    images = predicted.image[order]
    for row in np.flatnonzero(truth.crowd):
        own = order[slice(*np.searchsorted(images, [truth.image[row], truth.image[row] + 1]))]
        own = own[predicted.label[own] == truth.label[row]]
        if len(own):
            covered = hotcoco.mask.bbox_iou(predicted.box[own], truth.box[[row]], [True])
            inside[own] |= covered[:, 0] >= MATCH_IOU
    return inside


def _keypoint_errors(
    predicted: Detections, truth: Detections, i: Ints, j: Ints, scene: Scene
) -> MeanSamples:
    """Of the labeled keypoints of each matched object."""
    episodes: list[int] = []
    errors: list[float] = []
    if predicted.keypoints and truth.keypoints:
        for row, true_row in zip(i.tolist(), j.tolist(), strict=True):
            a, b = predicted.keypoints[row] or (), truth.keypoints[true_row] or ()
            if len(a) == len(b) and len(a) % 3 == 0:
                guess, true = np.reshape(a, (-1, 3)), np.reshape(b, (-1, 3))
                apart = np.hypot(*(guess - true)[true[:, 2] > 0, :2].T).tolist()
                errors += apart
                episodes += [scene.episode[truth.image[true_row]]] * len(apart)
    return MeanSamples(np.array(episodes, np.int64), np.array(errors, float))
