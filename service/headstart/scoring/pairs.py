"""What became of each region, one at a time: for drawings and exports, where reports use tables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headstart.errors import Unreadable
from headstart.scoring.matching import Outcome, grade, match
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds

_REPORTED = {outcome: outcome.reported for outcome in Outcome if outcome != Outcome.DROPPED}


class RegionPair(NamedTuple):
    """A deleted region has no final side, and a missed one no predicted side."""

    outcome: str
    predicted: Result | None
    final: Result | None
    confidence: float | None = None
    overlap: float | None = None


def pair_regions(
    comparisons: Sequence[Comparison], thresholds: Thresholds
) -> list[list[RegionPair]]:
    """Lists each image's pairs. Regions below the confidence threshold are left out, and an
    image with a broken region has none."""
    try:
        overlaps = measure(comparisons, Names())
    except Unreadable:  # or together they are past a limit that each is within
        if len(comparisons) == 1:
            return [[]]
        return [pair_regions([one], thresholds)[0] for one in comparisons]
    graded = grade(overlaps, thresholds)
    graded = graded[graded["outcome"] != Outcome.MISSED]  # a row for each predicted region
    first, second, _ = match(overlaps, thresholds, graded["outcome"] != Outcome.DROPPED)
    partner = dict(zip(first.tolist(), second.tolist(), strict=True))
    missed = np.isin(np.arange(len(overlaps.final)), second, invert=True).tolist()
    rows = graded[["outcome", "confidence"]].tolist()
    measured = {
        (image, i, j): overlap
        for image, i, j, overlap in overlaps.pairs[
            ["image", "predicted", "final", "overlap"]
        ].tolist()
    }

    found, first_predicted, first_final = [], 0, 0
    for image, comparison in enumerate(comparisons):
        pairs = []
        for i, region in enumerate(comparison.predicted):
            outcome, confidence = rows[first_predicted + i]
            known = None if math.isnan(confidence) else confidence
            final = overlap = None
            if first_predicted + i in partner:
                j = partner[first_predicted + i] - first_final
                final, overlap = comparison.final[j], measured.get((image, i, j))
            if outcome in _REPORTED:
                pairs.append(RegionPair(_REPORTED[outcome], region, final, known, overlap))
        for j, region in enumerate(comparison.final):
            if missed[first_final + j]:
                pairs.append(RegionPair("missed", None, region))
        found.append(pairs)
        first_predicted += len(comparison.predicted)
        first_final += len(comparison.final)
    return found
