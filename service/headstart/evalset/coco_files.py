"""COCO files, with the fields that only scoring reads."""

from pathlib import Path

from msgspec import Raw, Struct

from headstart import coco
from headstart.coco import Category, Id

__all__ = ["Id"]


class Image(coco.Image, gc=False):
    file_name: str = ""


class Annotation(coco.Annotation, gc=False):
    iscrowd: bool | int | None = None
    segmentation: Raw = Raw()
    keypoints: tuple[float, ...] | None = None


class Dataset(Struct, gc=False):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation] = []


def read_dataset(path: Path) -> Dataset:
    return coco._read(path, Dataset, "a COCO data set")


def read_results(path: Path) -> list[Annotation]:
    return coco._read(path, list[Annotation], "a COCO result list")
