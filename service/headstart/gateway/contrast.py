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
        """The difference's 95% interval. Times have a long tail that a small sample often misses,
        so on that side the interval is longer by the first term of Edgeworth's expansion."""
        variance, t = self.blind.variance + self.prelabeled.variance, student(self.tasks - 1)
        half_width = t * sqrt(variance)
        skew = (self.blind.third_moment - self.prelabeled.third_moment) / (variance or 1)
        tail = skew * (2 * t * t + 1) / 6
        low, high = self.difference - half_width, self.difference + half_width
        return low + min(tail, 0), high + max(tail, 0)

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
    """Estimates each arm's `amount` per `per`, such as seconds per image. This is a regression
    with a level for each period, and errors clustered by task. None if no period has both arms."""
    periods = int(design.period.max(initial=0)) + 1
    # Shape (periods,), as are the arrays that follow from these.
    blind_size, other_size, blind_total, other_total = (
        np.bincount(design.period, values * in_arm, periods)
        for values in (per, amount)
        for in_arm in (design.blind, ~design.blind)
    )
    both = (blind_size > 0) & (other_size > 0)
    if not both.any():
        return None
    blind_size[~both] = other_size[~both] = 1  # they get no weight, and must not divide by zero
    blind_part = blind_size / (blind_size + other_size)
    weight = both * blind_part * other_size  # in proportion to how much the period tells
    weight /= weight.sum()
    blind_mean, other_mean = (
        weight @ (blind_total / blind_size),
        weight @ (other_total / other_size),
    )

    # Residuals are taken from the period's pooled rate, shifted by the difference between the
    # arms. An arm's own rate would leave none in a period where it has a single image.
    pooled = (blind_total + other_total) / (blind_size + other_size)
    expected = pooled[design.period] + (blind_mean - other_mean) * (
        design.blind - blind_part[design.period]
    )
    residual = amount - per * expected
    counted = both[design.period] & (per > 0)

    def mean(value: float, in_arm: Bools, size: Floats) -> Mean:
        rows = counted & in_arm
        tasks = design.task[rows]
        influence = (weight / size)[design.period[rows]] * residual[rows]  # on the arm's mean
        by_task = np.bincount(tasks, influence)[np.bincount(tasks) > 0]
        squares, count = by_task * by_task, len(by_task)
        variance = squares.sum() * count / max(count - 1, 1)
        return Mean(float(value), float(variance), float(squares @ by_task), count)

    blind = mean(blind_mean, design.blind, blind_size)
    return Contrast(blind, mean(other_mean, ~design.blind, other_size), counted)
