"""Pixels of any depth as 8 bits. Pruning and the leakage check must see the same picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]


def eight_bit(pixels: Pixels) -> Pixels:
    """Scales by the bits in use, hot pixels aside: cameras store 10, 12 or 14 bits in 16."""
    if pixels.dtype == np.uint8:
        return pixels
    top = float(np.percentile(pixels, 99.9))
    full = next((most for most in (1, 255, 1023, 4095, 16383, 65535) if top <= most), top)
    scaled: Pixels = np.clip(np.rint(pixels * (255 / full)), 0, 255).astype(np.uint8)
    return scaled
