"""The random stream: the tasks that still speak for the model when confidence picks the others."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from headstart.analysis.chance import chances
from headstart.analysis.scored import Images
from headstart.analysis.selection import Selection
from headstart.analysis.sorting import median
from headstart.scoring.arrays import Bools, Floats, Ints, run_starts

STREAM_SHARE = 0.2
STREAM_SEED = 0x57_12EA_4D21  # another one would spoil the sample of every project that used it
DETECTION_Z = 5.0  # standard errors; the largest of many looks is taken
FEWEST_TO_DETECT = 100  # tasks


class Period(NamedTuple):
    """A time in which confidence chose the tasks, in seconds since 1970."""

    since: float
    until: float | None = None


def stream_chances(tasks: Ints) -> Floats:
    """Gives each task its place in a random order, in which the stream comes first."""
    return chances(tasks, STREAM_SEED)


def in_stream(tasks: Ints) -> Bools:
    return stream_chances(tasks) < STREAM_SHARE


def chosen_by_confidence(images: Images, periods: Sequence[Period]) -> Bools:
    """Marks the images that were labeled in one of the periods, and are not of the stream."""
    at, within = images["annotated_at"], np.zeros(len(images), bool)
    for since, until in periods:
        within |= (at >= since) & (at < (until or np.inf))
    return within & ~in_stream(images["task"])


def stream_alone(selection: Selection, periods: Sequence[Period]) -> Selection:
    """Keeps what confidence chose out of the trend and the current model, and says so."""
    if not periods:
        return selection
    chosen = chosen_by_confidence(selection.scored.images, periods)
    count = int(chosen[selection.whole.rows].sum())
    if not count:
        return selection
    first = datetime.fromtimestamp(periods[0].since, UTC)
    why = (
        f"Of the tasks labeled least confident first, from {first:%Y-%m-%d} on, the trend and the "
        f"current model use the random stream alone. The other {count:,} count only as past work."
    )
    return selection.sampled(~chosen, why)


def detect_periods(selection: Selection) -> list[Period]:
    """Finds from when on the stream's tasks are more confident than the others.

    An export does not say how its tasks were chosen. But a hash knows nothing of confidence, so
    only a choice that spared the stream can set the two apart.
    """
    images, outcomes = selection.scored.images, selection.scored.outcomes
    starts = run_starts(outcomes.image)
    rows, lowest = outcomes.image[starts], np.fmin.reduceat(outcomes.confidence, starts)
    _, once = np.unique(images["task"][rows], return_index=True)
    once = once[~np.isnan(lowest[once])]
    if len(once) < FEWEST_TO_DETECT:
        return []
    once = once[np.argsort(-images["annotated_at"][rows[once]], kind="stable")]  # newest first
    rows, sure = rows[once], lowest[once] > median(lowest[once])
    stream, count = in_stream(images["task"][rows]), np.arange(1, len(rows) + 1)
    sure_share, stream_share = sure.cumsum() / count, stream.cumsum() / count
    excess = (sure & stream).cumsum() - count * sure_share * stream_share
    spread = count * sure_share * (1 - sure_share) * STREAM_SHARE * (1 - STREAM_SHARE)
    z = (excess / np.sqrt(spread + 1))[FEWEST_TO_DETECT - 1 :]
    if z.max() < DETECTION_Z:
        return []
    # The earliest start that fits about as well: an image too few is better than a chosen one.
    oldest = np.flatnonzero(z > z.max() - 1)[-1] + FEWEST_TO_DETECT - 1
    return [Period(float(images["annotated_at"][rows[oldest]]))]
