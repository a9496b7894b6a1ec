"""Estimates the score of the model that labelers get now."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.score_intervals import Z, score_intervals
from headstart.analysis.trend.blocks import NEARBY
from headstart.analysis.trend.curves import Fit
from headstart.scoring.arrays import Floats, Ints

RECENT_IMAGES, RECENT_SHARE = 200, 0.25  # of the present curve, whichever is more
LONG_CURVE, LONG_CURVE_POOLED = 10_000, 2000  # images; a long curve lags behind changing data


class CurrentScore(NamedTuple):
    score: float
    low: float  # the 95% interval
    high: float
    start: int  # the position of the first image that it rests on
    recent_from: int  # and of the first that shows this model, more or less


def current_score(
    credit: Floats,
    total: Floats,
    curve: Ints,
    fit: Fit | None,
    unchanged_from: int,
    changed_from: int,
) -> CurrentScore:
    """Reads the score off the fit, or pools the newest images where that is better.

    `curve` has the positions of the fitted images, and from `unchanged_from` on one model made
    every prediction. With no fit, the last few hundred images are all that can be used.
    Nothing before `changed_from` is pooled.
    """
    recent = int(curve[-max(RECENT_IMAGES, int(RECENT_SHARE * len(curve))) :][0])
    if changed_from > recent:
        start = recent = changed_from
    elif fit is None:
        start = int(curve[-RECENT_IMAGES:][0])
    elif curve[-1] + 1 - unchanged_from >= RECENT_IMAGES:
        start = recent = max(unchanged_from, changed_from, int(curve[0]))
    elif len(curve) > LONG_CURVE:
        start = int(curve[-LONG_CURVE_POOLED])
    else:
        start = int(curve[0])
        if len(fit.weight) >= NEARBY and len(total) >= RECENT_IMAGES:
            bounds = fit.level.mean[-1] + Z * fit.level.error[-1] * np.array([0, -1, 1])
            score, low, high = bounds.clip(0, 1).tolist()
            return CurrentScore(score, low, high, start, recent)
    credit, total = credit[start:], total[start:]
    (low,), (high,) = score_intervals(credit, total, [0])
    return CurrentScore(float(credit.sum() / total.sum()), float(low), float(high), start, recent)
