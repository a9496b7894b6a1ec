"""How much is left to gain: a Bayesian average over learning curves and kinds of noise.

The score is modelled as `base + rise * curve(images trained on) + labeler + noise`. Each pair
of a curve and a kind of noise is weighted by how well it explains the scores so far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from headstart.analysis.trend.blocks import BLOCK, Blocks
from headstart.scoring.arrays import Floats, Ints

BLOCKS_PER_POINT = 2  # doubles whenever a fit would need more than MAX_POINTS
MIN_POINTS, MAX_POINTS = 6, 96

# The curves. Lengths are in points, so that the same set serves a session of any size.
TIME_CONSTANTS = np.geomspace(2, 30, 8)
POWER_OFFSETS, POWER_EXPONENTS = np.array([1, 1, 6, 6]), np.array([0.4, 1, 0.4, 1])
TAIL_CONSTANTS, TAIL_SLOPES = np.array([2, 2, 4, 4]), np.array([0.01, 0.02, 0.01, 0.02])
RAMP_ENDS = np.geomspace(5, 75, 14)
TAIL_ENDS, ENDING_CONSTANT, ENDING_SLOPE = np.geomspace(15, 75, 7), 4, 0.02
END_SEEN = 0.9  # a sudden end to learning counts only once it lies within this share of the data
FAMILIES = (  # prior weight, number of curves
    (1.0, len(TIME_CONSTANTS)),
    (0.5, len(POWER_OFFSETS)),
    (0.5, 1),
    (0.15, len(TAIL_SLOPES)),
    (0.8, len(RAMP_ENDS)),
    (1.0, len(TAIL_ENDS)),
)
CURVE_PRIORS = np.array([weight / count for weight, count in FAMILIES for _ in range(count)])
RISE = 0.25  # scale of the half-normal prior on the whole rise, up to the end of the horizon

# The noise. Variances are relative to that of a point's own, independent noise.
# Rows: variance of a slow drift, its correlation from one point to the next, prior weight.
DRIFTS = np.array([(0, 0, 1), (3, 0.3, 3), (8, 0.7, 0.02)])
LABELER_VARIANCE = 1.0
VERSION_VARIANCE = 0.3  # the luck of one training run, shared by all its images
EXTREME_VARIANCE = 0.05  # what is left of the noise at a score of 0 or 1, against 0.5
BASE_VARIANCE = 1e6  # as good as unknown
NOISE_FLOOR = 0.004**2  # scores without any noise still prove nothing exactly

GAIN_GRID = np.concatenate([[0], np.geomspace(1e-4, 1, 60)])
DECIMALS = 4  # the grid is no finer


class Fit(NamedTuple):
    """The gain over the horizon, as a mixture of normals cut off at zero, per checkpoint."""

    checkpoint: Ints  # blocks seen
    weight: Floats  # (checkpoints, components), as are the next two
    mean: Floats
    deviation: Floats
    headroom: Floats  # a score cannot pass 1

    def risk(self, gain: float) -> Floats:
        """Probability, at each checkpoint, of gaining more than `gain`."""
        tail = (self.weight * _normal_cdf((self.mean - gain) / self.deviation)).sum(axis=1)
        return np.where(self.headroom > gain, tail, 0)

    def forecast(self) -> tuple[float, float, float]:
        """Expected gain at the last checkpoint, and its 90% interval."""
        gains = np.minimum(GAIN_GRID, self.headroom[-1])
        tail = _normal_cdf((self.mean[-1] - gains[:, None]) / self.deviation[-1]) @ self.weight[-1]
        expected = float(np.diff(gains) @ (tail[1:] + tail[:-1]) / 2)
        low, high = np.interp([0.05, 0.95], 1 - tail, gains)
        low, high = min(float(low), expected), max(float(high), expected)
        return round(expected, DECIMALS), round(low, DECIMALS), round(high, DECIMALS)


def point_sizes(blocks: int) -> list[int]:
    """The blocks per point that a stretch has used in turn while growing to this length."""
    sizes = [BLOCKS_PER_POINT] if blocks >= BLOCKS_PER_POINT * MIN_POINTS else []
    while sizes and blocks >= sizes[-1] * (MAX_POINTS + 2):
        sizes.append(2 * sizes[-1])
    return sizes


def fit_curves(blocks: Blocks, origin: int, size: int, horizon: int) -> Fit:
    """Fit the blocks from `origin` on, at every checkpoint that points of `size` blocks serve."""
    count = min((len(blocks.score) - origin) // size, MAX_POINTS)
    span = slice(origin, origin + count * size)
    seen = np.arange(1, count + 1)
    checkpoint = origin + size * seen
    first = MIN_POINTS - 1 if size == BLOCKS_PER_POINT else MAX_POINTS // 2

    # Time is how much the model had been trained on, not when an image was labeled. So a long
    # stretch on one version is no evidence that learning has stopped.
    trained_at = blocks.trained_at[span].reshape(count, size).mean(axis=1)
    zero = blocks.trained_at[origin]
    now = (blocks.end[checkpoint[first:] - 1] - zero) / (size * BLOCK)
    times = np.concatenate([(trained_at - zero) / (size * BLOCK), now])
    curves = _curves(np.concatenate([times, now + horizon / (size * BLOCK), [0]]))
    past, present, future = curves[:count], curves[count : len(times)], curves[len(times) : -1]
    whole = (future - curves[-1])[:, None]

    score = blocks.score[span].reshape(count, size).mean(axis=1)
    mix = blocks.mix[span].reshape(count, size, -1).mean(axis=1)
    covariance = _covariances(score, mix, blocks.version[checkpoint - 1], size)
    white, log_scale = _whiten(covariance, np.column_stack([past, score - score[0]]))

    # Least squares for every (checkpoint, noise, curve) at once, from running sums.
    x, y = white[:, :, :-1], white[:, :, -1:]
    xx = (x * x).cumsum(axis=0)[first:] + 1e-12
    xy = (x * y).cumsum(axis=0)[first:]
    yy = (y * y).cumsum(axis=0)[first:]
    freedom = seen[first:, None, None] - 2.0
    slope = xy / xx
    noise = np.maximum((yy - slope * xy) / freedom, NOISE_FLOOR)

    # Combine each least-squares slope with the prior on the rise.
    error, prior = noise / xx, (RISE / whole) ** 2
    trust = prior / (prior + error)
    mean, deviation = slope * trust, np.sqrt(error * trust)
    evidence = -0.5 * (freedom * np.log(noise) + slope * mean / prior)
    evidence -= log_scale.cumsum(axis=0)[first:, :, None]
    evidence -= evidence.max(axis=(1, 2), keepdims=True)
    weight = np.exp(np.maximum(evidence, -50)) * np.sqrt(trust / xx) * whole
    weight *= _curve_priors(now)[:, None] * DRIFTS[:, 2:]
    weight /= (weight * _normal_cdf(mean / deviation)).sum(axis=(1, 2), keepdims=True)

    ahead = np.maximum(future - present, 1e-9)[:, None]
    recent = _trailing_mean(score, MIN_POINTS)[first:]
    shape = (len(now), -1)
    return Fit(
        checkpoint[first:],
        weight.reshape(shape),
        (mean * ahead).reshape(shape),
        (deviation * ahead).reshape(shape),
        np.maximum(1 - recent, 0),
    )


def _curves(time: Floats) -> Floats:
    """(times, curves), in the order of FAMILIES. None of them falls."""
    t = np.maximum(time, 0)[:, None]
    families = [
        -np.exp(-t / TIME_CONSTANTS),  # exponential
        -((1 + t / POWER_OFFSETS) ** -POWER_EXPONENTS),  # power law
        t / MAX_POINTS,  # steady
        TAIL_SLOPES * t - np.exp(-t / TAIL_CONSTANTS),  # fast, then slow but steady
        np.minimum(t / RAMP_ENDS, 1),  # steady, then flat
        ENDING_SLOPE * np.minimum(t, TAIL_ENDS) - np.exp(-t / ENDING_CONSTANT),  # fast, slow, flat
    ]
    return np.concatenate(families, axis=1)


def _curve_priors(now: Floats) -> Floats:
    """(checkpoints, curves). An end that the data have not passed would be a mere guess."""
    ends = np.concatenate([RAMP_ENDS, TAIL_ENDS])
    priors = np.tile(CURVE_PRIORS, (len(now), 1))
    priors[:, -len(ends) :] *= now[:, None] * END_SEEN >= ends
    return priors


def _covariances(score: Floats, mix: Floats, version: Ints, size: int) -> Floats:
    """(kinds of noise, points, points): everything that moves the score but learning."""
    steps = np.arange(len(score))
    drift = (DRIFTS[:, :1] * DRIFTS[:, 1:2] ** steps)[:, np.abs(steps[:, None] - steps)]
    shared = LABELER_VARIANCE * mix @ mix.T + VERSION_VARIANCE * (version[:, None] == version)
    # Larger points have less noise of their own, so the rest weighs more against it.
    relative = drift + (np.eye(len(score)) + shared * (size / BLOCKS_PER_POINT))
    level = _trailing_mean(score, 3)
    spread = np.sqrt(4 * level * (1 - level) + EXTREME_VARIANCE)
    return np.asarray(relative * np.outer(spread, spread) + BASE_VARIANCE)


def _trailing_mean(score: Floats, points: int) -> Floats:
    sums = np.convolve(score, np.ones(points))[: len(score)]
    return np.asarray(sums / np.minimum(np.arange(1, len(score) + 1), points))


def _whiten(covariance: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """Make the noise independent: (points, kinds, columns), and each point's log scale.

    A Cholesky factor is triangular, so a whitened point depends on earlier points only. numpy
    has no triangular solver, but factoring the matrix bordered by the columns does that job.
    """
    kinds, count, _ = covariance.shape
    width = count + columns.shape[1]
    bordered = np.zeros((kinds, width, width))
    bordered[:, :count, :count] = covariance
    bordered[:, count:, :count] = columns.T
    bordered[:, :count, count:] = columns
    # Any corner that keeps the matrix positive definite will do. No variance is below the extreme.
    corner = 1 + 2 * (columns**2).sum() / EXTREME_VARIANCE
    bordered[:, count:, count:] = corner * np.eye(width - count)
    factor = np.linalg.cholesky(bordered)
    white = np.ascontiguousarray(factor[:, count:, :count].transpose(2, 0, 1), dtype=np.float64)
    return white, np.log(factor.diagonal(axis1=1, axis2=2)[:, :count].T)


def _normal_cdf(z: Floats) -> Floats:
    """Page's logistic approximation, good to 0.0002."""
    z = np.clip(z, -8, 8)
    return np.asarray(1 / (1 + np.exp(z * (-1.5976 - 0.070566 * z * z))))
