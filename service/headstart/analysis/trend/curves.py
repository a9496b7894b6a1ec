"""Fits learning curves: score = base + rise * power law(images trained on) + noise.

Every power law is fitted under every kind of noise, and the fits are averaged by their Bayesian
evidence. Running sums give the fit as it stood after each block, all at once.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from headstart.analysis.trend.blocks import BLOCK, Blocks
from headstart.scoring.arrays import Floats, Ints

# An offset is the images' worth of training that the model began with.
_POWER_LAWS = product((0.01, 0.25, 0.5, 0.75, 1), (25, 100, 300, 1000, 10_000))
_SOON_FLAT, _STRAIGHT = (4, 1000), (1, 1e7)
EXPONENT, OFFSET = np.array([*_POWER_LAWS, _SOON_FLAT, _STRAIGHT]).T
RISE = 0.4  # the prior standard deviation of the rise over the whole session

# Slow noise, as clips of similar frames make: its variance against an image's own, the images
# that it lasts, and its prior weight.
DRIFT_SHARE, DRIFT_IMAGES, DRIFT_PRIOR = np.array(
    [(0, 1, 1), (0.15, 15, 0.3), (0.6, 15, 0.3), (0.1, 250, 0.1), (0.4, 250, 0.1), (1.5, 250, 0.1)]
).T[..., None]
# No real curve is exactly a power law. These are standard deviations about it:
LUCK = 0.01  # of one version
FIRST_IMAGES = 0.15  # of the first block, fading over the next few
MISFIT = 0.28  # of a gain, as a share of the level's


class Normal(NamedTuple):
    mean: Floats
    variance: Floats

    @property
    def error(self) -> Floats:
        return np.sqrt(self.variance)


class Fit:
    """The averaged fit after each block. Arrays in three dimensions are (blocks, noise, curve)."""

    def __init__(self, blocks: Blocks) -> None:
        self._trained_on = blocks.version - blocks.trained_on[0]
        self._now = _curves(self._trained_on)
        self.noise = _covariances(blocks)

        # Generalized least squares. A Cholesky factor is triangular, so each whitened block
        # depends on earlier blocks only.
        factor = np.linalg.cholesky(self.noise)
        curves = _curves(blocks.trained_on - blocks.trained_on[0])[:, 0]
        columns = np.column_stack([np.ones(len(curves)), blocks.score, curves])
        one, y, x = np.split(np.linalg.solve(factor, columns[None]).swapaxes(0, 1), [1, 2], axis=2)
        count = (one * one).cumsum(axis=0)
        mean_x, mean_y = (one * x).cumsum(axis=0) / count, (one * y).cumsum(axis=0) / count
        prior = (_curves(self._trained_on + 10 * BLOCK) / RISE) ** 2  # as a precision
        xx = (x * x).cumsum(axis=0) - count * mean_x * mean_x + prior
        xy = (x * y).cumsum(axis=0) - count * mean_x * mean_y
        yy = (y * y).cumsum(axis=0) - count * mean_y * mean_y
        self._rise = Normal(xy / xx, 1 / xx)

        evidence = -(yy - xy * xy / xx + np.log(count * xx / prior)) / 2
        evidence -= np.log(factor.diagonal(axis1=1, axis2=2)).T.cumsum(axis=0)[..., None]
        weight = DRIFT_PRIOR * np.exp(evidence - evidence.max(axis=(1, 2), keepdims=True))
        self.weight: Floats = weight / weight.sum(axis=(1, 2), keepdims=True)

        lever = self._now - mean_x
        self.level = self._average(mean_y + self._rise.mean * lever, 1 / count + lever**2 / xx)

    def risen(self) -> Normal:
        """What the score has gained since the first block."""
        return self._average(self._rise.mean * self._now, self._rise.variance * self._now**2)

    def gain(self, images: int) -> Normal:
        """What training on more images will add."""
        return self._average(*self._gains(images))

    def chance_to_gain(self, images: int, gain: Floats | float, at: slice = slice(None)) -> Floats:
        """The chance that more images add over `gain`, as seen after each of the blocks `at`."""
        mean, variance = self._gains(images)
        z = (mean[at] - gain) / np.sqrt(variance[at])
        normal_cdf = (1 + np.tanh(0.7988 * z * (1 + 0.04417 * z * z))) / 2  # within 0.0002
        chance: Floats = (self.weight[at] * normal_cdf).sum(axis=(1, 2))
        return chance

    def gain_quantiles(self, images: int, quantiles: tuple[float, ...]) -> Floats:
        """Quantiles of what more images will add, as seen after the last block."""
        gain = self.gain(images)
        grid = gain.mean[-1] + gain.error[-1] * np.linspace(-4, 4, 81)
        below = 1 - self.chance_to_gain(images, grid[:, None, None], slice(-1, None))
        return np.asarray(np.interp(quantiles, below, grid))

    def _gains(self, images: int) -> Normal:
        ahead = _curves(self._trained_on + images) - self._now
        misfit = MISFIT**2 * self.level.variance[:, None, None]
        return Normal(self._rise.mean * ahead, self._rise.variance * ahead**2 + misfit)

    def _average(self, mean: Floats, variance: Floats) -> Normal:
        overall = (self.weight * mean).sum(axis=(1, 2))
        spread = variance + (mean - overall[:, None, None]) ** 2
        return Normal(overall, (self.weight * spread).sum(axis=(1, 2)))


def _curves(trained_on: Floats | Ints) -> Floats:
    """Each power law at each size of the training set: (sizes, 1, curves). They start at 0."""
    rising: Floats = 1 - (1 + np.maximum(trained_on, 0)[:, None, None] / OFFSET) ** -EXPONENT
    return rising


def _covariances(blocks: Blocks) -> Floats:
    """All that moves the blocks' scores but learning: (noise, blocks, blocks)."""
    size, middle = blocks.end - blocks.start, (blocks.start + blocks.end) / 2
    drift = np.sqrt(blocks.image_variance * DRIFT_SHARE / (1 + size / (2 * DRIFT_IMAGES)))
    correlation = np.exp(-np.abs(middle[:, None] - middle) / DRIFT_IMAGES[..., None])
    early = FIRST_IMAGES / (1 + (blocks.start - blocks.start[0]) / (BLOCK / 2))
    covariance: Floats = drift[:, :, None] * drift[:, None] * correlation + (
        np.diag(blocks.image_variance / blocks.members + early**2)
        + blocks.labeler_error @ blocks.labeler_error.T
        + LUCK**2 * (blocks.version[:, None] == blocks.version)
    )
    return covariance
