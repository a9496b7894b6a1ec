"""The current model's recent images, from which classes, thresholds and examples come."""

import numpy as np
from msgspec import Struct

from headstart.analysis.selection import Selection
from headstart.scoring.arrays import run_starts
from headstart.text import counted


class Recent(Struct):
    """Which images those are."""

    images: int
    first_version: str
    last_version: str
    versions: int

    def describe(self, unit: str) -> str:
        """Such as: the last 500 images, of versions "v70" to "v79"."""
        which = f'version "{self.last_version}"' if self.last_version else "an unnamed version"
        if self.versions > 1:
            which = f'versions "{self.first_version}" to "{self.last_version}"'
        return f"the last {counted(self.images, unit)}, of {which}"


def latest(selection: Selection, session: int | None, images: int) -> Selection:
    """Narrows the selection to the session's last sampled images, topped up from other sessions.

    With a class filter, images that lack the class count too: they are its negative views.
    """
    whole = selection.whole.only((selection.of_any_class & selection.sample)[selection.whole.rows])
    own = whole.session == session
    rows = np.concatenate([whole.rows[~own], whole.rows[own]])
    wanted = np.zeros(len(selection.status), bool)
    wanted[rows[max(len(rows) - images, 0) :]] = True
    return selection.only(wanted)


def recent_of(selection: Selection) -> Recent | None:
    """Names the versions behind a selection that `latest` gave."""
    rows = selection.whole.rows[selection.of_any_class[selection.whole.rows]]
    if not len(rows):
        return None
    versions, names = selection.scored.images["version"][rows], selection.scored.names
    distinct = list(dict.fromkeys(versions[run_starts(versions)].tolist()))
    return Recent(len(rows), names[distinct[0]], names[distinct[-1]], len(distinct))
