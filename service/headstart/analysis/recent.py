"""The current model's recent images, from which classes, thresholds and examples come."""

import numpy as np
from msgspec import Struct

from headstart.analysis.selection import Selection
from headstart.analysis.timeline import RESTART_SECONDS, Timeline, version_span
from headstart.scoring.arrays import Ints, owners, run_starts
from headstart.text import counted


class Recent(Struct):
    """Which images those are."""

    images: int
    first_version: str
    last_version: str
    versions: int
    chosen: bool = False  # by a filter on the version or the dates, so they need not be recent

    def describe(self, unit: str) -> str:
        """Such as: the last 500 images, of versions "v70" to "v79"."""
        which = f'version "{self.last_version}"' if self.last_version else "an unnamed version"
        if self.versions > 1:
            which = f'versions "{self.first_version}" to "{self.last_version}"'
        return f"the {'chosen' if self.chosen else 'last'} {counted(self.images, unit)}, of {which}"


def as_served(selection: Selection, session: int | None) -> Timeline:
    """Gives a session's images in the order in which its versions were in use.

    That is the timeline's order, but for a rollback: predictions that an old version made after
    a newer one's last come after that one.
    """
    own = selection.whole.only(selection.whole.session == session)
    times, starts = selection.scored.images["predicted_at"][own.rows], run_starts(own.iteration)
    sizes = np.diff(starts, append=len(times))
    # For each version, when it or a later one first went out of use.
    retired = np.minimum.accumulate(times[starts + sizes - 1][::-1])[::-1] + RESTART_SECONDS
    late = times > np.repeat(np.append(retired, np.inf)[1:], sizes)
    if not late.any():
        return own
    place = np.where(late, np.searchsorted(retired, times) - 0.5, owners(sizes))
    order = np.lexsort((times, place))
    return own._replace(rows=own.rows[order], iteration=own.iteration[order])


def latest(selection: Selection, session: int | None, images: int) -> Selection:
    """Narrows the selection to the session's last sampled images, topped up from other sessions.

    With a class filter, images that lack the class count too: they are its negative views.
    """
    return last_of(selection, as_served(selection, session).rows, images)


def last_of(selection: Selection, served: Ints, images: int) -> Selection:
    """Does the same, given the session's rows as they were served."""
    usable = selection.of_any_class & selection.sample
    rows = served[usable[served]]
    if len(rows) < images:
        usable[served] = False
        rows = np.append(selection.whole.rows[usable[selection.whole.rows]], rows)
    wanted = np.zeros(len(selection.status), bool)
    wanted[rows[max(len(rows) - images, 0) :]] = True
    return selection.only(wanted)


def recent_of(selection: Selection) -> Recent | None:
    """Names the versions behind a selection that `latest` gave."""
    rows = selection.whole.rows[selection.of_any_class[selection.whole.rows]]
    if not len(rows):
        return None
    versions, names = selection.scored.images["version"][rows], selection.scored.names
    return Recent(len(rows), *version_span(versions, names), selection.filters.names_period)
