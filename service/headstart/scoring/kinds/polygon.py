"""Polygons. Shapely is imported on first use, so that a project of boxes does not wait for it."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.errors import Unreadable
from headstart.scoring import limits
from headstart.scoring.arrays import Floats, Ints, owners
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.edges import Edges, shared_areas
from headstart.scoring.kinds.geometry import Extents, iou, may_pair, touching

_BROKEN = "a polygon needs points, each with a number for x and for y"


class Polygons(NamedTuple):
    """Polygons as arrays, in pixels."""

    extents: Extents
    area: Floats
    drawn: NDArray[Any]  # shapely geometries, with the points as given
    valid: NDArray[Any]  # the same, repaired where they cross themselves


class Polygon(Kind[Polygons]):
    code = 1
    name = "polygon"
    plural = "polygons"
    types = ("polygonlabels", "polygon")
    fields = {"points": tuple[tuple[float | None, ...], ...]}
    on_image = has_area = segmented = True

    def fits(self, value: Value) -> bool:
        return value.points is not None

    def read(self, regions: Regions) -> Polygons:
        given = [result.value.points or () for result in regions.results]
        rings = [ring if len(ring) >= 3 else ring * 3 for ring in given]
        lengths = np.array([len(ring) for ring in rings], np.int64)
        limits.check(lengths.max(initial=0), limits.MOST_POLYGON_POINTS, "points in a polygon")
        points = list(chain.from_iterable(rings))
        if not lengths.all() or set(map(len, points)) - {2}:
            raise Unreadable(_BROKEN)
        percent = np.fromiter(chain.from_iterable(points), np.float64, 2 * len(points))
        scale = np.repeat(regions.size / 100, lengths, axis=0)
        return polygons(regions.group, checked(percent, _BROKEN).reshape(-1, 2) * scale, lengths)

    def areas(self, shapes: Polygons) -> Floats:
        return shapes.area

    def outlines(self, shapes: Polygons) -> list[list[Floats]]:
        import shapely

        return [[shapely.get_coordinates(shape)[:-1]] for shape in shapes.drawn]

    def overlaps(self, predicted: Polygons, final: Polygons) -> CandidatePairs:
        import shapely

        i, j, _ = may_pair(predicted.extents, predicted.area, final.extents, final.area)
        overlap = np.ones(len(i))
        edited = np.flatnonzero(~shapely.equals_exact(predicted.drawn[i], final.drawn[j]))
        a, b = i[edited], j[edited]
        shared = shared_areas(Edges.of(predicted.valid), a, Edges.of(final.valid), b)
        shared = shared.clip(0, np.minimum(predicted.area[a], final.area[b]))  # against rounding
        overlap[edited] = iou(shared, predicted.area[a], final.area[b])
        return CandidatePairs(i, j, overlap)


def polygons(group: Ints, points: Floats, lengths: Ints) -> Polygons:
    """Builds and repairs polygons from the points of all their outlines, end to end."""
    import shapely

    drawn = np.empty(len(lengths), object)
    if len(lengths):
        drawn[:] = shapely.polygons(shapely.linearrings(points, indices=owners(lengths)))
    crossed = np.flatnonzero(~shapely.is_valid(drawn))
    for row in crossed[lengths[crossed] ** 2 > limits.MOST_CROSSINGS]:
        _check_crossings(shapely.get_coordinates(drawn[row]))
    valid = drawn.copy()
    try:
        valid[crossed] = shapely.make_valid(
            drawn[crossed], method="structure", keep_collapsed=False
        )
    except shapely.errors.GEOSException as error:
        raise Unreadable(f"an outline that crosses itself cannot be repaired: {error}") from None
    extents = Extents(group, *shapely.bounds(drawn).T)
    return Polygons(extents, shapely.area(valid), drawn, valid)


def _check_crossings(ring: Floats) -> None:
    """Refuses an outline with too many crossings: a scribble's repair would fill the memory."""
    low, high = np.minimum(ring[:-1], ring[1:]), np.maximum(ring[:-1], ring[1:])
    edges = Extents(np.zeros(len(low), np.int64), *low.T, *high.T)
    twice = work = 0
    for i, j in touching(edges, edges):
        a, b = (ring[i], ring[i + 1]), (ring[j], ring[j + 1])
        twice += int(((_sides(*a, *b) < 0) & (_sides(*b, *a) < 0)).sum())
        work += len(i)
        limits.check(twice / 2, limits.MOST_CROSSINGS, "crossings of a polygon with itself")
        limits.check(work, limits.MOST_EDGE_PAIRS, "pairs of polygon edges to compare")


def _sides(start: Floats, end: Floats, p: Floats, q: Floats) -> Floats:
    """Negative where `p` and `q` lie on different sides of the line."""
    (dx, dy), (px, py), (qx, qy) = (end - start).T, (p - start).T, (q - start).T
    product: Floats = (dx * py - dy * px) * (dx * qy - dy * qx)
    return product
