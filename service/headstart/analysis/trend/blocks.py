"""Cut a session into blocks of images. The end of each block is a checkpoint.

Nothing about a block depends on later images, so a verdict reached at a checkpoint is reached
again, the same, however far the session has grown since.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints, run_starts

BLOCK = 25  # images that have outcomes; the others say nothing about the score
REGION_CORRELATION = 0.3  # regions of one image tend to be right or wrong together
LABELER_COLUMNS = 12  # further labelers share these columns

# A version is overdue after this many images, or this many times the longest of the last few
# versions if that is more: a backend that retrains rarely is still retraining.
OVERDUE_IMAGES = 500
OVERDUE_FACTOR = 3
RECENT_VERSIONS = 3


class Blocks(NamedTuple):
    """One row per block. Positions count all images, with or without outcomes."""

    score: Floats
    mix: Floats  # (blocks, labelers): each labeler's share of the block
    end: Ints  # position after its last image
    trained_at: Floats  # mean position at which its images' model versions first appeared
    version: Ints  # of its last image, numbered from 0
    wait: Floats  # age of that version; 1 means overdue
    shared_from: int  # from this block on, a column of `mix` may stand for several labelers


class Versions(NamedTuple):
    """One row per model version."""

    start: Ints  # position of its first image
    overdue: Ints  # images after which the next version is overdue


def find_versions(iteration: Ints) -> Versions:
    start = run_starts(iteration)
    lengths = np.concatenate([np.zeros(RECENT_VERSIONS, np.int64), np.diff(start)])
    longest = np.maximum.reduce([lengths[i : i + len(start)] for i in range(RECENT_VERSIONS)])
    return Versions(start, np.maximum(OVERDUE_FACTOR * longest, OVERDUE_IMAGES))


def make_blocks(credit: Floats, total: Floats, labeler: Ints, versions: Versions) -> Blocks:
    """Whole blocks only: the newest few images wait for the next checkpoint."""
    scored = np.flatnonzero(total > 0)
    count = len(scored) // BLOCK
    rows = scored[: count * BLOCK].reshape(count, BLOCK)

    # A crowded image says more than a sparse one, but not in proportion.
    regions = total[rows]
    weight = regions / (1 + REGION_CORRELATION * (regions - 1))
    weight /= weight.sum(axis=1, keepdims=True)
    score = np.clip((weight * credit[rows] / regions).sum(axis=1), 0, 1)

    number = _labeler_numbers(labeler[rows.ravel()]).reshape(rows.shape)
    shared = np.flatnonzero(number.max(axis=1) >= LABELER_COLUMNS)
    column = number % LABELER_COLUMNS
    width = int(column.max(initial=0)) + 1
    cell = np.arange(count)[:, None] * width + column
    mix = np.bincount(cell.ravel(), weight.ravel(), count * width).astype(np.float64)

    lengths = np.diff(versions.start, append=len(total))
    version = np.repeat(np.arange(len(lengths)), lengths)[rows]
    trained_at = (weight * versions.start[version]).sum(axis=1)
    end, last = rows[:, -1] + 1, version[:, -1]
    wait = (end - versions.start[last]) / versions.overdue[last]
    shared_from = int(shared.min(initial=count))
    return Blocks(score, mix.reshape(count, width), end, trained_at, last, wait, shared_from)


def running_sum(values: Floats) -> Floats:
    """Sums along the first axis, such that `sums[b] - sums[a]` covers `values[a:b]`."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _labeler_numbers(labeler: Ints) -> Ints:
    """Number labelers as they first appear, so that a newcomer renumbers nobody."""
    starts = run_starts(labeler)
    _, first, which = np.unique(labeler[starts], return_index=True, return_inverse=True)
    return np.repeat(first.argsort().argsort()[which], np.diff(starts, append=len(labeler)))
