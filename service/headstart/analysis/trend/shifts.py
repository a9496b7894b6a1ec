"""Has the score clearly moved? Compare the newest window of blocks with the blocks before it.

Windows of many widths are tried, so a sharp change shows soon and a slow one in the end.
Scores are compared as arcsin(sqrt(score)): the same scale near 0.5, with a noise that
does not shrink towards 0 and 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from headstart.analysis.trend.blocks import BLOCK, Blocks, running_sum
from headstart.scoring.arrays import Floats, Ints

WIDTHS = np.round(4 * 1.4 ** np.arange(32)).astype(np.int64)  # of the newest window, in blocks
MIN_BEFORE, BEFORE = 6, 60  # blocks to compare with; a wider window gets as many as it has
MARGIN = 0.03  # a smaller change is not worth an alert, however certain
ODD_IMAGES = 4  # nor is one that this many images would explain
BAR = 2.9  # standard errors by which a change must pass the margin
EARLY_BAR, EARLY_BLOCKS = 6.0, 20  # added while the noise is barely known; fades after that
CLIMB_BAR = 1.0  # added to end a plateau: one is likelier to begin after unlucky, low scores
BAR_GROWS_AFTER, BAR_GROWTH = 120, 6.0  # blocks; a longer search gives chance more tries

NOISE_SPANS = (3, 8)  # blocks summed to see the noise that neighbours share
NOISE_SKIP = 0.15  # share of the history left out of the noise: early learning comes in jumps
PRIOR_NOISE, PRIOR_BLOCKS = 0.06**2, 8  # variance of a block, until the data know better
NOISE_FLOOR = 0.01**2

LABELER_SPREAD = 0.05  # prior standard deviation of a labeler's strictness
REFRESH = np.array(sorted({round(4 * 1.12**i) for i in range(128)}))  # blocks; strictness updates
FIRST_CHUNK, MAX_CHUNK = 256, 2048  # checkpoints examined at once


class Shift(NamedTuple):
    """Blocks `start:cut` differ from blocks `cut:checkpoint`."""

    start: int
    cut: int
    checkpoint: int


class Shifts:
    """Finds the first checkpoint at which a given kind of change is clear."""

    def __init__(self, blocks: Blocks) -> None:
        angle = np.arcsin(np.sqrt(blocks.score))
        self.count = len(angle)
        self.end = np.concatenate([[0], blocks.end])
        self.shared_from = blocks.shared_from
        self.scores = running_sum(blocks.score)
        self.angles = running_sum(angle)
        self.mixes = running_sum(blocks.mix)
        self.strictness, self.doubt = _strictness(angle, blocks.mix)
        known = self.strictness[np.searchsorted(REFRESH, np.arange(self.count), side="right")]
        self.noise = _noise(angle - (known * (blocks.mix - blocks.mix[0])).sum(axis=1))

    def fall(self, since: int) -> Shift | None:
        """A drop that begins at block `since` or later."""
        for cut, stop in self._windows(since, since + MIN_BEFORE):
            start = np.maximum(cut - np.maximum(BEFORE, stop - cut), since)
            if shift := self._first(start, cut, stop, -1, MARGIN, _alert_bar(cut, stop)):
                return shift
        return None

    def climb(self, since: int, after: int, pace: float) -> Shift | None:
        """A rise from block `after` on that is faster than `pace` per image."""
        for cut, stop in self._windows(after, after):
            start = np.maximum(cut - np.maximum(BEFORE, stop - cut), since)
            margin = np.maximum(pace * (self.end[stop] - self.end[start]) / 2, MARGIN)
            bar = _alert_bar(cut, stop) + CLIMB_BAR
            if shift := self._first(start, cut, stop, +1, margin, bar):
                return shift
        return None

    def rise_to(self, level: float, since: int, after: int) -> Shift | None:
        """A window that reaches `level`, clearly above the blocks from `since` up to it."""
        for cut, stop in self._windows(after, after):
            reached = self.scores[stop] - self.scores[cut] >= level * (stop - cut)
            cut, stop = cut[reached], stop[reached]
            bar = _bar(stop - since)
            if shift := self._first(np.full_like(cut, since), cut, stop, +1, MARGIN / 2, bar):
                return shift
        return None

    def mean(self, start: int, stop: int) -> float:
        return float(self.scores[stop] - self.scores[start]) / (stop - start)

    def _windows(self, after: int, first_cut: int) -> Iterator[tuple[Ints, Ints]]:
        """Every (cut, checkpoint) in order of checkpoint, in chunks, as most searches end early."""
        chunk = FIRST_CHUNK
        while after < self.count:
            stop = np.arange(after + 1, min(after + chunk, self.count) + 1)
            cut = stop[:, None] - WIDTHS[stop[-1] > WIDTHS]
            row, column = np.nonzero(cut >= first_cut)
            yield cut[row, column], stop[row]
            after, chunk = after + chunk, min(2 * chunk, MAX_CHUNK)

    def _first(
        self, start: Ints, cut: Ints, stop: Ints, sign: int, margin: float | Floats, bar: Floats
    ) -> Shift | None:
        """The earliest comparison in which the score moved by over `margin` towards `sign`."""
        before, after = cut - start, stop - cut
        change = sign * step(self.angles, start, cut, stop) - margin
        variance = self.noise[cut] * (1 / before + 1 / after)

        # Allowing for labelers is the costly part, so it is kept for windows that come close.
        close = np.flatnonzero(change > bar / 2 * np.sqrt(variance))
        if not len(close):
            return None
        start, cut, stop = start[close], cut[close], stop[close]
        known = np.searchsorted(REFRESH, stop, side="right")
        turnover = step(self.mixes, start, cut, stop)
        change = change[close] - sign * (turnover * self.strictness[known]).sum(axis=1)
        doubt = np.einsum("wi,wij,wj->w", turnover, self.doubt[known], turnover)
        # A shared column hides who it stands for, so nothing is known of that labeler.
        doubt += (stop > self.shared_from) * LABELER_SPREAD**2 * (turnover**2).sum(axis=1)
        excess = change / np.sqrt(variance[close] + doubt) - bar[close]

        # Near 0 and 1 the arcsine magnifies a handful of odd images into a change.
        least = (margin + ODD_IMAGES / (BLOCK * after))[close]
        real = sign * step(self.scores, start, cut, stop) >= least
        clear = np.flatnonzero((excess > 0) & real)
        if not len(clear):
            return None
        earliest = clear[stop[clear] == stop[clear[0]]]
        best = earliest[excess[earliest].argmax()]
        return Shift(int(start[best]), int(cut[best]), int(stop[best]))


def _alert_bar(cut: Ints, stop: Ints) -> Floats:
    return np.asarray(_bar(stop) + EARLY_BAR * np.minimum(EARLY_BLOCKS / cut, 1))


def _bar(blocks: Ints) -> Floats:
    """The largest of n normal draws grows with the square root of log n, and so does this."""
    tries = np.maximum(blocks / BAR_GROWS_AFTER, 1)
    return np.asarray(np.sqrt(BAR**2 + BAR_GROWTH * np.log(tries)))


def step(sums: Floats, start: Ints, cut: Ints, stop: Ints) -> Floats:
    """Mean over `cut:stop` less the mean over `start:cut`, from running sums."""
    middle = sums[cut]
    after, before = (sums[stop] - middle).T, (middle - sums[start]).T
    return np.asarray((after / (stop - cut) - before / (cut - start)).T)


def _noise(angle: Floats) -> Floats:
    """Variance per block of a long mean, as known after 0, 1, 2... blocks."""
    near = _roughness(angle, 1)
    far = sum(_roughness(angle, span) for span in NOISE_SPANS) / len(NOISE_SPANS)
    # Noise that grows from one block to several, as in runs of similar frames, goes on growing.
    far = np.maximum(far, near)
    return np.asarray(np.maximum(far * np.sqrt(far / near), NOISE_FLOOR))


def _roughness(angle: Floats, span: int) -> Floats:
    """Variance per block, from second differences of sums of `span` blocks: blind to a trend."""
    sums = running_sum(angle)
    sums = sums[span:] - sums[:-span]
    bends = sums[2 * span :] - 2 * sums[span:-span] + sums[: -2 * span]
    squares = running_sum(bends**2 / (6 * span))
    stop = np.maximum(np.arange(len(angle) + 1) - (3 * span - 1), 0)
    start = (NOISE_SKIP * stop).astype(np.int64)
    observed = squares[stop] - squares[start]
    return np.asarray((observed + PRIOR_BLOCKS * PRIOR_NOISE) / (stop - start + PRIOR_BLOCKS))


def _strictness(angle: Floats, mix: Floats) -> tuple[Floats, Floats]:
    """Each labeler's offset and its covariance, before any and after each of REFRESH blocks.

    Offsets come from how the score moves when the labelers change between neighbouring
    blocks. The model hardly changes in that time, so learning is not mistaken for leniency.
    """
    labelers = mix.shape[1]
    stops = np.concatenate([[1], REFRESH[len(angle) >= REFRESH]]) - 1
    if labelers == 1:
        return np.zeros((len(stops), 1)), np.zeros((len(stops), 1, 1))
    # A ridge regression of the steps in score on the steps in mix, from running sums.
    steps = np.diff(np.column_stack([mix, angle])[: stops[-1] + 1], axis=0)
    products = np.add.reduceat(steps[:, :, None] * steps[:, None, :], stops[:-1], axis=0)
    sums = running_sum(products)
    noise = (sums[:, -1:, -1:] + 2 * PRIOR_BLOCKS * PRIOR_NOISE) / (
        stops[:, None, None] + PRIOR_BLOCKS
    )
    precision = sums[:, :-1, :-1] / noise + np.eye(labelers) / LABELER_SPREAD**2
    covariance = np.linalg.inv(precision).astype(np.float64)
    return (covariance @ (sums[:, :-1, -1:] / noise))[:, :, 0], covariance
