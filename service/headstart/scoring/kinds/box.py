"""Boxes, upright or rotated."""

import struct
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from headstart.errors import Unreadable
from headstart.scoring.arrays import Floats
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.geometry import Extents, iou, may_pair

_BROKEN = "a box needs a number for each of x, y, width and height"
_pack = struct.Struct("5d").pack  # the quickest way from Python's numbers into an array
_CLIPPED_AT_ONCE = 1 << 12


class Boxes(NamedTuple):
    """Boxes as arrays, in pixels."""

    extents: Extents
    area: Floats
    numbers: Floats  # (5, n): x, y, width, height, radians


class Box(Kind[Boxes]):
    code = 0
    name = "box"
    plural = "boxes"
    types = ("rectanglelabels", "rectangle")
    fields = dict.fromkeys(("x", "y", "width", "height", "rotation"), float)
    on_image = has_area = True

    def fits(self, value: Value) -> bool:
        return value.height is not None

    def geometry(self, value: Value) -> Hashable:
        return value.x, value.y, value.width, value.height, value.rotation or 0

    def read(self, regions: Regions) -> Boxes:
        values = [result.value for result in regions.results]
        try:
            packed = [_pack(v.x, v.y, v.width, v.height, v.rotation or 0.0) for v in values]
        except struct.error:
            raise Unreadable(_BROKEN) from None
        numbers = checked(np.frombuffer(b"".join(packed)).reshape(-1, 5).T.copy(), _BROKEN)
        numbers[:4] *= np.tile(regions.size.T, (2, 1)) / 100
        turned = np.flatnonzero(numbers[4])
        numbers[4, turned] = np.radians(numbers[4, turned] % 360)
        return Boxes(
            Extents(regions.group, *edges(numbers)), np.abs(numbers[2] * numbers[3]), numbers
        )

    def areas(self, shapes: Boxes) -> Floats:
        return shapes.area

    def outlines(self, shapes: Boxes) -> list[list[Floats]]:
        return [[outline] for outline in np.transpose(corners(shapes.numbers))]

    def overlaps(self, predicted: Boxes, final: Boxes) -> CandidatePairs:
        i, j, overlap = may_pair(predicted.extents, predicted.area, final.extents, final.area)
        turned = np.flatnonzero(predicted.numbers[4][i] + final.numbers[4][j])
        if not len(turned):
            return CandidatePairs(i, j, overlap)
        a, b = predicted.numbers[:, i[turned]], final.numbers[:, j[turned]]
        area_a, area_b = predicted.area[i[turned]], final.area[j[turned]]
        exact = iou(shared_area(a, b), area_a, area_b)
        overlap[turned] = np.where((area_a == 0) | (a == b).all(axis=0), overlap[turned], exact)
        return CandidatePairs(i, j, overlap)


def edges(numbers: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The left, top, right and bottom of the upright rectangle around each box."""
    x, y, width, height, angle = numbers
    if angle.any():
        xs, ys = corners(numbers)
        return xs.min(0), ys.min(0), xs.max(0), ys.max(0)
    x2, y2 = x + width, y + height
    return np.minimum(x, x2), np.minimum(y, y2), np.maximum(x, x2), np.maximum(y, y2)


def corners(numbers: Floats) -> tuple[Floats, Floats]:
    """The x and the y of the corners, each (4, n). Rotation is clockwise about (x, y)."""
    x, y, width, height, angle = numbers
    along, down = np.outer([0, 1, 1, 0], width), np.outer([0, 0, 1, 1], height)
    cos, sin = np.cos(angle), np.sin(angle)
    return x + along * cos - down * sin, y + along * sin + down * cos


def shared_area(a: Floats, b: Floats) -> Floats:
    """The area that each box shares with its partner. Both are (5, n), as `Boxes.numbers`."""
    edges_a, edges_b = np.array(edges(a)), np.array(edges(b))
    sides = np.minimum(edges_a[2:], edges_b[2:]) - np.maximum(edges_a[:2], edges_b[:2])
    shared: Floats = sides.clip(0).prod(axis=0)
    turned = np.flatnonzero(((a[4] != 0) | (b[4] != 0)) & (shared > 0))
    for start in range(0, len(turned), _CLIPPED_AT_ONCE):
        part = turned[start : start + _CLIPPED_AT_ONCE]
        shared[part] = _clipped_area(a[:, part], b[:, part])
    return shared


def _clipped_area(a: Floats, b: Floats) -> Floats:
    """Clips each box of `a` by its partner, in the frame in which the partner is upright."""
    x, y, width, height, angle = b
    xs, ys = corners(a)
    cos, sin = np.cos(angle), np.sin(angle)
    xs, ys = (xs - x) * cos + (ys - y) * sin, (ys - y) * cos - (xs - x) * sin
    left, right = np.minimum(width, 0), np.maximum(width, 0)
    top, bottom = np.minimum(height, 0), np.maximum(height, 0)

    # Cut every edge where it crosses a side of the partner, and push the points that lie outside
    # onto the partner's border. The outline that results encloses exactly the shared part.
    dx, dy = np.roll(xs, -1, axis=0) - xs, np.roll(ys, -1, axis=0) - ys
    with np.errstate(all="ignore"):
        cuts = [(left - xs) / dx, (right - xs) / dx, (top - ys) / dy, (bottom - ys) / dy]
    steps = np.sort(np.nan_to_num(np.stack([0 * xs, *cuts], axis=1)).clip(0, 1), axis=1)
    xs = (xs[:, None] + steps * dx[:, None]).reshape(-1, len(x)).clip(left, right)
    ys = (ys[:, None] + steps * dy[:, None]).reshape(-1, len(x)).clip(top, bottom)
    twice: Floats = (xs * np.roll(ys, -1, axis=0) - ys * np.roll(xs, -1, axis=0)).sum(axis=0)
    return np.abs(twice) / 2
