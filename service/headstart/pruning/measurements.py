"""What is remembered of each frame: about 500 bytes."""

from hashlib import sha256
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from headstart.files.pixels import Pixels

# One row a frame, with the fields of `row_type`.
Rows = NDArray[Any]

GRID = 6
THUMBNAIL_SIDE = 12


def row_type(thresholds: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("stamp", "u8"),
            ("problem", "u1"),
            ("size", "u4"),  # in reduced pixels
            ("own_scale", "f4"),  # the full scale that this frame needs
            ("scale", "f4"),  # the one that it was measured with: its camera's
            ("hash", "u8"),
            ("thumbnail", "u1", THUMBNAIL_SIDE**2),
            ("colours", "u1", (GRID * GRID, 3)),
            ("fine", "f2", GRID * GRID),
            ("coarse", "f2", GRID * GRID),
            ("step_noise", "f4"),  # against the frame before
            # For each threshold: how many frames back the one that stands for this one lies
            # (0 when it is kept), and how the two compare. A kept frame has its closest comparison.
            ("back", "i4", (thresholds,)),
            ("change", "f4", (thresholds,)),
            ("noise", "f4", (thresholds,)),
        ]
    )


def describe_frame(reduced: Pixels) -> dict[str, Any]:
    """Measures the colour, fine detail and coarse detail of each cell of a grid over the frame."""
    grey = cv2.cvtColor(reduced, cv2.COLOR_BGR2GRAY)
    quarter = cv2.pyrDown(cv2.pyrDown(grey))
    return {
        "size": reduced.shape[0] * reduced.shape[1],
        "hash": int.from_bytes(sha256(reduced.tobytes()).digest()[:8]),
        "thumbnail": cv2.resize(grey, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA).ravel(),
        "colours": _cells(reduced).reshape(-1, 3),
        "fine": _detail(grey),
        "coarse": _detail(quarter),
    }


def brightness(rows: Rows) -> NDArray[np.float32]:
    """Returns the grey level of each cell: (frames, cells)."""
    levels: NDArray[np.float32] = rows["colours"].mean(axis=2, dtype=np.float32)
    return levels


def _detail(grey: Pixels) -> Pixels:
    edges = cv2.Laplacian(grey, cv2.CV_32F)
    return np.sqrt(_cells(edges * edges)).ravel()


def _cells(pixels: Pixels) -> Pixels:
    # OpenCV averages several times faster when the cells are a whole number of pixels.
    height, width = (side - side % GRID or side for side in pixels.shape[:2])
    return cv2.resize(pixels[:height, :width], (GRID, GRID), interpolation=cv2.INTER_AREA)
