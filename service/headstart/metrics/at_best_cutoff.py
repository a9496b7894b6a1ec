"""Scores a model at its own best confidence cut-off, so that two models can be compared."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from headstart.analysis.best_cutoff import cross_fit, cutoffs_to_try
from headstart.metrics.evaluation import AtBestCutoff, halves
from headstart.metrics.labels import LabelSet
from headstart.metrics.measures import THRESHOLDS, Matcher
from headstart.scoring.arrays import Ints
from headstart.scoring.drawing import Panel, draw
from headstart.scoring.overlaps import Comparison

DRAWN_FRAMES, MOST_DRAWN_REGIONS = 8, 20


def at_best_cutoff(
    matchers: Sequence[Matcher], truth: LabelSet, predicted: LabelSet, episodes: int
) -> AtBestCutoff:
    """Gives F1 with each episode judged at the cut-off that is best on other episodes."""

    def counts(cutoff: float) -> list[list[Ints]]:
        return [
            [np.bincount(marks.episode, minlength=episodes) for marks in matched_at(cutoff)[:3]]
            for matched_at in matchers
        ]

    confidence = [
        image.confidence if region.score is None else region.score
        for image in predicted.images
        for region in image.regions
    ]
    in_pixels = predicted.detections
    cutoffs = cutoffs_to_try(np.array(confidence, float) if in_pixels is None else in_pixels.score)
    # Each has the shape (cutoffs, episodes).
    true, guessed, correct = np.sum([counts(c) for c in cutoffs], axis=1).transpose(1, 0, 2)
    fitted = cross_fit(cutoffs, 2 * correct, true + guessed, np.arange(episodes))
    samples = np.vstack([np.ones(episodes), halves(episodes)])
    f1, *replicates = (samples @ fitted.credit / np.maximum(samples @ fitted.total, 1)).tolist()
    drawn = _drawn(truth, predicted, fitted.cutoff) if in_pixels is None else {}
    rounded = [round(value, 6) for value in replicates]
    return AtBestCutoff(fitted.cutoff, f1, rounded, msgspec.Raw(msgspec.json.encode(drawn)))


def _drawn(truth: LabelSet, predicted: LabelSet, cutoff: float) -> dict[int, Panel]:
    """Draws a few frames. The truth alone picks them, so they are the same for every model."""
    fitting = [
        n for n, one in enumerate(truth.images) if 0 < len(one.regions) <= MOST_DRAWN_REGIONS
    ]
    thresholds = replace(THRESHOLDS, confidence_threshold=cutoff)
    return {
        n: panel
        for n in fitting[:: len(fitting) // DRAWN_FRAMES or 1][:DRAWN_FRAMES]
        for guess, true in [(predicted.images[n], truth.images[n])]
        for panel in draw(Comparison(guess.regions, true.regions, guess.confidence), thresholds)[:1]
    }
