"""Spans of text, in characters, and of audio, in seconds. A prediction does not say which."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from headstart.scoring.arrays import Floats, Ints, floats
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.geometry import Extents, may_pair

_LATEST = 1e20  # a time series may count nanoseconds since 1970


class Span(Kind[Extents]):
    code = 5
    name = "span"
    plural = "spans"
    types = ()  # always `labels`
    fields = {"start": float | str, "end": float | str}

    def fits(self, value: Value) -> bool:
        # In HTML and in a dialogue, `start` and `end` name nodes. A time series may have dates.
        in_node = value.start_offset is not None or value.global_offsets is not None
        return not in_node and (type(value.start) is float or self.geometry(value) != (None, None))

    def geometry(self, value: Value) -> Hashable:
        return as_number(value.start), as_number(value.end)

    def read(self, regions: Regions) -> Extents:
        given = [end for r in regions.results for end in (r.value.start, r.value.end)]
        ends = floats([end if type(end) is float else as_number(end) for end in given])
        return _intervals(regions.group, ends.reshape(-1, 2))

    def areas(self, shapes: Extents) -> Floats:
        return np.zeros(len(shapes.group))

    def overlaps(self, predicted: Extents, final: Extents) -> CandidatePairs:
        return _overlaps(predicted, final)

    def stretches(self, shapes: Extents) -> list[Floats]:
        return list(np.column_stack([shapes.left, shapes.right])[:, None])


class PlacedSpan(Kind[Regions]):
    """A span whose ends become numbers only beside the other spans on its data object."""

    @abstractmethod
    def place(self, values: list[Value]) -> list[tuple[float, float]]:
        """Gives a start and an end to each span, predicted or final, of one data object."""

    def read(self, regions: Regions) -> Regions:
        return regions

    def areas(self, shapes: Regions) -> Floats:
        return np.zeros(len(shapes.group))

    def overlaps(self, predicted: Regions, final: Regions) -> CandidatePairs:
        ends = np.split(self._ends(predicted, final), [len(predicted.group)])
        return _overlaps(_intervals(predicted.group, ends[0]), _intervals(final.group, ends[1]))

    def stretches(self, shapes: Regions) -> list[Floats]:
        return list(np.sort(self._ends(shapes))[:, None])

    def _ends(self, *sides: Regions) -> Floats:
        values = [result.value for side in sides for result in side.results]
        rows_of: dict[int, list[int]] = defaultdict(list)
        for row, group in enumerate(np.concatenate([side.group for side in sides]).tolist()):
            rows_of[group].append(row)
        ends = np.zeros((len(values), 2))
        for rows in rows_of.values():
            ends[rows] = self.place([values[row] for row in rows])
        return ends


def _intervals(group: Ints, ends: Floats) -> Extents:
    checked(ends, "a span needs a number for start and for end", _LATEST)
    return Extents.along(group, ends.min(axis=1), ends.max(axis=1))


def _overlaps(a: Extents, b: Extents) -> CandidatePairs:
    return may_pair(a, a.right - a.left, b, b.right - b.left)


def as_number(given: float | str | None) -> float | None:
    try:
        return None if given is None else float(given)
    except ValueError:
        return None
