"""The one interval type, which every figure with an uncertainty builds on."""

import numpy as np
from msgspec import Struct

from headstart.scoring.arrays import Floats


class Interval(Struct):
    """A 95% confidence interval."""

    low: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


class Estimate(Interval):
    """A figure with its interval."""

    value: float


def wilson(share: Floats, size: Floats, z: float = 1.96) -> tuple[Floats, Floats]:
    """The ends of Wilson's interval for each share of a sample. With no sample it is 0 to 1."""
    scale = z * z / np.maximum(size, 1e-9)
    centre = (share + scale / 2) / (1 + scale)
    half_width = np.sqrt(scale * share * (1 - share) + scale**2 / 4) / (1 + scale)
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)
