"""Replays a session block by block, and gives the state after each.

Each state ends by a test of its own, well apart from the one that begins it. So it does not flap,
and needs no stored history.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.trend.blocks import NEARBY, Blocks, latch
from headstart.analysis.trend.curves import Fit
from headstart.analysis.trend.shifts import MARGIN, Shift, Shifts
from headstart.scoring.arrays import Bools

TrendState = Literal[
    "too_early", "improving", "plateau", "regressed", "stalled", "fixed_model", "cannot_tell"
]

FEWEST_BLOCKS, STALL_BLOCKS = 6, 10
STALL_BEGINS, STALL_ENDS = 0.10, 0.15  # scores
PLATEAU_BEGINS, PLATEAU_ENDS = 0.04, 0.5  # chances of gaining over about `min_gain`
ABOUT = 1.1
PLATEAU_IMAGES, PLATEAU_VERSIONS = 750, 3  # fewer draw no learning curve


class StateHistory(NamedTuple):
    states: NDArray[np.object_]  # after each block
    origin: int  # the first block of the present curve
    fit: Fit  # of that curve
    fall: Shift | None  # the regression that is going on


def replay(
    blocks: Blocks, complete: int, fixed: Bools, horizon: int, min_gain: float
) -> StateHistory:
    """Judges the first `complete` blocks. `fixed` marks those whose model does not learn."""
    index = np.arange(len(fixed))
    warm = blocks.trailing_score(NEARBY) >= STALL_ENDS
    cold = blocks.trailing_score(STALL_BLOCKS) < STALL_BEGINS
    plateau, regressed = np.zeros((2, len(index)), bool)

    # A cold start is no part of the curve, and after each shift the curve starts afresh.
    origin = judged = max(int(warm.argmax()) - 1, 0)
    fall = None
    while True:
        curve = blocks.since(origin)
        fit = Fit(curve)
        shifts = Shifts(curve, fit)
        new = judged - origin
        shift = shifts.first(new, complete - origin)
        plateau[judged:] = _plateau(curve, fit, shifts, horizon, min_gain)[new:]
        if fall:
            # The level before a fall is itself an estimate, so most of the way back is enough.
            goal = fall.stood - max(MARGIN, -fall.change / 3)
            back = (fit.level.mean - fit.level.error > goal)[new:] & (index > judged)[judged:]
            regressed[judged:] = ~np.logical_or.accumulate(back)
            last = origin + shift.seen - 1 if shift else complete - 1
            fall = fall if regressed[last] else None
        if shift is None:
            break
        if shift.change < 0 and not fall:
            fall = shift
        origin, judged = origin + shift.first, origin + shift.seen

    tests: dict[TrendState, Bools] = {
        "regressed": regressed,
        "stalled": latch(cold & (index >= STALL_BLOCKS - 1), warm),
        "too_early": (index < FEWEST_BLOCKS - 1) | (cold & ~warm),
        "fixed_model": fixed,
        "plateau": plateau,
    }
    states = np.select(list(tests.values()), list(tests), "improving").astype(object)
    return StateHistory(states[:complete], origin, fit, fall)


def _plateau(curve: Blocks, fit: Fit, shifts: Shifts, horizon: int, min_gain: float) -> Bools:
    chance = fit.chance_to_gain(horizon, ABOUT * min_gain)
    begins = (
        (chance < PLATEAU_BEGINS)
        & (curve.end - curve.start[0] >= max(PLATEAU_IMAGES, horizon))
        & ((np.diff(curve.version, prepend=-1) > 0).cumsum() >= PLATEAU_VERSIONS)
        & (shifts.fall.max(axis=0) < 0.5)  # a dip may yet prove to be a regression
    )
    return latch(begins, chance > PLATEAU_ENDS)
