"""Scores a file of predictions. It and the truth may each be COCO's or Label Studio's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from headstart.errors import InputError
from headstart.files import coco
from headstart.files.paths import file_name
from headstart.labelstudio.tasks import Prediction
from headstart.metrics import artifact, coco_scoring, task_files
from headstart.metrics.coco_scoring import Truth, columns, numbered, score_detections
from headstart.metrics.detections import Detections, Scene
from headstart.metrics.evaluation import Resampled
from headstart.metrics.frames import (
    TruthFrame,
    detections_of,
    episodes_of,
    image_sizes,
    score_frames,
)
from headstart.metrics.measures import Options
from headstart.metrics.task_files import ImageKeys, locate
from headstart.scoring.regions import class_name, labels_of, regions_of
from headstart.text import counted


class Frames(NamedTuple):
    """The truth in Label Studio's form."""

    frames: list[TruthFrame]
    notices: list[str]
    exported: bool  # a frozen set, whose COCO file has ids that a result list can refer to


class ScoredFile(NamedTuple):
    scored: Resampled
    version: str | None


def read_truth(path: Path) -> Truth | Frames:
    if path.is_dir() or {"format", "contents"} <= (keys := coco.keys_of(path)):
        return truth_of_set(artifact.read_artifact(path))
    if coco.form_of(keys) == "data set":
        return coco_scoring.truth_of(coco.read_dataset(path), str(path))
    if coco.form_of(keys) == "results":
        raise InputError(f"{path} is a list of predictions. Are the two files swapped?")
    notices: list[str] = []
    return Frames(task_files.read_frames(path, notices), notices, exported=False)


def truth_of_set(contents: artifact.Contents) -> Frames:
    return Frames(task_files.frames_of_set(contents), [], exported=True)


def score_file(
    truth: Truth | Frames, path: Path, version: str | None, options: Options
) -> ScoredFile:
    notices, known = list(truth.notices), _known(truth)
    if form := coco.form_of(coco.keys_of(path)):
        if isinstance(truth, Frames):
            if not truth.exported and form == "results":
                raise InputError(
                    f"{path} has only ids, which mean nothing to a Label Studio export. Give the "
                    "COCO file that the model read as the truth."
                )
            known = [one._replace(ids=(n,)) for n, one in enumerate(known, 1)]
            truth = as_coco(truth.frames)
        predicted, scene = _coco_predictions(truth, known, path, form, notices)
        scored = score_detections(truth.detections, predicted, scene, options)
    else:
        found, version = task_files.read_predictions(path, version)
        rows = _rows([one.known for one in found], known, path, notices)
        newest = {row: one.prediction for row, one in zip(rows, found, strict=True)}
        predictions = [newest.get(row, Prediction()) for row in range(len(known))]
        if isinstance(truth, Frames):
            scored = score_frames(truth.frames, predictions, options)
        else:
            scored = score_detections(
                truth.detections, *_as_detections(predictions, truth), options
            )
    scored.evaluation.notices += notices
    return ScoredFile(scored, version)


def as_coco(frames: Sequence[TruthFrame]) -> Truth:
    """Images and categories are numbered from 1, the categories in the order of their names."""
    classes = sorted({class_name(labels) for f in frames for labels in labels_of(f.regions)})
    scene = Scene(image_sizes([frame.regions for frame in frames]), episodes_of(frames), classes)
    images = [
        coco.CocoImage(n, next(iter(frame.addresses), ""), *size)
        for n, (frame, size) in enumerate(zip(frames, scene.sizes.tolist(), strict=True), 1)
    ]
    detections = detections_of([(frame.regions, None) for frame in frames], scene)
    return Truth(detections, scene, images, list(range(1, len(classes) + 1)), [])


def _coco_predictions(
    truth: Truth, known: list[ImageKeys], path: Path, form: str, notices: list[str]
) -> tuple[Detections, Scene]:
    classes = list(truth.scene.classes)
    if form == "results":
        found = coco.read_results(path)
        rows, labels = numbered([i.id for i in truth.images]), numbered(truth.category_ids)
        if stray := next((a for a in found if a.image_id not in rows), None):
            raise InputError(
                f"{path} refers to the image {stray.image_id!r}, which the truth does not list."
            )
    else:  # a data set has ids of its own, so its names count
        dataset = coco.read_dataset(path)
        places = _rows([_known_image(image) for image in dataset.images], known, path, notices)
        listed = numbered([image.id for image in dataset.images])
        rows = {id_: row for id_, n in listed.items() if (row := places[n]) is not None}
        found = [a for a in dataset.annotations if a.image_id in rows]
        names = [str(category.name) for category in dataset.categories]
        classes += [name for name in dict.fromkeys(names) if name not in classes]
        ids = numbered([category.id for category in dataset.categories])
        labels = {id_: classes.index(names[n]) for id_, n in ids.items()}
    if unknown := sorted({a.category_id for a in found} - labels.keys(), key=str):
        notices.append(
            f"The truth has no category {unknown[0]!r}, so its detections count as wrong. Check "
            "that both files number their categories alike."
        )
        labels |= {id_: len(classes) + n for n, id_ in enumerate(unknown)}
        classes += [f"category {id_}" for id_ in unknown]
    predicted = columns(found, rows, labels, str(path))
    if len(found) and predicted.box.max() <= 1.5 and truth.detections.box.max(initial=0) > 10:
        raise InputError(f"The boxes of {path} are all within 0 to 1. COCO boxes are in pixels.")
    return predicted, truth.scene._replace(classes=classes)


def _as_detections(predictions: list[Prediction], truth: Truth) -> tuple[Detections, Scene]:
    regions = [regions_of(prediction.result or ())[0] for prediction in predictions]
    named = {class_name(labels) for own in regions for labels in labels_of(own)}
    sizes = np.where(truth.scene.sizes, truth.scene.sizes, image_sizes(regions))
    classes = truth.scene.classes + sorted(named - set(truth.scene.classes))
    scene = Scene(sizes, truth.scene.episode, classes)
    frames = [(own, p.score) for own, p in zip(regions, predictions, strict=True)]
    predicted = detections_of(frames, scene)
    if not sizes[predicted.image].all():
        raise InputError(
            "Label Studio's regions are in percent, and the truth gives no image size."
        )
    return predicted, scene


def _known(truth: Truth | Frames) -> list[ImageKeys]:
    if isinstance(truth, Frames):
        return [ImageKeys(frame.tasks, frame.addresses) for frame in truth.frames]
    return [_known_image(image) for image in truth.images]


def _known_image(image: coco.CocoImage) -> ImageKeys:
    return ImageKeys((image.id,), (image.file_name,) if image.file_name else ())


def _rows(
    wanted: list[ImageKeys], among: list[ImageKeys], path: Path, notices: list[str]
) -> list[int | None]:
    rows = locate(wanted, among)
    if strays := [known for known, row in zip(wanted, rows, strict=True) if row is None]:
        example = _shown(strays[0])
        if len(strays) == len(wanted):
            raise InputError(
                f"No image of {path} is in the truth. It has “{example}”, and the truth has "
                f"“{_shown(among[0])}”."
            )
        notices.append(
            f"Left out of the predictions: {counted(len(strays), 'entry', 'entries')} for no one "
            f"image of the truth, such as “{example}”."
        )
    return rows


def _shown(known: ImageKeys) -> str:
    return next(map(file_name, known.addresses), f"id {next(iter(known.ids), 'none')}")
