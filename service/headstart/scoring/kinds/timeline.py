"""Ranges on a video's timeline. Both the first and the last frame belong to a range."""

import numpy as np
from msgspec import Struct

from headstart.errors import Unreadable
from headstart.scoring.arrays import Floats
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.geometry import Extents
from headstart.scoring.kinds.runs import Runs, RunShapes, run_overlaps

_BROKEN = "a timeline range needs a number for start and for end"


class Range(Struct, frozen=True, gc=False):
    start: float | None = None
    end: float | None = None


class TimelineRange(Kind[RunShapes]):
    code = 6
    name = "timeline_range"
    plural = "ranges"
    types = ("timelinelabels",)
    fields = {"ranges": tuple[Range, ...]}

    def fits(self, value: Value) -> bool:
        return value.ranges is not None

    def read(self, regions: Regions) -> RunShapes:
        runs = [_frames(result.value) for result in regions.results]
        first = np.array([one.starts[0] for one in runs], np.float64)
        last = np.array([one.ends[-1] for one in runs], np.float64)
        return RunShapes.of(Extents.along(regions.group, first, last), runs)

    def areas(self, shapes: RunShapes) -> Floats:
        return np.zeros(len(shapes.runs))

    def overlaps(self, predicted: RunShapes, final: RunShapes) -> CandidatePairs:
        return run_overlaps(predicted, final)

    def boundary_frames(self, value: Value) -> list[float]:
        return [frame or 0 for one in value.ranges or () for frame in (one.start, one.end)]

    def stretches(self, shapes: RunShapes) -> list[Floats]:
        return [np.array(runs, np.float64).T for runs in shapes.runs]


def _frames(value: Value) -> Runs:
    if not value.ranges:
        raise Unreadable(_BROKEN)
    given = np.array([(one.start, one.end) for one in value.ranges], np.float64)
    frames = checked(given, _BROKEN).round().astype(np.int64)
    return Runs.merged(frames.min(axis=1), frames.max(axis=1) + 1)
