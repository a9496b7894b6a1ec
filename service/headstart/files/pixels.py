"""Scales pixels in depth and in size. Pruning and the leakage check must see the same picture."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]


def full_scale(pixels: Pixels) -> float:
    """Returns the level of white by the bits in use, hot pixels aside, or 0 for 8-bit pixels.

    Cameras store 10, 12 or 14 bits in 16.
    """
    if pixels.dtype == np.uint8:
        return 0
    top = float(np.percentile(pixels, 99.9))
    return 1 if top <= 1 else next((4**n - 1 for n in range(4, 33) if top < 4**n), top)


def eight_bit(pixels: Pixels, white: float | None = None) -> Pixels:
    """Scales to 8 bits, by the picture's own full scale unless its camera's is given."""
    if pixels.dtype == np.uint8:
        return pixels
    factor = 255 / (white or full_scale(pixels))
    scaled: Pixels = np.clip(np.rint(pixels * factor), 0, 255).astype(np.uint8)
    return scaled


def shrink(pixels: Pixels, reduction: int) -> Pixels:
    """Averages blocks of pixels. The last ones are padded, as a JPEG decoder pads them."""
    if reduction == 1:
        return pixels
    height, width = pixels.shape[:2]
    whole = cv2.copyMakeBorder(
        pixels, 0, -height % reduction, 0, -width % reduction, cv2.BORDER_REPLICATE
    )
    return cv2.resize(whole, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)


def scaled_down(pixels: Pixels, longest_side: int) -> Pixels:
    """Makes a picture fit a square, unless it already does."""
    scale = min(1.0, longest_side / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
