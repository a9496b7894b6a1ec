"""Finds frames that are smeared, dark, washed out or unlike the rest, for a person to judge."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from headstart.files.images import ImageProblem
from headstart.pruning.measurements import Rows, brightness

Flag = Literal["dark", "washed_out", "smeared", "outlier", "outlier_folder"]
BAD_PICTURE: tuple[Flag, ...] = ("dark", "washed_out", "smeared")
FrameMask = NDArray[np.bool_]
Colours = NDArray[np.uint8]  # (frames, cells, 3)

# With fewer frames of one size, a camera has no usual look to measure against.
MIN_FRAMES = 5
# Flagged frames this close together are one run.
MAX_STEP_IN_RUN = 3
# In grey levels, as the root mean square over the frame. Anything closer is the same scene.
MIN_DISTANCE = 20.0
REFERENCE_FRAMES = 300
# A look that this share of a camera's frames have is ordinary for it.
ORDINARY_SHARE = 0.1


@dataclass(frozen=True)
class Group:
    kind: Flag
    camera: str
    frames: list[int]


def flagged_groups(
    rows: Rows, cameras: dict[str, range], considered: FrameMask, *, loosely: bool = False
) -> list[Group]:
    """Finds the runs of flagged frames. With `loosely`, another view can pass for a smear too."""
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
            for kind, flagged in _flags(rows[frames], loosely).items():
                groups += [Group(kind, camera, run) for run in _runs(frames[flagged])]
    return sorted(groups, key=lambda group: group.frames[0])


def _flags(rows: Rows, loosely: bool) -> dict[Flag, FrameMask]:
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
    same_light = loosely | (cells > 0.6 * usual) & (usual > 0.6 * cells)
    smeared = _smeared(rows, same_light) & ~(foreign | dark | washed_out)
    return {
        "dark": dark,
        "washed_out": washed_out,
        "smeared": smeared,
        "outlier": outlier & ~(dark | washed_out | smeared),
    }


def _smeared(rows: Rows, same_light: FrameMask) -> FrameMask:
    """Finds frames that lost fine detail but not the coarse. A belt that runs empty loses both.

    `same_light` is (frames, cells), and marks the cells that are about as bright as usual.
    """
    smeared = np.zeros(len(rows), bool)
    for size in np.unique(rows["size"]):
        same = rows["size"] == size
        fine = rows["fine"][same].astype(np.float32)
        crispness = fine / (rows["coarse"][same] + np.float32(1))
        usual = np.median(fine, axis=0)
        # A blank cell looks the same through any lens.
        detailed = usual > max(2.0, 0.15 * float(np.percentile(usual, 90)))
        soft = (fine < 0.55 * usual) & (crispness < 0.7 * np.median(crispness, axis=0))
        # A smear adds no detail. In a frame that gained some, a cell whose light changed too
        # shows something else, such as the plain ground of a close-up.
        gained = (fine > 2 * np.maximum(usual, 2)).any(axis=1, keepdims=True)
        soft &= same_light[same] | ~gained
        smeared[same] = (soft & detailed).sum(axis=1) >= max(3, 0.25 * detailed.sum())
    return smeared


def _in_most_cells(found: FrameMask) -> FrameMask:
    most: FrameMask = found.mean(axis=1) >= 0.7
    return most


def _runs(frames: NDArray[np.intp]) -> Iterator[list[int]]:
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > MAX_STEP_IN_RUN) + 1):
        if len(run):
            yield run.tolist()


def outlier_frames(colours: Colours) -> FrameMask:
    """Finds the frames whose coarse colours are far from those of the rest."""
    looks = colours.reshape(len(colours), -1)
    count = min(len(looks), REFERENCE_FRAMES)
    reference = looks[np.linspace(0, len(looks) - 1, count).astype(int)]
    rank = max(2, int(ORDINARY_SHARE * count))
    distance = np.concatenate(
        [
            np.partition(_distances(part, reference), rank, axis=1)[:, rank].copy()
            for part in np.array_split(looks, len(looks) // 2000 + 1)
        ]
    )
    far: NDArray[np.bool_] = distance > max(MIN_DISTANCE, 3 * float(np.percentile(distance, 75)))
    return far


def outlier_cameras(colours: dict[str, Colours]) -> list[str]:
    cameras = [camera for camera, frames in colours.items() if len(frames)]
    if len(cameras) < 2:
        return []
    layouts = np.stack([np.median(colours[camera], axis=0) for camera in cameras])
    # Cameras at one site may share only their colours, which sorting the cells brings out.
    far = _far_from_the_rest(layouts) | _far_from_the_rest(np.sort(layouts, axis=1))
    if len(cameras) == 2:
        # They are equally far from each other, so "the rest" is the one with most of the frames.
        sizes = np.array([len(colours[camera]) for camera in cameras])
        far &= sizes <= sizes.sum() / 3
    return [camera for camera, is_far in zip(cameras, far, strict=True) if is_far]


def _far_from_the_rest(layouts: Colours) -> NDArray[np.bool_]:
    looks = layouts.reshape(len(layouts), -1)
    # To the middle one of the others; a camera's distance to itself sorts first.
    middle = len(looks) // 2
    distance = np.array([np.sort(_distances(look[None], looks)[0])[middle] for look in looks])
    usual = float(np.median(distance)) if len(looks) > 2 else 0.0
    return distance > max(MIN_DISTANCE, 2 * usual)


def _distances(these: NDArray[np.uint8], those: NDArray[np.uint8]) -> NDArray[np.float32]:
    a, b = these.astype(np.float32), those.astype(np.float32)
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    distances: NDArray[np.float32] = np.sqrt(np.maximum(squares, 0) / a.shape[1])
    return distances
