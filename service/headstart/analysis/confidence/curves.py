"""Positives and negatives along the confidence axis: histogram, confusion matrix and AUC."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.scoring.arrays import Bools, Floats
from headstart.scoring.thresholds import TOLERANCE

STEPS = 1000  # thresholds on the page, and the suggested ones, are whole thousandths
EDGES = np.arange(STEPS + 1) / STEPS
ONE_SIDED_95 = 1.644854


class Histogram(Struct):
    """The thousandths that hold anything, by their lower edge."""

    confidence: list[float]
    positives: list[float]
    negatives: list[float]


class MatrixRow(Struct):
    negative: float  # below T1
    inter: float
    positive: float  # from T2 up


class Matrix(Struct):
    """Inter is a miss for sensitivity and specificity alike: the model did not decide."""

    positives: MatrixRow
    negatives: MatrixRow
    sensitivity: float | None
    specificity: float | None
    precision: float | None


class Sorted(NamedTuple):
    scores: Floats
    running: Floats  # the weight before each, and then the whole

    @classmethod
    def of(cls, scores: Floats, weights: Floats | None) -> "Sorted":
        if weights is None:
            return cls(np.sort(scores), np.arange(len(scores) + 1, dtype=np.float64))
        order = np.argsort(scores)
        return cls(scores[order], np.concatenate([[0], weights[order].cumsum()]))

    @property
    def total(self) -> float:
        return float(self.running[-1])

    def below(self, thresholds: Floats) -> Floats:
        """The weight under each threshold. Under 0 there is nothing, even for logits."""
        under = self.running[np.searchsorted(self.scores, thresholds - TOLERANCE)]
        return np.where(thresholds > 0, under, 0)

    def row(self, t1: float, t2: float) -> MatrixRow:
        low, high = self.below(np.array([t1, t2])).tolist()
        return MatrixRow(low, high - low, self.total - high)


class Confidences(NamedTuple):
    positives: Sorted
    negatives: Sorted

    @classmethod
    def of(cls, scores: Floats, positive: Bools, weights: Floats | None = None) -> "Confidences":
        return cls(
            *(
                Sorted.of(
                    scores.compress(side), None if weights is None else weights.compress(side)
                )
                for side in (positive, ~positive)
            )
        )

    def auc(self) -> float | None:
        """The chance that a positive outranks a negative. A tie counts as half."""
        positives, negatives = self
        if not positives.total or not negatives.total:
            return None
        under = positives.running[np.searchsorted(positives.scores, negatives.scores, "left")]
        up_to = positives.running[np.searchsorted(positives.scores, negatives.scores, "right")]
        outranked = (np.diff(negatives.running) * (under + up_to)).sum() / 2
        return float(np.clip(1 - outranked / (positives.total * negatives.total), 0, 1))

    def histogram(self) -> Histogram:
        positives, negatives = (np.diff(side.below(EDGES), append=side.total) for side in self)
        filled = positives + negatives > 0
        return Histogram(*(column[filled].tolist() for column in (EDGES, positives, negatives)))

    def matrix(self, t1: float, t2: float) -> Matrix:
        positives, negatives = self.positives.row(t1, t2), self.negatives.row(t1, t2)
        return Matrix(
            positives,
            negatives,
            sensitivity=_share(positives.positive, self.positives.total),
            specificity=_share(negatives.negative, self.negatives.total),
            precision=_share(positives.positive, positives.positive + negatives.positive),
        )

    def lowest_precise(self, target: float, at_least: float) -> float | None:
        """Finds the lowest threshold at which precision meets the target.

        It must for all samples from there up, with 95% confidence by Wilson's bound, and for
        every band that starts there: else sure samples far above would hide wrong ones just
        above. The samples must be unweighted, since the bound counts them.
        """
        right, wrong = (side.total - side.below(EDGES) for side in self)
        count, z = np.maximum(right + wrong, 1), ONE_SIDED_95
        bound = (right + z**2 / 2 - z * np.sqrt(right * wrong / count + z**2 / 4)) / (count + z**2)
        # Where no higher threshold has a greater surplus, every band from this one up has some.
        surplus = right - target * (right + wrong)
        bands = surplus >= np.maximum.accumulate(np.maximum(surplus, 0)[::-1])[::-1] - TOLERANCE
        seen = np.diff(right + wrong, append=0) < 0  # nothing is known of other confidences
        met = np.flatnonzero((bound >= target) & bands & seen & (at_least <= EDGES))
        return float(EDGES[met[0]]) if len(met) else None


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
