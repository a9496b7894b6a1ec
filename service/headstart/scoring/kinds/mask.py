"""Brush masks. They are compared as runs of pixels, with no bitmap."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from headstart.errors import Unreadable
from headstart.scoring import limits
from headstart.scoring.arrays import Bools, Floats, Ints, ranges
from headstart.scoring.kinds.base import SIZE_UNKNOWN, CandidatePairs, Kind, Regions, Value
from headstart.scoring.kinds.geometry import Extents, rectangle
from headstart.scoring.kinds.rle import painted
from headstart.scoring.kinds.runs import Runs, RunShapes, run_overlaps

if TYPE_CHECKING:
    from headstart.scoring.results import Result

_PIXELS_DRAWN = 1024
_MOST_BORDERS = 50


class Masks(NamedTuple):
    shapes: RunShapes
    sizes: list[tuple[int, int]]  # the width and the height of each


class Mask(Kind[Masks]):
    code = 3
    name = "mask"
    plural = "masks"
    types = ("brushlabels", "brush", "magicwand")
    fields = {"rle": tuple[int, ...]}
    on_image = has_area = segmented = True

    def fits(self, value: Value) -> bool:
        return value.rle is not None

    def read(self, regions: Regions) -> Masks:
        sizes = regions.size.round().astype(np.int64).tolist()
        masks = [_read(result, *size) for result, size in zip(regions.results, sizes, strict=True)]
        edges = np.array([_edges(runs, size[0]) for runs, size in masks], np.float64)
        extents = Extents(regions.group, *edges.reshape(-1, 4).T)
        return Masks(RunShapes.of(extents, [m[0] for m in masks]), [m[1] for m in masks])

    def areas(self, shapes: Masks) -> Floats:
        return shapes.shapes.length

    def overlaps(self, predicted: Masks, final: Masks) -> CandidatePairs:
        return run_overlaps(predicted.shapes, final.shapes)

    def outlines(self, shapes: Masks) -> list[list[Floats]]:
        return list(map(_traced, shapes.shapes.runs, shapes.sizes))

    def bitmaps(self, shapes: Masks) -> Iterator[Bools]:
        for runs, (width, height) in zip(shapes.shapes.runs, shapes.sizes, strict=True):
            bitmap = np.zeros(width * height, bool)
            bitmap[ranges(runs.starts, runs.ends - runs.starts)] = True
            yield bitmap.reshape(height, width)


def _read(result: "Result", width: int, height: int) -> tuple[Runs, tuple[int, int]]:
    """Decodes a mask at the image's size. Returns its runs, and that size."""
    runs, pixels = painted(result.value.rle or ())
    if pixels == width * height:
        return runs, (width, height)
    own_width, own_height = result.original_width or 0, result.original_height or 0
    if own_width * own_height == pixels and own_width >= 1 and not own_width % 1 + own_height % 1:
        return _resized(runs, (int(own_width), int(own_height)), (width, height)), (width, height)
    if width == height == SIZE_UNKNOWN:
        return runs, (pixels, 1)
    raise Unreadable(f"a mask has {pixels:,} pixels, but its image is {width} × {height}")


def _edges(runs: Runs, width: int) -> tuple[int, int, int, int]:
    if not len(runs.starts):
        return 0, 0, 0, 0
    (top, left), (bottom, right) = np.divmod(runs.starts, width), np.divmod(runs.ends - 1, width)
    if (top != bottom).any():
        return 0, top[0], width, bottom[-1] + 1
    return left.min(), top[0], right.max() + 1, bottom[-1] + 1


def _resized(runs: Runs, size: tuple[int, int], new_size: tuple[int, int]) -> Runs:
    """Resizes a mask by nearest neighbour: a new pixel takes the old one under its centre."""
    (width, height), (new_width, new_height) = size, new_size
    limits.check(new_width * new_height, limits.MOST_MASK_PIXELS, "pixels in a mask")

    def scaled(places: Ints, old: int, new: int) -> Ints:
        return (2 * places * new + old - 1) // (2 * old)

    first = scaled(runs.starts // width, height, new_height)
    rows = scaled((runs.ends - 1) // width + 1, height, new_height) - first
    limits.check(rows.sum(), limits.MOST_MASK_BYTES, "runs in a mask")
    row = ranges(first, rows)
    old_row = (2 * row + 1) * height // (2 * new_height)
    # `scaled` and `old_row` round alike, so that each new row is cut from the row under it.
    starts, ends = (
        scaled((np.repeat(places, rows) - old_row * width).clip(0, width), width, new_width)
        for places in runs
    )
    return Runs.merged(row * new_width + starts, row * new_width + ends)


def _traced(runs: Runs, size: tuple[int, int]) -> list[Floats]:
    """Traces the borders of a mask, holes included, on a copy of at most a screen's size."""
    import cv2

    if size[1] == 1:
        return []
    width, height = (min(side, _PIXELS_DRAWN) for side in size)
    small = _resized(runs, size, (width, height))
    bitmap = np.zeros(width * height, np.uint8)
    bitmap[ranges(small.starts, small.ends - small.starts)] = 1
    borders, _ = cv2.findContours(bitmap.reshape(height, -1), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    largest = sorted(borders, key=len, reverse=True)[:_MOST_BORDERS]
    simple = (cv2.approxPolyDP(border, 0.7, closed=True)[:, 0] for border in largest)
    outlines = [(points + 0.5) * size / (width, height) for points in simple if len(points) > 2]
    return outlines or [rectangle(*_edges(runs, size[0]))]  # it is too thin to trace
