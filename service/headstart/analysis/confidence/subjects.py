"""What is judged: each predicted region, or each image as a whole (a view)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.outcomes import Outcomes
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Bools, Floats, Ints, take_rows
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
    shown, outcomes = selection.of_any_class, selection.outcomes_of_any_class
    if untrained_only:
        shown = shown & scored.images["untrained"]
        outcomes = outcomes.of_images(shown)
    rows = np.flatnonzero(shown)
    if label is None:
        counts = take_rows(scored.counts, rows)
        has_final = counts[:, _IN_ANNOTATION].sum(axis=1) > 0
    else:
        code = outcomes.code_of(label)
        drawn = (outcomes.final_label == code) & (outcomes.outcome != Outcome.DELETED)
        has_final = np.bincount(outcomes.image[drawn], minlength=len(shown))[rows] > 0
        outcomes = outcomes.only(outcomes.label == code)
        counts = take_rows(outcomes.tally(outcomes.image, len(shown)), rows)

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
    views = regions if classifies else _views(regions, rows, predicted > 0, has_final)
    area = outcomes.area.take(rated)
    missed = int(counts[:, Outcome.MISSED].sum())
    return RegionsAndViews(regions, views, area, outcomes, missed, len(rows))


def _views(regions: Subjects, rows: Ints, has_prediction: Bools, has_final: Bools) -> Subjects:
    """Rates each of the images `rows` by its most confident region."""
    highest = np.full(rows.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest, regions.image, regions.score)
    score = np.where(has_prediction, highest[rows], 0)
    rated = np.flatnonzero(score > -np.inf)
    return Subjects(rows[rated], score[rated], has_final[rated], len(rows) - len(rated))
