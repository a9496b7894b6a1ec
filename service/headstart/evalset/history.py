"""Tells live model versions from candidates, and puts the live ones in the order of release.

A version is live once the project's backend serves it, or labelers have had its prelabels.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Floats, Ints
from headstart.scoring.names import key_of
from headstart.store.eval_records import StoredScore


class ScoredVersion(NamedTuple):
    """A stored score, and what labelers have had under its name."""

    score: StoredScore
    places: Ints  # in the timeline
    first_used: float | None
    last_used: float | None

    @property
    def served(self) -> bool:
        return self.score.backend in ("own", "unknown")

    @property
    def live_since(self) -> float:
        return self.score.scored_at if self.served else self.first_used or 0

    @property
    def last_live(self) -> float:
        return max(self.live_since, self.last_used or 0)


class History(NamedTuple):
    live: list[ScoredVersion]  # oldest first
    candidates: list[ScoredVersion]  # in the order of scoring


def history_of(scores: Sequence[StoredScore], selection: Selection) -> History:
    """Sorts scores into live versions and candidates. `scores` are in the order of scoring."""
    timeline, images = selection.whole, selection.scored.images
    opened = np.flatnonzero(images["as_opened"][timeline.rows])
    keys, times = images["version"][timeline.rows], images["predicted_at"][timeline.rows]
    by_key = opened[np.argsort(keys[opened], kind="stable")]
    sorted_keys, versions = keys[by_key], []
    for score in scores:
        key = key_of(score.version)
        places = by_key[slice(*(sorted_keys.searchsorted(key, side) for side in ("left", "right")))]
        versions.append(_version(score, places, timeline.session, times))
    served = [one for one in versions if one.score.backend == "own" or _was_served(one, versions)]
    ordered = sorted([*served, *_used(versions, served)], key=lambda one: one.live_since)
    live = [one for n, one in enumerate(ordered) if not _is_stand_in(one, ordered[n + 1 : n + 2])]
    ids = {one.score.id for one in live}
    return History(live, [one for one in versions if one.score.id not in ids])


def _version(score: StoredScore, places: Ints, sessions: Ints, times: Floats) -> ScoredVersion:
    """Finds what labelers had under a score's name. A restart uses names again, so only the
    training session nearest to the scoring counts."""
    if not len(places):
        return ScoredVersion(score, places, None, None)
    nearest = places[np.abs(times[places] - score.scored_at).argmin()]
    places = places[sessions[places] == sessions[nearest]]
    return ScoredVersion(score, places, float(times[places].min()), float(times[places].max()))


def _used(versions: list[ScoredVersion], served: list[ScoredVersion]) -> list[ScoredVersion]:
    """Picks, for each name that labelers have had, the one score that stands for it: the last
    from before its release, else the first. The others are of other models with that name."""
    by_name = defaultdict(list)
    first_served = {(one.score.version, one.first_used): one.score.id for one in served[::-1]}
    for one in versions:
        score, name = one.score, (one.score.version, one.first_used)
        if one.first_used is None or one.served or score.id > first_served.get(name, score.id):
            continue
        if score.backend is None or score.scored_at < one.first_used:
            by_name[name].append(one)
    return [
        next((one for one in same[::-1] if one.score.scored_at < one.live_since), same[0])
        for same in by_name.values()
    ]


def _is_stand_in(version: ScoredVersion, following: list[ScoredVersion]) -> bool:
    """Tells whether the backend's own score of the same release takes this one's place."""
    return not version.served and any(
        one.served and one.score.version == version.score.version for one in following
    )


def _was_served(version: ScoredVersion, versions: list[ScoredVersion]) -> bool:
    """Judges a backend's score from before Headstart recorded whose backend it was.

    It was a candidate if another version was served or used both before and after it, or if
    labelers have had other versions, but neither this one nor a later one.
    """
    score = version.score
    if score.backend != "unknown":
        return False
    if version.first_used is not None:
        return True
    others = [one for one in versions if one.score.version != score.version]
    before = [one.score.version for one in others if one.served and one.score.id < score.id]
    after = [one.score for one in others if one.served and one.score.id > score.id]
    used = [one for one in others if one.first_used is not None]
    if any((one.first_used or 0) < score.scored_at < (one.last_used or 0) for one in used):
        return False
    if after and before[-1:] == [after[0].version]:
        return False
    return not used or any(
        one.served and one.score.id > score.id for one in used if one.score.backend == "unknown"
    )
