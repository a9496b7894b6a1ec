"""One model's scores against true labels, and how sure they are.

Intervals come from a half-sample bootstrap: each replicate scores a random half of the episodes.
The halves depend on the truth alone, so the replicates of two models pair up.
"""

from typing import Literal

import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace

from headstart.analysis.interval import Interval
from headstart.analysis.student import student
from headstart.scoring.arrays import Bools, Floats

METRIC_NAMES = {
    "map": "mAP",
    "map50": "mAP50",
    "mask_map": "Mask mAP",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "accuracy": "Accuracy",
    "pixel_error": "Pixel error",
}
MOST_REPLICATES, FEWEST_REPLICATES = 200, 40
REPLICATED_EPISODES = 200_000  # bounds the work on a large file, where intervals are narrow anyway

# A metric in each replicate; None where that half has nothing to score.
Replicates = list[float | None]


class Difference(Struct):
    """New minus old, on the same frames, with its 95% interval."""

    change: float
    low: float | None
    high: float | None

    @property
    def rose(self) -> bool:
        return self.low is not None and self.low > 0

    @property
    def fell(self) -> bool:
        return self.high is not None and self.high < 0


class Matches(Struct, kw_only=True):
    truth: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float
    map: float | None = None
    map50: float | None = None

    def __post_init__(self) -> None:
        """A share of nothing is null. This also mends a stored score that has 0 for it."""
        self.precision = self.precision if self.predicted else None
        self.recall = self.recall if self.truth else None


class ClassScore(Matches, kw_only=True, rename={"label": "class"}):
    label: str

    @property
    def headline(self) -> str:
        """The name of the main metric."""
        return "f1" if self.map is None else "map"


class Evaluation(Matches, kw_only=True):
    """A metric is null where the truth has no regions that it applies to."""

    mask_map: float | None = None
    accuracy: float | None = None
    pixel_error: float | None = None
    intervals: dict[str, Interval] = {}
    by_class: list[ClassScore]
    images: int
    episodes: int
    confidence_threshold: float
    max_detections: int
    capped_images: int = 0
    notices: list[str] = []

    @property
    def headline(self) -> str:
        """The name of the main metric."""
        return next(name for name in ("map", "accuracy", "f1") if getattr(self, name) is not None)

    def repeats_accuracy(self, name: str) -> bool:
        """Tells whether a metric adds nothing. With one answer for each task, precision, recall and
        F1 all equal the accuracy."""
        if self.accuracy is None or name not in ("precision", "recall", "f1"):
            return False
        return bool(np.allclose([self.precision or 0, self.recall or 0], self.accuracy))


class ClassReplicates(Struct):
    """A class's main metric in each replicate."""

    episodes: int  # that hold the class
    packed: bytes  # little-endian float16: every report reads these for many versions

    @property
    def series(self) -> Replicates:
        values: Replicates = np.frombuffer(self.packed, "<f2").tolist()
        return values


class AtBestCutoff(Struct):
    """F1 at the model's own best confidence cut-off, which was chosen on other episodes."""

    cutoff: float
    f1: float
    replicates: Replicates
    drawn: Raw  # a few frames' panels by their position, as JSON: only a comparison reads them


class Resampled(Struct):
    """An evaluation with its bootstrap replicates. This is what is stored."""

    evaluation: Evaluation
    replicates: dict[str, Replicates]
    class_f1: dict[str, Replicates] = {}
    classes: dict[str, ClassReplicates] = {}
    # None in older stored scores, which matched a COCO file's polygons by their bounds.
    matched_by: Literal["bounds", "shape"] | None = None
    at_best_cutoff: AtBestCutoff | None = None

    def same_scores(self, other: "Resampled") -> bool:
        """Tells whether the two scored alike in every replicate, as only the same predictions
        do."""
        a, b = (replace(one.evaluation, notices=[], intervals={}) for one in (self, other))
        return a == b and self.replicates == other.replicates


