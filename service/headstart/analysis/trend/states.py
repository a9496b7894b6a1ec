"""Replay a session from its start and record each change of state.

A state lasts until the evidence for leaving it is clear, which is a different and separate
test from the one for entering it. That is what keeps alerts from flapping.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.trend.blocks import BLOCK, Blocks
from headstart.analysis.trend.curves import Fit, fit_curves, point_sizes
from headstart.analysis.trend.shifts import MARGIN, Shift, Shifts, step
from headstart.scoring.arrays import Floats, Ints

State = Literal["too_early", "improving", "plateau", "regressed", "stalled"]

# Lengths are in blocks.
WARM_UP = 12
STALL_AFTER = 20
STALL_LEVEL, LEARNING_LEVEL = 0.10, 0.15  # a stall begins below the one and ends at the other
COLD_WINDOW = 4

PLATEAU_RISK = 0.035  # the most that the chance of gaining over min_gain may be
PLATEAU_BLOCKS = 20  # the least that a plateau rests on, and what a later climb is compared with
PLATEAU_VERSIONS = 3  # fewer draw no learning curve
PLATEAU_WAIT = 0.5  # a plateau is not declared on a version that is about to be overdue
PLATEAU_DIP, DIP_BLOCKS = 0.08, 6  # nor in a dip, which may yet prove to be a regression


class Phase(NamedTuple):
    """A state, from the checkpoint at which it began."""

    state: State
    checkpoint: int
    origin: int = 0  # first block of the present learning curve
    drop: Shift | None = None  # what made it a regression


class History:
    """The phases of one session. `phases[-1]` is the present one."""

    def __init__(self, blocks: Blocks, horizon: int, min_gain: float) -> None:
        self.blocks, self.horizon, self.min_gain = blocks, horizon, min_gain
        self.phases = [Phase("too_early", 0)]
        self._fits: dict[tuple[int, int], Fit] = {}
        self._falls: dict[int, Shift | None] = {}
        if len(blocks.score) >= WARM_UP:
            self.shifts = Shifts(blocks)
            while phase := self._next(self.phases[-1]):
                self.phases.append(phase)

    def forecast(self) -> tuple[float, float, float] | None:
        """Expected gain and its 90% interval, while the score is on a learning curve."""
        phase = self.phases[-1]
        sizes = point_sizes(len(self.blocks.score) - phase.origin)
        if phase.state not in ("improving", "plateau") or not sizes:
            return None
        return self._fit(phase.origin, sizes[-1]).forecast()

    def _next(self, phase: Phase) -> Phase | None:
        if phase.drop:
            return self._recovery(phase, phase.drop)
        if phase.state == "stalled":
            since = phase.checkpoint - STALL_AFTER
            rise = self.shifts.rise_to(LEARNING_LEVEL, since, phase.checkpoint)
            return rise and Phase("improving", rise.checkpoint, rise.checkpoint - COLD_WINDOW)
        if phase.state == "too_early":
            return _earliest(self._start(), self._stall(phase))
        if phase.state == "plateau":
            return _earliest(self._regression(phase), self._climb(phase), self._freeze(phase))
        other = _earliest(self._regression(phase), self._stall(phase))
        until = other.checkpoint if other else len(self.blocks.score)
        return _earliest(other, self._plateau(phase, until))

    def _start(self) -> Phase | None:
        """Leave `too_early`. A cold start is no part of the learning curve."""
        sums = self.shifts.scores[: STALL_AFTER + 1]
        warm = _first(sums[COLD_WINDOW:] - sums[:-COLD_WINDOW] >= LEARNING_LEVEL * COLD_WINDOW)
        if warm is not None:
            return Phase("improving", max(WARM_UP, warm + COLD_WINDOW), warm)
        if len(sums) > STALL_AFTER and sums[-1] >= STALL_LEVEL * STALL_AFTER:
            return Phase("improving", STALL_AFTER)
        return None

    def _stall(self, phase: Phase) -> Phase | None:
        start = max(phase.origin, phase.checkpoint + 1 - STALL_AFTER)
        sums = self.shifts.scores[start:]
        low = _first(sums[STALL_AFTER:] - sums[:-STALL_AFTER] < STALL_LEVEL * STALL_AFTER)
        return None if low is None else Phase("stalled", start + low + STALL_AFTER)

    def _plateau(self, phase: Phase, until: int) -> Phase | None:
        blocks, origin = self.blocks, phase.origin
        for size in point_sizes(until - origin):
            fit = self._fit(origin, size)
            last = fit.checkpoint - 1
            images = blocks.end[last] - blocks.end[origin] + BLOCK
            found = _first(
                (fit.risk(self.min_gain) < PLATEAU_RISK)
                & (fit.checkpoint >= max(phase.checkpoint + 1, origin + PLATEAU_BLOCKS))
                & (blocks.version[last] - blocks.version[origin] >= PLATEAU_VERSIONS - 1)
                & (blocks.wait[last] <= PLATEAU_WAIT)
                & (images >= self.horizon)  # look no further ahead than there is to look back
                & (self._dip(origin, fit.checkpoint) < PLATEAU_DIP)
            )
            if found is not None:
                return Phase("plateau", int(fit.checkpoint[found]), origin)
        return None

    def _dip(self, origin: int, checkpoint: Ints) -> Floats:
        """How far the newest blocks lie below those before them."""
        cut = checkpoint - DIP_BLOCKS
        start = np.maximum(cut - PLATEAU_BLOCKS, origin)
        return -step(self.shifts.scores, start, cut, checkpoint)

    def _climb(self, phase: Phase) -> Phase | None:
        since, pace = phase.checkpoint - PLATEAU_BLOCKS, self.min_gain / self.horizon
        rise = self.shifts.climb(since, phase.checkpoint, pace)
        return rise and Phase("improving", rise.checkpoint, rise.cut)

    def _freeze(self, phase: Phase) -> Phase | None:
        """Without retraining, a flat score says nothing about what labeling could add."""
        late = _first(self.blocks.wait[phase.checkpoint :] >= 1)
        if late is None:
            return None
        return Phase("improving", phase.checkpoint + late + 1, phase.origin)

    def _regression(self, phase: Phase) -> Phase | None:
        if phase.origin not in self._falls:
            self._falls[phase.origin] = self.shifts.fall(phase.origin)
        drop = self._falls[phase.origin]
        return drop and Phase("regressed", max(drop.checkpoint, phase.checkpoint), drop=drop)

    def _recovery(self, phase: Phase, drop: Shift) -> Phase | None:
        level = self.shifts.mean(drop.start, drop.cut) - MARGIN
        rise = self.shifts.rise_to(level, drop.cut, phase.checkpoint)
        return rise and Phase("improving", rise.checkpoint, rise.cut)

    def _fit(self, origin: int, size: int) -> Fit:
        if (origin, size) not in self._fits:
            self._fits[origin, size] = fit_curves(self.blocks, origin, size, self.horizon)
        return self._fits[origin, size]


def _first(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _earliest(*phases: Phase | None) -> Phase | None:
    """On a tie, the one given first."""
    return min(filter(None, phases), key=lambda phase: phase.checkpoint, default=None)
