"""Scores predictions against true labels. Every format takes this one path."""

from collections.abc import Hashable, Sequence

import numpy as np

from headstart.errors import InputError, Unreadable
from headstart.metrics import regions
from headstart.metrics.areas import area_matcher
from headstart.metrics.at_best_cutoff import at_best_cutoff
from headstart.metrics.detections import Detections, Scene
from headstart.metrics.evaluation import Resampled
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.measures import EvalOptions, evaluate
from headstart.scoring.arrays import Ints


def score(truth: LabelSet, predicted: LabelSet, options: EvalOptions) -> Resampled:
    """Scores predictions whose images are in the truth's order, as `aligned` gives them."""
    sides = truth, predicted
    in_pixels = any(side.detections is not None for side in sides)
    places = {} if in_pixels else regions.places_in([*truth.images, *predicted.images])
    scene = scene_of(truth, predicted, places)
    try:
        true, guessed = (_detections(side, scene, places, in_pixels) for side in sides)
        matchers = [area_matcher(true, guessed, scene)]
        if not in_pixels:  # such a format cannot hold the other kinds, so they are left out
            episode = _episodes(truth.images)
            matchers += [
                regions.other_matcher(truth.images, predicted.images, episode, scene.classes)
            ]
    except Unreadable as error:
        raise InputError(f"A region cannot be read: {error}.") from None
    largest, largest_true = guessed.box.max(initial=0), true.box.max(initial=0)
    if predicted.detections and 0 < largest <= 1.5 and largest_true > 10:
        raise InputError("The predicted boxes are all within 0 to 1. COCO boxes are in pixels.")
    matched = [matched_at(options.confidence_threshold) for matched_at in matchers]
    scored = evaluate(matched, true, guessed, scene, len(truth.images), options)
    if options.at_best_cutoff:
        episodes = scored.evaluation.episodes
        scored.at_best_cutoff = at_best_cutoff(matchers, truth, predicted, episodes)
    if inverted := sum((side.box[:, 2:] < 0).any(axis=1).sum() for side in (true, guessed)):
        scored.evaluation.notices.append(
            f"Boxes with a negative width or height, which in COCO overlap nothing: {inverted:,}. "
            "A bbox is left, top, width and height."
        )
    if not in_pixels and (unknown := _targets(predicted) - _targets(truth)):
        scored.evaluation.notices.append(
            f"No true region has the to_name “{min(map(str, unknown))}”, so those predicted "
            "with it count as wrong."
        )
    scored.evaluation.notices += [*truth.notices, *predicted.notices]
    return scored


def scene_of(truth: LabelSet, predicted: LabelSet, places: regions.Places) -> Scene:
    """Gathers the sizes, episodes and classes. The truth's come first."""
    true_sizes, sizes = (regions.image_sizes(side.images, places) for side in (truth, predicted))
    drawn = [r for side in (truth, predicted) for image in side.images for r in image.regions]
    named = dict.fromkeys([*predicted.classes, *sorted(set(regions.class_names(drawn)))])
    return Scene(
        np.where(true_sizes, true_sizes, sizes),
        _episodes(truth.images).repeat(len(places) or 1),
        [*truth.classes, *(name for name in named if name not in truth.classes)],
    )


def true_detections(truth: LabelSet) -> Detections:
    """Gives the truth's regions in pixels, in whichever form it holds them."""
    return _detections(truth, scene_of(truth, LabelSet(truth.images), {}), {}, in_pixels=True)


def _detections(
    side: LabelSet, scene: Scene, places: regions.Places, in_pixels: bool
) -> Detections:
    """Gives a side's regions that have an area, with the scene's class numbers."""
    if side.detections is None:
        found = regions.detections_of(side.images, scene, places)
        if in_pixels and not scene.sizes[found.image].all():
            raise InputError(
                "Label Studio's regions are in percent, and neither file gives the image's size."
            )
        return found
    # Two categories of the truth may share a name, and then keep their own numbers.
    numbers = [
        n if scene.classes[n : n + 1] == [name] else scene.classes.index(name)
        for n, name in enumerate(side.classes)
    ]
    return side.detections._replace(label=np.array(numbers, np.int64)[side.detections.label])


def _episodes(images: Sequence[LabeledImage]) -> Ints:
    """Numbers the episodes from 0. An image with no episode is one of its own."""
    numbers: dict[Hashable, int] = {}
    keys = [image.episode or position for position, image in enumerate(images)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _targets(side: LabelSet) -> set[str | None]:
    return {region.to_name for image in side.images for region in image.regions}
