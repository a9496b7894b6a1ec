"""What a kind of region supplies: how to read it, and how much two of them overlap."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from headstart.errors import Unreadable
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.thresholds import LOWEST_IOU, Thresholds

if TYPE_CHECKING:
    from headstart.scoring.results import Result

Shapes = TypeVar("Shapes")
Value = Any  # a result's `value`, with the `fields` of every kind as attributes
Labels = tuple[str | int, ...] | None

SIZE_UNKNOWN = 100.0  # for an image whose size nobody gives: percent then stand for pixels
_LARGEST = 1e12  # the product of two such numbers is still far from overflowing


class Regions(NamedTuple):
    """One side's regions of one kind, from many images."""

    results: Sequence["Result"]
    group: Ints  # (n,) only regions of one group (image and data object) can pair
    size: Floats  # (n, 2) the image's width and height in pixels


class CandidatePairs(NamedTuple):
    """Pairs that may overlap. Those that are missing do not."""

    predicted: Ints
    final: Ints
    overlap: Floats


class Kind(ABC, Generic[Shapes]):
    """A kind of region. It is given all its regions of many images at once."""

    code: int  # stored with every outcome, so it never changes
    name: str
    plural: str
    types: tuple[str, ...]
    """The result types that hold it. Of `rectangle` and `rectanglelabels`, the second has its
    labels in a field of that name."""
    fields: dict[str, Any]
    """The other keys of `value` that it reads, in snake case, with their types."""
    whole_task = False  # it has no shape: a choice or a text
    categorical = False  # it is one of a fixed set of answers, so an eval set gives its accuracy
    in_html = False  # it is drawn in the text that the task's HTML shows
    on_image = False  # reports then count "images" and not "tasks"
    has_area = False  # it covers part of an image, so an eval set gives its mAP
    segmented = False  # its outline says more than its bounds, so an eval set gives its mask mAP
    by_distance = False  # its overlap is minus a distance in pixels, and not an IoU
    lowest_overlap: float = LOWEST_IOU
    """No setting pairs regions that overlap less, so such pairs are not stored."""

    def fits(self, value: Value) -> bool:
        """Whether a result that names no shape, such as `labels`, holds one of this kind."""
        return False

    def geometry(self, value: Value) -> Hashable:
        """Returns a key that untouched copies of a shape share, whatever the editor added."""
        return tuple(getattr(value, name) for name in self.fields)

    @abstractmethod
    def read(self, regions: Regions) -> Shapes:
        """Converts regions to what the other methods take. Raises `Unreadable` if one is broken."""

    @abstractmethod
    def areas(self, shapes: Shapes) -> Floats:
        """Each region's area in pixels, or 0 for a kind that has none."""

    @abstractmethod
    def overlaps(self, predicted: Shapes, final: Shapes) -> CandidatePairs:
        """Finds the pairs of one group that overlap, and measures by how much."""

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
        """Each region's starts and ends as (parts, 2), to draw a kind that lies along a line."""
        return None

    def turns(self, value: Value) -> list[tuple[float, float]]:
        """The turn and the offset of a region's two ends, to draw it in a dialogue."""
        return []

    def bounds(self, thresholds: Thresholds) -> tuple[float, float]:
        """The overlap from which two regions pair, and that from which one counts as kept."""
        return thresholds.iou_min, thresholds.iou_perfect


def checked(numbers: Floats, cause: str, largest: float = _LARGEST) -> Floats:
    """Returns the numbers, or raises `Unreadable` if any is missing, infinite or absurd."""
    if not (np.abs(numbers) < largest).all():
        raise Unreadable(cause)
    return numbers
