"""What choices, taxonomies and free text have in common: no shape, and a control of their own."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable
from itertools import count
from typing import Any

import numpy as np

from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value
from headstart.scoring.kinds.geometry import Extents, may_pair


class Answer(Kind[Regions]):
    """An answer about a whole task, or about the shape whose id it shares."""

    whole_task = True

    @abstractmethod
    def answers(self, value: Value) -> list[str]:
        """What was chosen or written."""

    @abstractmethod
    def split(self, control: str, value: Value) -> list[dict[str, Any]]:
        """The fields of each region that a result about a whole task stands for."""

    def read(self, regions: Regions) -> Regions:
        return regions

    def areas(self, shapes: Regions) -> Floats:
        return np.zeros(len(shapes.results))


def questions(predicted: Regions, final: Regions) -> tuple[Ints, Ints]:
    """Numbers the regions of both sides by the question that they answer: its group and control."""
    codes: dict[Hashable, int] = defaultdict(count().__next__)

    def numbered(side: Regions) -> Ints:
        keys = zip(side.group.tolist(), side.results, strict=True)
        return np.array([codes[group, result.from_name] for group, result in keys], np.int64)

    return numbered(predicted), numbered(final)


def equal_pairs(a: Ints, b: Ints) -> CandidatePairs:
    """Finds the pairs with equal numbers, and gives each an overlap of 1."""

    def places(numbers: Ints) -> tuple[Extents, Floats]:
        ones = np.ones(len(numbers))
        return Extents.along(numbers, 0 * ones, ones), ones

    return may_pair(*places(a), *places(b))
