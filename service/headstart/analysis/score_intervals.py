"""95% intervals for the pooled score of groups of consecutive images."""

import numpy as np
from numpy.typing import ArrayLike

from headstart.analysis.student import student
from headstart.scoring.arrays import Floats, Ints

Z = 1.96
PRIOR_IMAGES = 1.0  # imagined all-or-nothing images, so that a few that agree prove little
BATCHES = 10  # a long group is also cut into this many, to see runs of similar frames
# Differences that overlap are worth less.
BATCH_FREEDOM = 2 * (BATCHES - 1) ** 2 / (3 * BATCHES - 4)
MIN_BATCH = 5  # images


def score_intervals(
    credit: ArrayLike, total: ArrayLike, starts: ArrayLike
) -> tuple[Floats, Floats]:
    """Gives each group's lower and upper bound; NaN where a group has no outcomes.

    Group i is `starts[i]:starts[i + 1]` and the last runs to the end. This is a Wilson interval
    whose sample size is what the spread between images, or between batches of them, is worth.
    """
    credit, total = np.asarray(credit, np.float64), np.asarray(total, np.float64)
    starts = np.asarray(starts, np.int64)
    low, high = np.full((2, len(starts)), np.nan)
    edges = np.append(starts, len(total))
    if not total.all():
        scored = np.flatnonzero(total > 0)
        credit, total, edges = credit[scored], total[scored], np.searchsorted(scored, edges)
    filled = np.diff(edges) > 0
    if filled.any():
        rows, first = slice(edges[0], None), edges[:-1][filled] - edges[0]
        low[filled], high[filled] = _intervals(credit[rows], total[rows], first)
    return low, high


def _intervals(credit: Floats, total: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Does the same where every image and every group has outcomes."""
    images = np.diff(starts, append=len(total))
    outcomes = np.add.reduceat(total, starts)
    score = np.add.reduceat(credit, starts) / outcomes
    residual = np.repeat(-score, images)  # then in place, which takes half the time
    residual *= total
    residual += credit
    residual /= np.repeat(outcomes, images)

    # Squared half-widths are kept relative to score * (1 - score), the most that a score can vary.
    # A group of all kept or none kept shows no spread, and is taken to have the most.
    most = score * (1 - score)
    varies = most > 0
    most = np.where(varies, most, 1)
    worth = outcomes**2 / np.add.reduceat(total**2, starts)  # in images of equal size
    freedom = worth - 1
    seen = np.add.reduceat(residual**2, starts) * worth**2 / most
    spread = np.where(varies, (seen + PRIOR_IMAGES) / (freedom + PRIOR_IMAGES), 1)
    squared = np.minimum(spread * student(freedom + PRIOR_IMAGES) ** 2, Z**2) / worth

    batches = np.minimum(images // MIN_BATCH, BATCHES)
    long = batches == BATCHES
    if long.any():
        cuts = starts[long, None] + images[long, None] * np.arange(BATCHES + 1) // BATCHES
        sums = np.diff(np.where(cuts > 0, residual.cumsum()[cuts - 1], 0), axis=1)
        # From neighbours' differences, since a score that rises along the way is no noise.
        variance = (np.diff(sums) ** 2).mean(axis=1) / 2 * BATCHES / most[long]
        squared[long] = np.maximum(squared[long], variance * student(BATCH_FREEDOM) ** 2)

    centre = (score + squared / 2) / (1 + squared)
    half = np.sqrt(squared * score * (1 - score) + squared**2 / 4) / (1 + squared)
    return np.clip(centre - half, 0, score), np.clip(centre + half, score, 1)
