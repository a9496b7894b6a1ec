"""How long an image takes by hand and with prelabels."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.interval import Interval
from headstart.analysis.scored import Images, Status
from headstart.analysis.sorting import median
from headstart.analysis.student import student
from headstart.scoring.arrays import Bools, Floats

IDLE_SECONDS, IDLE_TIMES_MEDIAN = 600, 10
FEWEST_TO_MEASURE = 5


class TimeSaved(Interval):
    """The seconds that prelabels save on an image, by the labelers' clocks. Can be negative."""

    saved_per_image: float

    @property
    def clear(self) -> bool:
        """Whether it shows a saving or a loss beyond chance."""
        return self.low > 0 or self.high < 0


class MeasuredTime(TimeSaved):
    """The saving on the report's images."""

    with_prelabels_seconds: float
    saved_seconds: float
    images: int
    idle_tabs: int


class LabelingTime(Struct):
    """The report's times. The estimate takes the score as the share of the work that is saved."""

    by_hand_seconds: float
    with_prelabels_seconds: float
    saved_seconds: float
    on_images: int
    on_remaining: bool  # `on_images` are those left to label, not those compared
    by_hand_images: int
    idle_tabs: int
    measured: MeasuredTime | None
    estimate_disagrees: bool  # it lies outside the measured interval
    by_experiment: bool = False  # the by-hand images are the gateway's blind sample


class MeanTime(NamedTuple):
    seconds: float
    images: int
    idle_tabs: int


class Times(NamedTuple):
    seconds: Floats
    idle_tabs: int

    def mean(self) -> MeanTime:
        images = len(self.seconds)
        return MeanTime(float(self.seconds.sum()) / max(images, 1), images, self.idle_tabs)


def cold_start(images: Images) -> Bools:
    """Marks images opened with an empty prediction before any opened prediction had a region."""
    opened_at, empty = images["opened_at"], images["opened_empty"]
    first_region = opened_at.min(where=~empty & ~np.isnan(opened_at), initial=np.inf)
    cold: Bools = empty & (opened_at < first_region) & (images["status"] != Status.UNREADABLE)
    return cold


def by_hand(images: Images) -> Bools:
    """Marks the images that were labeled with no prelabels.

    A task whose prediction had regions never counts. A slow labeler's draft hides whether it was
    opened, and counting only the quick ones would make the time too short.
    """
    found: Bools = images["blank_start"] & (~images["opened_empty"] | cold_start(images))
    return found


def idle_limit(lead_times: Floats) -> float:
    """The time above which a tab counts as left open."""
    known = lead_times[~np.isnan(lead_times)]
    return max(IDLE_SECONDS, IDLE_TIMES_MEDIAN * median(known) if len(known) else 0)


def working_times(lead_times: Floats) -> Times:
    """The known times, with tabs that were left open set aside."""
    known = lead_times[~np.isnan(lead_times)]
    idle = known > IDLE_SECONDS
    if idle.any():
        idle = known > idle_limit(known)
    return Times(known[~idle], int(idle.sum()))


def difference_of_means(a: Floats, b: Floats) -> tuple[float, float]:
    """Mean of `a` less mean of `b`, and the half-width of its 95% interval (Welch's)."""
    spread_a, spread_b = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    difference, spread = float(a.mean() - b.mean()), spread_a + spread_b
    if not spread:
        return difference, 0.0
    freedom = spread**2 / (spread_a**2 / (len(a) - 1) + spread_b**2 / (len(b) - 1))
    return difference, float(student(freedom) * np.sqrt(spread))


def time_saved(unaided: Floats, prelabeled: Floats) -> TimeSaved | None:
    """Measures the saving from two groups' times. None while either has too few."""
    if min(len(unaided), len(prelabeled)) < FEWEST_TO_MEASURE:
        return None
    saved, half_width = difference_of_means(unaided, prelabeled)
    # Neither group can take less than no time.
    low = max(saved - half_width, -float(prelabeled.mean()))
    return TimeSaved(low, min(saved + half_width, float(unaided.mean())), saved)


def labeling_time(
    unaided: MeanTime,
    prelabeled: MeanTime,
    saving: TimeSaved | None,
    score: float,
    compared: int,
    remaining: int | None,
) -> LabelingTime:
    """Puts the estimate from the score beside the measured saving, if there is one."""
    on_images = compared if remaining is None else remaining
    estimate = unaided.seconds * score
    measured = (
        None
        if saving is None
        else MeasuredTime(
            low=saving.low,
            high=saving.high,
            saved_per_image=saving.saved_per_image,
            with_prelabels_seconds=prelabeled.seconds,
            saved_seconds=saving.saved_per_image * on_images,
            images=prelabeled.images,
            idle_tabs=prelabeled.idle_tabs,
        )
    )
    return LabelingTime(
        by_hand_seconds=unaided.seconds,
        with_prelabels_seconds=unaided.seconds - estimate,
        saved_seconds=estimate * on_images,
        on_images=on_images,
        on_remaining=remaining is not None,
        by_hand_images=unaided.images,
        idle_tabs=unaided.idle_tabs,
        measured=measured,
        estimate_disagrees=bool(saving and not saving.low - 1e-9 <= estimate <= saving.high + 1e-9),
    )
