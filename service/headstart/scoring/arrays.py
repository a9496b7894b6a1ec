"""Array types and helpers that the scoring and the analysis share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Table = NDArray[Any]  # a structured array: one record a row


def floats(values: list[Any]) -> Floats:
    """None becomes NaN."""
    return np.fromiter(values, np.float64, len(values))


def owners(lengths: Ints | list[int]) -> Ints:
    """For groups laid end to end, the group of each element: [2, 1] gives [0, 0, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every `range(start, start + length)`, end to end."""
    shifts: Ints = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.arange(len(shifts)) + shifts


def table(dtype: np.dtype[Any], rows: int, **columns: Any) -> Table:
    """A table with the given columns; the others are zero."""
    result = np.zeros(rows, dtype)
    for name, column in columns.items():
        result[name] = column
    return result
