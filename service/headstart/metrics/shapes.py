"""Label Studio's boxes, polygons, ellipses and masks in COCO's terms."""

from typing import Any, NamedTuple

import hotcoco
import numpy as np

from headstart.errors import InputError
from headstart.scoring.arrays import Floats, ranges
from headstart.scoring.kinds.base import Regions
from headstart.scoring.kinds.mask import Masks
from headstart.scoring.kinds.runs import Runs
from headstart.scoring.regions import KIND_OF_REGION
from headstart.scoring.results import Result, Unreadable


class CocoShape(NamedTuple):
    box: list[float]  # the upright bounds
    segmentation: Any


def coco_shapes(regions: list[Result], sizes: Floats) -> list[CocoShape]:
    found: dict[int, CocoShape] = {}
    kinds = [KIND_OF_REGION[region.type] for region in regions]
    for kind in set(kinds):
        rows = [row for row, own in enumerate(kinds) if own is kind]
        try:
            read = kind.read(Regions([regions[row] for row in rows], np.array(rows), sizes[rows]))
        except Unreadable as error:
            raise InputError(f"A region cannot be read: {error}.") from None
        if isinstance(read, Masks):  # their outlines are only good for drawings
            found |= zip(rows, map(_of_mask, read.shapes.runs, read.sizes), strict=True)
        else:
            found |= zip(rows, map(_of_outlines, kind.outlines(read)), strict=True)
    return [found[row] for row in range(len(regions))]


def _of_outlines(outlines: list[Floats]) -> CocoShape:
    points = np.concatenate(outlines) if outlines else np.zeros((1, 2))
    box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
    return CocoShape(box, [outline.ravel().tolist() for outline in outlines])


def _of_mask(runs: Runs, size: tuple[int, int]) -> CocoShape:
    """COCO's runs go down the columns, and Label Studio's along the rows."""
    width, height = size
    bitmap = np.zeros(width * height, np.uint8)
    bitmap[ranges(runs.starts, runs.ends - runs.starts)] = 1
    encoded: Any = hotcoco.mask.encode(np.asfortranarray(bitmap.reshape(height, width)))
    box = hotcoco.mask.to_bbox(encoded).ravel().tolist()
    return CocoShape(box, {"size": [height, width], "counts": encoded["counts"].decode()})
