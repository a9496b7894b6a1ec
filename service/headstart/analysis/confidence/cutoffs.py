"""The confidences below which prelabels are hidden, and the ones that corrections suggest.

Every piece of advice to hide something comes from here. A hidden region's partner counts as
missed, unless a more confident region of its class can stand in for it.
"""

from math import ceil, inf, sqrt
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from headstart.analysis.confidence.curves import STEPS
from headstart.analysis.counts import COUNTED, CREDIT, LABELED, PREDICTED, WORK
from headstart.analysis.outcomes import Outcomes
from headstart.analysis.sorting import distinct
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.matching import REFINED, Outcome
from headstart.scoring.names import Names
from headstart.scoring.thresholds import TOLERANCE
from headstart.text import counted, percent

FEWEST_IMAGES = 50  # to apply a suggestion
CLEAR = 3.0  # standard errors; many classes and cut-offs are tried
WORTH_CUTTING = 0.1  # of the class's work
SLIGHT_GAIN, STALE_GAIN = 0.01, 0.02  # of the score

# A cut-off in thousandths hides the steps below it. No confidence is the step after the last.
_UNRATED, _OFF = STEPS + 1, STEPS + 2
_TRIED_FOR_A_CLASS = [*range(0, STEPS + 1, 50), _OFF]
_DELETED = COUNTED - LABELED
_SAVED_BY_HIDING = WORK - LABELED
# Each effect as counts of outcomes: (effects, outcomes).
_AS_COUNTS = np.eye(REFINED + 1, len(Outcome), dtype=np.int64)
_AS_COUNTS[REFINED, [Outcome.DELETED, Outcome.KEPT, Outcome.ADJUSTED]] = 1, 1, -1

ClassCutoffs = dict[str, float | Literal["off"]]


class Cutoffs(Struct, frozen=True):
    """The confidences below which regions are hidden."""

    overall: float = 0
    classes: ClassCutoffs = {}  # these have their own
    id: int = 0  # when they were applied, in milliseconds

    def of(self, class_name: str) -> float:
        """Returns a class's cut-off, which is infinite if the class is off."""
        own = self.classes.get(class_name, self.overall)
        return inf if own == "off" else own

    def hides(self, class_name: str, confidence: float | None) -> bool:
        """Tells whether a region is hidden. One with no confidence is only if its class is off."""
        cutoff = self.of(class_name)
        if cutoff in (0, inf):
            return bool(cutoff)
        return confidence is not None and confidence < cutoff - TOLERANCE

    def describe(self) -> str:
        """Says what they hide, such as: regions below 0.4, “car” below 0.6 and all of “bus”."""
        parts = [
            f"all of “{name}”"
            if own == "off"
            else f"“{name}” below {own:g}"
            if own
            else f"none of “{name}”"
            for name, own in self.classes.items()
        ]
        overall = [f"regions below {self.overall:g}"] if self.overall else []
        if not (overall or any(self.classes.values())):
            return "nothing"
        *first, last = overall + parts
        return f"{', '.join(first)} and {last}" if first else last


class Suggested(Struct, kw_only=True):
    """Both scores are what-ifs on the current model's recent images."""

    overall: float
    classes: ClassCutoffs
    images: int
    score: float
    score_as_it_is: float  # under the cut-offs in force, if any
    in_force: bool  # they would change nothing
    clearly_better: bool
    saves_work_on: list[str]  # the classes for which they hide more, and that clearly pays

    @property
    def cutoffs(self) -> Cutoffs:
        return Cutoffs(self.overall, self.classes)

    @property
    def enough_images(self) -> bool:
        return self.images >= FEWEST_IMAGES

    def describe(self, unit: str) -> str:
        hidden, images = self.cutoffs.describe(), counted(self.images, unit)
        if not self.in_force:
            slight = self.score - self.score_as_it_is < SLIGHT_GAIN
            text = (
                f"{'There is little to gain' if slight else 'Suggested'}: hiding {hidden} would "
                f"have scored {percent(self.score)} on {images}, against "
                f"{percent(self.score_as_it_is)} as things are."
            )
        elif hidden == "nothing":
            text = f"On {images}, hiding predictions would not have helped."
        else:
            text = f"On {images}, the cut-offs in force are the suggested ones."
        few = f"That is too few to go by: a suggestion takes {FEWEST_IMAGES}."
        return text if self.enough_images else f"{text} {few}"


def steps_of(outcomes: Outcomes) -> NDArray[np.int32]:
    """Gives each region's confidence in whole thousandths."""
    steps: Floats = outcomes.confidence.clip(0, 1)
    steps += TOLERANCE
    steps *= STEPS
    return np.fmin(steps, _UNRATED, out=steps).astype(np.int32)


def scores_by_cutoff(outcomes: Outcomes, steps: NDArray[np.int32]) -> Floats:
    """Gives the assistance score with each thousandth as the cut-off; NaN where nothing is left."""
    at_step = _tally_effects(outcomes, steps, _OFF)
    return _score(at_step.sum(axis=0), (at_step.cumsum(axis=0) - at_step)[:_UNRATED])


