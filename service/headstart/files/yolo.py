"""Reads YOLO label files: a line for each region, in shares of the image's size."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from headstart.errors import InputError
from headstart.files.lists import read_text

MOST_CLASSES = 100_000
LOWEST, HIGHEST = -0.5, 1.5  # an oriented box's corner can lie outside the image


class YoloRegion(NamedTuple):
    label: int
    values: list[float]  # a box's centre and size, or the corners of a polygon or oriented box
    confidence: float | None


def read_yolo(path: Path, classes: Collection[int], *, is_truth: bool) -> list[YoloRegion]:
    """Reads one image's regions. With no `classes`, any class number will do."""
    regions = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := line.partition("#")[0].split():
            try:
                regions.append(_region(words, classes, is_truth))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    return regions


def _region(words: list[str], classes: Collection[int], is_truth: bool) -> YoloRegion:
    try:
        label, *values = map(float, words)
    except ValueError:
        raise InputError(
            f"“{' '.join(words)[:60]}” is not numbers with spaces between them, such as "
            "“0 0.5 0.5 0.2 0.1”."
        ) from None
    if not (label.is_integer() and 0 <= label < MOST_CLASSES):
        raise InputError(f"the class must be a whole number from 0, not {words[0]}.")
    if classes and int(label) not in classes:
        raise InputError(f"class {label:.0f} has no name in data.yaml or classes.txt.")
    if len(values) == 6 and words[-1].isdecimal() and values[-1] >= 1 and not is_truth:
        values.pop()  # the id of a track, after the confidence
    if len(values) < 4:
        raise InputError("a region needs a class and at least four numbers.")
    if len(values) % 2 and is_truth:
        raise InputError(
            "it has a number too many or too few. If that is a confidence, are the truth and the "
            "predictions swapped?"
        )
    confidence = values.pop() if len(values) % 2 else None
    if confidence is not None and not 0 <= confidence <= 1:
        raise InputError("the confidence comes last, and must be from 0 to 1.")
    if not all(LOWEST <= value <= HIGHEST for value in values):
        raise InputError("coordinates must be shares of the image's size, from 0 to 1.")
    if len(values) == 4 and min(values[2:]) < 0:
        raise InputError("a box's width and height cannot be negative.")
    return YoloRegion(int(label), values, confidence)
