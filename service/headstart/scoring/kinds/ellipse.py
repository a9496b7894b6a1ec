"""Ellipses, as polygons with so many corners that an IoU is off by less than 0.001."""

from collections.abc import Hashable

import numpy as np

from headstart.scoring.kinds.base import Regions, Value, checked
from headstart.scoring.kinds.polygon import Polygon, Polygons, polygons

_CORNERS = 96
_STEP = 2 * np.pi / _CORNERS
# Slightly outside the unit circle, so that the polygon has the circle's area.
_CIRCLE = np.exp(1j * _STEP * np.arange(_CORNERS)) * np.sqrt(_STEP / np.sin(_STEP))


class Ellipse(Polygon):
    code = 2
    name = "ellipse"
    plural = "ellipses"
    types = ("ellipselabels", "ellipse")
    fields = dict.fromkeys(("x", "y", "radius_x", "radius_y", "rotation"), float)

    def fits(self, value: Value) -> bool:
        return value.radius_x is not None

    def geometry(self, value: Value) -> Hashable:
        return value.x, value.y, value.radius_x, value.radius_y, value.rotation or 0

    def read(self, regions: Regions) -> Polygons:
        """Makes each a polygon. (x, y) is the centre, and the rotation is clockwise about it."""
        given = [self.geometry(result.value) for result in regions.results]
        numbers = np.array(given, np.float64).reshape(-1, 5)
        checked(numbers, "an ellipse needs a number for each of x, y, radiusX and radiusY")
        numbers[:, :4] *= np.tile(regions.size, 2) / 100
        x, y, across, down, degrees = numbers.T[:, :, None]
        upright = np.abs(across) * _CIRCLE.real + 1j * np.abs(down) * _CIRCLE.imag
        points = (x + 1j * y + upright * np.exp(1j * np.radians(degrees % 360))).ravel()
        corners = np.column_stack([points.real, points.imag])
        return polygons(regions.group, corners, np.full(len(numbers), _CORNERS))
