"""Scores Label Studio's results, of any kind of region."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from headstart.errors import InputError
from headstart.labelstudio.tasks import Prediction
from headstart.metrics.detections import Detections, Scene
from headstart.metrics.evaluation import Resampled
from headstart.metrics.measures import Marks, Matched, MeanSamples, Options, evaluate
from headstart.metrics.shapes import coco_shapes
from headstart.scoring.arrays import Bools, Floats, Ints, Table
from headstart.scoring.kinds.base import SIZE_UNKNOWN
from headstart.scoring.kinds.choice import Choice
from headstart.scoring.kinds.keypoint import Keypoint
from headstart.scoring.matching import Outcome, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, Overlaps, is_size, measure
from headstart.scoring.regions import KIND_OF_REGION, class_name, labels_of, regions_of
from headstart.scoring.results import Result, Unreadable

SHAPED_KINDS = ("polygon", "ellipse", "mask")
AREA_KINDS = ("box", *SHAPED_KINDS)


class TruthFrame(NamedTuple):
    """A task with its true regions."""

    tasks: tuple[int, ...]  # the ids that it goes by
    addresses: tuple[str, ...]
    episode: str | None
    regions: Sequence[Result]


def score_frames(
    frames: Sequence[TruthFrame], predictions: Sequence[Prediction], options: Options
) -> Resampled:
    comparisons = [
        Comparison(regions_of(prediction.result or ())[0], frame.regions, prediction.score)
        for frame, prediction in zip(frames, predictions, strict=True)
    ]
    names = Names()
    try:
        overlaps = measure(comparisons, names)
    except Unreadable as error:
        raise InputError(f"A region cannot be read: {error}.") from None
    shown = options.shown(overlaps.predicted["confidence"])
    i, j, paired_as = match(overlaps, options.thresholds, shown)
    classes, episode = sorted(names.values()), episodes_of(frames)
    number = {name: n for n, name in enumerate(classes)}

    def marks(regions: Table) -> Marks:
        labels = [number[names[key]] for key in regions["label"].tolist()]
        return Marks(episode[regions["image"]], np.array(labels, np.int64))

    same_class = paired_as != Outcome.CLASS_CHANGED
    errors = _keypoint_errors(overlaps, i[same_class], j[same_class])
    samples = {
        "pixel_error": _samples(errors, episode),
        "accuracy": _samples(_right_choices(comparisons, shown), episode),
    }
    correct = overlaps.predicted[i[paired_as == Outcome.KEPT]]
    sides = overlaps.final, overlaps.predicted[shown], correct
    truth, predicted, hits = map(marks, sides)

    # For mAP, each image of a task that shows several is an image of its own.
    places = list(dict.fromkeys(place for c in comparisons for place in _places(c)))
    sizes = image_sizes([[*c.final, *c.predicted] for c in comparisons], places)
    scene = Scene(sizes, episode.repeat(len(places) or 1), classes)
    scored = evaluate(
        Matched(truth, predicted, hits, samples, len(frames)),
        detections_of([(c.final, None) for c in comparisons], scene, places),
        detections_of([(c.predicted, c.confidence) for c in comparisons], scene, places),
        scene,
        options,
    )
    true_objects = {region.to_name for c in comparisons for region in c.final}
    if unknown := {r.to_name for c in comparisons for r in c.predicted} - true_objects:
        scored.evaluation.notices.append(
            f"No true region has the to_name “{min(map(str, unknown))}”, so those predicted "
            "with it count as wrong."
        )
    return scored


def episodes_of(frames: Sequence[TruthFrame]) -> Ints:
    """Numbered from 0. A frame with no episode is one of its own."""
    numbers: dict[Hashable, int] = {}
    keys = [frame.episode or position for position, frame in enumerate(frames)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def image_sizes(frames: Sequence[Sequence[Result]], places: Sequence[Hashable] = ()) -> Floats:
    """Of each place of each frame, from the first region that knows it."""
    sizes = np.zeros((len(frames) * (len(places) or 1), 2))
    for frame, regions in enumerate(frames):
        shaped = [region for region in reversed(regions) if _has_area(region)]
        given = np.array([(r.original_width, r.original_height) for r in shaped], float)
        for row in np.flatnonzero(is_size(given.reshape(-1, 2))):
            sizes[_image(frame, shaped[row], places)] = given[row]
    return sizes


def detections_of(
    frames: Sequence[tuple[Sequence[Result], float | None]],
    scene: Scene,
    places: Sequence[Hashable] = (),
) -> Detections:
    """Each frame is its regions and its confidence. A turned box counts as its upright bounds."""
    rows = [
        (
            _image(frame, region, places),
            region,
            confidence if region.score is None else region.score,
        )
        for frame, (regions, confidence) in enumerate(frames)
        for region in regions
        if _has_area(region)
    ]
    image = np.array([row[0] for row in rows], np.int64)
    regions = [row[1] for row in rows]
    shapes = coco_shapes(regions, np.where(scene.sizes[image], scene.sizes[image], SIZE_UNKNOWN))
    number = {name: n for n, name in enumerate(scene.classes)}
    shaped = all(KIND_OF_REGION[region.type].name in SHAPED_KINDS for region in regions)
    return Detections(
        image,
        np.array([number[class_name(labels)] for labels in labels_of(regions)], np.int64),
        np.array([shape.box for shape in shapes], float).reshape(-1, 4),
        np.array([1.0 if row[2] is None else row[2] for row in rows], float),
        np.zeros(len(rows), bool),
        [shape.segmentation for shape in shapes] if shaped else None,
    )


def _has_area(region: Result) -> bool:
    return KIND_OF_REGION[region.type].name in AREA_KINDS


def _places(comparison: Comparison) -> Iterator[Hashable]:
    regions = (*comparison.final, *comparison.predicted)
    return ((r.to_name, r.item_index or 0) for r in regions if _has_area(r))


def _image(frame: int, region: Result, places: Sequence[Hashable]) -> int:
    if not places:
        return frame
    return frame * len(places) + places.index((region.to_name, region.item_index or 0))


def _samples(values: Iterator[tuple[int, float]], episode: Ints) -> MeanSamples:
    frame, value = np.array(list(values), float).reshape(-1, 2).T
    return MeanSamples(episode[frame.astype(np.int64)], value)


def _keypoint_errors(overlaps: Overlaps, i: Ints, j: Ints) -> Iterator[tuple[int, float]]:
    """A keypoint's overlap is minus its distance."""
    keypoints = overlaps.predicted["kind"][i] == Keypoint.code
    i, j = i[keypoints], j[keypoints]
    frames = overlaps.predicted["image"][i].tolist()
    return zip(frames, (-overlap for overlap in overlaps_of(overlaps, i, j)), strict=True)


