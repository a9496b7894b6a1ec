"""Finds where the score left its curve: a fall below where it stood, or a jump above it."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.trend.blocks import BLOCK, NEARBY, Blocks
from headstart.analysis.trend.curves import Fit
from headstart.scoring.arrays import Floats

MARGIN = 0.03  # a smaller change is not worth an alert, however certain
# The standard errors by which a change must pass the margin:
BAR = 3.4
NEW_VERSION_BAR = 2.4  # for a window that is just one version, while few have been
ONE_BLOCK_BAR = 4.3
RUNS_BAR, RUNS_BAR_BLOCKS = 4.0, 20  # one odd clip can fill a window; more while few are known
TRIES_BAR = 0.3  # added whenever chance has had e times as many tries
LONG_SESSION = 4000  # images, from which their number counts as tries
JUMP_BAR = 1.2  # times the bar for a fall


class Shift(NamedTuple):
    first: int  # the block at which it began
    seen: int  # the block after which it was clear
    stood: float  # the level before it
    change: float


class Shifts:
    """Compares every window of blocks with the level that the fit gave just before it.

    Matrices are (the block before the window, the window's last block). `fall` and `jump` are
    scaled so that 1 is a clear change.
    """

    def __init__(self, blocks: Blocks, fit: Fit) -> None:
        self._level, weight = fit.level, blocks.outcomes
        images = _windows(blocks.end.astype(np.float64))
        usable = (images > 0) & (np.arange(len(weight))[:, None] >= NEARBY - 1)
        outcomes = np.where(usable, _windows(weight.cumsum()), np.inf)
        score = _windows((weight * blocks.score).cumsum()) / outcomes
        self._change = np.where(usable, score - fit.level.mean[:, None], 0)

        # The noise is judged as of before the window, or a real fall would pass for noise.
        sums = (fit.noise * np.outer(weight, weight)).cumsum(axis=1).cumsum(axis=2)
        whole = sums.diagonal(axis1=1, axis2=2)
        noise = whole[:, :, None] + whole[:, None] - 2 * sums
        variance = np.einsum("bn,nbw->bw", fit.weight.sum(axis=2), noise) / outcomes**2
        clear = _bars(blocks, images) * np.sqrt(variance + fit.level.variance[:, None])

        pace = fit.gain(10 * BLOCK)
        most = np.maximum(pace.mean + 2 * pace.error, 0)[:, None] / (10 * BLOCK)
        learned = most * (np.abs(images) + BLOCK) / 2
        self.fall: Floats = (-self._change - MARGIN) / clear
        self.jump: Floats = (self._change - learned - MARGIN) / (JUMP_BAR * clear)

    def first(self, start: int, stop: int) -> Shift | None:
        """The first shift that is clear after one of the blocks from `start` up to `stop`."""
        strength = np.maximum(self.fall, self.jump)
        found = np.flatnonzero(strength[:, start:stop].max(axis=0) > 1)
        if not len(found):
            return None
        seen = start + int(found[0])
        before = int(strength[:, seen].argmax())
        stood, change = self._level.mean[before], self._change[before, seen]
        return Shift(before + 1, seen, float(stood), float(change))


def _windows(running_sum: Floats) -> Floats:
    return running_sum - running_sum[:, None]


def _bars(blocks: Blocks, images: Floats) -> Floats:
    one_version = np.abs(blocks.version - blocks.end[:, None]) <= BLOCK / 2
    short = images < 1.5 * BLOCK
    tried = (one_version & ~short).any(axis=1).cumsum()
    new_version = np.minimum(NEW_VERSION_BAR + TRIES_BAR * np.log(np.maximum(tried, 1)), BAR)
    in_runs = RUNS_BAR + RUNS_BAR_BLOCKS / np.arange(1, len(images) + 1)
    bar = np.select(
        [blocks.in_runs[:, None], short, one_version],
        [in_runs[:, None], ONE_BLOCK_BAR, new_version[:, None]],
        BAR,
    )
    bars: Floats = bar + TRIES_BAR * np.log(np.maximum(blocks.end / LONG_SESSION, 1))
    return bars
