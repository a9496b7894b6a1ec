"""Flags a labeler who submits prelabels without checking them.

Honest labelers differ in speed and in strictness, so neither alone raises a flag. It takes far
fewer corrections than the others make on the same model versions, beyond chance, and far less time.
"""

from math import log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.counts import credit_and_total
from headstart.analysis.scored import NO_LABELER, Scored
from headstart.analysis.timeline import Timeline, cut
from headstart.scoring.arrays import Bools, Floats, Ints, run_starts
from headstart.text import Advice, counted, duration, percent, printable

FEWEST_IMAGES = 10
FEWEST_PER_STRATUM = 20  # versions with fewer images are pooled with their neighbours
MOST_PER_STRATUM = 330  # a backend can retrain under one name
STRETCH = 40  # a labeler's images in a row, examined apart so that earlier care hides nothing
SECONDS = 0.2, 300.0  # times are clipped to this range, so that an idle tab weighs little


class _Limits(NamedTuple):
    """What a flag takes. The ratios are the labeler's figure over the others'."""

    z: float
    corrected_ratio: float
    time_ratio: float


ALL_WORK = _Limits(z=3.3, corrected_ratio=0.4, time_ratio=1 / 3)
ONE_STRETCH = _Limits(z=4.0, corrected_ratio=1 / 8, time_ratio=1 / 4)  # there are many to try


class LabelerFlag(Struct):
    """The work that raised a flag, beside the others' on the same model versions."""

    labeler: int
    name: str
    images: int
    untouched: int
    others_untouched_share: float
    seconds: float  # typical of an image: the geometric mean
    others_seconds: float


class _Sums(NamedTuple):
    """The terms of the comparison: for each image, or summed over a labeler's images."""

    images: Floats
    untouched: Floats
    log_time: Floats
    # The rest are weighted by the others' share of the stratum, as in the Mantel-Haenszel test.
    weight: Floats
    corrected: Floats
    others_corrected: Floats
    variance: Floats
    log_time_ratio: Floats


def untouched(counts: Ints) -> Bools:
    """Marks the rows of outcomes in which nothing was corrected."""
    credit, total = credit_and_total(counts)
    found: Bools = credit == total
    return found


def flag_labelers(scored: Scored, timeline: Timeline) -> list[LabelerFlag]:
    """Finds the labelers who submit untouched. `scored` must have no confidence threshold."""
    images = scored.images
    labeler = images["labeler"]
    if not len(labeler) or labeler.min() == labeler.max():
        return []
    seconds = images["lead_time"]
    usable = images["as_opened"] & (labeler != NO_LABELER) & (seconds > 0)
    timeline = timeline.only(usable[timeline.rows])
    if len(timeline.rows) < 2 * FEWEST_IMAGES:
        return []

    order = np.argsort(labeler[timeline.rows], kind="stable")
    rows = timeline.rows[order]
    labeler, log_time = labeler[rows], np.log(seconds[rows].clip(*SECONDS))
    starts = run_starts(labeler)
    each = _against_others(
        starts, _strata(timeline)[order], untouched(scored.counts)[rows], log_time
    )

    stretch_starts = cut(starts, len(rows), STRETCH)
    stretches = np.array([np.add.reduceat(column, stretch_starts) for column in each])
    owner = labeler[stretch_starts]
    totals = np.add.reduceat(stretches, run_starts(owner), axis=1)
    raised = _exceeds(_Sums(*stretches), ONE_STRETCH)
    raised |= np.isin(owner, labeler[starts][_exceeds(_Sums(*totals), ALL_WORK)])
    return [
        _flag(id_, scored.name_of(id_), _Sums(*stretches[:, raised & (owner == id_)].sum(axis=1)))
        for id_ in dict.fromkeys(owner[raised].tolist())
    ]


