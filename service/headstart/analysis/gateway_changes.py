"""Finds the last change of the gateway's cut-offs or backend that clearly moved the score.

Older work then says little of what labelers get now. The trend still sees it, and so a fall.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from headstart.analysis.points import Summary, summarize
from headstart.analysis.selection import Selection

FEWEST_SINCE, MOST_COMPARED = 10, 200  # images, on each side of a change


def since_change(selection: Selection, changes: Sequence[float]) -> Selection:
    """Notes that change in the selection, and whether the very last is too new to judge.
    `changes` are times, in order."""
    if not changes:
        return selection
    worked = selection.as_worked or selection
    whole, predicted_at = worked.whole, worked.scored.images["predicted_at"]
    rows = whole.rows[worked.sample[whole.rows] & (whole.session != whole.challenger)]
    rows = rows[np.argsort(predicted_at[rows], kind="stable")]
    firsts = [*np.searchsorted(predicted_at[rows], changes).tolist(), len(rows)]
    changed_at, start = 0.0, 0
    for moment, (first, end) in zip(changes, pairwise(firsts), strict=True):
        sides = rows[start:first][-MOST_COMPARED:], rows[first:end][:MOST_COMPARED]
        if min(map(len, sides)) >= FEWEST_SINCE and _differ(
            *(summarize(worked.scored.counts[side]) for side in sides)
        ):
            changed_at, start = moment, first
    before, since = firsts[-2], len(rows) - firsts[-2]
    return _noted(selection, changed_at, too_new=before > 0 and since < FEWEST_SINCE)


def _differ(a: Summary, b: Summary) -> bool:
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return False
    return a.low > b.high or b.low > a.high


def _noted(selection: Selection, changed_at: float, *, too_new: bool) -> Selection:
    as_worked = selection.as_worked and _noted(selection.as_worked, changed_at, too_new=too_new)
    noted = replace(selection, changed_at=changed_at, change_too_new=too_new, as_worked=as_worked)
    if not changed_at:
        return noted
    what = "model and the time with prelabels go" if noted.timed_since_change else "model goes"
    note = (
        "The score moved when the gateway's cut-offs or backend changed on "
        f"{datetime.fromtimestamp(changed_at, UTC):%Y-%m-%d}, so the current {what} by the work "
        "since."
    )
    return replace(noted, sample_notes=tuple(dict.fromkeys((*noted.sample_notes, note))))
