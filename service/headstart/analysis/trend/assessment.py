"""The trend of a training session, as it appears in the report."""

from __future__ import annotations

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from headstart.analysis.trend.blocks import BLOCK, find_versions, make_blocks
from headstart.analysis.trend.states import History, State
from headstart.scoring.arrays import Floats

LEVEL_IMAGES = 8 * BLOCK  # the present score is that of this many images with outcomes


class Forecast(msgspec.Struct, frozen=True):
    """What the next `images` should add to the score, with a 90% interval."""

    images: int
    gain: float
    low: float
    high: float


class Trend(msgspec.Struct, frozen=True):
    """A state and the evidence for it."""

    state: State
    images: int
    level: float | None = None  # the pooled score of the newest `level_images`
    forecast: Forecast | None = None
    earlier_level: float | None = None  # the score before a regression
    not_retraining: bool = False
    images_on_version: int = 0
    level_images: int = 0
    since_image: int = 0  # how many images the session had when this state began
    previous_state: State | None = None


def assess(
    credit: ArrayLike,
    total: ArrayLike,
    iteration: ArrayLike,
    labeler: ArrayLike,
    *,
    horizon: int = 500,
    min_gain: float = 0.02,
) -> Trend:
    """Judge one training session. Each array has one entry per image, in timeline order.

    `credit` is kept + 0.5 * (adjusted + class changed), and `total` is all five outcomes.
    """
    credit, total = np.asarray(credit, np.float64), np.asarray(total, np.float64)
    iteration, labeler = np.asarray(iteration, np.int64), np.asarray(labeler, np.int64)
    if total.ndim != 1 or not credit.shape == total.shape == iteration.shape == labeler.shape:
        raise ValueError("credit, total, iteration and labeler must have one entry per image")
    if horizon <= 0 or min_gain <= 0:
        raise ValueError("horizon and min_gain must be positive")
    images = len(total)
    if not images:
        return Trend("too_early", 0)

    versions = find_versions(iteration)
    history = History(make_blocks(credit, total, labeler, versions), horizon, min_gain)
    phase = history.phases[-1]
    edges = np.concatenate([[0], history.blocks.end])

    # A plateau ends at the first checkpoint with an overdue version. The flag waits for that.
    images_on_version = images - int(versions.start[-1])
    not_retraining = images_on_version >= int(versions.overdue[-1]) and phase.state != "plateau"
    forecast = None if not_retraining else history.forecast()

    scored = np.flatnonzero(total > 0)
    start = int(scored[-LEVEL_IMAGES]) if len(scored) > LEVEL_IMAGES else 0
    earlier_level = None
    if drop := phase.drop:
        start = max(start, int(edges[drop.cut]))
        earlier_level = _pooled(credit, total, slice(edges[drop.start], edges[drop.cut]))

    return Trend(
        state=phase.state,
        images=images,
        level=_pooled(credit, total, slice(start, None)),
        forecast=Forecast(int(horizon), *forecast) if forecast else None,
        earlier_level=earlier_level,
        not_retraining=not_retraining,
        images_on_version=images_on_version,
        level_images=images - start,
        since_image=int(edges[phase.checkpoint]),
        previous_state=history.phases[-2].state if len(history.phases) > 1 else None,
    )


def _pooled(credit: Floats, total: Floats, span: slice) -> float | None:
    outcomes = float(total[span].sum())
    return float(credit[span].sum()) / outcomes if outcomes else None
