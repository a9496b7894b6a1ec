"""Finds frames and cameras whose coarse colours are far from those of the rest."""

import numpy as np
from numpy.typing import NDArray

# (frames, cells, 3)
Colours = NDArray[np.uint8]

# In grey levels, as the root mean square over the frame. Anything closer is the same scene.
MIN_DISTANCE = 20.0
REFERENCE_FRAMES = 300
# A look that this share of a camera's frames have is ordinary for it.
ORDINARY_SHARE = 0.1


def outlier_frames(colours: Colours) -> NDArray[np.bool_]:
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
