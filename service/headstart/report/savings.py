"""Chooses the times that a report compares, and words the saving."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from headstart.analysis.labeling_time import (
    LabelingTime,
    by_hand,
    labeling_time,
    time_saved,
    working_times,
)
from headstart.analysis.money import Money
from headstart.analysis.scored import Images
from headstart.analysis.selection import Selection
from headstart.gateway.blind_sample import BlindTime
from headstart.text import amount, counted, duration, percent


def time_of(
    selection: Selection,
    score: float | None,
    baseline: Images | None,
    blind: BlindTime | None,
    remaining: Callable[[], int | None],
) -> LabelingTime | None:
    """Times the selection against `baseline`, or else against its own by-hand images.

    The blind sample replaces either once it is large enough, or is most of the by-hand images.
    """
    if score is None or selection.filters.label is not None:
        return None  # a labeler's clock runs per image, not per class
    images, compared = selection.scored.images, len(selection.counts)
    baseline = images if baseline is None else baseline
    unaided = by_hand(baseline) & selection.filters.fits_labeler(baseline["labeler"])
    flagged = np.isin(baseline["labeler"], [flag.labeler for flag in selection.flags])
    without = working_times(np.sort(baseline["lead_time"][unaided & ~flagged]))
    if blind and (blind.enough or 2 * blind.blind_images >= len(without.seconds)):
        time = labeling_time(*blind.arms(), blind, score, compared, remaining())
        return replace(time, by_experiment=True)
    if not len(without.seconds):
        return None
    # A fixed model that nobody opened took no time off anyone's clock.
    prelabeled = (images["as_opened"] & ~by_hand(images))[selection.timeline.rows]
    aided = working_times(selection.column("lead_time")[prelabeled])
    saving = time_saved(without.seconds, aided.seconds)
    return labeling_time(without.mean(), aided.mean(), saving, score, compared, remaining())


def images_meant(time: LabelingTime, unit: str = "image") -> str:
    which = "left to label" if time.on_remaining else "compared"
    return f"the {counted(time.on_images, unit)} {which}"


def measured_headline(time: LabelingTime) -> str:
    assert time.measured
    if not time.measured.clear:
        return "The prelabels show no clear time saving"
    if time.measured.saved_per_image < 0:
        return "The prelabels slow labelers down"
    share = time.measured.saved_per_image / time.by_hand_seconds
    return f"The prelabels save {percent(share)} of the labeling time"


def describe_measurement(time: LabelingTime, unit: str) -> str:
    assert time.measured
    measured = time.measured
    times = (
        f"{'By experiment' if time.by_experiment else 'Measured'}, "
        f"{'an image' if unit == 'image' else 'a ' + unit} takes "
        f"{duration(measured.with_prelabels_seconds)} with prelabels and "
        f"{duration(time.by_hand_seconds)} by hand"
    )
    if not measured.clear:
        return (
            f"{times}. That may be chance: the saving's 95% interval is "
            f"{duration(measured.low)} to {duration(measured.high)}."
        )
    low, high = sorted((abs(measured.low), abs(measured.high)))
    return (
        f"{times}: {duration(abs(measured.saved_per_image))} "
        f"{'saved' if measured.saved_per_image > 0 else 'lost'} "
        f"(95% interval {duration(low)} to {duration(high)})."
    )


def describe_saved_money(money: Money | None) -> str:
    """Empty where there is no saving or loss to put a price on."""
    if money is None or money.saved is None:
        return ""
    rate = f"At {amount(money.hourly_rate)} an hour"
    lead = f"{rate}, {'the sum over all past work is' if money.wider else 'that is'}"
    if money.low is None or money.high is None:
        return f"{rate}, the score suggests {amount(money.saved)} saved so far."
    if money.low <= 0 <= money.high:
        return f"{lead} between {amount(-money.low)} lost and {amount(money.high)} saved."
    which = "saved" if money.saved > 0 else "lost"
    return f"{lead} {amount(abs(money.saved))} {which} so far."


def describe_next_point(money: Money | None, unit: str) -> str:
    if money is None or not (point := money.next_point):
        return ""
    about = "more than" if point.at_least else "about"
    return (
        f"The next point of score should take {about} {counted(point.images, unit)}, and cost "
        f"{about} {amount(point.cost)}."
    )
