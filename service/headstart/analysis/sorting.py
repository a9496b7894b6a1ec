"""What NumPy has too, without its import of `numpy.ma`: a twentieth of a small file's time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.scoring.arrays import Floats, run_starts


def distinct(*parts: Any) -> NDArray[Any]:
    """Gives the values of all the parts, sorted, each once."""
    values = np.sort(np.concatenate(parts))
    return values[run_starts(values)]


def median(values: Floats) -> float:
    """`values` must be neither empty nor NaN."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)
