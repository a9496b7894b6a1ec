"""Puts a price on the time that prelabels saved, and on the next point of score."""

from math import ceil, expm1, log1p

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
    """Draws a curve through the forecast on which the score rises with the log of the labels.

    It is followed no further than the forecast's horizon, or twice the labels if that is more.
    """
    forecast = trend.forecast
    if forecast is None or not image_cost:
        return None
    furthest = max(forecast.images, trend.images)
    slope = forecast.gain / log1p(forecast.images / trend.images)
    if slope * log1p(furthest / trend.images) < POINT:
        return NextPoint(furthest, furthest * image_cost, at_least=True)
    images = ceil(trend.images * expm1(POINT / slope))
    return NextPoint(images, images * image_cost, at_least=False)
