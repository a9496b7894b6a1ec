"""Finds the few pairs worth measuring, without trying every pair."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.scoring import limits
from headstart.scoring.arrays import Floats, Ints, ranges
from headstart.scoring.kinds.base import CandidatePairs
from headstart.scoring.thresholds import LOWEST_IOU, TOLERANCE

_PAIRS_AT_ONCE = 1 << 15  # their arrays then fit the processor's cache


class Extents(NamedTuple):
    """The upright rectangle around each shape."""

    group: Ints
    left: Floats
    top: Floats
    right: Floats
    bottom: Floats

    @classmethod
    def along(cls, group: Ints, start: Floats, end: Floats) -> "Extents":
        """Intervals, as rectangles of height 1."""
        return cls(group, start, np.zeros(len(group)), end, np.ones(len(group)))


def may_pair(a: Extents, area_a: Floats, b: Extents, area_b: Floats) -> CandidatePairs:
    """Finds the pairs that may overlap enough, each with an upper bound of its IoU.

    The bound is exact for shapes that fill their extents.
    Two shapes with no area get 1 if their extents are the same.
    """

    def bounded(i: Ints, j: Ints) -> CandidatePairs:
        width = np.minimum(a.right[i], b.right[j]) - np.maximum(a.left[i], b.left[j])
        height = np.minimum(a.bottom[i], b.bottom[j]) - np.maximum(a.top[i], b.top[j])
        first, second = area_a[i], area_b[j]
        overlap = iou(np.minimum(width * height, np.minimum(first, second)), first, second)
        flat = np.flatnonzero(first + second == 0)
        if len(flat):
            apart = [np.abs(p[i[flat]] - q[j[flat]]) for p, q in zip(a[1:], b[1:], strict=True)]
            overlap[flat] = np.max(apart, axis=0) < 1e-6
        return CandidatePairs(i, j, overlap)

    return collect((bounded(i, j) for i, j in touching(a, b)), LOWEST_IOU)


def collect(batches: Iterable[CandidatePairs], lowest: float) -> CandidatePairs:
    """The pairs that overlap by `lowest` or more. Gives up as soon as they are too many."""
    found, count = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))], 0
    for i, j, overlap in batches:
        close = np.flatnonzero(overlap >= lowest - TOLERANCE)
        count += len(close)
        limits.check(count, limits.MOST_PAIRS, "pairs of overlapping regions")
        found.append((i[close], j[close], overlap[close]))
    return CandidatePairs(*map(np.concatenate, zip(*found, strict=True)))


def touching(a: Extents, b: Extents) -> Iterator[tuple[Ints, Ints]]:
    """Yields the index pairs of one group whose extents touch or overlap, some thousands at a time.

    This is a sweep along x: of two extents that meet, one has its left edge inside the other.
    """
    sorted_a, sorted_b = _Sorted.of(a), _Sorted.of(b)
    yield from _starting_inside(sorted_a, sorted_b, strictly=False)
    yield from ((i, j) for j, i in _starting_inside(sorted_b, sorted_a, strictly=True))


class _Sorted(NamedTuple):
    """Extents sorted by group, and within it from left to right."""

    order: Ints  # the index that each had before
    left: NDArray[Any]  # as `_sort_key`
    right: NDArray[Any]
    top: Floats
    bottom: Floats

    @classmethod
    def of(cls, extents: Extents) -> "_Sorted":
        # NumPy's stable sort is a radix sort for integers of up to 16 bits, so two passes with a
        # small type are several times as fast as `lexsort`.
        small_group = extents.group.astype(np.min_scalar_type(extents.group.max(initial=0)))
        by_left = np.argsort(extents.left)
        order = by_left[np.argsort(small_group[by_left], kind="stable")]
        group, left, top, right, bottom = Extents._make(column[order] for column in extents)
        return cls(order, _sort_key(group, left), _sort_key(group, right), top, bottom)


def _sort_key(group: Ints, x: Floats) -> NDArray[Any]:
    """Packs (group, x) into one number to search for: complex numbers compare as such pairs."""
    return group + 1j * x


def _starting_inside(a: _Sorted, b: _Sorted, *, strictly: bool) -> Iterator[tuple[Ints, Ints]]:
    """Yields the pairs in which `b`'s left edge is within `a`'s width, and that meet along y."""
    first = np.searchsorted(b.left, a.left, "right" if strictly else "left")
    count = np.searchsorted(b.left, a.right, "right") - first
    for part in parts(count):
        i, j = np.repeat(part, count[part]), ranges(first[part], count[part])
        meet = np.flatnonzero((a.top[i] <= b.bottom[j]) & (b.top[j] <= a.bottom[i]))
        yield a.order[i[meet]], b.order[j[meet]]


def parts(work: Ints) -> list[Ints]:
    """Splits the indices into parts, each with about as much work as fits the cache."""
    cuts = np.flatnonzero(np.diff(work.cumsum() // _PAIRS_AT_ONCE)) + 1
    return np.split(np.arange(len(work)), cuts)


def iou(intersection: Floats, area_a: Floats, area_b: Floats) -> Floats:
    union = area_a + area_b - intersection
    result: Floats = np.divide(intersection, union, out=np.zeros_like(union), where=union > 0)
    return result


def rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    """A rectangle's corners, as an outline."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)
