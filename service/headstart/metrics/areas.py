"""Matches regions that have an area, whichever format they came in."""

from collections import defaultdict
from itertools import chain
from typing import Any

import hotcoco
import numpy as np

from headstart.errors import InputError
from headstart.files.coco import LARGEST
from headstart.metrics.detections import Detections, Scene, Shape
from headstart.metrics.measures import (
    MATCH_IOU,
    THRESHOLDS,
    Marks,
    Matched,
    Matcher,
    Samples,
    shown,
)
from headstart.scoring.arrays import Bools, Floats, Ints, table
from headstart.scoring.kinds.base import CandidatePairs, checked
from headstart.scoring.kinds.edges import Edges, shared_areas
from headstart.scoring.kinds.geometry import Extents, collect, iou, may_pair, parts, touching
from headstart.scoring.kinds.polygon import polygons
from headstart.scoring.matching import match
from headstart.scoring.overlaps import PAIR, REGION, Overlaps


def area_matcher(truth: Detections, predicted: Detections, scene: Scene) -> Matcher:
    """Measures the overlaps once, for matching at any confidence cut-off."""
    i, j, overlap = _overlaps(predicted, truth, len(scene.classes))
    pairs = table(PAIR, len(i), predicted=i, final=j, overlap=overlap, same_class=True)
    # To the matcher this is one image: only regions of one image and class were paired.
    overlaps = Overlaps(
        table(REGION, len(predicted.image), confidence=predicted.score),
        table(REGION, len(truth.image)),
        pairs[~truth.crowd[j] & _same_attributes(predicted, truth, i, j)],
    )
    outside_crowds = ~_in_crowd(predicted, truth)

    def marks(side: Detections, rows: Bools | Ints) -> Marks:
        return Marks(scene.episode[side.image[rows]], side.label[rows])

    def matched_at(cutoff: float) -> Matched:
        counted = shown(predicted.score, cutoff)
        i, j, _ = match(overlaps, THRESHOLDS, counted)
        counted &= outside_crowds
        counted[i] = True
        samples = {"pixel_error": _keypoint_errors(predicted, truth, i, j, scene)}
        true = marks(truth, ~truth.crowd)
        return Matched(true, marks(predicted, counted), marks(predicted, i), samples)

    return matched_at


def touching_boxes(predicted: Detections, truth: Detections) -> CandidatePairs:
    """Finds the regions of one image and class whose upright bounds overlap enough to match."""
    classes = int(max(side.label.max(initial=0) for side in (predicted, truth))) + 1
    return collect([may_pair(*_bounds(predicted, classes), *_bounds(truth, classes))], MATCH_IOU)


def _overlaps(predicted: Detections, truth: Detections, classes: int) -> CandidatePairs:
    """Gives the IoU of regions of one image and class: of their shapes, but of their upright bounds
    where a box meets a segment."""

    def by_shape(i: Ints, j: Ints) -> Bools:
        a, b = predicted.shape[i], truth.shape[j]
        alike = (a == Shape.SEGMENT) == (b == Shape.SEGMENT)
        return np.asarray(alike & ((a != Shape.BOX) | (b != Shape.BOX)))

    def exact(i: Ints, j: Ints) -> CandidatePairs:
        i, j = np.compress(by_shape(i, j), [i, j], axis=1)
        return CandidatePairs(i, j, _shape_iou(predicted, truth, i, j))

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
    found, drawn = np.zeros(len(i)), np.ones(len(i), bool)
    try:
        pairs = zip(predicted.shapes(i), truth.shapes(j), strict=True)
        for pair, (a, b) in enumerate(pairs):
            if isinstance(mask := a if isinstance(a, dict) else b, dict):
                a, b = _run_lengths(mask["size"], a), _run_lengths(mask["size"], b)
                found[pair], drawn[pair] = hotcoco.mask.iou([a], [b], [False])[0, 0], False
        if drawn.any():
            found[drawn] = _polygon_iou(predicted, truth, i[drawn], j[drawn])
    except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
        raise InputError(f"A segmentation is broken: {error}.") from None
    return found


def _run_lengths(size: list[int], shape: Any) -> Any:
    if isinstance(shape, dict) and not isinstance(shape["counts"], list):
        return shape
    encoded = hotcoco.mask.frPyObjects(shape, *size)
    return (
        encoded[0]
        if isinstance(encoded, list) and len(encoded) == 1
        else hotcoco.mask.merge(encoded)
    )


def _polygon_iou(predicted: Detections, truth: Detections, i: Ints, j: Ints) -> Floats:
    (a, area_a, i), (b, area_b, j) = _edges(predicted, i), _edges(truth, j)
    # In parts, since the limit on the work of one call is meant for one image.
    shared = [shared_areas(a, i[p], b, j[p]) for p in parts(a.counts[i] + b.counts[j])]
    return iou(np.concatenate(shared), area_a[i], area_b[j])


def _edges(side: Detections, rows: Ints) -> tuple[Edges, Floats, Ints]:
    """Returns the edges and areas of the distinct rows' polygons, and each row's place there."""
    import shapely

    distinct, places = np.unique(rows, return_inverse=True)
    shapes = side.shapes(distinct)
    rings = [ring if len(ring) >= 6 else ring * 3 for shape in shapes for ring in shape]
    numbers = checked(
        np.fromiter(chain.from_iterable(rings), float), "a point is too far out", LARGEST
    )
    lengths = np.array([len(ring) // 2 for ring in rings])
    pieces = polygons(0 * lengths, numbers.reshape(-1, 2), lengths).valid
    counts = np.array(list(map(len, shapes)))
    first = counts.cumsum() - counts
    whole = pieces[first]
    for n in np.flatnonzero(counts > 1):
        whole[n] = shapely.union_all(pieces[first[n] : first[n] + counts[n]])
    return Edges.of(whole), shapely.area(whole), places


def _same_attributes(predicted: Detections, truth: Detections, i: Ints, j: Ints) -> Bools:
    """Tells whether pairs agree on the per-region controls that the image's prediction fills."""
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
    """Marks the detections inside crowds. As in COCO, a detection that lies in a crowd of its class
    is neither right nor wrong."""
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
    """Gives the distances between the labeled keypoints of each matched object."""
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
