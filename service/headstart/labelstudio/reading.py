"""From tasks to measured images. Webhooks, backfill and export files all come through here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from headstart.analysis.scored import IMAGE, NO_LABELER, NOTE, Measured, Status, Topic
from headstart.errors import Unreadable
from headstart.labelstudio.config import Controls
from headstart.labelstudio.editor import as_seen
from headstart.labelstudio.opened import (
    COMPARED,
    Opened,
    all_predictions,
    began_as,
    candidates,
    find_opened,
    newest_of_version,
)
from headstart.labelstudio.tasks import Annotation, Prediction, Task, User, seconds
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, Measurements, Overlaps, measure_all
from headstart.scoring.regions import are_lone_shapes, regions_of
from headstart.scoring.results import Result

_LONGEST_LEAD_TIME = 1e9  # seconds; more than any person has
_NEVER_COMPARED = (Status.SKIPPED, Status.COPIED, Status.AUTO_ACCEPTED, Status.UNREADABLE)


@dataclass(frozen=True)
class Reading:
    """How to read a project's tasks."""

    model_version: str | None = None  # compare with this version, opened or not
    controls: Controls | None = None  # those of the labeling config, where it is known


class Image(Struct, frozen=True, gc=False):
    """One annotation, and what it is compared with."""

    task: Task
    annotation: Annotation
    opened: Opened
    status: Status
    prediction: Prediction | None = None
    comparison: Comparison = Comparison()
    unscored: Sequence[Result] = ()
    cause: str = ""  # why it is unreadable
    began_as: str | None = None  # with a fixed model; see `opened.began_as`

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
    opened = find_opened(task, annotation)
    status, prediction = opened.status, opened.prediction
    if reading.model_version is not None and status not in _NEVER_COMPARED:
        prediction = newest_of_version(task, annotation, reading.model_version)
        if prediction:
            status = COMPARED
        else:  # one that is only an id may be of that version
            unknown = candidates(task, annotation).unknown
            status = Status.PREDICTION_UNKNOWN if unknown else Status.NO_PREDICTION
    if status is not COMPARED or prediction is None:
        return Image(task, annotation, opened, status, cause=annotation.error or "")
    if prediction.error:
        image = Image(task, annotation, opened, status)
        return image.unreadable(f"its prediction cannot be read: {prediction.error}")
    comparison, unscored = compare(prediction, annotation, reading)
    origin = None if reading.model_version is None else began_as(task, annotation)
    return Image(task, annotation, opened, status, prediction, comparison, unscored, "", origin)


def compare(
    prediction: Prediction, annotation: Annotation, reading: Reading
) -> tuple[Comparison, Sequence[Result]]:
    """The regions of both sides, and the results that are not scored."""
    predicted: Sequence[Result] = prediction.result or ()
    final: Sequence[Result] = annotation.result or ()
    if reading.controls is None and are_lone_shapes(predicted) and are_lone_shapes(final):
        return Comparison(predicted, final, prediction.score), ()
    shown, saved, unseen = as_seen(predicted, final, reading.controls)
    (predicted, unscored), (final, unscored_final) = regions_of(shown), regions_of(saved)
    return Comparison(predicted, final, prediction.score), (*unscored, *unscored_final, *unseen)


def measure_images(images: list[Image]) -> Measured:
    """Measures the images. One with a broken region becomes unreadable, in the list too."""
    names = Names()
    parts = list(_measure(images, range(len(images)), names))
    columns = zip(*(part.overlaps for part in parts), strict=True)
    overlaps = Overlaps(*map(np.concatenate, columns)) if len(parts) > 1 else parts[0].overlaps
    edits = np.concatenate([part.edits for part in parts])
    resized = {row: sizes for part in parts for row, sizes in part.resized.items()}
    notes = [
        (row, topic, names.add(text))
        for row, image in enumerate(images)
        if image.unscored
        or image.status is not COMPARED
        or row in resized
        or image.began_as is not None
        for topic, text in _notes(image, resized.get(row))
    ]
    rows = np.array([_row(image, names) for image in images], IMAGE)
    return Measured(rows, overlaps, np.array(notes, NOTE), names, edits)


