"""The scorer's input, which the reader of every format produces, and the pairing of images."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.errors import InputError
from headstart.files.coco import CocoId
from headstart.files.finding import EXACT, FileFinder
from headstart.files.paths import file_name
from headstart.metrics.detections import Detections
from headstart.scoring.arrays import Bools
from headstart.scoring.results import Result
from headstart.text import counted


class LabeledImage(Struct, gc=False):
    """An image or a task."""

    ids: tuple[Hashable, ...] = ()
    addresses: tuple[str, ...] = ()
    size: tuple[float, float] = (0, 0)  # width and height; 0 if not known
    episode: str | None = None
    regions: Sequence[Result] = ()  # of any kind, in percent, as `regions_of` gives them
    confidence: float | None = None  # for regions with none of their own
    began_as: str | None = None  # the version of a true label's prelabels; empty if not known


class LabelSet(NamedTuple):
    """True labels or predictions.

    A format in pixels gives `detections` and their `classes`. One that is relative to the image's
    size gives each image's `regions` instead.
    """

    images: list[LabeledImage]
    detections: Detections | None = None
    classes: Sequence[str] = ()
    # What a COCO result list calls the images and the classes. With none, it cannot be scored.
    image_ids: Sequence[CocoId] = ()
    class_ids: Sequence[CocoId] = ()
    version: str | None = None
    notices: Sequence[str] = ()
    # What a YOLO data set may lack: the names of its classes, and the size of this image.
    named_classes: bool = True
    unsized: str | None = None

    def only(self, wanted: Bools) -> "LabelSet":
        """Keeps some images, for scoring: ids and notices stay behind."""
        found = self.detections
        if found is not None:
            found = found.only(wanted[found.image])
            found = found._replace(image=wanted.cumsum()[found.image] - 1)
        return LabelSet(list(compress(self.images, wanted)), found, self.classes)

    def require_sizes(self, in_pixels: Path) -> None:
        if self.unsized:
            raise InputError(
                f"{in_pixels} is in pixels, and the truth in shares of the images' sizes, but it "
                f"has no readable image for {self.unsized}. Put the images beside its labels."
            )


def aligned(predicted: LabelSet, truth: Sequence[LabeledImage], source: str) -> LabelSet:
    """Puts predictions in the order of the true images. Of several for one image, the last
    one's regions count."""
    rows, notices = _locate(predicted.images, truth), list(predicted.notices)
    if strays := [image for image, row in zip(predicted.images, rows, strict=True) if row < 0]:
        if len(strays) == len(rows):
            raise InputError(
                f"No image of {source} is in the truth. It has “{_name(strays[0])}”, and the truth "
                f"has “{_name(truth[0])}”."
            )
        notices.append(
            f"Left out of the predictions: {counted(len(strays), 'entry', 'entries')} for no one "
            f"image of the truth, such as “{_name(strays[0])}”."
        )
    found, detections = dict(zip(rows, predicted.images, strict=True)), predicted.detections
    if detections is not None:
        image = np.array(rows, np.int64)[detections.image]
        detections = detections._replace(image=image).only(image >= 0)
    images = [found.get(row) or LabeledImage() for row in range(len(truth))]
    return predicted._replace(images=images, detections=detections, notices=notices)


def _locate(wanted: Sequence[LabeledImage], among: Sequence[LabeledImage]) -> list[int]:
    """Finds each image's row in `among`, or -1. Ids differ between projects, so names go first."""
    by_id = defaultdict(set)
    for row, image in enumerate(among):
        for id_ in image.ids:
            by_id[id_].add(row)
    finder = FileFinder((row, path) for row, image in enumerate(among) for path in image.addresses)
    named = any(image.addresses for image in among)
    fits = []
    for image in wanted:
        rows = {row for id_ in image.ids for row in by_id.get(id_, ())}
        closeness = (EXACT + 1, 0)
        if named and image.addresses:
            found = max(map(finder.closest, image.addresses), key=lambda f: (f[:2], -len(f.files)))
            closeness = found[:2]
            rows = set(found.files) if len(found.files) == 1 else rows.intersection(found.files)
        fits.append((rows.pop() if len(rows) == 1 else -1, closeness))
    # Only the closest fit counts: another camera's frame_1.jpg must not replace the right one.
    best = dict(sorted(fits, key=lambda fit: fit[1]))
    return [row if closeness == best[row] else -1 for row, closeness in fits]


def _name(image: LabeledImage) -> str:
    return next(map(file_name, image.addresses), f"id {next(iter(image.ids), 'none')}")


def with_shared_classes(found: LabelSet, truth: LabelSet, path: Path) -> LabelSet:
    """Refuses predictions that have no class name in common with the truth."""
    if found.classes and truth.classes and set(found.classes).isdisjoint(truth.classes):
        raise InputError(
            f"No class of {path} is in the truth. It has “{found.classes[0]}”, and the truth has "
            f"“{truth.classes[0]}”."
        )
    return found
