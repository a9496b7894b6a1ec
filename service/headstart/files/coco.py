"""Reads COCO files: data sets, and the result lists that models write."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from headstart.errors import InputError

CocoId = int | str
LARGEST = 1e9  # pixels
Coordinate = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
T = TypeVar("T")

_HEAD_BYTES = 1 << 20


class CocoImage(Struct, gc=False):
    id: CocoId
    file_name: str = ""
    width: Coordinate | None = None
    height: Coordinate | None = None


class Category(Struct, gc=False):
    id: CocoId
    name: str | int = ""
    supercategory: object = None

    def __post_init__(self) -> None:
        if self.name == "":
            self.name = f"category {self.id}"


class CocoAnnotation(Struct, gc=False):
    """A label in a data set, or a prediction in a result list."""

    image_id: CocoId
    category_id: CocoId
    bbox: tuple[float, ...] | None = None  # left, top, width and height in pixels
    score: float | None = None
    iscrowd: bool | int | None = None
    segmentation: msgspec.Raw = msgspec.Raw()  # most of a file, and seldom needed
    keypoints: tuple[Coordinate, ...] | None = None
    attributes: msgspec.Raw = msgspec.Raw()  # CVAT's
    file_name: str | None = None  # Ultralytics', as is the next
    poly: tuple[Coordinate, ...] | None = None  # the corners of an oriented box

    def __post_init__(self) -> None:
        if self.poly and not self.segmentation:
            self.segmentation = msgspec.Raw(msgspec.json.encode([self.poly]))


class Dataset(Struct, gc=False):
    images: list[CocoImage]
    categories: list[Category]
    annotations: list[CocoAnnotation] = []

    def classes(self) -> list[Category]:
        """Lists the categories, but for the unused one that Roboflow puts above all others."""
        parents = {str(category.supercategory) for category in self.categories}
        roots = {
            str(category.id)
            for category in self.categories
            if category.supercategory == "none" and str(category.name) in parents
        }
        if roots:
            roots -= {str(annotation.category_id) for annotation in self.annotations}
        return [category for category in self.categories if str(category.id) not in roots]

    def resolve(self, annotations: list[CocoAnnotation], path: Path) -> list[tuple[CocoImage, str]]:
        """Gives the image and class of each annotation. Tools write the same id as 7 and as "7"."""
        images = {str(image.id): image for image in self.images}
        classes = {str(category.id): str(category.name) for category in self.categories}
        try:
            return [(images[str(a.image_id)], classes[str(a.category_id)]) for a in annotations]
        except KeyError as error:
            raise InputError(
                f"{path} refers to the id {error}, which is not among the data set's images or "
                "categories."
            ) from None


def keys_of(path: Path) -> set[str]:
    """Reads the keys of a JSON file's object, or of the first in its list, which tell the formats
    apart. Any other file has none."""
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    head = start.decode(json.detect_encoding(start), "ignore").lstrip()
    if head.startswith("{"):
        with suppress(InputError):
            return set(_read(path, dict[str, msgspec.Raw], "JSON", lenient=True))
    with suppress(ValueError, RecursionError, TypeError):
        return set(json.JSONDecoder().raw_decode(head.removeprefix("[").lstrip())[0])
    return set()


def form_of(keys: set[str]) -> Literal["data set", "results"] | None:
    if {"image_id", "category_id"} <= keys:
        return "results"
    return "data set" if keys & {"images", "categories"} and "data" not in keys else None


def read_dataset(path: Path) -> Dataset:
    return _read(path, Dataset, "a COCO data set", lenient=True)


def read_results(path: Path) -> list[CocoAnnotation]:
    return _read(path, list[CocoAnnotation], "a COCO result list")


def _read(path: Path, type_: type[T], what: str, *, lenient: bool = False) -> T:
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
        if lenient and ("NaN" in text or "Infinity" in text):  # Python writes them for empty cells
            text = json.dumps(json.loads(text, parse_constant=lambda _: None))
        return msgspec.json.decode(text, type=type_, strict=False)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not {what}: {error}.") from None
