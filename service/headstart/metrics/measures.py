"""Computes the metrics of matched regions, each with its bootstrap replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from headstart.metrics import evaluation
from headstart.metrics.detections import COCO_MAX_DETECTIONS, CocoRun, Detections, Scene
from headstart.metrics.evaluation import (
    ClassReplicates,
    ClassScore,
    Evaluation,
    Replicates,
    Resampled,
)
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.thresholds import Thresholds
from headstart.text import counted

MATCH_IOU = 0.5
# With these, the pairs that the matcher calls kept are those that count as correct.
THRESHOLDS = Thresholds(iou_min=MATCH_IOU, iou_perfect=MATCH_IOU)
LOW_CONFIDENCE = 0.25  # files written for mAP hold a long tail of detections below this confidence


@dataclass(frozen=True)
class EvalOptions:
    max_detections: int = COCO_MAX_DETECTIONS
    confidence_threshold: float = 0.0  # for all but mAP, which ranks by confidence
    class_replicates: bool = False  # of each class's F1
    for_gate: bool = False  # keep the replicates of each class's main metric
    at_best_cutoff: bool = False  # also find the best confidence cut-off, and F1 there

    # How to read the ids in a file of predictions, if the user says; see `numbering`.
    image_ids: str | None = None
    class_ids: str | None = None


def shown(confidence: Floats, cutoff: float) -> Bools:
    """Marks the regions that a cut-off leaves. One with no confidence stays."""
    return ~(confidence < cutoff) if cutoff else np.ones(len(confidence), bool)


class Marks(NamedTuple):
    """Some regions, by episode and class."""

    episode: Ints
    label: Ints


class Samples(NamedTuple):
    """Values whose mean is a metric."""

    episode: Ints
    value: Floats


class Matched(NamedTuple):
    truth: Marks
    predicted: Marks
    correct: Marks
    samples: dict[str, Samples]


Matcher = Callable[[float], Matched]  # at a confidence cut-off


def evaluate(
    matched: Sequence[Matched],
    truth: Detections,
    predicted: Detections,
    scene: Scene,
    images: int,
    options: EvalOptions,
) -> Resampled:
    episodes, classes = int(scene.episode.max()) + 1, len(scene.classes)
    halves = evaluation.halves(episodes)

    def in_halves(episode: Ints, weights: Floats | None = None) -> Floats:
        sums: Floats = halves @ np.bincount(episode, weights, episodes).astype(float)
        return sums

    marks = [Marks(*np.hstack(parts)) for parts in zip(*(one[:3] for one in matched), strict=True)]
    counts = np.array([np.bincount(m.label, minlength=classes) for m in marks])
    by_class = [
        ClassScore(label=name, **_matches(column))
        for name, column in zip(scene.classes, counts.T, strict=True)
    ]
    found = Evaluation(
        **_matches(counts.sum(axis=1)),
        by_class=sorted((c for c in by_class if c.truth or c.predicted), key=_most_frequent),
        images=images,
        episodes=episodes,
        confidence_threshold=options.confidence_threshold,
        max_detections=options.max_detections,
    )
    rates = _rates(*(in_halves(m.episode) for m in marks))
    scored = Resampled(found, {name: _series(values) for name, values in rates.items()})
    scored.matched_by = "shape" if truth.shape.any() else "bounds"
    for name, (episode, values) in (item for one in matched for item in one.samples.items()):
        if len(values):
            setattr(found, name, float(values.mean()))
            scored.replicates[name] = _series(
                _ratio(in_halves(episode, values), in_halves(episode))
            )
    ap = CocoRun(truth, predicted, scene, halves, options.max_detections)
    if not truth.crowd.all():
        _add_map(scored, by_class, ap)
    if options.class_replicates or options.for_gate:
        halved = [[np.bincount(m.label, h[m.episode], classes) for h in halves] for m in marks]
        f1 = _rates(*np.array(halved))["f1"].T
        if options.class_replicates:
            scored.class_f1 = dict(zip(scene.classes, map(_series, f1), strict=True))
        for label, row in enumerate(by_class if options.for_gate else ()):
            if row.truth:
                series = f1[label] if row.map is None else ap.class_replicates(label)
                holding = len(np.unique(marks[0].episode[marks[0].label == label]))
                scored.classes[row.label] = ClassReplicates(holding, series.astype("<f2").tobytes())
    unsure = (predicted.score < LOW_CONFIDENCE).sum()
    if not options.confidence_threshold and unsure > found.predicted / 2:
        found.notices.append(
            f"Most detections have a confidence below {LOW_CONFIDENCE}, and precision and F1 "
            "count them all. Set the confidence threshold that the model is used with."
        )
    found.intervals = evaluation.intervals(scored)
    return scored


def _add_map(scored: Resampled, by_class: list[ClassScore], ap: CocoRun) -> None:
    found, boxes = scored.evaluation, ap.average_precision()
    found.map, found.map50 = float(np.nanmean(boxes.by_class)), float(np.nanmean(boxes.by_class[0]))
    scored.replicates |= {"map": _series(boxes.map), "map50": _series(boxes.map50)}
    for row, values in zip(by_class, boxes.by_class.T, strict=True):
        if not np.isnan(values[0]):
            row.map, row.map50 = float(values.mean()), float(values[0])
    if ap.predicted.segmented and ap.truth.segmented and ap.scene.sizes[ap.truth.image].all():
        masks = ap.average_precision(masks=True)
        found.mask_map = float(np.nanmean(masks.by_class))
        scored.replicates["mask_map"] = _series(masks.map)
    found.capped_images = ap.capped_images()
    if found.capped_images:
        found.notices.append(
            f"On {counted(found.capped_images, 'image')}, mAP counts only the {ap.cap:,} "
            "most confident detections of a class. --max-detections raises that cap."
        )


def _matches(counts: Ints) -> dict[str, Any]:
    rates = {name: float(np.nan_to_num(rate)) for name, rate in _rates(*counts).items()}
    return dict(zip(("truth", "predicted", "correct"), counts.tolist(), strict=True)) | rates


def _rates(truth: Any, predicted: Any, correct: Any) -> dict[str, Floats]:
    return {
        "precision": _ratio(correct, np.maximum(predicted, 1)),  # 0 in a half with no detections
        "recall": _ratio(correct, truth),
        "f1": _ratio(2 * correct, truth + predicted),
    }


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def _series(values: Floats | Replicates) -> Replicates:
    """Rounds values for the store, with None for NaN."""
    return [None if v != v else v for v in np.array(values, float).round(6).tolist()]


def _most_frequent(row: ClassScore) -> tuple[int, str]:
    return -row.truth, row.label
