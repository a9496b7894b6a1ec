"""The report's section on confidence."""

import numpy as np
from msgspec import Struct

from headstart.analysis.confidence.curves import EDGES, STEPS, Confidences, Histogram, Matrix
from headstart.analysis.confidence.cutoffs import (
    Cutoffs,
    Suggested,
    scores_by_cutoff,
    steps_of,
    suggest,
)
from headstart.analysis.confidence.inter import Inter, TaskUrl, find_inter
from headstart.analysis.confidence.subjects import RegionsAndViews, Subjects, confidence_subjects
from headstart.analysis.counts import count_fields
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Floats
from headstart.scoring.thresholds import TOLERANCE
from headstart.settings import Settings

MOST_INTER_LISTED = 30


class ConfidenceCurve(Struct):
    """`positives` and `negatives` are counts. With `weighted`, the rest is in pixels."""

    positives: int
    negatives: int
    without_confidence: int
    weighted: bool
    auc: float | None
    reading: str | None
    reason: str | None  # why there is no AUC
    suggested_t2: float | None
    matrix: Matrix
    histogram: Histogram
    inter: Inter


class WhatIf(Struct):
    """The score if regions below T1 had been hidden. The steps are close estimates, and an `exact`
    score pairs all regions again."""

    score: float | None
    exact: bool
    steps_t1: list[float]
    steps_score: list[float | None]


class Confidence(Struct):
    t1: float  # the overall cut-off: as set, else as in force, else as suggested
    t2: float
    suggested_t1: float | None
    missed: int
    out_of_range: int  # confidences outside 0 to 1
    what_if: WhatIf
    regions: ConfidenceCurve
    views: ConfidenceCurve


def confidence_section(
    unfiltered: Selection,
    hiding_t1: Selection | None,
    in_force: Cutoffs,
    settings: Settings,
    task_url: TaskUrl,
) -> tuple[Confidence, Suggested | None]:
    """Judges the confidences, and suggests cut-offs. The selections were scored with no confidence
    threshold, and with T1 as it if that is set."""
    judged = confidence_subjects(unfiltered, untrained_only=settings.untrained_only)
    outcomes, names = judged.outcomes, unfiltered.scored.names
    region_steps = steps_of(outcomes)
    scores = scores_by_cutoff(outcomes, region_steps)
    suggested_t1 = float(EDGES[np.nanargmax(scores)]) if len(judged.regions.score) else None
    suggested = None
    if len(outcomes.outcome):
        overall = suggested_t1 or 0.0
        suggested = suggest(outcomes, region_steps, names, overall, in_force, judged.images)

    counted = {"regions": Confidences.of(judged.regions.score, judged.regions.positive)}
    counted["views"] = Confidences.of(judged.views.score, judged.views.positive)
    suggested_t2 = {
        name: samples.lowest_precise(settings.target_precision, suggested_t1 or 0)
        for name, samples in counted.items()
    }
    t1, t2 = _thresholds(
        settings, in_force.overall or suggested_t1, suggested_t2[settings.inter_by]
    )

    def curve(name: str, subjects: Subjects, weights: Floats | None) -> ConfidenceCurve:
        samples = counted[name]
        if weights is not None:
            samples = Confidences.of(subjects.score, subjects.positive, weights)
        auc = samples.auc()
        return ConfidenceCurve(
            positives=len(samples.positives.scores),
            negatives=len(samples.negatives.scores),
            without_confidence=subjects.unrated,
            weighted=weights is not None,
            auc=auc,
            reading=None if auc is None else _reading(auc),
            reason=_why_no_auc(name, samples, judged, settings) if auc is None else None,
            suggested_t2=suggested_t2[name],
            matrix=samples.matrix(t1, t2),
            histogram=samples.histogram(),
            inter=find_inter(unfiltered, subjects, t1, t2, task_url, MOST_INTER_LISTED),
        )

    steps = np.flatnonzero(np.diff(np.nan_to_num(scores, nan=-1), prepend=-2))
    what_if = WhatIf(
        _known(scores[round(t1 * STEPS)]),
        exact=not t1,
        steps_t1=EDGES[steps].tolist(),
        steps_score=[_known(score) for score in scores[steps]],
    )
    if hiding_t1:
        what_if.score, what_if.exact = _score(hiding_t1, settings), True
    area = judged.area.astype(np.float64) if settings.weight_by_area else None
    confidences = judged.regions.score
    section = Confidence(
        t1=t1,
        t2=t2,
        suggested_t1=suggested_t1,
        missed=judged.missed,
        out_of_range=int(np.count_nonzero((confidences < 0) | (confidences > 1 + TOLERANCE))),
        what_if=what_if,
        regions=curve("regions", judged.regions, area),
        views=curve("views", judged.views, None),
    )
    return section, suggested


def _thresholds(settings: Settings, t1: float | None, t2: float | None) -> tuple[float, float]:
    """A suggestion gives way to a threshold that is set."""
    high = settings.t2
    low = min(t1 or 0.0, 1.0 if high is None else high) if settings.t1 is None else settings.t1
    if high is None:
        high = max(low, 1.0 if t2 is None else t2)
    return low, high


def _score(selection: Selection, settings: Settings) -> float | None:
    counts = selection.counts
    if settings.untrained_only:
        counts = counts[selection.column("untrained")]
    score: float | None = count_fields(counts.sum(axis=0, keepdims=True))[0]["score"]
    return score


def _reading(auc: float) -> str:
    if auc > 0.8:
        return "good"
    if auc > 0.7:
        return "fair"
    if auc > 0.55:
        return "weak"
    return "no better than chance" if auc >= 0.45 else "worse than chance"


def _why_no_auc(
    name: str, samples: Confidences, judged: RegionsAndViews, settings: Settings
) -> str:
    positives, negatives = (len(side.scores) for side in samples)
    if not judged.images and settings.untrained_only:
        return "No compared image is untrained: each was predicted after its task was labeled."
    if not judged.images:
        return "No image has been compared."
    if not positives and not negatives:
        return "No predicted region has a confidence. Have the backend send a `score` with each."
    if positives and negatives:
        return "The positives or the negatives have no area to weight them by."
    if name == "regions" or judged.views is judged.regions:
        which = "Labelers deleted no region" if positives else "Labelers deleted every region"
    else:
        which = "Every image has a region" if positives else "No image has a region"
    return f"{which}, so there are only {'positives' if positives else 'negatives'}."


def _known(score: float) -> float | None:
    return None if np.isnan(score) else float(score)