def _measure(images: list[Image], rows: range, names: Names) -> Iterator[Measurements]:
    """Measures the rows at once, or else in halves until the broken image is found.

    Halving also splits a batch that is past a limit although each of its images is within it.
    """
    try:
        overlaps, edits, resized = measure_all([images[row].comparison for row in rows], names)
    except Unreadable as error:
        cause = str(error)
    else:
        for part in (*overlaps, edits):
            part["image"] += rows.start
        yield Measurements(overlaps, edits, {rows[row]: sizes for row, sizes in resized.items()})
        return
    if len(rows) == 1:
        images[rows.start] = images[rows.start].unreadable(cause)
        yield measure_all([], names)
    else:
        yield from _measure(images, rows[: len(rows) // 2], names)
        yield from _measure(images, rows[len(rows) // 2 :], names)


def _row(image: Image, names: Names) -> tuple[float, ...]:
    """The image's row of the `IMAGE` table, where the meaning of each column is given."""
    task, annotation, compared = image.task, image.annotation, image.prediction
    shown = image.opened.prediction if image.opened.status is COMPARED else None
    annotated_at, lead_time = seconds(annotation.created_at), annotation.lead_time
    predicted_at = seconds(compared.created_at) if compared else 0.0
    if shown and shown is compared and shown.result:  # the usual image
        opened_at, opened_empty, blank_start, as_opened = predicted_at, False, False, True
    else:
        opened_at = seconds(shown.created_at) if shown else np.nan
        opened_empty, blank_start = _is_empty(shown), _started_blank(image, shown)
        as_opened = _is_same(shown, compared)
    only_one = len(task.annotations or ()) < 2
    return (
        task.id or 0,
        annotation.id or 0,
        _labeler(annotation.completed_by, names),
        annotated_at,
        lead_time if lead_time is not None and 0 <= lead_time < _LONGEST_LEAD_TIME else np.nan,
        image.status,
        opened_at,
        opened_empty,
        blank_start,
        predicted_at,
        names.add(compared.version) if compared else 0,
        as_opened,
        predicted_at <= (annotated_at if only_one else _first_annotated_at(image)),
    )


def _is_empty(prediction: Prediction | None) -> bool:
    return prediction is not None and not prediction.result and not prediction.error


def _is_same(a: Prediction | None, b: Prediction | None) -> bool:
    return a is not None and b is not None and (a is b or (a.id is not None and a.id == b.id))


def _started_blank(image: Image, opened: Prediction | None) -> bool:
    """Whether the canvas was empty, and no earlier prediction had regions to offer."""
    if not _is_empty(opened) and image.opened.status is not Status.NO_PREDICTION:
        return False
    return not candidates(image.task, image.annotation).could_prelabel(image.annotation)


def _first_annotated_at(image: Image) -> float:
    """When the image's task was first annotated, from which time a model may have learned it."""
    times = [seconds(a.created_at) for a in image.task.annotations or () if not a.was_cancelled]
    return min(times) if times else seconds(image.annotation.created_at)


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
    if image.began_as is not None:
        opened, graded = image.opened.prediction, image.prediction
        own = opened and graded and opened.version == graded.version
        yield Topic.OWN_PRELABELS if own else Topic.OTHER_PRELABELS, image.began_as
    for result in image.unscored:
        yield Topic.UNSCORED, result.type
    if image.status is Status.UNREADABLE:
        yield Topic.UNREADABLE, image.cause
    if image.status is Status.NO_PREDICTION:
        known = all_predictions(image.task, image.annotation)
        for version in sorted({prediction.version for prediction in known if prediction.result}):
            yield Topic.UNOPENED, version
