"""Compares the two arms of the blind sample, period by period."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from headstart.analysis.student import student
from headstart.scoring.arrays import Bools, Floats, Ints


class Design(NamedTuple):
    """A row for each annotation."""

    blind: Bools
    period: Ints  # numbered from 0; only annotations of one period are compared
    task: Ints  # numbered from 0; chance picks tasks, so a task's annotations vary together


class Mean(NamedTuple):
    value: float
    variance: float
    third_moment: float
    tasks: int


class Contrast(NamedTuple):
    blind: Mean
    prelabeled: Mean
    counted: Bools  # the annotations whose period has both arms

    @property
    def difference(self) -> float:
        return self.blind.value - self.prelabeled.value

    @property
    def tasks(self) -> int:
        """Of the smaller arm."""
        return min(self.blind.tasks, self.prelabeled.tasks)

    @property
    def interval(self) -> tuple[float, float]:
        """Of the difference, at 95%. Times have a long tail that a small sample often misses, so
        on that side the interval is longer by the first term of Edgeworth's expansion."""
        variance, t = self.blind.variance + self.prelabeled.variance, student(self.tasks - 1)
        lean = self.blind.third_moment - self.prelabeled.third_moment
        reach, more = t * sqrt(variance), lean / (variance or 1) * (2 * t * t + 1) / 6
        return self.difference - reach + min(more, 0), self.difference + reach + max(more, 0)

    def ratio(self) -> tuple[float, float, float] | None:
        """Prelabeled over blind, with Fieller's 95% interval. None while blind may be zero."""
        (under, under_variance), (over, over_variance) = self.blind[:2], self.prelabeled[:2]
        squared = student(self.tasks - 1) ** 2
        a, c = under**2 - squared * under_variance, over**2 - squared * over_variance
        if a <= 0:
            return None
        root = sqrt(max((over * under) ** 2 - a * c, 0))
        return over / under, max((over * under - root) / a, 0), (over * under + root) / a


def contrast(design: Design, amount: Floats, per: Floats) -> Contrast | None:
    """Each arm's `amount` per `per`, as a mean over the periods with the same weights for both.
    This is a regression with a level for each period, and errors clustered by task."""
    cell = design.period * 2 + design.blind
    cells = 2 * (int(design.period.max(initial=0)) + 1)
    size, total = (np.bincount(cell, x, cells).reshape(-1, 2) for x in (per, amount))
    both = (size[:, 0] > 0) & (size[:, 1] > 0)
    if not both.any():
        return None
    size[~both] = 1
    together = size.sum(axis=1, keepdims=True)
    weight = size.prod(axis=1, keepdims=True) / together * both[:, None]
    pull = weight / weight.sum() / size  # of one unit of `amount` on its arm's mean
    means = (pull * total).sum(axis=0)

    # A period may hold one blind image, so its own mean would leave no error to be seen.
    apart = (means[1] - means[0]) * size[:, ::-1] / together * [-1, 1]
    fitted = total.sum(axis=1, keepdims=True) / together + apart
    errors = pull.ravel()[cell] * (amount - per * fitted.ravel()[cell])
    counted = both[design.period] & (per > 0)

    by_task = np.bincount(design.task, errors)
    arms = []
    for arm in (True, False):
        own = np.zeros(len(by_task), bool)
        own[design.task[counted & (design.blind == arm)]] = True
        off = by_task[own]
        squares = off * off
        variance = float(squares.sum()) * len(off) / max(len(off) - 1, 1)
        arms.append(Mean(float(means[int(arm)]), variance, float((squares * off).sum()), len(off)))
    return Contrast(arms[0], arms[1], counted)
