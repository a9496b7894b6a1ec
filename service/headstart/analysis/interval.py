"""The one interval type, which every figure with an uncertainty builds on."""

from msgspec import Struct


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
