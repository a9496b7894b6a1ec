"""The gate for a release: has a candidate dropped from its baseline by more than is allowed?"""

import math
from statistics import NormalDist

from msgspec import Struct

from headstart.errors import InputError
from headstart.metrics.evaluation import (
    METRIC_NAMES,
    ClassScore,
    Difference,
    Resampled,
    comparable,
    differences,
    paired,
    show_difference,
)
from headstart.text import counted

# Below these, the bootstrap's halves may agree by chance, and its interval proves nothing.
FEWEST_IMAGES, FEWEST_EPISODES = 30, 5
FALSE_ALARMS = 0.05  # over all classes together
_ROUNDING = 1e-9


class ClassDrop(Difference, rename={"label": "class"}):
    """A class that fell by more than is allowed. Its interval allows for the number of classes."""

    label: str
    metric: str
    clear: bool  # even the top of the interval is a larger drop than is allowed


class Gate(Struct, kw_only=True):
    passed: bool
    max_drop: float
    metric: str
    difference: Difference
    too_small: bool  # the set cannot tell whether the true drop is over the limit
    classes: list[ClassDrop]  # the largest drop first
    reasons: list[str]


def check_gate(baseline: Resampled, candidate: Resampled, max_drop: float) -> Gate:
    scores, limit = candidate.evaluation, -max_drop - _ROUNDING
    metric, allowed = scores.headline, f"the {max_drop * 100:g} points allowed"
    if (overall := differences(baseline, candidate).get(metric)) is None:
        raise InputError(
            f"The baseline's {METRIC_NAMES[metric]} was measured with another confidence "
            "threshold or cap on detections. Score the baseline again."
        )
    dropped = overall.change < limit
    reasons = [
        f"{METRIC_NAMES[metric]} changed by {show_difference(metric, overall)}"
        + (f", a drop of more than {allowed}." if dropped else ".")
    ]
    classes = _class_drops(baseline, candidate, limit)
    reasons += [
        f"“{one.label}” clearly dropped by more than {allowed}: its {METRIC_NAMES[one.metric]} "
        f"changed by {show_difference(one.metric, one)}."
        for one in classes
        if one.clear
    ]
    passed = not dropped and not any(one.clear for one in classes)
    if unclear := [f"“{one.label}”" for one in classes if not one.clear]:
        names = ", ".join(unclear[:5]) + (", …" if unclear[5:] else "")
        reasons.append(f"Lower too, but on too little evidence to fail the gate: {names}.")
    if scores.truth and not baseline.classes:
        reasons.append("Classes were not checked. For that, score the baseline again.")
    few = scores.images < FEWEST_IMAGES or scores.episodes < FEWEST_EPISODES
    too_small = few or (overall.low or 0) < limit <= (overall.high or 0)
    if too_small:
        reasons.append(
            f"With {counted(scores.images, 'image')}, the set is too small to tell whether the "
            f"true drop is within {allowed}.{'' if few else _needed(overall, limit, scores.images)}"
        )
    return Gate(
        passed=passed,
        max_drop=max_drop,
        metric=metric,
        difference=overall,
        too_small=too_small,
        classes=classes,
        reasons=reasons,
    )


def _class_drops(baseline: Resampled, candidate: Resampled, limit: float) -> list[ClassDrop]:
    old = {row.label: row for row in baseline.evaluation.by_class if row.label in baseline.classes}
    rows = [(old[row.label], row) for row in candidate.evaluation.by_class if row.label in old]
    quantile = NormalDist().inv_cdf  # Bonferroni's correction, one-sided
    widening = max(quantile(1 - FALSE_ALARMS / max(len(rows), 1)) / quantile(0.975), 1)
    found = []
    for before, now in rows:
        metric, change = now.headline, _value(now) - _value(before)
        if change >= limit or not comparable(metric, baseline, candidate):
            continue
        a, b = baseline.classes[now.label], candidate.classes[now.label]
        interval = paired(change, a.series, b.series, candidate.evaluation.episodes, b.episodes)
        if interval.high is None or b.episodes < FEWEST_EPISODES:
            found.append(ClassDrop(change, None, None, now.label, metric, clear=False))
            continue
        half_width = (interval.high - change) * widening
        low, high = max(change - half_width, -1), change + half_width
        found.append(ClassDrop(change, low, high, now.label, metric, clear=high < limit))
    return sorted(found, key=lambda one: one.change)


def _value(row: ClassScore) -> float:
    return float(getattr(row, row.headline) or 0)


def _needed(overall: Difference, limit: float, images: int) -> str:
    """Estimates the size at which the interval would clear the limit, if the change held."""
    half_width, margin = (overall.high or 0) - overall.change, abs(overall.change - limit)
    if half_width > 10 * margin:
        return ""
    needed = images * (half_width / margin) ** 2
    step = 10 ** (int(math.log10(needed)) - 1)
    return f" About {math.ceil(needed / step) * step:,} would tell."
