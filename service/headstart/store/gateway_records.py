"""The gateway's stored values that a report holds too. Reading them needs no database."""

import math
from enum import IntEnum
from typing import Literal

from msgspec import Struct

from headstart.scoring.thresholds import TOLERANCE


class Cutoffs(Struct, frozen=True):
    """The confidences below which regions are hidden."""

    overall: float = 0
    classes: dict[str, float | Literal["off"]] = {}  # these have their own
    id: int = 0  # when they were applied, in milliseconds

    def of(self, class_name: str) -> float:
        """Returns a class's cut-off, which is infinite if the class is off."""
        own = self.classes.get(class_name, self.overall)
        return math.inf if own == "off" else own

    def hides(self, class_name: str, confidence: float | None) -> bool:
        """Tells whether a region is hidden. One with no confidence is only if its class is off."""
        cutoff = self.of(class_name)
        if cutoff in (0, math.inf):
            return bool(cutoff)
        return confidence is not None and confidence < cutoff - TOLERANCE


class Side(IntEnum):
    """Whose prediction a task got."""

    CHAMPION = 0
    CHALLENGER = 1
    FALLBACK = 2  # it was the challenger's turn, and the champion answered in its place
