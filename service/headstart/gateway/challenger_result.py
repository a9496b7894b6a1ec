"""Compares the champion with the challenger, each on the tasks that chance gave it."""

from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, field

from headstart.analysis.counts import credit_and_total
from headstart.analysis.interval import Estimate
from headstart.analysis.labeling_time import FEWEST_TO_MEASURE
from headstart.analysis.scored import find_rows
from headstart.analysis.selection import Selection
from headstart.analysis.sorting import distinct
from headstart.analysis.versions import CHALLENGER
from headstart.gateway.two_arms import (
    ENOUGH,
    Contrast,
    SplitDesign,
    always_valid_z,
    contrast,
    idle_tabs,
)
from headstart.scoring.arrays import Bools, Floats, Ints, Table, run_starts
from headstart.store.gateway_records import Side

MOST_TASKS = 10**7  # of `more_tasks`

Winner = Literal["champion", "challenger"]


class ArmScore(Struct):
    images: int
    score: float | None
    seconds: float | None  # for each image


class ArmFigures(ArmScore):
    version: str | None  # the latest


class ClassComparison(Struct):
    """The images that have the class. Their seconds are for all their classes."""

    label: str = field(name="class")
    champion: ArmScore
    challenger: ArmScore


class ChallengerResult(Struct):
    """Differences are the challenger less the champion. Their intervals hold at every look."""

    share: float | None  # the challenger's; None once it was promoted or removed
    champion: ArmFigures
    challenger: ArmFigures
    fallbacks: int  # images on which the champion answered for the challenger; in neither arm
    difference: Estimate | None  # in score
    seconds_difference: Estimate | None
    better: Winner | None
    more_tasks: int  # in both arms together, to settle it; 0 when it is settled
    by_class: list[ClassComparison] = []


class Split(NamedTuple):
    """A row for each annotation, in the order of their tasks."""

    task: Ints
    side: Ints
    share: Floats
    credit: Floats
    total: Floats
    seconds: Floats  # NaN if unknown

    def contrast(
        self, amount: Floats, per: Floats, *, with_fallbacks: bool = False
    ) -> Contrast | None:
        """Compares the arms within each share, since its change may fall on harder tasks."""
        period = np.searchsorted(distinct(self.share[run_starts(self.share)]), self.share)
        design = SplitDesign.of(self.side != Side.CHAMPION, period, self.task)
        counts = with_fallbacks | (self.side != Side.FALLBACK)
        found = contrast(design, amount * counts, per * counts)
        return found if found and found.tasks >= FEWEST_TO_MEASURE else None


def compare_split(split: Split, share: float | None, min_gain: float) -> ChallengerResult:
    """Gives the figures that follow from the counts alone."""
    timed = ~np.isnan(split.seconds)
    scores = split.contrast(split.credit, split.total)
    times = split.contrast(np.where(timed, split.seconds, 0), timed.astype(float))
    fallbacks = int((split.side == Side.FALLBACK).sum())

    # A challenger that fails on the hard tasks looks good on the rest. So a winner must also be
    # ahead when those count as the challenger's, as chance had them.
    better, to_settle = winner(scores), scores
    if better and fallbacks:
        to_settle = split.contrast(split.credit, split.total, with_fallbacks=True)
        better = better if winner(to_settle) == better else None

    champion, challenger = (
        ArmFigures(*_arm(split, split.side == side), None)
        for side in (Side.CHAMPION, Side.CHALLENGER)
    )
    if scores:
        champion.score, challenger.score = scores.control.value, scores.treated.value
    if times:
        champion.seconds, challenger.seconds = times.control.value, times.treated.value
    more = 0 if better or share is None else _more_tasks(to_settle, split, share, min_gain)
    difference, seconds = scores and _difference(scores, 1, 1), None
    if times:
        seconds = _difference(times, times.control.value, times.treated.value)
    return ChallengerResult(
        share, champion, challenger, fallbacks, difference, seconds, better, more
    )


