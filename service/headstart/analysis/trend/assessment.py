"""The trend of a training session, and the score of its current model."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.trend.blocks import cut_blocks, sum_blocks
from headstart.analysis.trend.curves import Fit
from headstart.analysis.trend.level import RECENT_IMAGES, CurrentScore, current_score
from headstart.analysis.trend.order import Labeled, OrderReason, find_disorder
from headstart.analysis.trend.retraining import find_retraining
from headstart.analysis.trend.states import FEWEST_BLOCKS, TrendState, replay
from headstart.scoring.arrays import Floats, Ints, run_starts


class Forecast(Struct, frozen=True):
    """What the next `images` should add to the score, with a 90% interval."""

    images: int
    gain: float
    low: float
    high: float


class Trend(Struct, frozen=True):
    """A state and its evidence. Reports and alerts store it, so a new field needs a default."""

    state: TrendState
    images: int
    level: float | None = None  # the current model's score, from the newest `level_images`
    forecast: Forecast | None = None
    doubling: Forecast | None = None
    reason: OrderReason | None = None  # why it is `cannot_tell`
    earlier_level: float | None = None  # the score before a regression
    not_retraining: bool = False
    images_on_version: int = 0
    level_images: int = 0
    since_image: int = 0  # how many images the session had when this state began
    previous_state: TrendState | None = None


class SessionScores(NamedTuple):
    """One entry for each image, in timeline order. An image with no total is no evidence."""

    credit: Floats
    total: Floats
    iteration: Ints
    labeler: Ints
    changed_from: int = 0  # the position of a known jump, before which no image shows today's score


def assess(
    session: SessionScores,
    labeled: Labeled | None = None,
    *,
    horizon: int = 500,
    min_gain: float = 0.02,
) -> tuple[Trend, CurrentScore | None]:
    """Judges one training session. Without `labeled`, its order is taken to be usable."""
    credit, total, iteration, labeler, changed_from = session
    images, scored = len(total), np.flatnonzero(total > 0)
    if not len(scored):
        return Trend("too_early", images), None
    versions = run_starts(iteration)
    members = cut_blocks(scored, versions, images)
    at, complete = members.position, members.complete
    version = versions[np.searchsorted(versions, at, "right") - 1]
    blocks = sum_blocks(members, credit[at], total[at], labeler[at], version)
    blocks, fixed, learns_unnamed = find_retraining(blocks, complete, versions)

    # Only the blocks after the last that came in an unusable order are judged.
    disorder = find_disorder(members, version, labeled) if labeled else {}
    unusable = np.any([np.zeros_like(fixed), *disorder.values()], axis=0)[:complete]
    first = int(np.flatnonzero(unusable).max(initial=-1)) + 1
    states = np.where(unusable, "cannot_tell", "too_early").astype(object)
    fit = fall = None
    if first < complete:
        states[first:], origin, fit, fall = replay(
            blocks.since(first), complete - first, fixed[first:], horizon, min_gain
        )
        if images >= RECENT_IMAGES:
            scored = scored[np.searchsorted(scored, blocks.start[first + origin]) :]
    state: TrendState = states[-1] if complete else "too_early"
    unchanged_from = images if learns_unnamed else int(versions[-1])
    now = current_score(credit, total, scored, fit, unchanged_from, changed_from)

    on_curve = state in ("improving", "plateau") and fit and len(fit.weight) >= FEWEST_BLOCKS
    changes = run_starts(states)
    trend = Trend(
        state=state,
        images=images,
        level=now.score,
        forecast=_forecast(fit, horizon, now.score) if fit and on_curve else None,
        doubling=_forecast(fit, images, now.score) if fit and on_curve else None,
        reason=next(
            (why for why, marked in disorder.items() if marked[:complete][-1:].any()), None
        ),
        earlier_level=float(np.clip(fall.stood, 0, 1)) if fall else None,
        not_retraining=bool(fixed[:complete][-1:].any()),
        images_on_version=images - int(versions[-1]),
        level_images=images - now.start,
        since_image=int(blocks.end[changes[-1]]) if len(changes) > 1 else 0,
        previous_state=states[changes[-2]] if len(changes) > 1 else None,
    )
    return trend, now


def _forecast(fit: Fit, images: int, level: float) -> Forecast:
    gains = fit.gain_quantiles(images, (0.5, 0.05, 0.95))
    return Forecast(images, *gains.clip(0, 1 - level).round(4).tolist())
