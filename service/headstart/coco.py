"""Reads COCO files: data sets, and the result lists that models write."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from headstart.errors import InputError

Id = int | str
T = TypeVar("T")


class Image(Struct, gc=False):
    id: Id
    file_name: str = ""
    width: float | None = None
    height: float | None = None


class Category(Struct, gc=False):
    id: Id
    name: str | int


class Annotation(Struct, gc=False):
    """A label in a data set, or a prediction in a result list."""

    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None  # left, top, width and height in pixels
    score: float | None = None
    iscrowd: bool | int | None = None
    segmentation: msgspec.Raw = msgspec.Raw()  # most of a file, and seldom needed
    keypoints: tuple[float, ...] | None = None


class Dataset(Struct, gc=False):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation] = []

    def resolve(self, annotations: list[Annotation], path: Path) -> list[tuple[Image, str]]:
        """The image and class of each annotation. Tools write the same id as 7 and as "7"."""
        images = {str(image.id): image for image in self.images}
        classes = {str(category.id): str(category.name) for category in self.categories}
        try:
            return [(images[str(a.image_id)], classes[str(a.category_id)]) for a in annotations]
        except KeyError as error:
            raise InputError(
                f"{path} refers to the id {error}, which is not among the data set's images or "
                "categories."
            ) from None


def read_dataset(path: Path) -> Dataset:
    return _read(path, Dataset, "a COCO data set")


def read_results(path: Path) -> list[Annotation]:
    return _read(path, list[Annotation], "a COCO result list")


def _read(path: Path, type_: type[T], what: str) -> T:
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
        return msgspec.json.decode(text, type=type_, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not {what}: {error}.") from None
