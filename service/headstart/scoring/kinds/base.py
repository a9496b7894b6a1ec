"""What a kind of region supplies: how to read it, and how much two of them overlap."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.results import Result, Value
from headstart.scoring.thresholds import LOWEST_IOU, Thresholds

Shapes = TypeVar("Shapes")


class Regions(NamedTuple):
    """One side's regions of one kind, from many images."""

    results: Sequence[Result]
    group: Ints  # (n,) only regions of one group (image and data object) can pair
    size: Floats  # (n, 2) the image's width and height in pixels


class Candidates(NamedTuple):
    """Pairs that may overlap. Those that are missing do not."""

    predicted: Ints
    final: Ints
    overlap: Floats


class Kind(ABC, Generic[Shapes]):
    code: int  # stored with every outcome, so it never changes
    name: str
    plural: str
    plain_types: tuple[str, ...] = ()
    """Result types that are a whole region, with the labels in the field named like the type."""
    lowest_overlap = LOWEST_IOU
    """No setting pairs regions that overlap less, so such pairs are not stored."""

    @abstractmethod
    def claims(self, result: Result) -> bool:
        """Whether the result holds a shape of this kind."""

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
    def overlaps(self, predicted: Shapes, final: Shapes) -> Candidates: ...

    def outlines(self, shapes: Shapes) -> list[list[Floats]]:
        """For drawings: each region's closed outlines, as (points, 2) in pixels."""
        return [[] for _ in self.areas(shapes)]

    def bounds(self, thresholds: Thresholds) -> tuple[float, float]:
        """The overlap from which two regions pair, and that from which one counts as kept."""
        return thresholds.iou_min, thresholds.iou_perfect
