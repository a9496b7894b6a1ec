"""Compares two arms, period by period: those of the blind sample, or of the challenger."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from headstart.analysis.labeling_time import idle_limit
from headstart.analysis.student import student
from headstart.scoring.arrays import Bools, Floats, Ints

ENOUGH = 30  # tasks in each arm
FALSE_ALARMS = 0.05  # the chance of ever crossing the bound, either way, with no effect


class SplitDesign(NamedTuple):
    """A row for each annotation."""

    treated: Bools  # blind, or the challenger's
    period: Ints  # numbered from 0; only annotations of one period are compared
    task: Ints  # numbered from 0; chance picks tasks, so a task's annotations vary together

    @classmethod
    def of(cls, treated: Bools, period: Ints, task_ids: Ints) -> "SplitDesign":
        """Numbers the tasks, which must be in order."""
        return cls(treated.copy(), period, np.cumsum(np.diff(task_ids, prepend=task_ids[:1]) != 0))


class Mean(NamedTuple):
    value: float
    variance: float
    third_moment: float
    tasks: int


class Contrast(NamedTuple):
    treated: Mean
    control: Mean
    counted: Bools  # the annotations whose period has both arms

    @property
    def difference(self) -> float:
        return self.treated.value - self.control.value

    @property
    def tasks(self) -> int:
        """Of the smaller arm."""
        return min(self.treated.tasks, self.control.tasks)

    @property
    def interval(self) -> tuple[float, float]:
        """The difference's 95% interval. Times have a long tail that a small sample often misses,
        so on that side the interval is longer by the first term of Edgeworth's expansion."""
        variance, t = self.treated.variance + self.control.variance, student(self.tasks - 1)
        half_width = t * sqrt(variance)
        skew = (self.treated.third_moment - self.control.third_moment) / (variance or 1)
        tail = skew * (2 * t * t + 1) / 6
        low, high = self.difference - half_width, self.difference + half_width
        return low + min(tail, 0), high + max(tail, 0)

    @property
    def cautious_error(self) -> float:
        """The difference's standard error. A small arm with no long or bad image yet looks
        steadier than it is, so it is given at least the other arm's spread."""
        small, large = sorted((self.treated, self.control), key=lambda arm: arm.tasks)
        return sqrt(
            large.variance + max(small.variance, large.variance * large.tasks / small.tasks)
        )

    @property
    def always_valid_half_width(self) -> float:
        """Half of a 95% interval that holds at every look at once. An ordinary one that is looked
        at after each image would miss sooner or later."""
        small_sample = student(self.tasks - 1) / 1.96
        return float(always_valid_z(np.array(self.tasks))) * small_sample * self.cautious_error

    def ratio(self) -> tuple[float, float, float] | None:
        """Gives control over treated, with Fieller's 95% interval. None while treated may be
        zero."""
        (under, under_variance), (over, over_variance) = self.treated[:2], self.control[:2]
        squared = student(self.tasks - 1) ** 2
        a, c = under**2 - squared * under_variance, over**2 - squared * over_variance
        if a <= 0:
            return None
        root = sqrt(max((over * under) ** 2 - a * c, 0))
        return over / under, max((over * under - root) / a, 0), (over * under + root) / a


def idle_tabs(seconds: Floats, treated: Bools) -> Bools:
    """Marks idle tabs by one limit for both arms, so that the quicker one loses no more images."""
    return seconds > max(idle_limit(seconds[treated == arm]) for arm in (True, False))


def always_valid_z(tasks: Floats) -> Floats:
    """Returns Robbins' mixture bound, in standard errors, by the tasks in the smaller arm."""
    return np.sqrt((1 + ENOUGH / tasks) * np.log((1 + tasks / ENOUGH) / FALSE_ALARMS**2))


def contrast(design: SplitDesign, amount: Floats, per: Floats) -> Contrast | None:
    """Estimates each arm's `amount` per `per`, such as seconds per image. This is a regression
    with a level for each period, and errors clustered by task. None if no period has both arms."""
    periods = int(design.period.max(initial=0)) + 1
    # Shape (periods,), as are the arrays that follow from these.
    treated_size, control_size, treated_total, control_total = (
        np.bincount(design.period, values * in_arm, periods).astype(float)
        for values in (per, amount)
        for in_arm in (design.treated, ~design.treated)
    )
    both = (treated_size > 0) & (control_size > 0)
    if not both.any():
        return None
    treated_size[~both] = control_size[~both] = 1  # they get no weight, and must not divide by zero
    treated_part = treated_size / (treated_size + control_size)
    weight = both * treated_part * control_size  # in proportion to how much the period tells
    weight = weight / weight.sum()
    treated_mean, control_mean = (
        float(weight @ (treated_total / treated_size)),
        float(weight @ (control_total / control_size)),
    )

    # Residuals are taken from the period's pooled rate, shifted by the difference between the
    # arms. An arm's own rate would leave none in a period where it has a single image.
    pooled = (treated_total + control_total) / (treated_size + control_size)
    expected = pooled[design.period] + (treated_mean - control_mean) * (
        design.treated - treated_part[design.period]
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
        return Mean(value, float(variance), float(squares @ by_task), count)

    treated = mean(treated_mean, design.treated, treated_size)
    return Contrast(treated, mean(control_mean, ~design.treated, control_size), counted)