def compare_challenger(
    handled: Table, selection: Selection, share: float | None, min_gain: float
) -> ChallengerResult:
    """Compares the arms on the selected images. `handled` has the rows of one challenger."""
    selection = selection.trusted()
    scored = selection.scored
    rows, found = find_rows(scored.images, handled)
    compared = np.zeros(len(scored.images) + 1, bool)  # one more, for a project with none
    compared[selection.whole.rows] = selection.matching[selection.whole.rows]
    found &= compared[rows]
    handled, rows = handled.compress(found), rows[found]

    seconds, side = scored.images["lead_time"][rows], handled["side"].astype(np.int64)
    seconds[idle_tabs(seconds, side == Side.CHALLENGER)] = np.nan
    credit, total = (each[rows] for each in credit_and_total(scored.counts))
    split = Split(handled["task"], side, handled["share"], credit, total, seconds)

    result = compare_split(split, share, min_gain)
    for arm, which in ((result.champion, Side.CHAMPION), (result.challenger, Side.CHALLENGER)):
        if len(own := rows[side == which]):
            own = own[np.argsort(scored.images["predicted_at"][own], kind="stable")]
            arm.version = scored.names[scored.images["version"][own[-1]]].removeprefix(CHALLENGER)
    result.by_class = _by_class(split, rows, selection)
    return result


def _arm(split: Split, own: Bools) -> tuple[int, float | None, float | None]:
    total, seconds = split.total[own].sum(), split.seconds[own & ~np.isnan(split.seconds)]
    score = float(split.credit[own].sum() / total) if total else None
    return int(own.sum()), score, float(seconds.mean()) if len(seconds) else None


def _difference(found: Contrast, lowest: float, highest: float) -> Estimate:
    """Returns the difference with its interval, which stays within what is possible."""
    value, half_width = found.difference, found.always_valid_half_width
    return Estimate(max(value - half_width, -lowest), min(value + half_width, highest), value)


def winner(scores: Contrast | None) -> Winner | None:
    if not scores or scores.tasks < ENOUGH:
        return None
    if abs(scores.difference) <= scores.always_valid_half_width + 1e-9:
        return None
    return "challenger" if scores.difference > 0 else "champion"


def _more_tasks(scores: Contrast | None, split: Split, share: float, min_gain: float) -> int:
    """Estimates the tasks until the interval leaves out zero, if the difference stays as it is,
    or until it is within `min_gain` either way."""
    so_far = len(run_starts(split.task))
    if not scores:
        return max(round(ENOUGH / min(share, 1 - share)) - so_far, 1)
    growth = np.geomspace(1, max(MOST_TASKS / so_far, 1), 2000)
    tasks = scores.tasks * growth
    half_width = always_valid_z(tasks) * scores.cautious_error / np.sqrt(growth)
    gap = abs(scores.difference)
    settled = (tasks >= ENOUGH) & (half_width < max(gap, min_gain - gap))
    return int(np.ceil(so_far * (growth[settled.argmax() if settled.any() else -1] - 1)))


def _by_class(split: Split, rows: Ints, selection: Selection) -> list[ClassComparison]:
    """Lists the classes, the commonest first."""
    scored = selection.scored
    position = np.full(len(scored.images), -1)
    position[rows] = np.where(split.side == Side.FALLBACK, -1, np.arange(len(rows)))
    outcomes = scored.outcomes.of_images(position >= 0)
    cells = 2 * len(outcomes.classes)  # each class in each arm
    image = position.take(outcomes.image)
    cell = 2 * outcomes.label + split.side.take(image)
    credit, total = credit_and_total(outcomes.tally(cell, cells))

    # Each image counts once in each of its classes.
    bits = cells.bit_length()
    pairs = distinct((image << bits | cell).astype(np.min_scalar_type((len(rows) + 1) << bits)))
    image, cell = (part.astype(np.int64) for part in (pairs >> bits, pairs & (2**bits - 1)))
    timed = ~np.isnan(split.seconds[image])
    images, clocked = (np.bincount(x, minlength=cells) for x in (cell, cell[timed]))
    seconds = np.bincount(cell[timed], split.seconds[image[timed]], cells)

    def arm(at: int) -> ArmScore:
        score = float(credit[at] / total[at]) if total[at] else None
        return ArmScore(
            int(images[at]), score, float(seconds[at] / clocked[at]) if clocked[at] else None
        )

    regions = total.reshape(-1, 2).sum(axis=1)
    return [
        ClassComparison(scored.names[int(outcomes.classes[code])], arm(2 * code), arm(2 * code + 1))
        for code in np.argsort(-regions, kind="stable").tolist()
        if regions[code]
    ]
