"""Puts a price on the time that prelabels saved, and on the next point of score."""

import numpy as np
from msgspec import Struct

from headstart.analysis.labeling_time import LabelingTime
from headstart.analysis.trend import Trend

POINT = 0.01


class NextPoint(Struct):
    """What one more point of score takes, by the forecast."""

    images: int
    cost: float
    at_least: bool  # even this many are not expected to give it


class Money(Struct):
    """In the currency of `hourly_rate`."""

    hourly_rate: float
    saved: float | None  # on the compared images; negative for a loss
    low: float | None  # its 95% interval, where the time was measured and not estimated
    high: float | None
    next_point: NextPoint | None
    wider: bool = False  # `saved` covers work that the report's time leaves out


def money(
    hourly_rate: float, time: LabelingTime | None, images: int, trend: Trend, seconds: float
) -> Money:
    """`images` were compared, and one more takes `seconds`, or 0 if that is not known."""
    per_second = hourly_rate / 3600
    found = Money(hourly_rate, None, None, None, _next_point(trend, seconds * per_second))
    if time and (measured := time.measured):
        ends = measured.saved_per_image, measured.low, measured.high
        found.saved, found.low, found.high = (end * images * per_second for end in ends)
    elif time:
        found.saved = (time.by_hand_seconds - time.with_prelabels_seconds) * images * per_second
    return found


def _next_point(trend: Trend, image_cost: float) -> NextPoint | None:
    """Reads it off the two forecasts, between which the score rises with the log of the labels."""
    forecasts = sorted((f.images, f.gain) for f in (trend.forecast, trend.doubling) if f)
    if not forecasts or not image_cost:
        return None
    ahead, gains = np.array([(0, 0), *forecasts]).T
    if gains.max() < POINT:
        return NextPoint(int(ahead[-1]), float(ahead[-1]) * image_cost, at_least=True)
    growth = np.interp(POINT, np.maximum.accumulate(gains), np.log1p(ahead / trend.images))
    images = max(round(trend.images * float(np.expm1(growth))), 1)
    return NextPoint(images, images * image_cost, at_least=False)
