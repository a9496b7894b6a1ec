"""Flags a labeler who submits prelabels without checking them.

Honest labelers differ in speed and in strictness, so neither alone raises a flag. It takes far
fewer corrections than the others make on the same model versions, beyond chance, and far less time.
"""

from math import log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.scored import NO_LABELER, Scored
from headstart.analysis.timeline import Timeline, cut
from headstart.scoring.arrays import Bools, Floats, Ints, owners, run_starts
from headstart.scoring.matching import Outcome
from headstart.text import Advice, counted, duration, percent, printable

FEWEST_IMAGES = 10
FEWEST_PER_STRATUM = 20  # versions with fewer images are pooled with their neighbours
MOST_PER_STRATUM = 330  # a backend can retrain under one name
STRETCH = 40  # a labeler's images in a row, examined apart so that earlier care hides nothing
GLANCE_SECONDS, GLANCE_RATIO = 2.0, 1 / 3  # so short a time need not be as far below the others'
SECONDS = 0.2, 300.0  # times are clipped to this range, so that an idle tab weighs little


class _Limits(NamedTuple):
    """What a flag takes. The ratios are the labeler's figure over the others'."""

    z: float
    corrected_ratio: float
    time_ratio: float


ALL_WORK = _Limits(z=3.3, corrected_ratio=0.4, time_ratio=1 / 5)
ONE_STRETCH = _Limits(z=4.0, corrected_ratio=1 / 8, time_ratio=1 / 6)  # there are many to try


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
    """The terms of the comparison: summed over some of a labeler's images."""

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
    others = counts[:, Outcome.KEPT] + counts[:, Outcome.DROPPED]
    found: Bools = counts.sum(axis=1, dtype=counts.dtype) == others
    return found


def order_by_labeler(labeler: Ints) -> Ints:
    """A stable sort order. User ids mostly span one or two bytes, which sort in linear time."""
    lowest = int(labeler.min())
    narrowest = np.min_scalar_type(int(labeler.max()) - lowest)
    return np.argsort((labeler - lowest).astype(narrowest), kind="stable")


def flag_labelers(scored: Scored, timeline: Timeline) -> list[LabelerFlag]:
    """Finds the labelers who submit untouched. `scored` must have no confidence threshold."""
    images = scored.images
    labeler = images["labeler"]
    if not len(labeler) or labeler.min() == labeler.max():
        return []
    seconds = images["lead_time"]
    usable = (images["as_opened"] & (labeler != NO_LABELER) & (seconds > 0))[timeline.rows]
    timeline = timeline.only(usable)
    if len(timeline.rows) < 2 * FEWEST_IMAGES:
        return []

    labeler = labeler[timeline.rows]
    order = order_by_labeler(labeler)
    rows, stratum = timeline.rows[order], _strata(timeline)[order]
    labeler, log_time = labeler[order], np.log(seconds.clip(*SECONDS)[rows])
    starts = run_starts(labeler)
    stretch_starts = cut(starts, len(rows), STRETCH)
    # A piece is the images of one stretch in one stratum.
    begins = np.append(True, stratum[1:] != stratum[:-1])
    begins[stretch_starts] = True
    pieces = np.flatnonzero(begins)
    each = _against_others(
        labeler[pieces],
        stratum[pieces],
        np.diff(pieces, append=len(rows)).astype(float),
        np.add.reduceat(~untouched(scored.counts)[rows], pieces, dtype=np.int32).astype(float),
        np.add.reduceat(log_time, pieces),
    )

    stretches = np.add.reduceat(each, np.searchsorted(pieces, stretch_starts), axis=1)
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
    versions, images = timeline.version_starts(), len(timeline.rows)
    begins = np.zeros(images, bool)
    begins[versions[run_starts(versions // FEWEST_PER_STRATUM)]] = True
    begins[timeline.session_starts()] = True
    return owners(np.diff(cut(np.flatnonzero(begins), images, MOST_PER_STRATUM), append=images))


def _against_others(
    labeler: Ints, stratum: Ints, images: Floats, corrected: Floats, log_time: Floats
) -> _Sums:
    """Sets each piece beside the other labelers' work in its stratum. They come by labeler."""
    new_labeler = np.diff(labeler, prepend=NO_LABELER) != 0
    person = np.cumsum(new_labeler) - 1
    # The quickest labelers are no yardstick, or two who submit untouched would hide each other.
    pace = np.bincount(person, log_time) / np.bincount(person, images)
    yardstick = (pace > np.sort(pace)[len(pace) // 2] + log(GLANCE_RATIO))[person]

    cell = np.cumsum(new_labeler | (np.diff(stratum, prepend=-1) != 0)) - 1
    own, own_corrected = (np.bincount(cell, x)[cell] for x in (images, corrected))
    others, others_corrected, others_time = (
        np.bincount(stratum, x)[stratum] - np.bincount(cell, x)[cell]
        for x in (images * yardstick, corrected * yardstick, log_time * yardstick)
    )
    both = own + others
    pooled, weight = (own_corrected + others_corrected) / both, others / both
    return _Sums(
        images=images,
        untouched=images - corrected,
        log_time=log_time,
        weight=weight * images,
        corrected=weight * corrected,
        others_corrected=images * others_corrected / both,
        variance=images * pooled * (1 - pooled) * others / np.maximum(both - 1, 1),
        log_time_ratio=weight * log_time - images * others_time / both,
    )


def _exceeds(sums: _Sums, limits: _Limits) -> Bools:
    glance = sums.log_time <= log(GLANCE_SECONDS) * sums.images
    time_ratio = np.where(glance, GLANCE_RATIO, limits.time_ratio)
    found: Bools = (
        (sums.images >= FEWEST_IMAGES)
        & (sums.others_corrected - sums.corrected > limits.z * np.sqrt(sums.variance))
        & (sums.corrected <= limits.corrected_ratio * sums.others_corrected)
        & (sums.log_time_ratio <= np.log(time_ratio) * sums.weight)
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
