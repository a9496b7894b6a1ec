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


def same_question(predicted: Regions, final: Regions) -> CandidatePairs:
    """The pairs of one group and control that have the same labels, each with an overlap of 1."""
    codes: dict[Hashable, int] = defaultdict(count().__next__)

    def places(side: Regions) -> tuple[Extents, Floats]:
        keys = zip(side.group.tolist(), side.results, strict=True)
        group: Ints = np.array([codes[g, r.from_name, r.value.labels] for g, r in keys], np.int64)
        ones = np.ones(len(group))
        return Extents.along(group, 0 * ones, ones), ones

    return may_pair(*places(predicted), *places(final))
