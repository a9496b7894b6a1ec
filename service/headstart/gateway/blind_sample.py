"""The blind sample: the time that prelabels save, and the mistakes that they carry through.

- An annotation counts in its task's arm even if its prelabels were all deleted, or lost in a draft.
  Skips, copies and auto-accepted annotations count in neither.
- The arms are compared within periods, in the order of submitting. One with one arm is left out.
- Both arms have one limit for idle tabs: ten minutes, or ten times the slower arm's median.
- Two labelers on one task are not counted as independent.
- A blind annotation is held against the last prediction withheld before its task was labeled.
"""

from math import ceil

import numpy as np
from msgspec import Struct

from headstart.analysis.interval import Estimate
from headstart.analysis.labeling_time import FEWEST_TO_MEASURE, MeanTime, TimeSaved
from headstart.analysis.scored import find_rows
from headstart.analysis.selection import Selection
from headstart.analysis.student import student
from headstart.gateway.two_arms import ENOUGH, Contrast, SplitDesign, contrast, idle_tabs
from headstart.scoring.arrays import Bools, Floats, Ints, Table
from headstart.scoring.matching import CLASS_CHANGES, Outcome

PERIOD = 200  # annotations in a row, over which labelers and the model change little
FIRM = 0.1  # a firm interval has a half-width of at most this share of the by-hand time

# An annotation in the experiment. The counts are of its predicted regions where it has no score.
TRIAL = np.dtype(
    [
        ("task", "<i8"),
        ("annotation", "<i8"),
        ("blind", "?"),
        ("share", "<f8"),
        ("predicted", "<i4"),
        ("agreed", "<i4"),
    ]
)


class BlindTime(TimeSaved):
    """The saving as the blind sample shows it."""

    blind_seconds: float
    prelabeled_seconds: float
    blind_images: int
    prelabeled_images: int
    blind_idle_tabs: int
    prelabeled_idle_tabs: int
    enough: bool  # to be the report's by-hand baseline
    slower: bool  # beyond doubt, however often one has looked

    def arms(self) -> tuple[MeanTime, MeanTime]:
        """Gives the blind arm's mean time and the prelabeled one's."""
        return (
            MeanTime(self.blind_seconds, self.blind_images, self.blind_idle_tabs),
            MeanTime(self.prelabeled_seconds, self.prelabeled_images, self.prelabeled_idle_tabs),
        )


class Anchoring(Struct):
    """Agreement is the share of predicted regions that were labeled, at `iou_min` and in class."""

    seen: float
    withheld: float
    gap: Estimate
    waved_through: Estimate | None  # of the model's mistakes; None while it has too few
    clear: bool


class Experiment(Struct):
    blind_share: float | None  # at present; None once the gateway is disconnected
    blind_images: int
    prelabeled_images: int
    more_blind_images: int  # for a firm answer; until `time` is known, the fewest that can give one
    time: BlindTime | None
    anchoring: Anchoring | None
    firm: bool = False
    past_time: BlindTime | None = None  # with a challenger's work, and that before a change
    note: str | None = None  # why the sample does not grow, or measures nothing


def agreement(counts: Ints) -> tuple[Ints, Ints]:
    """Counts, in each row of outcomes, the regions predicted and those that the labeler agreed
    with."""
    agreed = counts[:, Outcome.KEPT] + counts[:, Outcome.ADJUSTED]
    return agreed + counts[:, CLASS_CHANGES].sum(axis=1) + counts[:, Outcome.DELETED], agreed


def analyse_blind_sample(
    trials: Table, selection: Selection, blind_share: float | None
) -> Experiment | None:
    """Compares the arms on the selected images. `trials` are in the order of their tasks."""
    if selection.filters.label is not None:
        return None  # chance picks images, not classes
    trials, rows = _within(trials, selection.trusted())
    images = selection.scored.images
    nothing_opened = (images["opened_empty"] | np.isnan(images["opened_at"]))[rows].all()
    if len(rows) >= FEWEST_TO_MEASURE and nothing_opened and not trials["predicted"].any():
        note = "The backend has given no prelabels, so both arms are alike and nothing is measured."
        blind = int(trials["blind"].sum())
        return Experiment(blind_share, blind, len(rows) - blind, 0, None, None, note=note)
    predicted, agreed = (count[rows] for count in agreement(selection.scored.counts))
    design = lay_out(trials["task"], trials["blind"], trials["share"], images["annotated_at"][rows])
    regions = predicted + trials["predicted"], agreed + trials["agreed"]
    lead_time, now = images["lead_time"][rows], selection.as_served_now()[rows]
    found = past = compare_arms(design, lead_time, *regions, blind_share)
    if not now.all():
        found = compare_arms(design, np.where(now, lead_time, np.nan), *regions, blind_share)
    found.past_time = past.time
    return found


