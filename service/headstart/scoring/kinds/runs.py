"""Regions that are runs of whole numbers: a mask's pixels, row after row, or a video's frames."""

from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.kinds.base import CandidatePairs
from headstart.scoring.kinds.geometry import Extents, iou, may_pair


class Runs(NamedTuple):
    """Sorted runs that do not overlap. An end is the first number past its run."""

    starts: Ints
    ends: Ints

    @classmethod
    def merged(cls, starts: Ints, ends: Ints) -> "Runs":
        """Merges runs that may come in any order, overlap or be empty."""
        order = np.flatnonzero(ends > starts)
        order = order[np.argsort(starts[order], kind="stable")]
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        gaps = np.flatnonzero(starts[1:] > ends[:-1])
        return cls(np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:]))

    @property
    def length(self) -> int:
        return int((self.ends - self.starts).sum())

    def covered(self, places: Ints) -> Ints:
        """How much of the runs lies before each place."""
        whole = np.searchsorted(self.ends, places, "right")
        before = np.append(0, (self.ends - self.starts).cumsum())
        next_start = np.append(self.starts, np.iinfo(np.int64).max // 2)[whole]
        covered: Ints = before[whole] + (places - next_start).clip(0)
        return covered


class RunShapes(NamedTuple):
    extents: Extents
    length: Floats
    runs: list[Runs]

    @classmethod
    def of(cls, extents: Extents, runs: list[Runs]) -> "RunShapes":
        return cls(extents, np.array([one.length for one in runs], np.float64), runs)


def run_overlaps(a: RunShapes, b: RunShapes) -> CandidatePairs:
    i, j, _ = may_pair(a.extents, a.length, b.extents, b.length)
    shared = np.zeros(len(i))
    for pair in range(len(i)):
        before = a.runs[i[pair]].covered(np.array(b.runs[j[pair]]))
        shared[pair] = (before[1] - before[0]).sum()
    both_empty = a.length[i] + b.length[j] == 0
    return CandidatePairs(i, j, np.where(both_empty, 1, iou(shared, a.length[i], b.length[j])))
