"""Finds the last change at the gateway that clearly raised the score.

Older work then says little of what labelers get now. A fall is left to the trend, which alerts.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from headstart.analysis.points import summarize
from headstart.analysis.selection import Selection
from headstart.scoring.arrays import Ints

FEWEST_SINCE, MOST_COMPARED = 10, 200  # images, on each side of a change


def since_rise(selection: Selection, changes: Sequence[float]) -> Selection:
    """Notes in the selection when the score rose. `changes` are times, in order."""
    if not changes:
        return selection
    worked = selection.as_worked or selection
    rows = champions_rows(worked)
    rows = rows[worked.sample[rows]]
    predicted_at = worked.scored.images["predicted_at"]
    rows = rows[np.argsort(predicted_at[rows], kind="stable")]
    firsts = np.searchsorted(predicted_at[rows], changes).tolist()
    risen_at, start = 0.0, 0
    for moment, first in zip(changes, firsts, strict=True):
        sides = rows[start:first][-MOST_COMPARED:], rows[first:][:MOST_COMPARED]
        if min(map(len, sides)) < FEWEST_SINCE:
            continue
        before, after = (summarize(worked.scored.counts[side]) for side in sides)
        if before.high is not None and after.low is not None and after.low > before.high:
            risen_at, start = moment, first
    return _risen_at(selection, risen_at) if risen_at else selection


def champions_rows(selection: Selection) -> Ints:
    whole = selection.whole
    return whole.rows.compress(whole.session != whole.challenger)


def _risen_at(selection: Selection, moment: float) -> Selection:
    selection, day = replace(selection, risen_at=moment), datetime.fromtimestamp(moment, UTC)
    what = "model and the time go" if selection.timed_since_rise else "model goes"
    note = (
        f"The score rose when the gateway's cut-offs or backend changed on {day:%Y-%m-%d}, so the "
        f"current {what} by the work since."
    )
    return replace(
        selection,
        sample_notes=tuple(dict.fromkeys((*selection.sample_notes, note))),
        as_worked=selection.as_worked and _risen_at(selection.as_worked, moment),
    )