def lay_out(task: Ints, blind: Bools, share: Floats, annotated_at: Floats) -> SplitDesign:
    """Cuts the trials into periods. Each share has its own, or a change of it would bias an arm."""
    period, first = np.zeros(len(task), np.int64), 0
    in_order = np.argsort(annotated_at, kind="stable")
    shares = share[in_order]
    for value in np.unique(shares):
        rows = in_order[shares == value]
        periods = max(len(rows) // PERIOD, 1)
        period[rows] = first + np.arange(len(rows)) * periods // len(rows)
        first += periods
    return SplitDesign.of(blind, period, task)


def compare_arms(
    design: SplitDesign, lead_time: Floats, predicted: Ints, agreed: Ints, blind_share: float | None
) -> Experiment:
    idle = idle_tabs(lead_time, design.treated)
    timed = ~idle & ~np.isnan(lead_time)
    times = contrast(design, np.where(timed, lead_time, 0), timed.astype(float))
    mistakes = contrast(design, (predicted - agreed).astype(float), predicted.astype(float))
    blind = int(design.treated.sum())
    time = None
    if times and times.tasks >= FEWEST_TO_MEASURE:
        time = _time_saved(times, design.treated, idle)
    enough_regions = mistakes and mistakes.tasks >= FEWEST_TO_MEASURE
    more = _still_needed(times)
    return Experiment(
        blind_share=blind_share,
        blind_images=blind,
        prelabeled_images=len(design.treated) - blind,
        more_blind_images=more,
        firm=not more,
        time=time,
        anchoring=_anchoring(mistakes) if mistakes and enough_regions else None,
    )


def _within(trials: Table, selection: Selection) -> tuple[Table, Ints]:
    """Gives the trials that fit the filters, and their rows among the images."""
    images, filters = selection.scored.images, selection.filters
    rows, wanted = find_rows(images, trials)
    if not len(images):
        return trials[:0], rows[:0]
    wanted &= selection.matching[rows]
    if filters.session is not None or filters.version is not None:
        # A blind image has neither, so both arms are taken from the time that these span.
        span, at = selection.column("annotated_at"), images["annotated_at"][rows]
        wanted &= (at >= span.min(initial=np.inf)) & (at <= span.max(initial=0))
    return (trials, rows) if wanted.all() else (trials.compress(wanted), rows[wanted])


def _time_saved(times: Contrast, blind: Bools, idle: Bools) -> BlindTime:
    return BlindTime(
        blind_seconds=times.treated.value,
        prelabeled_seconds=times.control.value,
        saved_per_image=times.difference,
        low=max(times.interval[0], -times.control.value),
        high=min(times.interval[1], times.treated.value),
        blind_images=int((times.counted & blind).sum()),
        prelabeled_images=int((times.counted & ~blind).sum()),
        blind_idle_tabs=int((idle & blind).sum()),
        prelabeled_idle_tabs=int((idle & ~blind).sum()),
        enough=times.tasks >= ENOUGH,
        slower=times.tasks >= ENOUGH and times.difference < -times.always_valid_half_width - 1e-9,
    )


def _still_needed(times: Contrast | None) -> int:
    if times is None:
        return ENOUGH
    have, wanted = times.treated.tasks, ENOUGH
    if times.tasks >= FEWEST_TO_MEASURE and times.treated.value > 0:
        half_width = (times.interval[1] - times.interval[0]) / 2
        wanted = max(ceil(have * (half_width / (FIRM * times.treated.value)) ** 2), ENOUGH)
    return max(wanted - have, 0)


def _anchoring(mistakes: Contrast) -> Anchoring:
    (low, high), ratio = mistakes.interval, mistakes.ratio()
    # A small arm that has no mistake yet has no variance of its own.
    least = student(mistakes.tasks - 1) * mistakes.cautious_error
    low, high = min(low, mistakes.difference - least), max(high, mistakes.difference + least)
    return Anchoring(
        seen=1 - mistakes.control.value,
        withheld=1 - mistakes.treated.value,
        gap=Estimate(max(low, -1), min(high, 1), mistakes.difference),
        waved_through=ratio and Estimate(*(max(1 - ratio[end], 0.0) for end in (2, 1, 0))),
        clear=mistakes.tasks >= ENOUGH and low > 1e-9,
    )
