"""The clean score of each model version, beside the assistance score that the version earned."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.points import Summary, summarize
from headstart.analysis.selection import Selection
from headstart.evalset.history import History, ScoredVersion
from headstart.metrics.evaluation import (
    Difference,
    Evaluation,
    Resampled,
    differences,
)
from headstart.scoring.arrays import Ints
from headstart.store.eval_records import EvalSet, LabelingStatus, Origin
from headstart.text import Advice

SATURATED = 0.985
FEWEST_ASSISTED = 25  # images; some backends name a new version after every annotation
LEAST_RISE = 0.03
LEAST_DROP = 0.01
BEST_OF_MANY = 1.5  # widens the interval against the best version, which was partly lucky


class VersionScore(Struct, kw_only=True):
    id: int
    version: str
    live: bool = True
    source: Origin
    scored_at: datetime
    scores: Evaluation
    # A live version is compared with the one before it, and a candidate with the one live now.
    baseline_id: int | None = None
    baseline: str | None = None
    difference: dict[str, Difference]
    assistance: Summary | None
    also_scored_as: list[int] = []  # earlier scores of the same predictions, as a candidate's


class Drop(Struct):
    """The newest live version is clearly worse than this earlier one."""

    since_id: int
    since: str
    change: Difference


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
    versions: list[VersionScore]  # the live ones, in the order in which they went live
    earlier_sets: list[EvalSet]
    candidates: list[VersionScore] = []
    live_id: int | None = None  # of the version that is live now
    drop: Drop | None = None


class CleanCurve(NamedTuple):
    versions: list[VersionScore]
    candidates: list[VersionScore]
    current: VersionScore | None  # live now: the last, unless labelers are back on an earlier one
    divergence: Divergence | None
    drop: Drop | None


def curve(history: History, bodies: Mapping[int, Resampled], selection: Selection) -> CleanCurve:
    """Compares the versions. No filter applies: the eval set has no labelers or dates."""

    def repeats(a: ScoredVersion, b: ScoredVersion) -> bool:
        same_name = a.score.version == b.score.version
        return same_name and bodies[a.score.id].same_scores(bodies[b.score.id])

    def described(
        one: ScoredVersion, baseline: ScoredVersion | None, *, live: bool
    ) -> VersionScore:
        row, scored = one.score, bodies[one.score.id]
        return VersionScore(
            id=row.id,
            version=row.version,
            live=live,
            source=row.source,
            scored_at=datetime.fromtimestamp(row.scored_at, UTC),
            scores=scored.evaluation,
            baseline_id=baseline.score.id if baseline else None,
            baseline=baseline.score.version if baseline else None,
            difference=differences(bodies[baseline.score.id], scored) if baseline else {},
            assistance=_assistance(one.places, starts, selection) if live else None,
            also_scored_as=[
                o.score.id for o in every if live and o.score.id < row.id and repeats(o, one)
            ],
        )

    every = history.live + history.candidates
    # An older Headstart scored the live version again after each candidate.
    following = zip_longest(history.live, history.live[1:])
    live = [one for one, after in following if not (after and repeats(one, after))]
    starts = sorted(one.places[0] for one in live if len(one.places))
    versions = [described(one, live[n - 1] if n else None, live=True) for n, one in enumerate(live)]
    now = max(reversed(range(len(live))), key=lambda n: live[n].last_live, default=None)
    candidates = [
        described(one, None if now is None else live[now], live=False)
        for one in history.candidates
        if not any(one.score.id in version.also_scored_as for version in versions)
    ]
    scored = [bodies[one.id] for one in versions]
    current = None if now is None else versions[now]
    if now != len(live) - 1:
        return CleanCurve(versions, candidates, current, None, None)
    divergence = _divergence(versions, scored)
    return CleanCurve(versions, candidates, current, divergence, _drop(versions, scored))


def _drop(versions: list[VersionScore], scored: list[Resampled]) -> Drop | None:
    """Tests the newest version against the one before it, then against the best."""
    if len(versions) < 2:
        return None
    metric = versions[-1].scores.headline
    best = max(range(len(versions) - 1), key=lambda n: getattr(versions[n].scores, metric) or 0)
    for n, widening in ((len(versions) - 2, 1), (best, BEST_OF_MANY)):
        found = differences(scored[n], scored[-1]).get(metric)
        if not found or found.high is None or found.change > -LEAST_DROP:
            continue
        if found.change + widening * (found.high - found.change) < 0:
            return Drop(versions[n].id, versions[n].version, found)
    return None


def _assistance(own: Ints, starts: list[int], selection: Selection) -> Summary | None:
    if not len(own):
        return None
    timeline, first = selection.whole, int(own[0])
    if len(own) < FEWEST_ASSISTED:
        next_scored = min((start for start in starts if start > first), default=len(timeline.rows))
        following = np.arange(first, min(first + FEWEST_ASSISTED, next_scored))
        own = np.union1d(own, following[timeline.session[following] == timeline.session[first]])
    rows = timeline.rows[own]  # an audit's tasks, or the least confident, would bias the score
    summary = summarize(selection.scored.counts[rows[selection.sample[rows]]])
    return None if summary.score is None else summary


def _divergence(versions: list[VersionScore], scored: list[Resampled]) -> Divergence | None:
    """Tests the newest version that labelers have used against each earlier one."""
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
