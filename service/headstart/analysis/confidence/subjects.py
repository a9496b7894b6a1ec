"""What is judged: each predicted region, or each image as a whole (a view)."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import Outcome
from headstart.scoring.names import key_of


class Subjects(NamedTuple):
    image: Ints  # rows of the images table
    score: Floats
    positive: Bools
    unrated: int  # left out for want of a confidence


class Judged(NamedTuple):
    regions: Subjects
    views: Subjects
    outcome: Ints  # of each of `regions`
    area: Floats  # likewise
    counts: Ints  # of all outcomes, those with no confidence too
    images: int


def judge(selection: Selection, *, untrained_only: bool) -> Judged:
    """Who is positive is right only if the selection had no confidence threshold."""
    scored, label = selection.scored, selection.filters.label
    # An image without the class is still a view: a true negative.
    shown = selection.of_any_class & (scored.images["untrained"] | (not untrained_only))
    outcomes = scored.outcomes
    image, outcome = outcomes["image"].astype(np.int64), outcomes["outcome"].copy()
    counted = in_final = shown[image]
    if label is not None:
        counted = in_final & (outcomes["label"] == key_of(label))
        in_final = in_final & (outcomes["final_label"] == key_of(label))
    predicted = counted & (outcome != Outcome.MISSED)
    rated = np.flatnonzero(predicted & ~np.isnan(outcomes["confidence"]))

    rated_outcome = outcome[rated]
    regions = Subjects(
        image[rated],
        outcomes["confidence"][rated],
        rated_outcome != Outcome.DELETED,
        int(np.count_nonzero(predicted)) - len(rated),
    )
    views = regions
    # In plain classification every annotation has an answer, so no view would be negative.
    whole_task = np.array([getattr(kind, "whole_task", False) for kind in KINDS])
    if not whole_task[outcomes["kind"][counted]].all() or not counted.any():
        views = _views(
            regions, shown, image[predicted], image[in_final & (outcome != Outcome.DELETED)]
        )
    counts = np.bincount(outcome[counted], minlength=len(Outcome))
    area = outcomes["area"][rated].astype(np.float64)
    return Judged(regions, views, rated_outcome.astype(np.int64), area, counts, int(shown.sum()))


def _views(regions: Subjects, shown: Bools, with_prediction: Ints, with_final: Ints) -> Subjects:
    score = np.zeros(len(shown))
    score[with_prediction] = np.nan
    starts = np.flatnonzero(np.diff(regions.image, prepend=-1))
    score[regions.image[starts]] = np.maximum.reduceat(regions.score, starts)
    positive = np.zeros(len(shown), bool)
    positive[with_final] = True
    rows = np.flatnonzero(shown & ~np.isnan(score))
    return Subjects(rows, score[rows], positive[rows], int(shown.sum()) - len(rows))
