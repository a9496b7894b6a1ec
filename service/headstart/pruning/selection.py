"""Decides which frames stay. The order in which the reasons win is written here, once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headstart.files.images import ImageProblem
from headstart.pruning.flags import FrameMask, Group
from headstart.pruning.measurements import Rows
from headstart.pruning.overrides import Overrides

# Of a dropped run of smeared, dark or washed-out frames: the live camera will see such frames too.
EXAMPLES = 3
NOBODY = -1


@dataclass(frozen=True)
class KeptFrames:
    training: FrameMask  # kept and not held out
    reasons: dict[str, FrameMask]
    stand_in: NDArray[np.intp]  # NOBODY for a frame that is kept, or that nothing stands for


def select(rows: Rows, column: int, groups: Sequence[Group], overrides: Overrides) -> KeptFrames:
    """`column` is the threshold's place among those that were measured."""
    count = len(rows)
    marks: dict[str, FrameMask] = defaultdict(lambda: np.zeros(count, bool))

    def mark(reason: str, frames: Iterable[int]) -> None:
        marks[reason][list(frames)] = True

    def any_of(*reasons: str) -> FrameMask:
        found: FrameMask = np.logical_or.reduce([marks[reason] for reason in reasons])
        return found

    mark("held_out", overrides.held_out)
    mark("keep_list", overrides.keep)
    mark("restored", overrides.restored)
    for name in overrides.rare:
        mark("rare_class", overrides.classes[name])
    for group in groups:
        mark(group.kind, group.frames)
    marks["unreadable"] = rows["problem"] != ImageProblem.NONE
    usable = ~any_of("held_out", "unreadable")

    stand_in = np.arange(count) - rows["back"][:, column]
    marks["distinct"] = usable & (stand_in == np.arange(count))
    for kind, action, decided in overrides.decided:
        frames = np.array(decided)[usable[decided]]
        if action == "drop":
            mark("dropped_in_review", frames)
            stand_in[frames] = NOBODY
            if kind in ("smeared", "dark", "washed_out") and len(frames):
                for part in np.array_split(frames, min(EXAMPLES, len(frames))):
                    stand_in[part] = part[len(part) // 2]
                mark("example", stand_in[frames])
        elif kind != "outlier_folder":
            mark("kept_in_review", frames)

    asked_for = any_of("keep_list", "rare_class", "restored", "kept_in_review", "example")
    # An outlier folder is a camera like any other, so its near-duplicates do collapse.
    by_default = any_of("distinct", "smeared", "dark", "washed_out", "outlier")
    training = (asked_for | by_default & ~marks["dropped_in_review"]) & ~marks["held_out"]
    duplicate = usable & ~training & ~marks["dropped_in_review"]

    # Where the frame that stood for a run is held out or dropped, the next one takes its place.
    orphans = np.flatnonzero(duplicate & ~training[stand_in])
    _, first, run = np.unique(stand_in[orphans], return_index=True, return_inverse=True)
    stand_in[orphans] = orphans[first][run]
    marks["distinct"][orphans[first]] = training[orphans[first]] = True

    marks["near_duplicate"] = duplicate & ~training
    marks["distinct"] &= training
    marks["dropped_in_review"] &= ~training
    stand_in[training | ~usable] = NOBODY
    return KeptFrames(training, dict(marks), stand_in)
