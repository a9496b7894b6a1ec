"""Compares the two arms of the blind sample, period by period."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from headstart.analysis.labeling_time import student
from headstart.scoring.arrays import Bools, Floats, Ints


class Design(NamedTuple):
    """A row for each annotation."""

    blind: Bools
    period: Ints  # numbered from 0; only annotations of one period are compared
    task: Ints  # numbered from 0; chance picks tasks, so a task's annotations vary together


class Mean(NamedTuple):
    value: float
    variance: float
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
    def reach(self) -> float:
        """The half-width of the difference's 95% interval."""
        return student(self.tasks - 1) * sqrt(self.blind.variance + self.prelabeled.variance)

    def ratio(self) -> tuple[float, float, float] | None:
        """Prelabeled over blind, with Fieller's 95% interval. None while blind may be zero."""
        (under, under_variance, _), (over, over_variance, _) = self.blind, self.prelabeled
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

    by_task = np.bincount(design.task, errors) ** 2
    arms = []
    for arm in (True, False):
        own = np.zeros(len(by_task), bool)
        own[design.task[counted & (design.blind == arm)]] = True
        tasks = int(own.sum())
        variance = float(by_task[own].sum()) * tasks / max(tasks - 1, 1)
        arms.append(Mean(float(means[int(arm)]), variance, tasks))
    return Contrast(arms[0], arms[1], counted)
