"""From tasks to measured images. Webhooks, backfill and export files all come through here."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headstart.analysis.scored import IMAGE, NO_LABELER, NOTE, Measured, Status, Topic
from headstart.labelstudio.opened import Opened, candidates, find_opened, newest_of_version
from headstart.labelstudio.tasks import Annotation, Prediction, Task, User, seconds
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, Overlaps, measure, measure_with_sizes
from headstart.scoring.regions import regions_of
from headstart.scoring.results import Result, Unreadable

_LONGEST_LEAD_TIME = 1e9  # seconds; more than any person has
_NEVER_COMPARED = (Status.SKIPPED, Status.COPIED, Status.AUTO_ACCEPTED, Status.UNREADABLE)
_COMPARED = Status.COMPARED


@dataclass(frozen=True)
class Reading:
    """How to read a project's tasks."""

    model_version: str | None = None  # compare with this version, opened or not
    controls: frozenset[str] | None = None  # those of the labeling config, where it is known


class Image(NamedTuple):
    """One annotation, and what it is compared with."""

    task: Task
    annotation: Annotation
    opened: Opened
    status: Status
    prediction: Prediction | None = None
    comparison: Comparison = Comparison()
    unscored: Sequence[Result] = ()
    cause: str = ""  # why it is unreadable

    def unreadable(self, cause: str) -> "Image":
        opened = Opened(Status.UNREADABLE)
        return Image(self.task, self.annotation, opened, Status.UNREADABLE, cause=cause)


def read_images(tasks: Iterable[Task], reading: Reading) -> list[Image]:
    return [
        _read_image(task, annotation, reading)
        for task in tasks
        for annotation in task.annotations or ()
    ]


def _read_image(task: Task, annotation: Annotation, reading: Reading) -> Image:
    status, prediction = opened = find_opened(task, annotation)
    if reading.model_version is not None and status not in _NEVER_COMPARED:
        prediction = newest_of_version(task, annotation, reading.model_version)
        status = _COMPARED if prediction else Status.NO_PREDICTION
    if status is not _COMPARED or prediction is None:
        return Image(task, annotation, opened, status, cause=annotation.error or "")
    if prediction.error:
        image = Image(task, annotation, opened, status)
        return image.unreadable(f"its prediction cannot be read: {prediction.error}")
    comparison, unscored = compare(prediction, annotation, reading)
    return Image(task, annotation, opened, status, prediction, comparison, unscored)


def compare(
    prediction: Prediction, annotation: Annotation, reading: Reading
) -> tuple[Comparison, Sequence[Result]]:
    """The regions of both sides, and the results that are not scored."""
    predicted, unscored = _shown_regions(prediction.result or (), reading.controls)
    final, unscored_final = _shown_regions(annotation.result or (), reading.controls)
    return Comparison(predicted, final, prediction.score), (*unscored, *unscored_final)


def _shown_regions(
    results: Sequence[Result], controls: frozenset[str] | None
) -> tuple[Sequence[Result], Sequence[Result]]:
    """The editor ignores results for a control that the labeling config lacks."""
    if controls is None:
        return regions_of(results)
    regions, unscored = regions_of([result for result in results if result.from_name in controls])
    return regions, [*unscored, *(result for result in results if result.from_name not in controls)]


def measure_images(images: list[Image]) -> Measured:
    """An image with a broken region is replaced, in the list too, by an unreadable one."""
    names = Names()
    parts = list(_measure(images, range(len(images)), names))
    overlaps = (
        Overlaps(*map(np.concatenate, zip(*(part[0] for part in parts), strict=True)))
        if len(parts) > 1
        else parts[0][0]
    )
    resized = {row: sizes for part in parts for row, sizes in part[1].items()}

    versions = {image.prediction.version for image in images if image.prediction}
    keys = {version: names.add(version) for version in versions}
    records = [_record(image, keys, names) for image in images]
    notes = [
        (row, topic, names.add(text))
        for row, image in enumerate(images)
        if image.unscored or image.status is not _COMPARED or row in resized
        for topic, text in _notes(image, resized.get(row))
    ]
    return Measured(np.array(records, IMAGE), overlaps, np.array(notes, NOTE), names)


def _measure(
    images: list[Image], rows: range, names: Names
) -> Iterator[tuple[Overlaps, dict[int, str]]]:
    """Regions are read many at once, so a broken one is found by halving. That also splits a
    batch that is past a limit although each of its images is within it."""
    try:
        overlaps, resized = measure_with_sizes([images[row].comparison for row in rows], names)
    except Unreadable as error:
        cause = str(error)
    else:
        for table in overlaps:
            table["image"] += rows.start
        yield overlaps, {rows.start + row: sizes for row, sizes in resized.items()}
        return
    if len(rows) == 1:
        images[rows.start] = images[rows.start].unreadable(cause)
        yield measure([], names), {}
    else:
        yield from _measure(images, rows[: len(rows) // 2], names)
        yield from _measure(images, rows[len(rows) // 2 :], names)


def _record(image: Image, versions: dict[str, int], names: Names) -> tuple[object, ...]:
    """The image's row, in the order of `IMAGE`."""
    task, annotation, (found_as, opened), status, prediction = image[:5]
    if found_as is not _COMPARED:
        opened = None
    opened_empty = opened is not None and not opened.result and not opened.error
    blank_start = (opened_empty or found_as is Status.NO_PREDICTION) and not candidates(
        task, annotation
    ).could_prelabel(annotation)
    annotated_at = first_annotated_at = seconds(annotation.created_at)
    if task.annotations and len(task.annotations) > 1:
        times = [seconds(a.created_at) for a in task.annotations if not a.was_cancelled]
        first_annotated_at = min(times, default=annotated_at)
    predicted_at = seconds(prediction.created_at) if prediction else 0.0
    as_opened = opened is not None and (
        opened is prediction
        or (prediction is not None and opened.id is not None and opened.id == prediction.id)
    )
    lead_time = annotation.lead_time
    return (
        task.id or 0,
        annotation.id or 0,
        _labeler(annotation.completed_by, names),
        annotated_at,
        lead_time if lead_time is not None and 0 <= lead_time < _LONGEST_LEAD_TIME else math.nan,
        status,
        seconds(opened.created_at) if opened else math.nan,
        opened_empty,
        blank_start,
        predicted_at,
        versions[prediction.version] if prediction else 0,
        as_opened,
        predicted_at <= first_annotated_at,
    )


def _labeler(person: int | str | User | None, names: Names) -> int:
    if isinstance(person, int):
        return person
    if isinstance(person, User):
        if person.id is not None:
            if person.name:
                names[person.id] = person.name
            return person.id
        person = person.name
    if not person:
        return NO_LABELER
    return int(person) if person.isdecimal() and len(person) < 19 else names.add(person)


def _notes(image: Image, sizes: str | None) -> Iterator[tuple[Topic, str]]:
    if sizes:
        yield Topic.RESIZED, sizes
    for result in image.unscored:
        yield Topic.UNSCORED, result.type
    if image.status is Status.UNREADABLE:
        yield Topic.UNREADABLE, image.cause
    if image.status is Status.NO_PREDICTION:
        known = candidates(image.task, image.annotation).known
        for version in sorted({prediction.version for prediction in known if prediction.result}):
            yield Topic.UNOPENED, version
