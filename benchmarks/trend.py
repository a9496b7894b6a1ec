"""The trend as plain functions of a session's columns, and its cost as the session grows."""

import time
from math import nan

import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import show
from headstart.analysis.trend import SessionScores, assess


def detect(*columns: NDArray) -> str:
    return assess(SessionScores(*columns))[0].state


def forecast(*columns: NDArray) -> tuple[float, float, float]:
    ahead = assess(SessionScores(*columns))[0].forecast
    return (ahead.gain, ahead.low, ahead.high) if ahead else (nan, nan, nan)


def main() -> None:
    rng = np.random.default_rng(0)
    for images in (4000, 100_000, 1_000_000):
        position = np.arange(images)
        credit = rng.binomial(8, 0.9 - 0.7 * (1 + position / 100) ** -0.5).astype(float)
        columns = credit, np.full(images, 8.0), position // 50, rng.integers(5, size=images)
        began = time.process_time()
        for _ in range(10):
            detect(*columns)
        show(f"the trend of {images:,} images, CPU time", 100 * (time.process_time() - began), "ms")


if __name__ == "__main__":
    main()
