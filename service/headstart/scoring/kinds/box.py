"""Boxes, upright or rotated."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Bools, Floats, Ints, floats
from headstart.scoring.kinds.base import Candidates, Kind, Regions
from headstart.scoring.kinds.geometry import Extents, iou, touching
from headstart.scoring.results import Result, Unreadable, Value

_LARGEST = 1e12  # percent; the product of two such numbers is still far from overflowing


class Boxes(NamedTuple):
    """In pixels."""

    extents: Extents
    area: Floats
    rotated: Bools
    numbers: Floats  # (5, n): x, y, width, height, radians


class Box(Kind[Boxes]):
    code = 0
    name = "box"
    plural = "boxes"
    plain_types = ("rectanglelabels",)

    def claims(self, result: Result) -> bool:
        if result.type == "labels":
            return result.value.height is not None
        return result.type in ("rectangle", "rectanglelabels")

    def geometry(self, value: Value) -> Hashable:
        return value.x, value.y, value.width, value.height, value.rotation or 0

    def read(self, regions: Regions) -> Boxes:
        values = [result.value for result in regions.results]
        numbers = np.array(
            [
                floats([value.x for value in values]),
                floats([value.y for value in values]),
                floats([value.width for value in values]),
                floats([value.height for value in values]),
                floats([value.rotation or 0.0 for value in values]),
            ]
        )
        if not (np.abs(numbers) < _LARGEST).all():
            raise Unreadable("a box needs a number for each of x, y, width and height")
        numbers[:4] *= np.tile(regions.size.T, (2, 1)) / 100
        numbers[4] = np.radians(numbers[4] % 360)
        xs, ys = corners(numbers)
        extents = Extents(regions.group, xs.min(0), ys.min(0), xs.max(0), ys.max(0))
        return Boxes(extents, np.abs(numbers[2] * numbers[3]), numbers[4] != 0, numbers)

    def areas(self, shapes: Boxes) -> Floats:
        return shapes.area

    def outlines(self, shapes: Boxes) -> list[list[Floats]]:
        return [[outline] for outline in np.transpose(corners(shapes.numbers))]

    def overlaps(self, predicted: Boxes, final: Boxes) -> Candidates:
        a, b = predicted.extents, final.extents
        i, j = touching(a, b)
        width = np.minimum(a.right[i], b.right[j]) - np.maximum(a.left[i], b.left[j])
        height = np.minimum(a.bottom[i], b.bottom[j]) - np.maximum(a.top[i], b.top[j])
        area_a, area_b = predicted.area[i], final.area[j]
        shared = np.minimum(width * height, np.minimum(area_a, area_b))
        overlap = iou(shared, area_a, area_b)  # exact for upright boxes, else an upper bound

        turned = np.flatnonzero((predicted.rotated[i] | final.rotated[j]) & (overlap > 0))
        if len(turned):
            shared = _shared_area(predicted, i[turned], final, j[turned])
            overlap[turned] = iou(shared, area_a[turned], area_b[turned])

        flat = np.flatnonzero((area_a == 0) & (area_b == 0))
        overlap[flat] = _same_line(predicted, i[flat], final, j[flat])
        return Candidates(i, j, overlap)


def corners(numbers: Floats) -> tuple[Floats, Floats]:
    """The x and the y of the corners, each (4, n). Rotation is clockwise about (x, y)."""
    x, y, width, height, angle = numbers
    along, down = np.outer([0, 1, 1, 0], width), np.outer([0, 0, 1, 1], height)
    cos, sin = np.cos(angle), np.sin(angle)
    return x + along * cos - down * sin, y + along * sin + down * cos


def _shared_area(a: Boxes, i: Ints, b: Boxes, j: Ints) -> Floats:
    """Clips each box of `a` by its partner, in the frame in which the partner is upright."""
    x, y, width, height, angle = b.numbers[:, j]
    xs, ys = corners(a.numbers[:, i])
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
    xs = (xs[:, None] + steps * dx[:, None]).reshape(-1, len(i)).clip(left, right)
    ys = (ys[:, None] + steps * dy[:, None]).reshape(-1, len(i)).clip(top, bottom)
    twice: Floats = (xs * np.roll(ys, -1, axis=0) - ys * np.roll(xs, -1, axis=0)).sum(axis=0)
    return np.abs(twice) / 2


def _same_line(a: Boxes, i: Ints, b: Boxes, j: Ints) -> Bools:
    """Boxes with no area overlap fully if they are the same, and else not at all."""
    edges_a = np.array([edge[i] for edge in a.extents[1:]])
    edges_b = np.array([edge[j] for edge in b.extents[1:]])
    same: Bools = np.abs(edges_a - edges_b).max(axis=0) < 1e-6
    return same
