"""The product's trend detector, in the shape that trend_bench.py calls."""

from math import nan

from numpy.typing import ArrayLike

from headstart.analysis.trend import assess


def detect(credit: ArrayLike, total: ArrayLike, iteration: ArrayLike, labeler: ArrayLike) -> str:
    return assess(credit, total, iteration, labeler).state


def forecast(
    credit: ArrayLike, total: ArrayLike, iteration: ArrayLike, labeler: ArrayLike
) -> tuple[float, float, float]:
    ahead = assess(credit, total, iteration, labeler).forecast
    return (ahead.gain, ahead.low, ahead.high) if ahead else (nan, nan, nan)