def overlaps_of(overlaps: Overlaps, i: Ints, j: Ints) -> list[float]:
    """Of the pairs that `match` made."""
    predicted, final, pairs = overlaps
    if not len(i):
        return []
    rows = np.searchsorted(predicted["image"], pairs["image"]) + pairs["predicted"]
    columns = np.searchsorted(final["image"], pairs["image"]) + pairs["final"]
    known = dict(
        zip((rows * len(final) + columns).tolist(), pairs["overlap"].tolist(), strict=True)
    )
    return [known[pair] for pair in (i * len(final) + j).tolist()]


def _right_choices(comparisons: list[Comparison], shown: Bools) -> Iterator[tuple[int, float]]:
    """For each frame and each control of choices, whether exactly the true ones were predicted."""

    def chosen(regions: Sequence[Result]) -> dict[str | None, set[str]]:
        found = defaultdict(set)
        for region, labels in zip(regions, labels_of(regions), strict=True):
            if isinstance(KIND_OF_REGION[region.type], Choice):
                found[region.from_name].add(class_name(labels))
        return found

    flags = iter(shown.tolist())
    both = [(chosen([r for r in c.predicted if next(flags)]), chosen(c.final)) for c in comparisons]
    controls = {control for _, true in both for control in true}
    for frame, (predicted, true) in enumerate(both):
        yield from ((frame, predicted[control] == true[control]) for control in controls)
