"""Tells a fixed model from one that is retrained, also under one name."""

from typing import NamedTuple

import numpy as np

from headstart.analysis.trend.blocks import NEARBY, Blocks
from headstart.analysis.trend.curves import Fit
from headstart.analysis.trend.shifts import BAR, MARGIN
from headstart.scoring.arrays import Bools, Ints

FIXED_IMAGES = 300  # on one version, from which the model counts as fixed
# A backend that retrains rarely is still retraining, so a version must also have lasted this many
# times as long as any of the few before it.
FIXED_FACTOR, EARLIER_VERSIONS = 3, 3


class Retraining(NamedTuple):
    blocks: Blocks  # if the newest version learns, each of its blocks is a version
    fixed: Bools  # for each block
    learns_unnamed: bool


def find_retraining(blocks: Blocks, complete: int, versions: Ints) -> Retraining:
    """`versions` are the positions at which each version first appears."""
    earlier = np.searchsorted(versions, blocks.version)[:, None] - np.arange(EARLIER_VERSIONS + 1)
    longest = -np.diff(versions[np.maximum(earlier, 0)]).min(axis=1)
    fixed = blocks.end - blocks.version >= np.maximum(FIXED_IMAGES, FIXED_FACTOR * longest)

    first = int(np.searchsorted(blocks.start, versions[-1]))
    if complete - first < NEARBY:
        return Retraining(blocks, fixed, False)
    own = np.arange(len(fixed)) >= first
    middle = (blocks.start + blocks.end) // 2
    learning = blocks._replace(
        trained_on=np.where(own, middle, blocks.trained_on),
        version=np.where(own, middle, blocks.version),
    )
    risen = Fit(learning.since(first)).risen()
    clear = np.flatnonzero((risen.mean - BAR * risen.error > MARGIN)[: complete - first])
    if not len(clear):
        return Retraining(blocks, fixed, False)
    fixed[first + clear[0] :] = False
    return Retraining(learning, fixed, True)
