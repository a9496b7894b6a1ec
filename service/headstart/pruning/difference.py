"""How much two frames differ, once flicker is taken out, and how much of that is noise.

Frames are compared as the mean colours of overlapping blocks of 8 × 8 pixels, 4 pixels apart,
whatever their size. Something 10 pixels across then fills most of a block wherever it lies, while
noise averages out. Differences are in grey levels, from 0 to 255.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from headstart.files.pixels import Pixels

REDUCTION = 4
MAX_CHANGE = 255.0
# A larger step in brightness is not flicker, so a slow fade still adds up to a change.
MAX_FLICKER = 0.15
MAX_BAND = 0.08
NEARLY_CLIPPED = 242
# A dip is narrower than this many blocks, and flicker can deepen it by this factor.
DIP_BLOCKS, DIP_GROWTH = 15, 1.3
# Noise is read from the largest difference in each of TILES × TILES parts of the frame.
TILES = 7
# JPEG and video codecs store brightness and colour apart, so their errors are smallest there.
_TO_YCBCR = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]])

# Left, top, width and height in pixels.
Area = tuple[int, int, int, int]


@dataclass(frozen=True)
class BlockImage:
    blocks: Pixels  # (rows, columns, 3) float32 BGR
    sample: Pixels  # (about 1,000, 3) of those blocks, enough to fit the light
    clipped: Pixels  # (rows, columns) uint8, set at highlights
    usable: Pixels  # (rows, columns) bool: neither clipped nor ignored
    ignored: list[tuple[slice, slice]]

    @cached_property
    def dips(self) -> Pixels:
        """(rows, columns, 3) uint8: how much darker each block is than what surrounds it."""
        around = np.ones((DIP_BLOCKS, DIP_BLOCKS), np.uint8)
        return cv2.morphologyEx(cv2.convertScaleAbs(self.blocks), cv2.MORPH_BLACKHAT, around)


@dataclass(frozen=True)
class FrameDifference:
    change: float  # in the block that differs most
    noise: float  # what an ordinary part of the frame reaches


def picture_of(reduced: Pixels, ignore: Sequence[Area] = ()) -> BlockImage:
    blocks = cv2.boxFilter(reduced, cv2.CV_32F, (2, 2))
    step = max(1, int(math.sqrt(blocks.shape[0] * blocks.shape[1] / 1000)))
    unclipped = cv2.inRange(reduced, np.zeros(3), np.full(3, float(NEARLY_CLIPPED)))
    clipped = cv2.dilate(255 - unclipped, np.ones((2, 2), np.uint8))
    ignored = [(_span(top, height), _span(left, width)) for left, top, width, height in ignore]
    usable = clipped == 0
    for area in ignored:
        usable[area] = False
    sample = np.where(usable[::step, ::step, None], blocks[::step, ::step], np.nan).reshape(-1, 3)
    return BlockImage(blocks, sample, clipped, usable, ignored)


def compare(earlier: BlockImage, later: BlockImage) -> FrameDifference:
    if earlier.blocks.shape != later.blocks.shape:
        return FrameDifference(math.inf, 0.0)
    levels = difference_map(earlier, later)
    rows, columns = levels.shape[:2]
    bands = np.stack([levels[a:b].max(axis=0) for a, b in pairwise([*_cuts(rows), rows])])
    starts = [3 * column for column in _cuts(columns)]
    peaks = np.sort(np.maximum.reduceat(bands.reshape(len(bands), -1), starts, axis=1), axis=None)
    # Noise is uneven, hence the upper quartile. But it is everywhere, unlike a belt that moves
    # through most of the frame, hence the bound by the quiet tiles.
    noise = min(peaks[len(peaks) * 7 // 8], 2 * peaks[len(peaks) // 5] + 1)
    return FrameDifference(min(float(peaks[-1]), MAX_CHANGE), float(noise))


def difference_map(earlier: BlockImage, later: BlockImage) -> Pixels:
    """Measures how far each block is, in brightness and colour, from only flickering. The shape is
    (rows, columns, 3)."""
    relit = cv2.transform(earlier.blocks, _light_between(earlier, later))
    relit *= _bands(relit, later.blocks, earlier.usable & later.usable)
    if (clipped := cv2.max(earlier.clipped, later.clipped)).any():
        # Highlights follow the light only in part: anything from none of it to all will do.
        low, high = cv2.min(relit, earlier.blocks), cv2.max(relit, earlier.blocks)
        cv2.copyTo(cv2.min(cv2.max(later.blocks, low), high), clipped, relit)
        # That would excuse a mark on white, so a dip that was not there before always counts.
        # Dimmer light also brings out more of a texture, hence the slack beside earlier dips.
        known = cv2.dilate(earlier.dips, np.ones((5, 5), np.uint8))
        new = cv2.addWeighted(later.dips, 1, known, -DIP_GROWTH, 0)
        marked = (cv2.cvtColor(new, cv2.COLOR_BGR2GRAY) > 0) & (clipped > 0)
        unmarked = cv2.add(later.blocks, new, dtype=cv2.CV_32F)
        cv2.copyTo(cv2.max(relit, unmarked), marked.view(np.uint8), relit)
    levels = cv2.transform(cv2.subtract(later.blocks, relit, relit), _TO_YCBCR)
    for area in later.ignored:
        levels[area] = 0
    return np.abs(levels, out=levels)


def _light_between(earlier: BlockImage, later: BlockImage) -> Pixels:
    """Fits each channel's gain and offset by least squares, as a (3, 4) transform."""
    usable = ~np.isnan(earlier.sample[:, 0] + later.sample[:, 0])
    if not usable.any():
        return np.eye(3, 4)
    before, after = (np.ascontiguousarray(p.sample[usable].T) for p in (earlier, later))
    level, new_level = before.mean(axis=1), after.mean(axis=1)
    most_shift = MAX_FLICKER * level + 3
    shift = np.clip(new_level - level, -most_shift, most_shift)
    before -= level[:, None]
    # A flat picture says nothing about gain. The added term then settles on that of the means.
    flat = 4.0 * before.shape[1]
    gain = ((before * after).sum(axis=1) + flat * (1 + shift / (level + 1))) / (
        (before * before).sum(axis=1) + flat
    )
    gain = np.clip(gain, 1 - MAX_FLICKER, 1 + MAX_FLICKER)
    return np.column_stack([np.diag(gain), level + shift - gain * level])


def _bands(relit: Pixels, blocks: Pixels, usable: Pixels) -> Pixels:
    """Fits a gain for each row: a rolling shutter turns flicker into soft bands."""
    weights = usable.astype(np.float32)[:, None, :]
    before, after = ((weights @ part).sum(axis=(1, 2)) + 100 for part in (relit, blocks))
    gains = np.clip(after / before, 1 - MAX_BAND, 1 + MAX_BAND)
    soft = cv2.GaussianBlur(gains[:, None], (1, 0), 0, sigmaY=2)
    # Their common part is left out, since that is the flicker which was bounded already.
    bands: Pixels = (soft / soft.mean())[:, None]
    return bands


def _cuts(length: int) -> list[int]:
    return sorted({length * tile // TILES for tile in range(TILES)})


def _span(start: int, length: int) -> slice:
    """Gives every block that these pixels can reach, also through a JPEG's 16-pixel squares."""
    return slice(
        start // 16 * 16 // REDUCTION, math.ceil((start + length) / 16) * 16 // REDUCTION + 1
    )
