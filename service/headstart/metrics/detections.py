"""Regions with an area as columns, and COCO's average precision of them, from hotcoco."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import compress
from typing import Any, NamedTuple

import hotcoco
import msgspec
import numpy as np

from headstart.errors import InputError
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.regions import Attributes

COCO_MAX_DETECTIONS = 100


class Shape(IntEnum):
    BOX = 0
    ROTATED_BOX = 1
    SEGMENT = 2  # a polygon, an ellipse or a mask


class Detections(NamedTuple):
    """True or predicted regions. Each of the last three has a value for every row, or is empty."""

    image: Ints
    label: Ints
    box: Floats  # (n, 4) left, top, width and height of the upright bounds, in pixels
    score: Floats
    crowd: Bools
    shape: Ints
    segmentations: Any = ()  # a list, in COCO's form, or still as JSON
    keypoints: Sequence[Sequence[float] | None] = ()  # x, y and visibility of each
    attributes: Sequence[Attributes] = ()

    @property
    def segmented(self) -> bool:
        return bool(len(self.shape) and (self.shape == Shape.SEGMENT).all())

    def shapes(self, rows: Ints | None = None) -> list[Any]:
        """Lists the polygons or masks of some rows or all. JSON is decoded at its first use: it is
        most of a COCO file, and often not needed."""
        rows = np.arange(len(self.image)) if rows is None else rows
        found = []
        for row, has_one in zip(rows.tolist(), self.shape[rows].tolist(), strict=True):
            shape = self.segmentations[row] if has_one else None
            if isinstance(shape, msgspec.Raw):
                shape = self.segmentations[row] = msgspec.json.decode(shape)
            found.append(shape or _corners(*self.box[row].tolist()))
        return found

    def only(self, wanted: Bools) -> "Detections":
        kept = (c[wanted] if isinstance(c, np.ndarray) else list(compress(c, wanted)) for c in self)
        return Detections._make(kept)


def _corners(x: float, y: float, width: float, height: float) -> list[list[float]]:
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


class Scene(NamedTuple):
    """What the numbers in `Detections` stand for."""

    sizes: Floats  # (images, 2) width and height; 0 if not known
    episode: Ints  # of each image, numbered from 0
    classes: list[str]


class AveragePrecision(NamedTuple):
    by_class: Floats  # (10 overlaps from 0.5 to 0.95, classes); NaN for a class with no truth
    map: list[float | None]  # in each replicate
    map50: list[float | None]


class CocoRun(NamedTuple):
    """What COCO's evaluation is run on."""

    truth: Detections
    predicted: Detections
    scene: Scene
    halves: Bools  # (replicates, episodes)
    cap: int  # on the detections of a class in an image

    def average_precision(self, *, masks: bool = False) -> AveragePrecision:
        truth, predicted, scene, halves, cap = self
        # Only numbers reach hotcoco, so neither a file's ids nor its other fields can upset it.
        sizes = scene.sizes.round().astype(int).tolist()
        try:
            true = hotcoco.COCO.from_arrays(
                [{"id": n, "width": w, "height": h} for n, (w, h) in enumerate(sizes)],
                [{"id": n, "name": str(n)} for n in range(len(scene.classes))],
                truth.image,
                truth.label,
                truth.box,
                area=np.abs(truth.box[:, 2:].prod(axis=1)),
                iscrowd=truth.crowd,
                segmentation=truth.shapes() if masks else None,
            )
            found = true.load_res(
                np.column_stack([predicted.image, predicted.box, predicted.score, predicted.label]),
                segmentation=predicted.shapes() if masks else None,
            )
            run = hotcoco.COCOeval(true, found, "segm" if masks else "bbox")
            run.params.area_rng, run.params.area_rng_lbl = [[0, 1e10]], ["all"]
            run.params.max_dets = [cap]
            run.evaluate()
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"A {'segmentation' if masks else 'box'} is broken: {error}."
            ) from None
        run.accumulate()
        assert run.eval
        by_class = run.eval["precision"][..., 0, 0].mean(axis=1)
        subsets = {
            str(n): np.flatnonzero(half[scene.episode]).tolist() for n, half in enumerate(halves)
        }
        sliced = run.slice_by(subsets)

        def series(name: str) -> list[float | None]:
            return [None if sliced[n][name] < 0 else sliced[n][name] for n in subsets]

        return AveragePrecision(
            np.where(by_class < 0, np.nan, by_class), series("AP"), series("AP50")
        )

    def class_replicates(self, label: int) -> Floats:
        """Gives one class's average precision in each replicate; NaN where it has no truth."""
        scene = self.scene
        sides = [Detections(*side[:6]).only(side.label == label) for side in self[:2]]
        images = np.union1d(sides[0].image, sides[1].image)
        true, found = (
            s._replace(image=images.searchsorted(s.image), label=0 * s.label) for s in sides
        )
        own = Scene(scene.sizes[images], scene.episode[images], [scene.classes[label]])
        return np.array(
            CocoRun(true, found, own, self.halves, self.cap).average_precision().map, float
        )

    def capped_images(self) -> int:
        """Counts the images on which a class has more detections than the cap."""
        found, classes = self.predicted, len(self.scene.classes)
        cells, counts = np.unique(found.image * classes + found.label, return_counts=True)
        return len(np.unique(cells[counts > self.cap] // classes))
