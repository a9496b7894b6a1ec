"""Finds the few pairs worth measuring, without trying every pair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints, ranges

_PAIRS_AT_ONCE = 1 << 17


class Extents(NamedTuple):
    """The upright rectangle around each shape."""

    group: Ints
    left: Floats
    top: Floats
    right: Floats
    bottom: Floats


def touching(a: Extents, b: Extents) -> tuple[Ints, Ints]:
    """Index pairs of the same group whose extents touch or overlap."""
    # Of two extents that meet along x, one starts inside the other.
    found = [*_starting_inside(a, b, strictly=False)]
    found += [(i, j) for j, i in _starting_inside(b, a, strictly=True)]
    i, j = zip(*found, strict=True)
    return np.concatenate(i), np.concatenate(j)


def _starting_inside(a: Extents, b: Extents, *, strictly: bool) -> Iterator[tuple[Ints, Ints]]:
    # Complex numbers sort by their real part first: by group, then by position.
    starts = b.group + 1j * b.left
    order = np.argsort(starts)
    starts, top, bottom = starts[order], b.top[order], b.bottom[order]
    first = np.searchsorted(starts, a.group + 1j * a.left, "right" if strictly else "left")
    count = np.searchsorted(starts, a.group + 1j * a.right, "right") - first
    cuts = np.flatnonzero(np.diff(count.cumsum() // _PAIRS_AT_ONCE)) + 1
    for part in np.split(np.arange(len(count)), cuts):
        i, j = np.repeat(part, count[part]), ranges(first[part], count[part])
        meet = np.flatnonzero((a.top[i] <= bottom[j]) & (top[j] <= a.bottom[i]))
        yield i[meet], order[j[meet]]


def iou(intersection: Floats, area_a: Floats, area_b: Floats) -> Floats:
    union = area_a + area_b - intersection
    result: Floats = np.divide(intersection, union, out=np.zeros_like(union), where=union > 0)
    return result
