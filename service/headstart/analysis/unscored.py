"""Whether a score speaks for the work, where some results are of kinds that have none."""

import numpy as np

from headstart.analysis.scored import Topic
from headstart.analysis.selection import Selection
from headstart.scoring.kinds import KINDS
from headstart.scoring.matching import Outcome

_SCORED_TYPES = {"labels", *(type_ for kind in KINDS for type_ in kind.types)}
_ONE_SIDED = [Outcome.DELETED, Outcome.MISSED, Outcome.DROPPED]
_SIDES = np.where(np.isin(np.arange(len(Outcome)), _ONE_SIDED), 1, 2)  # regions in each outcome


def mostly_unscored(selection: Selection) -> list[str]:
    """Names the unscored kinds, the commonest first, if they outnumber the regions on both sides.

    Results of a scored kind that were only hidden from the labeler do not count.
    """
    noted = selection.scored.count_texts(Topic.UNSCORED, selection.selected)
    types = {type_: count for type_, count in noted.items() if type_ not in _SCORED_TYPES}
    if not types:
        return []
    regions = selection.scored.counts.sum(axis=0, where=selection.selected[:, None]) @ _SIDES
    if sum(types.values()) <= regions:
        return []
    return sorted(types, key=lambda type_: (-types[type_], type_))
