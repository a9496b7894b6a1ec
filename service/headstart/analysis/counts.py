"""The five outcomes, the assistance score and its levels."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct

from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.matching import Outcome
from headstart.scoring.thresholds import TOLERANCE

OUTCOMES = ("kept", "adjusted", "class_changed", "deleted", "missed")

Level = Literal["low", "moderate", "high", "excellent", "not_scored_yet"]
LEVEL_STARTS: dict[Level, float] = {"low": 0.0, "moderate": 0.4, "high": 0.7, "excellent": 0.9}


class Counts(Struct, kw_only=True):
    score: float | None
    kept: int
    adjusted: int
    class_changed: int
    deleted: int
    missed: int

    @property
    def total(self) -> int:
        return self.kept + self.adjusted + self.class_changed + self.deleted + self.missed


def credit_and_total(counts: Ints) -> tuple[Floats, Floats]:
    """The score's numerator and denominator for each row of counts."""
    kept, adjusted, class_changed, deleted, missed = counts.T[: len(OUTCOMES)]
    corrected = adjusted + class_changed
    unearned = deleted + missed + counts.T[Outcome.ANSWER_CHANGED]
    return kept + corrected / 2, (kept + corrected + unearned).astype(np.float64)


# What each outcome adds to the score's two terms, and costs where drawing a region by hand is 1.
CREDIT, COUNTED = credit_and_total(np.eye(len(Outcome), dtype=np.int64))
WORK = COUNTED - CREDIT
PREDICTED = COUNTED * (np.arange(len(Outcome)) != Outcome.MISSED)
LABELED = COUNTED * (np.arange(len(Outcome)) != Outcome.DELETED)


def reported(counts: Ints) -> Ints:
    """Gives each row's five `OUTCOMES`, in which a changed single answer is a class change."""
    five = counts[..., : len(OUTCOMES)].copy()
    five[..., Outcome.CLASS_CHANGED] += counts[..., Outcome.ANSWER_CHANGED]
    return five


def count_fields(counts: Ints) -> list[dict[str, Any]]:
    """The fields of `Counts` for each row."""
    credit, total = credit_and_total(counts)
    return [
        dict(zip(OUTCOMES, row, strict=True), score=earned / possible if possible else None)
        for row, earned, possible in zip(
            reported(counts).tolist(), credit.tolist(), total.tolist(), strict=True
        )
    ]


def level_of(score: float | None) -> Level:
    if score is None:
        return "not_scored_yet"
    return [level for level, start in LEVEL_STARTS.items() if score >= start - TOLERANCE][-1]
