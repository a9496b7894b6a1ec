"""The area that two polygons share, from their edges alone.

A polygon is the sum of the strips under its edges: added where an edge runs one way, taken away
where it runs back. So the shared area is a sum over the pairs of edges that lie above one
another. That is exact, needs no special case for edges that touch, and builds no new shape.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.scoring import limits
from headstart.scoring.arrays import Floats, Ints, owners, ranges
from headstart.scoring.kinds.geometry import Extents, parts, touching


class Edges(NamedTuple):
    """The edges of many polygons, end to end. Upright ones have no strip, and are left out."""

    numbers: Floats  # (5, n): left x, right x, y at the left, slope, direction
    first: Ints  # for each polygon
    counts: Ints

    @classmethod
    def of(cls, valid: NDArray[Any]) -> "Edges":
        import shapely

        pieces, polygon = shapely.get_parts(shapely.orient_polygons(valid), return_index=True)
        rings, piece = shapely.get_rings(pieces, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        x, y = points.T
        start = np.flatnonzero((np.diff(ring) == 0) & (np.abs(np.diff(x)) > 1e-100))
        dx, dy = x[start + 1] - x[start], y[start + 1] - y[start]
        left, right = start + (dx < 0), start + (dx > 0)
        count = np.bincount(polygon[piece[ring[start]]], minlength=len(valid))
        numbers = np.array([x[left], x[right], y[left], dy / dx, np.sign(dx)])
        return cls(numbers, count.cumsum() - count, count)

    def select(self, polygons: Ints) -> tuple[Extents, Floats]:
        """The edges of these polygons, in a group for each."""
        count = self.counts[polygons]
        numbers = self.numbers.take(ranges(self.first[polygons], count), axis=1)
        return Extents.along(owners(count), numbers[0], numbers[1]), numbers


def shared_areas(a: Edges, i: Ints, b: Edges, j: Ints) -> Floats:
    """The area that polygon `i[n]` of `a` shares with polygon `j[n]` of `b`."""
    shared, work = np.zeros(len(i)), 0
    for pairs in parts(a.counts[i] + b.counts[j]):
        (along_a, edges_a), (along_b, edges_b) = a.select(i[pairs]), b.select(j[pairs])
        for e, f in touching(along_a, along_b):
            work += len(e)
            limits.check(work, limits.MOST_EDGE_PAIRS, "pairs of polygon edges to compare")
            strips = _between(edges_a.take(e, axis=1), edges_b.take(f, axis=1))
            shared[pairs] += np.bincount(along_a.group[e], strips, len(pairs))
    return shared


def _between(a: Floats, b: Floats) -> Floats:
    """Each pair's part of the shared area.

    The strip under both edges reaches up to their mean less half their distance. Around a closed
    outline the means cancel, which leaves the area between the two edges, halved and signed.
    """
    left_a, right_a, y_a, slope_a, direction_a = a
    left_b, right_b, y_b, slope_b, direction_b = b
    left = np.maximum(left_a, left_b)
    width = np.minimum(right_a, right_b) - left
    gap = (y_a + slope_a * (left - left_a)) - (y_b + slope_b * (left - left_b))
    last_gap = gap + (slope_a - slope_b) * width
    both = np.abs(gap) + np.abs(last_gap)
    # A trapezium, or two triangles where the edges cross.
    crossing = np.minimum(gap * last_gap, 0)
    mean_gap = both / 2 + np.divide(crossing, both, out=np.zeros_like(both), where=crossing < 0)
    strips: Floats = direction_a * direction_b * width * mean_gap / -2
    return strips
