"""Keypoints. Their overlap is the negative of their distance in pixels: the nearer, the higher."""

from typing import NamedTuple

import numpy as np

from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.geometry import Extents, collect, touching
from headstart.scoring.thresholds import FARTHEST_KEYPOINT, Thresholds

_MARKER = np.array([[-1, 0], [0, -1], [1, 0], [0, 1]]) / 80  # of the image's longer side


class Keypoints(NamedTuple):
    group: Ints
    place: Floats  # (n, 2) in pixels
    size: Floats  # (n, 2) of the image

    def surroundings(self) -> Extents:
        radius = FARTHEST_KEYPOINT / 2 + 1e-6
        return Extents(self.group, *(self.place - radius).T, *(self.place + radius).T)


class Keypoint(Kind[Keypoints]):
    code = 4
    name = "keypoint"
    plural = "keypoints"
    types = ("keypointlabels", "keypoint")
    fields = {"x": float, "y": float}  # `width` is only the size of the marker
    on_image = by_distance = True
    lowest_overlap = -FARTHEST_KEYPOINT

    def fits(self, value: Value) -> bool:
        return value.x is not None  # boxes and ellipses are asked first

    def read(self, regions: Regions) -> Keypoints:
        given = [self.geometry(result.value) for result in regions.results]
        percent = np.array(given, np.float64).reshape(-1, 2)
        checked(percent, "a keypoint needs a number for x and for y")
        return Keypoints(regions.group, percent * regions.size / 100, regions.size)

    def areas(self, shapes: Keypoints) -> Floats:
        return np.zeros(len(shapes.group))

    def outlines(self, shapes: Keypoints) -> list[list[Floats]]:
        markers = shapes.place[:, None] + _MARKER * shapes.size.max(axis=1)[:, None, None]
        return [[marker] for marker in markers]

    def overlaps(self, predicted: Keypoints, final: Keypoints) -> CandidatePairs:
        parts = (
            CandidatePairs(i, j, -np.hypot(*(predicted.place[i] - final.place[j]).T))
            for i, j in touching(predicted.surroundings(), final.surroundings())
        )
        return collect(parts, self.lowest_overlap)

    def bounds(self, thresholds: Thresholds) -> tuple[float, float]:
        return -thresholds.keypoint_paired_px, -thresholds.keypoint_kept_px
