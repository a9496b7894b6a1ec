"""Spans of text, in characters, and of audio, in seconds. A prediction does not say which."""

from collections.abc import Hashable

import numpy as np

from headstart.scoring.arrays import Floats
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.geometry import Extents, may_pair

_LATEST = 1e20  # a time series may count nanoseconds since 1970


class Span(Kind[Extents]):
    code = 5
    name = "span"
    plural = "spans"
    types = ()  # always `labels`
    fields = {"start": float | str, "end": float | str, "start_offset": float}

    def fits(self, value: Value) -> bool:
        # In HTML and in paragraphs, `start` and `end` name elements and not places.
        return value.start_offset is None and (value.start, value.end) != (None, None)

    def geometry(self, value: Value) -> Hashable:
        return _number(value.start), _number(value.end)

    def read(self, regions: Regions) -> Extents:
        given = [self.geometry(result.value) for result in regions.results]
        ends = np.array(given, np.float64).reshape(-1, 2)
        checked(ends, "a span needs a number for start and for end", _LATEST)
        return Extents.along(regions.group, ends.min(axis=1), ends.max(axis=1))

    def areas(self, shapes: Extents) -> Floats:
        return np.zeros(len(shapes.group))

    def overlaps(self, predicted: Extents, final: Extents) -> CandidatePairs:
        return may_pair(
            predicted, predicted.right - predicted.left, final, final.right - final.left
        )

    def stretches(self, shapes: Extents) -> list[Floats]:
        return list(np.column_stack([shapes.left, shapes.right])[:, None])


def _number(given: float | str | None) -> float | None:
    try:
        return None if given is None else float(given)
    except ValueError:
        return None
