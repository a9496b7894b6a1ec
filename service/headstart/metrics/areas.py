"""Matches regions that have an area, whichever format they came in."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import hotcoco
import numpy as np

from headstart.errors import InputError
from headstart.files.coco import LARGEST
from headstart.metrics.detections import Detections, Scene, Shape
from headstart.metrics.measures import MATCH_IOU, THRESHOLDS, Marks, Matched, Options, Samples
from headstart.scoring.arrays import Bools, Floats, Ints, table
from headstart.scoring.kinds.base import CandidatePairs, checked
from headstart.scoring.kinds.geometry import Extents, collect, iou, may_pair, touching
from headstart.scoring.kinds.polygon import polygons
from headstart.scoring.matching import match
from headstart.scoring.overlaps import PAIR, REGION, Overlaps


def match_areas(
    truth: Detections, predicted: Detections, scene: Scene, options: Options
) -> Matched:
    i, j, overlap = _overlaps(predicted, truth, len(scene.classes))
    pairs = table(PAIR, len(i), predicted=i, final=j, overlap=overlap, same_class=True)
    # To the matcher this is one image: only regions of one image and class were paired.
    overlaps = Overlaps(
        table(REGION, len(predicted.image), confidence=predicted.score),
        table(REGION, len(truth.image)),
        pairs[~truth.crowd[j] & _same_attributes(predicted, truth, i, j)],
    )
    counted = options.shown(predicted.score)
    i, j, _ = match(overlaps, THRESHOLDS, counted)
    counted &= ~_in_crowd(predicted, truth)
    counted[i] = True

    def marks(side: Detections, rows: Bools | Ints) -> Marks:
        return Marks(scene.episode[side.image[rows]], side.label[rows])

    errors = _keypoint_errors(predicted, truth, i, j, scene)
    return Matched(
        marks(truth, ~truth.crowd),
        marks(predicted, counted),
        marks(predicted, i),
        {"pixel_error": errors},
    )


def touching_boxes(predicted: Detections, truth: Detections) -> CandidatePairs:
    """Finds the regions of one image and class whose upright bounds overlap enough to match."""
    classes = int(max(side.label.max(initial=0) for side in (predicted, truth))) + 1
    return collect([may_pair(*_bounds(predicted, classes), *_bounds(truth, classes))], MATCH_IOU)


def _overlaps(predicted: Detections, truth: Detections, classes: int) -> CandidatePairs:
    """The IoU of regions of one image and class: of their shapes, but of their upright bounds
    where a box meets a segment."""

    def by_shape(i: Ints, j: Ints) -> Bools:
        a, b = predicted.shape[i], truth.shape[j]
        alike = (a == Shape.SEGMENT) == (b == Shape.SEGMENT)
        return np.asarray(alike & ((a != Shape.BOX) | (b != Shape.BOX)))

    def exact(i: Ints, j: Ints) -> CandidatePairs:
        wanted = by_shape(i, j)
        return CandidatePairs(
            i[wanted], j[wanted], _shape_iou(predicted, truth, i[wanted], j[wanted])
        )

    (bounds, area), (true_bounds, true_area) = _bounds(predicted, classes), _bounds(truth, classes)
    found = may_pair(bounds, area, true_bounds, true_area)
    if not (predicted.shape.any() or truth.shape.any()):
        return found
    boxes = CandidatePairs._make(column[~by_shape(*found[:2])] for column in found)
    # Not only those in `found`: a stray pixel makes a mask's bounds as large as it likes.
    return collect([boxes, *(exact(*pairs) for pairs in touching(bounds, true_bounds))], MATCH_IOU)


def _bounds(side: Detections, classes: int) -> tuple[Extents, Floats]:
    (x, y), (width, height) = side.box.T[:2], side.box.T[2:].clip(0)
    return Extents(side.image * classes + side.label, x, y, x + width, y + height), width * height


def _shape_iou(predicted: Detections, truth: Detections, i: Ints, j: Ints) -> Floats:
    """Polygons are compared exactly. One that meets a mask is drawn at the mask's size."""
    shape_of, true_shape_of = cache(predicted.segmentation), cache(truth.segmentation)
    found, drawn = np.zeros(len(i)), np.ones(len(i), bool)
    try:
        for pair, both in enumerate(
            zip(map(shape_of, i.data), map(true_shape_of, j.data), strict=True)
        ):
            if size := next((one["size"] for one in both if isinstance(one, dict)), None):
                a, b = map(partial(_run_lengths, size), both)
                found[pair], drawn[pair] = hotcoco.mask.iou([a], [b], [False])[0, 0], False
        if drawn.any():
            found[drawn] = _polygon_iou(
                _geometries(shape_of, i[drawn]), _geometries(true_shape_of, j[drawn])
            )
    except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
        raise InputError(f"A segmentation is broken: {error}.") from None
    return found


def _run_lengths(size: list[int], shape: Any) -> Any:
    if not isinstance(shape, dict):
        return hotcoco.mask.merge(hotcoco.mask.frPyObjects(shape, *size))
    return hotcoco.mask.frPyObjects(shape, *size) if isinstance(shape["counts"], list) else shape


def _geometries(shape_of: Callable[[int], Any], rows: Ints) -> Any:
    """A valid shapely geometry for each row."""
    import shapely

    distinct, inverse = np.unique(rows, return_inverse=True)
    shapes = [shape_of(row) for row in distinct.tolist()]
    rings = [ring if len(ring) >= 6 else ring * 3 for shape in shapes for ring in shape]
    points = checked(np.concatenate(rings).astype(float), "a point is too far out", LARGEST)
    lengths = np.array([len(ring) // 2 for ring in rings])
    parts = polygons(0 * lengths, points.reshape(-1, 2), lengths).valid
    grouped = np.split(parts, np.cumsum([len(shape) for shape in shapes])[:-1])
    return np.array([own[0] if len(own) == 1 else shapely.union_all(own) for own in grouped])[
        inverse
    ]


def _polygon_iou(a: Any, b: Any) -> Floats:
    import shapely

    return iou(shapely.area(shapely.intersection(a, b)), shapely.area(a), shapely.area(b))


def _same_attributes(predicted: Detections, truth: Detections, i: Ints, j: Ints) -> Bools:
    """Whether pairs agree on the per-region controls that the image's prediction fills."""
    if not (predicted.attributes and truth.attributes):
        return np.ones(len(i), bool)
    filled: dict[int, set[str | None]] = defaultdict(set)
    for image, attributes in zip(predicted.image.tolist(), predicted.attributes, strict=True):
        filled[image] |= {control for control, _ in attributes}
    same = [
        predicted.attributes[a] == {one for one in truth.attributes[b] if one[0] in filled[image]}
        for a, b, image in zip(i.tolist(), j.tolist(), predicted.image[i].tolist(), strict=True)
    ]
    return np.array(same, bool)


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
) -> Samples:
    """The distances between the labeled keypoints of each matched object."""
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
    return Samples(np.array(episodes, np.int64), np.array(errors, float))