def _strata(timeline: Timeline) -> Ints:
    """Numbers each image by its model version, with rare versions pooled and long ones split."""
    new_session = np.diff(timeline.session, prepend=0) != 0
    versions = np.flatnonzero(new_session | (np.diff(timeline.iteration, prepend=-1) != 0))
    begins = np.zeros(len(new_session), bool)
    begins[versions[run_starts(versions // FEWEST_PER_STRATUM)]] = True
    starts = cut(np.flatnonzero(begins | new_session), len(begins), MOST_PER_STRATUM)
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=len(begins)))


def _against_others(starts: Ints, stratum: Ints, as_is: Bools, log_time: Floats) -> _Sums:
    """Sets each image beside the other labelers' in its stratum. Rows are ordered by labeler."""
    sizes = np.diff(starts, append=len(stratum))
    # The quickest labelers are no yardstick, or two who submit untouched would hide each other.
    pace = np.add.reduceat(log_time, starts) / sizes
    yardstick = np.repeat(pace > np.sort(pace)[len(pace) // 2] + log(ALL_WORK.time_ratio), sizes)

    new_cell = np.diff(stratum, prepend=-1) != 0
    new_cell[starts] = True
    cells = np.flatnonzero(new_cell)  # one labeler's images in one stratum
    own = np.diff(cells, append=len(stratum))
    corrected = 1.0 - as_is
    own_corrected, own_time = (np.add.reduceat(x, cells) for x in (corrected, log_time))
    others, others_corrected, others_time = (
        np.bincount(stratum[cells], x * yardstick[cells])[stratum[cells]] - x * yardstick[cells]
        for x in (own, own_corrected, own_time)
    )
    both = own + others
    pooled = (own_corrected + others_corrected) / both
    weight = np.repeat(others / both, own)
    return _Sums(
        images=np.ones(len(stratum)),
        untouched=1 - corrected,
        log_time=log_time,
        weight=weight,
        corrected=weight * corrected,
        others_corrected=np.repeat(others_corrected / both, own),
        variance=np.repeat(pooled * (1 - pooled) * others / np.maximum(both - 1, 1), own),
        log_time_ratio=weight * log_time - np.repeat(others_time / both, own),
    )


def _exceeds(sums: _Sums, limits: _Limits) -> Bools:
    found: Bools = (
        (sums.images >= FEWEST_IMAGES)
        & (sums.others_corrected - sums.corrected > limits.z * np.sqrt(sums.variance))
        & (sums.corrected <= limits.corrected_ratio * sums.others_corrected)
        & (sums.log_time_ratio <= log(limits.time_ratio) * sums.weight)
    )
    return found


def _flag(labeler: int, name: str, sums: _Sums) -> LabelerFlag:
    seconds = float(np.exp(sums.log_time / sums.images))
    return LabelerFlag(
        labeler=labeler,
        name=name,
        images=int(sums.images),
        untouched=int(sums.untouched),
        others_untouched_share=float(1 - sums.others_corrected / sums.weight),
        seconds=seconds,
        others_seconds=seconds / float(np.exp(sums.log_time_ratio / sums.weight)),
    )


def describe_flag(flag: LabelerFlag, unit: str, project_id: int | None) -> Advice:
    """Words a flag for reports and alerts. `project_id` is None for a report on a file."""
    name = printable(flag.name)
    listing = (
        f"`--labeler {flag.labeler} --images-csv FILE` lists them"
        if project_id is None
        else f"`headstart report {project_id} --review-tab {flag.labeler}` makes a tab of them"
    )
    return Advice(
        f"{name} may not be checking the prelabels",
        f"{name} submitted {flag.untouched:,} of {counted(flag.images, unit)} untouched, typically "
        f"in {duration(flag.seconds)}. On the same model versions the others left "
        f"{percent(flag.others_untouched_share)} untouched, and took "
        f"{duration(flag.others_seconds)}.",
        f"Have those {unit}s reviewed before they train the model: {listing}.",
    )