def halves(episodes: int) -> Bools:
    """Picks the episodes of each replicate: (replicates, episodes)."""
    count = min(max(REPLICATED_EPISODES // episodes, FEWEST_REPLICATES), MOST_REPLICATES)
    half = np.arange(episodes) < episodes // 2
    return np.random.default_rng(0).permuted(np.tile(half, (count, 1)), axis=1)


def intervals(scored: Resampled) -> dict[str, Interval]:
    found, of = {}, scored.evaluation
    for name, series in scored.replicates.items():
        value, values = getattr(of, name), np.array(series, float)
        if name != "pixel_error":
            if value is not None and (interval := _around_share(value, values, of)):
                found[name] = interval
        elif value is not None and (half_width := _half_width(values, of.episodes)) is not None:
            found[name] = Interval(max(value - half_width, 0.0), value + half_width)
    return found


def _around_share(value: float, series: Floats, of: Evaluation) -> Interval | None:
    """Gives the interval of a share, on the arcsine scale, which evens out the variance near 0 and
    1.

    Average precision is biased upwards on few images. The halves show by how much, and the
    interval extends that much lower."""
    if (half_width := _half_width(_angle(series), of.episodes)) is None:
        return None
    if min(value, 1 - value) < 1e-9:  # all halves agree, which proves little: Clopper and Pearson
        edge = 0.025 ** (1 / of.images)
        return Interval(edge, 1.0) if value > 0.5 else Interval(0.0, 1 - edge)
    centres = np.sort([value, 2 * value - np.nanmean(series)])
    ends = _angle(centres) + np.array([-half_width, half_width])
    return Interval(*(np.sin(ends.clip(0, np.pi / 2)) ** 2).tolist())


def _angle(shares: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(shares.clip(0, 1))))


def differences(old: Resampled, new: Resampled) -> dict[str, Difference]:
    """Gives the paired difference in each metric that both have, and measured in the same way."""
    found, episodes = {}, new.evaluation.episodes
    for name in METRIC_NAMES:
        a, b = getattr(old.evaluation, name), getattr(new.evaluation, name)
        if a is not None and b is not None and comparable(name, old, new):
            series = old.replicates[name], new.replicates[name]
            found[name] = paired(b - a, *series, episodes, share=name != "pixel_error")
    return found


def comparable(metric: str, old: Resampled, new: Resampled) -> bool:
    a, b = old.evaluation, new.evaluation
    if metric in ("map", "map50", "mask_map"):
        lower = min(a, b, key=lambda one: one.max_detections)
        return a.max_detections == b.max_detections or not lower.capped_images
    same_rule = {old.matched_by, new.matched_by} != {None, "shape"}
    return same_rule and (a.truth, a.confidence_threshold) == (b.truth, b.confidence_threshold)


def paired(
    change: float,
    old: Replicates,
    new: Replicates,
    episodes: int,
    informative: int | None = None,
    *,
    share: bool = True,
) -> Difference:
    """Gives the interval of a change. `informative` counts the episodes that hold a class."""
    half_width = _half_width(np.array(new, float) - np.array(old, float), episodes, informative)
    if half_width is None:
        return Difference(change, None, None)
    most = 1.0 if share else np.inf
    return Difference(change, max(change - half_width, -most), min(change + half_width, most))


def _half_width(series: Floats, episodes: int, informative: int | None = None) -> float | None:
    """Gives the half-width of the 95% interval. A half varies about the whole as the whole does
    about the truth."""
    values = series[np.isfinite(series)]
    if (freedom := min(informative or episodes, len(values)) - 1.0) < 1:
        return None
    half = episodes // 2
    spread = values.std(ddof=1) * np.sqrt(half / (episodes - half))
    return float(spread * student(freedom))


def show(name: str, value: float, *, signed: bool = False) -> str:
    """Formats a metric's value, or with `signed` a change in it."""
    number = f"{value if name == 'pixel_error' else value * 100:{'+' if signed else ''}.1f}"
    return number.replace("-", "−") + (" px" if name == "pixel_error" else "" if signed else "%")


def show_difference(name: str, difference: Difference) -> str:
    change = show(name, difference.change, signed=True)
    change += "" if name == "pixel_error" else " points"
    if difference.low is None or difference.high is None:
        return change
    low, high = (show(name, bound, signed=True) for bound in (difference.low, difference.high))
    return f"{change} (95% interval {low} to {high})"