def suggest(
    outcomes: Outcomes,
    steps: NDArray[np.int32],
    names: Names,
    overall: float,
    in_force: Cutoffs,
    images: int,
) -> Suggested:
    """Adds to the best overall cut-off a class's own, where that clearly saves work. If the
    cut-offs in force score higher than that, it adds to them instead."""
    labels = [names[key] for key in outcomes.classes.tolist()]
    now = [_in_steps(in_force.of(label)) for label in labels]
    tried = distinct([*_TRIED_FOR_A_CLASS, _in_steps(overall), *now])
    first_to_hide = np.searchsorted(tried, np.arange(_OFF), "right").take(steps)
    cell = outcomes.label * len(tried) + first_to_hide
    counts = _tally_effects(outcomes, cell, len(labels) * len(tried))
    hidden = counts.reshape(len(labels), len(tried), len(Outcome)).cumsum(axis=1)
    each = np.arange(len(labels))

    def positions(cutoffs: Cutoffs) -> Ints:
        """Finds each class's cut-off in `tried`."""
        return np.searchsorted(tried, [_in_steps(cutoffs.of(label)) for label in labels])

    def score_under(cutoffs: Cutoffs) -> float:
        under = hidden[each, positions(cutoffs)].sum(axis=0, keepdims=True)
        return float(np.nan_to_num(_score(counts.sum(axis=0), under)[0]))

    def improved(start: Cutoffs) -> Cutoffs:
        saved = _clearly_saved(hidden, positions(start))
        best = saved.argmax(axis=1)
        none_left = (hidden[:, -1] - hidden[each, best]) @ PREDICTED == 0
        own: ClassCutoffs = {
            labels[code]: "off" if none_left[code] else int(tried[best[code]]) / STEPS
            for code in np.flatnonzero(saved.any(axis=1))
        }
        return Cutoffs(start.overall, dict(sorted((start.classes | own).items())))

    off: ClassCutoffs = {name: own for name, own in in_force.classes.items() if own == "off"}
    found, as_it_is = improved(Cutoffs(overall, off)), score_under(in_force)
    if score_under(found) < as_it_is:
        found = improved(in_force)
    score, new, old = score_under(found), positions(found), positions(in_force)
    pays = (new > old) & (_clearly_saved(hidden, old)[each, new] > 0)
    clear = score - as_it_is > STALE_GAIN and _beyond_chance(
        outcomes, steps < tried[new][outcomes.label], steps < tried[old][outcomes.label], as_it_is
    )
    return Suggested(
        overall=found.overall,
        classes=found.classes,
        images=images,
        score=score,
        score_as_it_is=as_it_is,
        in_force=(found.overall, found.classes) == (in_force.overall, in_force.classes),
        clearly_better=clear,
        saves_work_on=sorted(labels[code] for code in np.flatnonzero(pays)),
    )


def _tally_effects(outcomes: Outcomes, group: NDArray[np.integer], groups: int) -> Ints:
    """Counts in each group the outcomes that hiding it takes away: (groups, outcomes)."""
    cells = np.multiply(group, len(_AS_COUNTS), dtype=np.int64) + outcomes.effect
    return np.bincount(cells, minlength=groups * len(_AS_COUNTS)).reshape(groups, -1) @ _AS_COUNTS


def _in_steps(cutoff: float) -> int:
    return _OFF if cutoff == inf else ceil((cutoff - TOLERANCE) * STEPS)


def _score(counts: Ints, hidden: Ints) -> Floats:
    """Scores `counts` with each row of `hidden` taken away from the labeler."""
    credit, total = (counts - hidden) @ CREDIT, counts @ COUNTED - hidden @ _DELETED
    scores: Floats = np.divide(credit, total, out=np.full(len(total), np.nan), where=total > 0)
    return scores


def _clearly_saved(hidden: Ints, start: Ints) -> Floats:
    """Gives the work that each class saves by moving from `start` to each cut-off, or 0 if that
    is slight or may be chance. `hidden` has the shape (classes, cut-offs, outcomes)."""
    at_start = hidden[np.arange(len(hidden)), start][:, None]
    moved, work = hidden - at_start, hidden[:, -1:] @ WORK - at_start @ _SAVED_BY_HIDING
    saved, error = moved @ _SAVED_BY_HIDING, np.sqrt(abs(moved) @ _SAVED_BY_HIDING**2)
    return np.where((saved > CLEAR * error) & (saved >= WORTH_CUTTING * work), saved, 0)


def _beyond_chance(outcomes: Outcomes, new: Bools, old: Bools, score: float) -> bool:
    """Tells whether hiding the `new` regions clearly beats hiding the `old`, image by image."""
    moved = np.flatnonzero(new != old)
    gain = _AS_COUNTS @ (score * _DELETED - CREDIT)
    gains = gain[outcomes.effect[moved]] * np.where(new[moved], 1, -1)
    by_image = np.bincount(outcomes.image[moved], gains)
    return bool(by_image.sum() > CLEAR * sqrt(by_image @ by_image))
