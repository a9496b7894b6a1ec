"""What the service remembers of an annotation, since Label Studio can lose or change it."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from headstart.labelstudio.reading import Image
from headstart.labelstudio.tasks import Annotation, Task, seconds

_decode = msgspec.json.Decoder(Annotation).decode


def memorize(image: Image) -> bytes:
    """Encodes the annotation, with the prediction that it was opened with."""
    annotation, paired = image.annotation, image.opened.prediction
    if paired is None or paired.error:
        return msgspec.json.encode(annotation)
    copy = None if annotation.copy == paired else annotation.copy
    return msgspec.json.encode(replace(annotation, prediction=copy, paired=paired))


def recall(memory: bytes) -> Annotation:
    return _decode(memory)


def remind(task: Task, known: Iterable[Annotation]) -> None:
    """Adds to a fetched task what earlier fetches and its webhooks told, oldest first."""
    by_id = {annotation.id: annotation for annotation in task.annotations or ()}
    for earlier in known:
        annotation = by_id.get(earlier.id)
        if annotation is None or not _same(annotation, earlier):
            continue
        annotation.unique_id = annotation.unique_id or earlier.unique_id
        annotation.prediction = annotation.copy or earlier.copy
        annotation.paired = annotation.paired or earlier.paired
        if annotation.parent_prediction is None:  # deleting a prediction clears it
            annotation.parent_prediction = earlier.parent_prediction


def _same(annotation: Annotation, earlier: Annotation) -> bool:
    """Whether two with one id are one annotation: Label Studio on SQLite reuses ids."""
    if annotation.created_at and earlier.created_at:
        return abs(seconds(annotation.created_at) - seconds(earlier.created_at)) < 0.001
    return None in (annotation.unique_id, earlier.unique_id) or (
        annotation.unique_id == earlier.unique_id
    )
