"""How long an image takes by hand and with prelabels."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.scored import Status
from headstart.analysis.student import student
from headstart.scoring.arrays import Bools, Floats, Table

IDLE_SECONDS, IDLE_TIMES_MEDIAN = 600, 10
FEWEST_TO_MEASURE = 5


class MeasuredTime(Struct):
    """From the labelers' clocks. `low` and `high` are the 95% interval of the saving."""

    with_prelabels_seconds: float
    saved_per_image: float
    low: float
    high: float
    saved_seconds: float
    images: int
    idle_tabs: int


class LabelingTime(Struct):
    """The estimate takes the score as the share of the work that is saved."""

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

    @property
    def go_by_measurement(self) -> bool:
        return self.estimate_disagrees or self.by_experiment


class Times(NamedTuple):
    seconds: Floats
    idle_tabs: int


def cold_start(images: Table) -> Bools:
    """Images opened with an empty prediction before any opened prediction had a region."""
    opened_at, empty = images["opened_at"], images["opened_empty"]
    first_region = opened_at[~empty & ~np.isnan(opened_at)].min(initial=np.inf)
    cold: Bools = empty & (opened_at < first_region) & (images["status"] != Status.UNREADABLE)
    return cold


def by_hand(images: Table) -> Bools:
    """Where a prediction had regions, a slow labeler's draft hides whether it was opened. Taking
    only the others would make the time too short, so no such task counts."""
    found: Bools = images["blank_start"] & (~images["opened_empty"] | cold_start(images))
    return found


def idle_limit(lead_times: Floats) -> float:
    """A time above this is a tab that was left open."""
    known = lead_times[~np.isnan(lead_times)]
    return max(IDLE_SECONDS, IDLE_TIMES_MEDIAN * float(np.median(known)) if len(known) else 0)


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


def labeling_time(
    unaided: Times, prelabeled: Times, score: float | None, compared: int, remaining: int | None
) -> LabelingTime | None:
    if score is None or not len(unaided.seconds):
        return None
    on_images = compared if remaining is None else remaining
    measured = None
    if min(len(unaided.seconds), len(prelabeled.seconds)) >= FEWEST_TO_MEASURE:
        saved, reach = difference_of_means(unaided.seconds, prelabeled.seconds)
        measured = MeasuredTime(
            with_prelabels_seconds=float(prelabeled.seconds.mean()),
            saved_per_image=saved,
            low=saved - reach,
            high=saved + reach,
            saved_seconds=saved * on_images,
            images=len(prelabeled.seconds),
            idle_tabs=prelabeled.idle_tabs,
        )
    by_hand_time = float(unaided.seconds.mean()), len(unaided.seconds), unaided.idle_tabs
    return estimated(*by_hand_time, measured, score, compared, remaining)


def estimated(
    each: float,
    images: int,
    idle_tabs: int,
    measured: MeasuredTime | None,
    score: float,
    compared: int,
    remaining: int | None,
    *,
    by_experiment: bool = False,
) -> LabelingTime:
    """`each` is the mean time of the by-hand `images`."""
    on_images = compared if remaining is None else remaining
    return LabelingTime(
        by_hand_seconds=each,
        with_prelabels_seconds=each * (1 - score),
        saved_seconds=each * score * on_images,
        on_images=on_images,
        on_remaining=remaining is not None,
        by_hand_images=images,
        idle_tabs=idle_tabs,
        measured=measured,
        estimate_disagrees=measured is not None
        and not measured.low - 1e-9 <= each * score <= measured.high + 1e-9,
        by_experiment=by_experiment,
    )
