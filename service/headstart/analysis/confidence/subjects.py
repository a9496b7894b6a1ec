"""What is judged: each predicted region, or each image as a whole (a view)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.outcomes import Outcomes
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Bools, Floats, run_starts
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import CLASS_CHANGES, Outcome

_IN_ANNOTATION = [Outcome.KEPT, Outcome.ADJUSTED, *CLASS_CHANGES, Outcome.MISSED]
_SHAPED = [kind.code for kind in KINDS if not kind.whole_task]


class Subjects(NamedTuple):
    image: NDArray[np.integer]  # rows of the images table
    score: Floats
    positive: Bools
    unrated: int  # left out for want of a confidence


class RegionsAndViews(NamedTuple):
    regions: Subjects
    views: Subjects
    area: NDArray[np.float32]  # of each of `regions`
    outcomes: Outcomes  # all of them: the missed, and those with no confidence too
    missed: int
    images: int


def confidence_subjects(selection: Selection, *, untrained_only: bool) -> RegionsAndViews:
    """Who is positive is right only if the selection had no confidence threshold."""
    scored, label = selection.scored, selection.filters.label
    # An image without the class is still a view: a true negative.
    shown = selection.of_any_class & (scored.images["untrained"] | (not untrained_only))
    outcomes, counts = scored.outcomes.of_images(shown), scored.counts * shown[:, None]
    has_final = counts[:, _IN_ANNOTATION].any(axis=1)
    if label is not None:
        code = outcomes.code_of(label)
        drawn = (outcomes.final_label == code) & (outcomes.outcome != Outcome.DELETED)
        has_final = np.bincount(outcomes.image[drawn], minlength=len(shown)) > 0
        outcomes = outcomes.only(outcomes.label == code)
        counts = outcomes.tally(outcomes.image, len(shown))

    predicted = counts.sum(axis=1) - counts[:, Outcome.MISSED]
    rated = np.flatnonzero(~np.isnan(outcomes.confidence))  # a missed region has none
    outcome = outcomes.outcome.take(rated)
    regions = Subjects(
        outcomes.image.take(rated),
        outcomes.confidence.take(rated),
        (outcome != Outcome.DELETED) & (outcome != Outcome.ANSWER_CHANGED),
        int(predicted.sum()) - len(outcome),
    )
    # In plain classification every annotation has an answer, so no view would be negative.
    classifies = len(outcomes.kind) and all((outcomes.kind != code).all() for code in _SHAPED)
    views = regions if classifies else _views(regions, shown, predicted > 0, has_final)
    area = outcomes.area.take(rated)
    missed = int(counts[:, Outcome.MISSED].sum())
    return RegionsAndViews(regions, views, area, outcomes, missed, int(shown.sum()))


def _views(regions: Subjects, shown: Bools, has_prediction: Bools, has_final: Bools) -> Subjects:
    score = np.where(has_prediction, np.nan, 0)
    starts = run_starts(regions.image)
    score[regions.image[starts]] = np.maximum.reduceat(regions.score, starts)
    rows = np.flatnonzero(shown & ~np.isnan(score))
    return Subjects(rows, score[rows], has_final[rows], int(shown.sum()) - len(rows))
