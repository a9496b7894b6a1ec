"""Draws by hashing, so that every process and every run draws the same."""

import numpy as np
from numpy.typing import NDArray

from headstart.scoring.arrays import Floats, Ints


def chances(tasks: Ints, seed: int) -> Floats:
    """Gives each task id a number from 0 to 1, by SplitMix64."""
    state = _mixed(tasks.astype(np.uint64) + _mixed(np.array([seed % 2**64], np.uint64)))
    return np.asarray((state >> np.uint64(11)) / 2**53)


def _mixed(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    state = state * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(state ^ state >> np.uint64(31))
