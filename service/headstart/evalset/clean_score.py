"""The clean score of each model version, beside the assistance score that the version earned."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.points import Summary, summarize
from headstart.analysis.selection import Selection
from headstart.metrics.evaluation import (
    METRIC_NAMES,
    Difference,
    Evaluation,
    Resampled,
    differences,
    show,
    show_difference,
)
from headstart.scoring.arrays import Ints
from headstart.scoring.names import key_of
from headstart.store.eval_records import EvalSet, LabelingStatus, Origin, StoredScore
from headstart.text import Advice, counted

SATURATED = 0.985
SATURATED_NOTICE = (
    "The clean score is near 99%, so this set can no longer tell versions apart. Replace it with "
    "one from harder or newer footage."
)
FEWEST_ASSISTED = 25  # images; some backends name a new version after every annotation
LEAST_RISE = 0.03


class VersionScore(Struct, kw_only=True):
    id: int
    version: str
    source: Origin
    scored_at: datetime
    scores: Evaluation
    difference: dict[str, Difference]  # from the version before
    assistance: Summary | None


class Divergence(Struct):
    """From this version to the newest, the assistance score rose and the clean one did not."""

    since_id: int
    since: str
    assistance_change: float
    clean_change: Difference


class CleanScore(Struct, kw_only=True):
    set: EvalSet
    url: str | None  # of the eval project
    age_days: int
    progress: LabelingStatus
    in_training: int  # tasks that the training project still holds
    labeled_in_training: list[int]
    metric: str | None  # the one that the curve shows
    words: Advice
    divergence: Divergence | None
    saturated: bool
    notices: list[str]
    versions: list[VersionScore]  # oldest first
    earlier_sets: list[EvalSet]


class CleanCurve(NamedTuple):
    versions: list[VersionScore]
    divergence: Divergence | None


def curve(stored: Sequence[StoredScore], selection: Selection) -> CleanCurve:
    """No filter of the report applies: the eval set has no labelers or dates to filter by."""
    ordered = _in_order(stored, selection)
    starts = sorted(own[0] for _, own in ordered if len(own))
    versions = [
        VersionScore(
            id=entry.id,
            version=entry.version,
            source=entry.source,
            scored_at=datetime.fromtimestamp(entry.scored_at, UTC),
            scores=entry.scored.evaluation,
            difference=differences(ordered[n - 1][0].scored, entry.scored) if n else {},
            assistance=_assistance(own, starts, selection),
        )
        for n, (entry, own) in enumerate(ordered)
    ]
    return CleanCurve(versions, _divergence(versions, [entry.scored for entry, _ in ordered]))


def _in_order(
    stored: Sequence[StoredScore], selection: Selection
) -> list[tuple[StoredScore, Ints]]:
    """Each version with its places in the timeline. A restart uses names again, so these come
    from the training session nearest in time to the scoring."""
    timeline, images = selection.whole, selection.scored.images
    keys, times = images["version"][timeline.rows], images["predicted_at"][timeline.rows]
    found = []
    for entry in stored:
        own = np.flatnonzero(keys == key_of(entry.version))
        if len(own):
            nearest = own[np.abs(times[own] - entry.scored_at).argmin()]
            own = own[timeline.session[own] == timeline.session[nearest]]
        found.append((entry, own))
    # Files may be scored in any order. The timeline knows better, if it knows them all.
    if all(len(own) for entry, own in found if entry.source == "file"):
        found.sort(key=lambda f: times[f[1][0]] if f[0].source == "file" else f[0].scored_at)
    return found


def _assistance(own: Ints, starts: list[int], selection: Selection) -> Summary | None:
    if not len(own):
        return None
    timeline, first = selection.whole, int(own[0])
    if len(own) < FEWEST_ASSISTED:
        next_scored = min((start for start in starts if start > first), default=len(timeline.rows))
        following = np.arange(first, min(first + FEWEST_ASSISTED, next_scored))
        own = np.union1d(own, following[timeline.session[following] == timeline.session[first]])
    summary = summarize(selection.scored.counts[timeline.rows[own]])
    return None if summary.score is None else summary


def _divergence(versions: list[VersionScore], scored: list[Resampled]) -> Divergence | None:
    """The newest version that labelers have used, against each earlier one."""
    used = [
        (version, version.assistance, resampled)
        for version, resampled in zip(versions, scored, strict=True)
        if version.assistance and version.assistance.images >= FEWEST_ASSISTED
    ]
    if not used:
        return None
    newest, now, newest_scored = used[-1]
    for version, then, resampled in used[:-1]:
        rise = (now.score or 0) - (then.score or 0)
        if rise < LEAST_RISE or (now.low or 0) <= (then.high or 1):
            continue
        clean = differences(resampled, newest_scored).get(newest.scores.headline)
        # A small set may be too noisy to confirm a gain. That alone is no sign of standing still.
        if clean and not clean.rose and clean.change < rise / 2:
            return Divergence(version.id, version.version, rise, clean)
    return None


def is_saturated(versions: Sequence[VersionScore]) -> bool:
    return any(getattr(v.scores, v.scores.headline) >= SATURATED for v in versions[-1:])


def describe_clean(
    project: int, eval_set: EvalSet, progress: LabelingStatus, found: CleanCurve
) -> Advice:
    if not eval_set.frozen_at:
        return _unfrozen(project, eval_set, progress)
    if not found.versions:
        return Advice(
            "No model version has been scored yet",
            f"The set is frozen, with {counted(eval_set.frames, 'frame')}.",
            "With an ML backend on the project, this happens by itself. Else run "
            f"`headstart eval score {project} --predictions FILE --model-version V`.",
        )
    newest = found.versions[-1]
    metric = newest.scores.headline
    name = METRIC_NAMES[metric]
    if apart := found.divergence:
        return Advice(
            "The assistance score is rising, and the clean score is not",
            f"Since {apart.since}, the assistance score has risen by "
            f"{apart.assistance_change * 100:.1f} points. On the eval set, {name} has changed by "
            f"{show_difference(metric, apart.clean_change)}.",
            "Do not read the rise as a better model. Labelers may be accepting its mistakes: "
            "review a sample of the regions that they kept, or see whether the footage got easier.",
        )
    evidence = f"{name} of {newest.version} is {show(metric, getattr(newest.scores, metric))}."
    change = newest.difference.get(metric)
    if change is None:
        return Advice("One version is scored", evidence, "Score the next one to see a change.")
    before = found.versions[-2].version
    evidence += f" Against {before}, that is {show_difference(metric, change)}."
    if change.rose:
        return Advice("The model really got better", evidence, "Keep going.")
    if change.fell:
        return Advice("The model got worse", evidence, f"Consider going back to {before}.")
    return Advice(
        "No clear change on the eval set",
        evidence,
        "A difference this small may be noise. Go by the curve over several versions.",
    )


def _unfrozen(project: int, eval_set: EvalSet, progress: LabelingStatus) -> Advice:
    frames = eval_set.frames - progress.deleted
    evidence = f"Settled: {progress.settled:,} of {counted(frames, 'frame')}."
    if frames and progress.settled == frames:
        action = f"Run `headstart eval freeze {project}`."
        return Advice("The eval set is ready to freeze", evidence, action)
    return Advice(
        "The eval set is being labeled",
        f"{evidence} Waiting for a decision: {len(progress.open):,}.",
        "Have labelers use Label All Tasks: a task opened from the table shows the other "
        f"labeler's work. `headstart eval agree {project}` lists what is open.",
    )


def labeled_words(project: int, tasks: str) -> Advice:
    return Advice(
        "Eval frames were labeled in the training project",
        f"These tasks are in the eval set: {tasks}. A model that trains on them scores too well.",
        "Delete their annotations, and run "
        f"`headstart eval hold-out {project}`. If a model has trained on them, replace the set.",
    )
