"""Finds copies of a picture wherever they lie: the same pixels, or the picture saved again.

A fixed camera that sees the same thing twice has made no copy, and both frames stay. So a picture
counts as saved again only if it is far closer to the other than its camera's frames usually are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from headstart.files.images import ImageProblem
from headstart.files.pixels import Pixels, shrink
from headstart.pruning.difference import REDUCTION, Area, FrameDifference, compare, picture_of
from headstart.pruning.flags import FrameMask, Group
from headstart.pruning.footage import Footage
from headstart.pruning.measurements import Rows
from headstart.pruning.runs import DEFAULT_THRESHOLD, MAX_NOISE, MIN_NOISE

# Thumbnails are compared by their root mean square difference, in grey levels. A pair is decoded
# and compared in full only within this distance, and this share of the camera's usual step.
MAX_DISTANCE, MAX_SHARE_OF_STEP = 10.0, 0.25
MIN_CONTRAST = 24  # nearly blank pictures look alike without being copies
NEIGHBOURS, MOST_COMPARED = 8, 3
STEPS_SAMPLED = 500


class Copies(NamedTuple):
    """For each frame: its original, or its own number, and how the two compare."""

    original: NDArray[np.intp]
    change: NDArray[np.float32]
    noise: NDArray[np.float32]

    def within(self, threshold: float) -> "Copies":
        """Keeps only the copies that a lower threshold would still drop."""
        close = self.change <= threshold * self.noise
        return self._replace(original=np.where(close, self.original, np.arange(len(close))))


def find_copies(
    footage: Footage,
    rows: Rows,
    groups: Sequence[Group],
    considered: FrameMask,
    ignore: Sequence[Area],
) -> Copies:
    """Finds each frame's original. Of a picture and its copies, the largest is the original, and of
    equals the first."""
    count = len(rows)
    copies = Copies(
        np.arange(count), np.zeros(count, np.float32), np.full(count, MIN_NOISE, np.float32)
    )
    frames = np.flatnonzero(considered & _candidates(footage, rows, groups))
    _, firsts, group = np.unique(rows["hash"][frames], return_index=True, return_inverse=True)
    copies.original[frames] = frames[firsts][group]

    # A video's frames cannot be read out of order, so only images are looked at further.
    images = np.sort(frames[firsts])
    images = images[images < footage.images]
    images = images[np.argsort(-rows["size"][images].astype(np.int64), kind="stable")]
    for frame, similar in _similar(footage, rows, images):
        for original in list(dict.fromkeys(copies.original[similar].tolist()))[:MOST_COMPARED]:
            difference = _difference(footage, original, frame, ignore)
            noise = min(max(difference.noise, MIN_NOISE), MAX_NOISE)
            if difference.change <= DEFAULT_THRESHOLD * noise:
                copies.original[frame] = original
                copies.change[frame], copies.noise[frame] = difference.change, noise
                break
    # A twin of a picture that turned out to be a copy itself is that same copy.
    twins = copies.original != copies.original[copies.original]
    for column in (copies.change, copies.noise, copies.original):
        column[twins] = column[copies.original[twins]]
    return copies


def at_size_of(pixels: Pixels, other: Pixels) -> Pixels:
    return cv2.resize(pixels, other.shape[1::-1], interpolation=cv2.INTER_AREA)


def _candidates(footage: Footage, rows: Rows, groups: Sequence[Group]) -> FrameMask:
    """Marks the frames that no run absorbs. A fixed camera's flagged frames are left to review."""
    candidates: FrameMask = (rows["back"] == 0).any(axis=1)  # at any threshold
    fixed = {
        camera
        for camera, span in footage.cameras.items()
        if (rows["back"][span.start : span.stop] > 0).any(axis=1).mean() > 0.5
    }
    for group in groups:
        if group.kind != "outlier_folder":
            candidates[group.frames] = group.camera not in fixed
    candidates &= rows["problem"] == ImageProblem.NONE
    candidates &= np.ptp(rows["thumbnail"], axis=1) >= MIN_CONTRAST
    return candidates


def _similar(
    footage: Footage, rows: Rows, frames: NDArray[np.intp]
) -> Iterator[tuple[int, list[int]]]:
    """Yields each frame with those before it in `frames` that it may copy, the closest first."""
    if len(frames) < 2:
        return
    limits = np.zeros(len(rows))
    for span in footage.cameras.values():
        step = _usual_step(rows["thumbnail"][span.start : span.stop])
        limits[span.start : span.stop] = min(MAX_DISTANCE, MAX_SHARE_OF_STEP * step)
    thumbnails = _without_flicker(rows["thumbnail"][frames])
    cv2.setRNGSeed(0)  # the k-d trees are randomised
    index = cv2.flann.Index(thumbnails, {"algorithm": 1, "trees": 4})
    found, squares = index.knnSearch(thumbnails, min(NEIGHBOURS, len(frames)), params={})
    nearest = found.astype(np.intp)
    close = np.sqrt(squares / thumbnails.shape[1]) <= limits[frames, None]
    close &= nearest < np.arange(len(frames))[:, None]
    for place in np.flatnonzero(close.any(axis=1)):
        yield int(frames[place]), frames[nearest[place, close[place]]].tolist()


def _usual_step(thumbnails: Pixels) -> float:
    """Measures the median distance from one of a camera's frames to the next."""
    if len(thumbnails) < 2:
        return np.inf
    starts = np.arange(len(thumbnails) - 1)[:: len(thumbnails) // STEPS_SAMPLED + 1]
    steps = _without_flicker(thumbnails[starts + 1]) - _without_flicker(thumbnails[starts])
    return float(np.percentile(np.sqrt((steps * steps).mean(axis=1)), 50, method="higher"))


def _without_flicker(thumbnails: Pixels) -> Pixels:
    levels = thumbnails.astype(np.float32)
    levels *= 128 / (levels.mean(axis=1, keepdims=True) + 1)
    return levels


def _difference(
    footage: Footage, original: int, frame: int, ignore: Sequence[Area]
) -> FrameDifference:
    pictures = dict(footage.pictures([original, frame]))
    if len(pictures) < 2:  # changed since it was measured
        return FrameDifference(np.inf, 0.0)
    both = at_size_of(pictures[original], pictures[frame]), pictures[frame]
    return compare(*(picture_of(shrink(pixels, REDUCTION), ignore) for pixels in both))
