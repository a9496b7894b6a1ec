"""Scores Label Studio's regions: those with an area become detections, the rest are matched."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import hotcoco
import numpy as np

from headstart.metrics.detections import Detections, Scene, Shape
from headstart.metrics.labels import LabeledImage
from headstart.metrics.measures import THRESHOLDS, Marks, Matched, Matcher, Samples, shown
from headstart.scoring.arrays import Bools, Floats, Ints, Table
from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.base import SIZE_UNKNOWN, Regions
from headstart.scoring.matching import Outcome, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, Overlaps, is_size, measure
from headstart.scoring.regions import KIND_OF_REGION, attributes_of, class_name, labels_of
from headstart.scoring.results import Result

# For mAP, each picture of a task that shows several is an image of its own.
Places = dict[Hashable, int]


def has_area(region: Result) -> bool:
    return KIND_OF_REGION[region.type].has_area


def class_names(regions: Sequence[Result]) -> list[str]:
    return list(map(class_name, labels_of(regions)))


def places_in(images: Iterable[LabeledImage]) -> Places:
    found = dict.fromkeys(_place(r) for image in images for r in image.regions if has_area(r))
    return {place: n for n, place in enumerate(found)}


def image_sizes(images: Sequence[LabeledImage], places: Places) -> Floats:
    """Gives the width and height of each place of each image: as stated, or from its first
    region."""
    sizes = np.array([image.size for image in images], float).repeat(len(places) or 1, axis=0)
    rows, regions = _with_area(images, places)
    given = np.array([(r.original_width, r.original_height) for r in regions], float).reshape(-1, 2)
    usable = np.flatnonzero(is_size(given) & ~sizes[rows].all(axis=1))[::-1]
    sizes[rows[usable]] = given[usable]
    return sizes


def detections_of(images: Sequence[LabeledImage], scene: Scene, places: Places) -> Detections:
    """Converts the regions that have an area to pixels. May raise `Unreadable`."""
    rows, regions = _with_area(images, places)
    sizes = np.where(scene.sizes[rows], scene.sizes[rows], SIZE_UNKNOWN)
    kinds = [KIND_OF_REGION[region.type] for region in regions]
    boxes, shapes = np.zeros((len(rows), 4)), np.zeros(len(rows), np.int64)
    segmentations: list[Any] = [None] * len(rows)
    for kind in set(kinds):
        own = np.flatnonzero([one is kind for one in kinds])
        read = kind.read(Regions([regions[row] for row in own], own, sizes[own]))
        bitmaps = kind.bitmaps(read)
        found = map(_from_bitmap, bitmaps) if bitmaps else map(_from_outlines, kind.outlines(read))
        for row, (box, segmentation) in zip(own.tolist(), found, strict=True):
            boxes[row], segmentations[row] = box, segmentation
            shapes[row] = Shape.SEGMENT if kind.segmented else _shape_of_box(segmentation)
    number = {name: n for n, name in enumerate(scene.classes)}
    shared = np.array([image.confidence for image in images], float)[rows // (len(places) or 1)]
    own_score = np.array([region.score for region in regions], float)
    return Detections(
        rows,
        np.array([number[name] for name in class_names(regions)], np.int64),
        boxes,
        np.nan_to_num(
            np.where(np.isfinite(own_score), own_score, shared), nan=1, posinf=1, neginf=1
        ),
        np.zeros(len(rows), bool),
        shapes,
        segmentations,
        attributes=list(map(attributes_of, regions)),
    )


def other_matcher(
    truth: Sequence[LabeledImage],
    predicted: Sequence[LabeledImage],
    episode: Ints,
    classes: Sequence[str],
) -> Matcher:
    """Measures the regions with no area, such as keypoints and choices. May raise `Unreadable`."""
    comparisons = [
        Comparison(_without_area(guess), _without_area(true), guess.confidence)
        for true, guess in zip(truth, predicted, strict=True)
    ]
    names, number = Names(), {name: n for n, name in enumerate(classes)}
    overlaps = measure(comparisons, names)
    guessed = overlaps.predicted
    by_distance = np.array([kind.by_distance for kind in KINDS])[guessed["kind"]]

    def marks(regions: Table) -> Marks:
        labels = [number[names[key]] for key in regions["label"].tolist()]
        return Marks(episode[regions["image"]], np.array(labels, np.int64))

    def matched_at(cutoff: float) -> Matched:
        counted = shown(guessed["confidence"], cutoff)
        i, j, paired_as = match(overlaps, THRESHOLDS, counted)
        points = by_distance[i] & (paired_as != Outcome.CLASS_CHANGED)
        distances = -np.array(overlaps_of(overlaps, i[points], j[points]))
        image, right = np.array([*_right_answers(comparisons, counted)], np.int64).reshape(-1, 2).T
        samples = {
            "pixel_error": Samples(episode[guessed["image"][i[points]]], distances),
            "accuracy": Samples(episode[image], right.astype(float)),
        }
        correct = marks(guessed[i[paired_as == Outcome.KEPT]])
        return Matched(marks(overlaps.final), marks(guessed[counted]), correct, samples)

    return matched_at


def overlaps_of(overlaps: Overlaps, i: Ints, j: Ints) -> list[float]:
    """Gives the overlap of each pair that `match` made."""
    predicted, final, pairs = overlaps
    rows = np.searchsorted(predicted["image"], pairs["image"]) + pairs["predicted"]
    columns = np.searchsorted(final["image"], pairs["image"]) + pairs["final"]
    known = dict(
        zip((rows * len(final) + columns).tolist(), pairs["overlap"].tolist(), strict=True)
    )
    return [known[pair] for pair in (i * len(final) + j).tolist()]


def _place(region: Result) -> Hashable:
    return region.to_name, region.item_index or 0


def _with_area(images: Sequence[LabeledImage], places: Places) -> tuple[Ints, list[Result]]:
    """Gives the regions that have an area, each with its row in the scene."""
    found = [(n, r) for n, image in enumerate(images) for r in image.regions if has_area(r)]
    rows = [n * len(places) + places[_place(r)] if places else n for n, r in found]
    return np.array(rows, np.int64), [region for _, region in found]


def _without_area(image: LabeledImage) -> list[Result]:
    return [region for region in image.regions if not has_area(region)]


def _from_outlines(outlines: list[Floats]) -> tuple[list[float], Any]:
    rings = [outline.ravel().tolist() for outline in outlines]
    numbers = list(chain.from_iterable(rings)) or [0.0, 0.0]
    xs, ys = numbers[::2], numbers[1::2]
    left, top = min(xs), min(ys)
    return [left, top, max(xs) - left, max(ys) - top], rings


def _from_bitmap(bitmap: Bools) -> tuple[list[float], Any]:
    encoded: Any = hotcoco.mask.encode(np.asfortranarray(bitmap, np.uint8))
    box = hotcoco.mask.to_bbox(encoded).ravel().tolist()
    return box, {"size": list(bitmap.shape), "counts": encoded["counts"].decode()}


def _shape_of_box(rings: Any) -> Shape:
    upright = isinstance(rings, list) and all(
        len(set(ring[::2])) <= 2 and len(set(ring[1::2])) <= 2 for ring in rings
    )
    return Shape.BOX if upright else Shape.ROTATED_BOX


def _right_answers(comparisons: list[Comparison], counted: Bools) -> Iterator[tuple[int, bool]]:
    """Yields, for each image and categorical control, whether exactly the true answers were
    predicted."""

    def answers(regions: Sequence[Result]) -> dict[str | None, set[str]]:
        found = defaultdict(set)
        for region, name in zip(regions, class_names(regions), strict=True):
            if KIND_OF_REGION[region.type].categorical:
                found[region.from_name].add(name)
        return found

    flags = iter(counted.tolist())
    both = [
        (answers([r for r in c.predicted if next(flags)]), answers(c.final)) for c in comparisons
    ]
    controls = {control for _, true in both for control in true}
    for image, (predicted, true) in enumerate(both):
        yield from ((image, predicted[control] == true[control]) for control in controls)
