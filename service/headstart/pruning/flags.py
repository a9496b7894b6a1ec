"""Finds frames that are smeared, dark, washed out or unlike the rest, for a person to judge."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from headstart.files.images import ImageProblem
from headstart.pruning.measurements import Rows, brightness
from headstart.pruning.outliers import outlier_cameras, outlier_frames

Flag = Literal["dark", "washed_out", "smeared", "outlier", "outlier_folder"]
BAD_PICTURE: tuple[Flag, ...] = ("dark", "washed_out", "smeared")
FrameMask = NDArray[np.bool_]

# With fewer frames of one size, a camera has no usual look to measure against.
MIN_FRAMES = 5
# Flagged frames this close together are one run.
MAX_STEP_IN_RUN = 3


@dataclass(frozen=True)
class Group:
    kind: Flag
    camera: str
    frames: list[int]


def flagged_groups(rows: Rows, cameras: dict[str, range], considered: FrameMask) -> list[Group]:
    usable = considered & (rows["problem"] == ImageProblem.NONE)
    frames_of = {
        camera: span.start + np.flatnonzero(usable[span.start : span.stop])
        for camera, span in cameras.items()
    }
    colours = {camera: rows["colours"][frames] for camera, frames in frames_of.items()}
    groups = [
        Group("outlier_folder", camera, frames_of[camera].tolist())
        for camera in outlier_cameras(colours)
    ]
    for camera, frames in frames_of.items():
        if len(frames) >= MIN_FRAMES:
            for kind, flagged in _flags(rows[frames]).items():
                groups += [Group(kind, camera, run) for run in _runs(frames[flagged])]
    return sorted(groups, key=lambda group: group.frames[0])


def _flags(rows: Rows) -> dict[Flag, FrameMask]:
    """Gives each frame one flag at most."""
    cells = brightness(rows)
    usual = np.median(cells, axis=0)
    outlier = outlier_frames(rows["colours"])
    # Bad light or a wet lens leave the scene in place, or leave nothing to see.
    spread = cells.std(axis=1)
    likeness = (cells @ (usual - usual.mean())) / (len(usual) * spread * usual.std() + 1e-6)
    foreign = outlier & (likeness < 0.3) & (spread > max(8.0, usual.std() / 3))

    dark = ~foreign & _in_most_cells((cells < 0.6 * usual) & (cells < usual - 8))
    lift = cells - usual
    paler = _in_most_cells(lift > np.minimum(0.25 * (255 - usual), 0.6 * usual + 8))
    beyond_flicker = (lift.mean(axis=1) > 0.2 * usual.mean()) | (spread < 0.6 * usual.std())
    # Haze also flattens the picture, and may make the brightest parts no brighter.
    hazy = (spread < 0.5 * usual.std()) & (lift.mean(axis=1) > 20) & (likeness > 0.7)
    washed_out = ~foreign & (paler & beyond_flicker | hazy)
    smeared = _smeared(rows) & ~(foreign | dark | washed_out)
    return {
        "dark": dark,
        "washed_out": washed_out,
        "smeared": smeared,
        "outlier": outlier & ~(dark | washed_out | smeared),
    }


def _smeared(rows: Rows) -> FrameMask:
    """Finds frames that lost fine detail but not the coarse. A belt that runs empty loses both."""
    smeared = np.zeros(len(rows), bool)
    for size in np.unique(rows["size"]):
        same = rows["size"] == size
        fine = rows["fine"][same].astype(np.float32)
        crispness = fine / (rows["coarse"][same] + np.float32(1))
        usual = np.median(fine, axis=0)
        # A blank cell looks the same through any lens.
        detailed = usual > max(2.0, 0.15 * float(np.percentile(usual, 90)))
        soft = (fine < 0.55 * usual) & (crispness < 0.7 * np.median(crispness, axis=0))
        smeared[same] = (soft & detailed).sum(axis=1) >= max(3, 0.25 * detailed.sum())
    return smeared


def _in_most_cells(found: FrameMask) -> FrameMask:
    most: FrameMask = found.mean(axis=1) >= 0.7
    return most


def _runs(frames: NDArray[np.intp]) -> Iterator[list[int]]:
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > MAX_STEP_IN_RUN) + 1):
        if len(run):
            yield run.tolist()
