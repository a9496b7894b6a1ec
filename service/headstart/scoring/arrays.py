"""Array types and helpers that the scoring and the analysis share."""

import struct
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Table = NDArray[Any]  # a structured array: one record a row
Key = TypeVar("Key", bound=Hashable)


def floats(values: list[Any]) -> Floats:
    """Converts numbers to an array, in which None becomes NaN."""
    try:
        # Three times as quick as NumPy's own conversion, for which None is left.
        return np.frombuffer(bytearray(struct.pack(f"{len(values)}d", *values)))
    except struct.error:
        return np.fromiter(values, np.float64, len(values))


def coded(values: list[Key], code_of: Callable[[Key], int]) -> Ints:
    """The code of each value. `code_of` is asked once for each distinct one, in order."""
    if values and values[0] == values[-1] and values.count(values[0]) == len(values):
        return np.full(len(values), code_of(values[0]))
    return np.fromiter(map(_Codes(code_of).__getitem__, values), np.int64, len(values))


class _Codes(dict[Any, int]):
    def __init__(self, code_of: Callable[[Any], int]) -> None:
        self._code_of = code_of

    def __missing__(self, value: Any) -> int:
        return self.setdefault(value, self._code_of(value))


def owners(lengths: Ints | list[int]) -> Ints:
    """For groups laid end to end, the group of each element: [2, 1] gives [0, 0, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def run_starts(values: NDArray[Any]) -> Ints:
    """Where each run of equal values starts: [7, 7, 3] gives [0, 2]."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return np.flatnonzero(new)


def take_rows(matrix: Ints, rows: Ints) -> Ints:
    """Takes rows of a matrix that is stored column by column, into another such."""
    return matrix.T.take(rows, axis=1).T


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
