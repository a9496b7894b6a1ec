"""Decides which frames stay. The order in which the reasons win is written here, once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headstart.files.images import ImageProblem
from headstart.pruning.copies import Copies
from headstart.pruning.flags import BAD_PICTURE, FrameMask, Group
from headstart.pruning.measurements import Rows
from headstart.pruning.overrides import DecidedFrames, Overrides

# Of a dropped run of smeared, dark or washed-out frames: the live camera will see such frames too.
EXAMPLES = 3
NOBODY = -1
ASKED_FOR = ("keep_list", "rare_class", "restored", "kept_in_review", "example")
# An outlier folder is a camera like any other, so its near-duplicates do collapse.
FLAGGED = ("outlier", *BAD_PICTURE)


@dataclass(frozen=True)
class KeptFrames:
    training: FrameMask  # kept and not held out
    reasons: dict[str, FrameMask]
    stand_in: NDArray[np.intp]  # NOBODY for a frame that is kept, or that nothing stands for


def examples_of(frames: int) -> int:
    """Returns how many frames stay of a dropped run. A run too short to sample goes whole."""
    return EXAMPLES if frames > EXAMPLES else 0


def select(
    rows: Rows, column: int, groups: Sequence[Group], copies: Copies, overrides: Overrides
) -> KeptFrames:
    """Decides at one threshold. `column` is its place among those that were measured."""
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

    own = np.arange(count)
    stand_in = own - rows["back"][:, column]
    marks["distinct"] = usable & (stand_in == own)
    by_default = any_of("distinct", *FLAGGED)
    marks["copy"] = by_default & by_default[copies.original] & (copies.original != own)
    by_default &= ~marks["copy"]
    stand_in = np.where(marks["copy"], own, stand_in)
    stand_in = np.where(marks["copy"], copies.original, own)[stand_in]

    # The widest drops come first, so that a group inside one takes no examples from it.
    for kind, action, decided in sorted(overrides.decided, key=_widest_first):
        frames = np.array(decided)[usable[decided]]
        if action != "keep":
            frames = frames[~marks["dropped_in_review"][frames]]
            mark("dropped_in_review", frames)
            stand_in[frames] = NOBODY
            if action == "drop" and kind in BAD_PICTURE and examples_of(len(frames)):
                for part in np.array_split(frames, EXAMPLES):
                    stand_in[part] = part[len(part) // 2]
                mark("example", stand_in[frames])
        elif kind != "outlier_folder":
            mark("kept_in_review", frames[~marks["copy"][frames]])

    asked_for = any_of(*ASKED_FOR)
    training = (asked_for | by_default & ~marks["dropped_in_review"]) & ~marks["held_out"]
    duplicate = usable & ~training & ~marks["dropped_in_review"]

    # Where the frame that stood for a run is held out or dropped, the next one takes its place.
    orphans = np.flatnonzero(duplicate & ~training[stand_in])
    _, first, run = np.unique(stand_in[orphans], return_index=True, return_inverse=True)
    stand_in[orphans] = orphans[first][run]
    marks["distinct"][orphans[first]] = training[orphans[first]] = True

    marks["near_duplicate"] = duplicate & ~training
    marks["distinct"] &= training
    marks["copy"] &= marks["near_duplicate"]
    marks["dropped_in_review"] &= ~training
    stand_in[training | ~usable] = NOBODY
    return KeptFrames(training, dict(marks), stand_in)


def thin(selection: KeptFrames, cameras: Iterable[range], every: int) -> KeptFrames:
    """Keeps what stands for one in `every` frames of a camera, and protected or flagged frames."""
    marks, training = selection.reasons, selection.training
    shown = training | marks["near_duplicate"]
    shown_by = np.where(training, np.arange(len(training)), selection.stand_in)
    stays = np.logical_or.reduce([marks[reason] for reason in (*ASKED_FOR, *FLAGGED)])
    for span in cameras:
        frames = span.start + np.flatnonzero(shown[span.start : span.stop])
        stays[shown_by[frames[::every]]] = True
    # A run goes with its first frame. These frames do differ, so nothing stands for them.
    thinned = shown & ~stays[shown_by]
    replaced = {name: marks[name] & ~thinned for name in ("distinct", "near_duplicate", "copy")}
    return KeptFrames(
        training & ~thinned,
        marks | replaced | {"thinned": thinned},
        np.where(thinned, NOBODY, selection.stand_in),
    )


def _widest_first(decision: DecidedFrames) -> tuple[bool, int]:
    return decision.action == "drop" and decision.kind in BAD_PICTURE, -len(decision.frames)
