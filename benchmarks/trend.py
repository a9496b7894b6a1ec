"""The product's trend detector, in the shape that trend_bench.py calls."""

from math import nan

from numpy.typing import NDArray

from headstart.analysis.trend import SessionScores, assess


def detect(*columns: NDArray) -> str:
    return assess(SessionScores(*columns))[0].state


def forecast(*columns: NDArray) -> tuple[float, float, float]:
    ahead = assess(SessionScores(*columns))[0].forecast
    return (ahead.gain, ahead.low, ahead.high) if ahead else (nan, nan, nan)
