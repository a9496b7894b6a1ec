"""Cuts a session into blocks of images, and sums up each block."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.sorting import distinct
from headstart.scoring.arrays import Bools, Floats, Ints, owners, ranges, run_starts

BLOCK = 50  # images
FINE_BLOCKS = 60  # older ones are merged, so that a million images make under 200 blocks
GROWTH = 1.08  # each merged block ends this much further into the session than the last
FEWEST_MEMBERS, MOST_MEMBERS = 12, 200  # sparser blocks are merged, and larger ones sampled
NEARBY = 4  # the blocks that are pooled for a local figure
MOST_LABELERS = 30  # the others are taken as one
STRICTNESS = 0.05  # the prior standard deviation of a labeler's effect on the score
RUNS_Z = 2.5  # standard errors of autocorrelation from which images come in runs


class Members(NamedTuple):
    """The images that stand for the blocks. A position counts all of the session's images."""

    position: Ints
    block: Ints
    ends: Ints  # the position after each block
    complete: int  # the number of blocks, less a last one that is still filling

    def sum(self, values: Floats) -> Floats:
        """Adds up the members' values in each block."""
        return np.bincount(self.block, values, len(self.ends)).astype(np.float64)


class Blocks(NamedTuple):
    """One entry for each block."""

    start: Ints
    end: Ints
    score: Floats  # had the recent mix of labelers labeled it
    outcomes: Floats
    image_variance: Floats  # of one image's score
    members: Floats
    labeler_error: Floats  # E, such that E @ E.T is the covariance left by unknown strictness
    in_runs: Bools  # up to here neighbouring images are alike, as the frames of a clip are
    trained_on: Floats  # the mean position at which its images' versions first appeared
    version: Ints  # the position at which its last image's version did

    def since(self, first: int) -> "Blocks":
        return Blocks._make(column[first:] for column in self)

    def trailing_score(self, blocks: int) -> Floats:
        return trailing(self.score * self.outcomes, blocks) / trailing(self.outcomes, blocks)


def cut_blocks(scored: Ints, versions: Ints, images: int) -> Members:
    """Groups the `scored` positions, which must not be empty. Versions start at `versions`."""
    count = images // BLOCK
    merged = np.round(GROWTH ** np.arange(-10, np.log(count + 1) / np.log(GROWTH)))
    fine = np.arange(max(count - FINE_BLOCKS, 0), count + 2)
    ends = BLOCK * distinct(merged[merged < count].astype(np.int64), fine)
    # Blocks keep step with the versions, so that a new one is judged on its own images.
    ends -= (ends - versions[np.searchsorted(versions, ends, "right") - 1]) % BLOCK
    if not ends[-2] + BLOCK <= ends[-1] <= images:
        ends = ends[:-1]
    ends = ends[run_starts(np.searchsorted(scored, ends) // FEWEST_MEMBERS)][1:]
    complete = len(ends)
    if scored[-1] >= ends.max(initial=0):
        ends = np.append(ends, images)

    stops = np.searchsorted(scored, ends)
    sizes = np.diff(stops, prepend=0)
    taken = np.minimum(sizes, MOST_MEMBERS)
    block = owners(taken)
    # One at random from each of equal stretches: a fixed stride could fall in step with the data.
    jitter = np.random.default_rng(0).random(len(block)) if (sizes > taken).any() else 0
    stretch = ranges(np.zeros_like(taken), taken) + jitter
    chosen = (stops - sizes)[block] + (stretch * (sizes / taken)[block]).astype(np.int64)
    return Members(scored[chosen], block, ends, complete)


def sum_blocks(
    members: Members, credit: Floats, total: Floats, labeler: Ints, version: Ints
) -> Blocks:
    """Sums up each block. The arrays have one entry for each member."""
    block, count = members.block, members.sum(np.ones(len(total)))
    outcomes, earned = members.sum(total), members.sum(credit)
    # A quarter, the most that an outcome varies, keeps a block with no mistake from being certain.
    squares = members.sum((credit - (earned / outcomes)[block] * total) ** 2) + 0.25
    nearby = trailing(outcomes, NEARBY)
    residuals = (
        credit - (trailing(earned, NEARBY) / nearby)[block] * total,
        total - (nearby / trailing(count, NEARBY))[block],
    )
    effect, error = _labeler_effects(members, credit, total, labeler, squares.sum() / total.sum())
    return Blocks(
        start=np.append(0, members.ends[:-1]),
        end=members.ends,
        score=earned / outcomes - effect,
        outcomes=outcomes,
        image_variance=trailing(squares, NEARBY) / nearby * count / outcomes,
        members=count,
        labeler_error=error,
        in_runs=np.any([_autocorrelated(members, r, count.cumsum()) for r in residuals], axis=0),
        trained_on=members.sum(total * version) / outcomes,
        version=np.maximum.reduceat(version, run_starts(block)),
    )


def _autocorrelated(members: Members, residual: Floats, count: Floats) -> Bools:
    products, squares = (members.sum(residual * np.roll(residual, lag)).cumsum() for lag in (1, 0))
    correlated: Bools = products * np.sqrt(count) > RUNS_Z * squares
    return correlated


def _labeler_effects(
    members: Members, credit: Floats, total: Floats, labeler: Ints, variance: float
) -> tuple[Floats, Floats]:
    """Estimates what each block's labelers added to its score, and the error of that.

    A ridge regression compares labelers within each two neighbouring blocks. The model hardly
    changes in that time, so learning is not taken for leniency.
    """
    _, which, images = np.unique(labeler, return_inverse=True, return_counts=True)
    column = np.minimum(np.argsort(-images, kind="stable").argsort(), MOST_LABELERS)[which]
    work, earned = np.zeros((2, len(members.ends), column.max() + 1))
    np.add.at(work, (members.block, column), total)
    np.add.at(earned, (members.block, column), credit)
    team = work[-FINE_BLOCKS // 4 :].sum(axis=0)
    mix = work / work.sum(axis=1, keepdims=True) - team / team.sum()

    work, earned = trailing(work, 2), trailing(earned, 2)
    variance *= 2  # each block is now counted twice
    share = work / work.sum(axis=1, keepdims=True)
    information = (np.diag(work.sum(axis=0)) - share.T @ work) / variance
    excess = (earned - share * earned.sum(axis=1, keepdims=True)).sum(axis=0) / variance
    covariance = np.linalg.inv(information + np.eye(len(team)) / STRICTNESS**2)
    return mix @ covariance @ excess, mix @ np.linalg.cholesky(covariance)


def trailing(values: Floats, width: int) -> Floats:
    """Adds each row to the `width - 1` before it."""
    sums = values.cumsum(axis=0)
    sums[width:] = sums[width:] - sums[:-width]
    return sums


def latch(begins: Bools, ends: Bools) -> Bools:
    """Marks the blocks from each one that begins a state until the next one that ends it."""
    index = np.arange(len(begins))
    began, ended = (np.maximum.accumulate(np.where(m, index, -1)) for m in (begins, ends))
    marked: Bools = began > ended
    return marked
