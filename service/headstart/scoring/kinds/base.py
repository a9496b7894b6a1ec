"""What a kind of region supplies: how to read it, and how much two of them overlap."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.results import Result, Unreadable, Value
from headstart.scoring.thresholds import LOWEST_IOU, Thresholds

Shapes = TypeVar("Shapes")

SIZE_UNKNOWN = 100.0  # for an image whose size nobody gives: percent then stand for pixels
_LARGEST = 1e12  # the product of two such numbers is still far from overflowing


class Regions(NamedTuple):
    """One side's regions of one kind, from many images."""

    results: Sequence[Result]
    group: Ints  # (n,) only regions of one group (image and data object) can pair
    size: Floats  # (n, 2) the image's width and height in pixels


class CandidatePairs(NamedTuple):
    """Pairs that may overlap. Those that are missing do not."""

    predicted: Ints
    final: Ints
    overlap: Floats


class Kind(ABC, Generic[Shapes]):
    code: int  # stored with every outcome, so it never changes
    name: str
    plural: str
    types: tuple[str, ...]
    """The result types that hold it. Of `rectangle` and `rectanglelabels`, the second has its
    labels in a field of that name."""
    whole_task = False  # it has no shape: a choice or a text
    categorical = False  # it is one of a fixed set of answers, so an eval set gives its accuracy
    on_image = False  # reports then count "images" and not "tasks"
    has_area = False  # it covers part of an image, so an eval set gives its mAP
    segmented = False  # its outline says more than its bounds, so an eval set gives its mask mAP
    by_distance = False  # its overlap is minus a distance in pixels, and not an IoU
    lowest_overlap: float = LOWEST_IOU
    """No setting pairs regions that overlap less, so such pairs are not stored."""

    def fits(self, value: Value) -> bool:
        """Whether a result that names no shape, such as `labels`, holds one of this kind."""
        return False

    @abstractmethod
    def geometry(self, value: Value) -> Hashable:
        """Equal for two untouched copies of a shape, whatever keys the editor added."""

    @abstractmethod
    def read(self, regions: Regions) -> Shapes:
        """Raises `Unreadable` if any of the regions is broken."""

    @abstractmethod
    def areas(self, shapes: Shapes) -> Floats:
        """In pixels, where the kind has any."""

    @abstractmethod
    def overlaps(self, predicted: Shapes, final: Shapes) -> CandidatePairs: ...

    def outlines(self, shapes: Shapes) -> list[list[Floats]]:
        """Each region's closed outlines, as (points, 2) in pixels. Eval scores rest on those of
        boxes, polygons and ellipses. The others need only be good for drawings."""
        return [[] for _ in self.areas(shapes)]

    def bitmaps(self, shapes: Shapes) -> Iterator[Bools] | None:
        """Each region's pixels as (height, width), for a kind whose outlines are not exact."""
        return None

    def boundary_frames(self, value: Value) -> list[float]:
        """The video frames on which a region starts and ends, for a kind that is only that."""
        return []

    def stretches(self, shapes: Shapes) -> list[Floats] | None:
        """For drawings of a kind that lies along a line: starts and ends, as (parts, 2)."""
        return None

    def bounds(self, thresholds: Thresholds) -> tuple[float, float]:
        """The overlap from which two regions pair, and that from which one counts as kept."""
        return thresholds.iou_min, thresholds.iou_perfect


def checked(numbers: Floats, cause: str, largest: float = _LARGEST) -> Floats:
    """Raises `Unreadable` if any is missing, infinite or absurd."""
    if not (np.abs(numbers) < largest).all():
        raise Unreadable(cause)
    return numbers
