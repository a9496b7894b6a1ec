"""Reads true labels and predictions from Label Studio's files and from eval sets."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from headstart.errors import InputError
from headstart.files.paths import file_name
from headstart.files.suffixes import is_image
from headstart.labelstudio.export import Export
from headstart.labelstudio.opened import began_as
from headstart.labelstudio.tasks import Annotation, Prediction, Task, seconds
from headstart.metrics.artifact import Contents
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.regions import class_names
from headstart.scoring.regions import KIND_OF_REGION, regions_of
from headstart.scoring.results import Result
from headstart.text import counted

# An exported coco.json numbers the classes. Those of later kinds go last, so that its ids hold.
_FIRST_KINDS = 11

_Predicted = tuple[LabeledImage, Prediction]


def truth_of_set(contents: Contents) -> LabelSet:
    """Numbers the images and classes from 1, as the set's exported COCO file does."""
    images = [
        LabeledImage(
            (frame.task, frame.source_task),
            tuple(address for file in frame.files for address in file.aliases),
            episode=frame.episode,
            regions=regions_of(results_of(frame.result or []))[0],
        )
        for frame in contents.frames
    ]
    regions = [region for image in images for region in image.regions]
    later = [KIND_OF_REGION[region.type].code >= _FIRST_KINDS for region in regions]
    ordered = sorted(set(zip(later, class_names(regions), strict=True)))
    classes = list(dict.fromkeys(name for _, name in ordered))
    return LabelSet(images, None, classes, range(1, len(images) + 1), range(1, len(classes) + 1))


def predictions_of(predictions: Iterable[Prediction]) -> LabelSet:
    """Takes one prediction for each true image, in their order."""
    return LabelSet([_predicted(LabeledImage(), prediction) for prediction in predictions])


def results_of(saved: list[dict[str, Any]]) -> tuple[Result, ...]:
    return msgspec.convert(saved, tuple[Result, ...], strict=False)


def read_truth(path: Path) -> LabelSet:
    """Reads an export. Of several annotations, the ground truth counts, else the newest."""
    export, images = Export(path), []
    export.require_tasks()
    for position, task in enumerate(export.tasks(range(len(export.raw_tasks)))):
        if annotation := _true_annotation(task, export, position):
            if annotation.error:
                raise InputError(f"Task {task.id} of {path} cannot be read: {annotation.error}.")
            regions = regions_of(annotation.result or ())[0]
            image = _image_of(task, export.data(position))
            images.append(replace(image, regions=regions, began_as=began_as(task, annotation)))
    if not images:
        raise InputError(f"{path} holds no annotations, so it cannot be the truth.")
    unlabeled = len(export.raw_tasks) - len(images)
    notice = f"Left out of the truth: {counted(unlabeled, 'task')} with no annotation."
    return LabelSet(images, notices=[notice] if unlabeled else [])


def read_predictions(path: Path, version: str | None, option: str) -> LabelSet:
    """Reads the predictions, oldest first. `version` chooses, if the file holds several,
    and `option` is the flag that gives it."""
    export = Export(path)
    tasks = export.tasks(range(len(export.raw_tasks)))
    if tasks and {"task", "result"} <= export.plain(0).keys():
        found = _from_api_list(export)
    else:
        export.require_tasks()
        found = [
            (image, prediction)
            for position, task in enumerate(tasks)
            for image in [_image_of(task, export.data(position))]
            for prediction in _predictions(task, path)
        ]
        if tasks and all(task.predictions is None for task in tasks):
            raise InputError(f"The tasks of {path} have no `predictions`.")
    versions = sorted({prediction.version for _, prediction in found})
    if len(versions) > 1 and version not in versions:
        raise InputError(
            f"{path} holds predictions of {len(versions):,} model versions, such as "
            f"“{versions[0]}” and “{versions[-1]}”. Choose one with {option}."
        )
    if len(versions) > 1:
        found = [one for one in found if one[1].version == version]
    found.sort(key=lambda one: (seconds(one[1].created_at), one[1].id or 0))
    return LabelSet(
        [_predicted(*one) for one in found], version=found[0][1].version or None if found else None
    )


def _predicted(image: LabeledImage, prediction: Prediction) -> LabeledImage:
    regions = regions_of(prediction.result or ())[0]
    return replace(image, regions=regions, confidence=prediction.score)


def _image_of(task: Task, data: dict[str, Any]) -> LabeledImage:
    """Names a task by its files. Other fields, such as a camera's name, repeat in many tasks."""
    texts = [value for value in data.values() if isinstance(value, str)]
    files = [text for text in texts if "." in file_name(text)[-6:] and not text.startswith("data:")]
    pictures = [text for text in files if is_image(file_name(text))]
    return LabeledImage(() if task.id is None else (task.id,), tuple(pictures or files))


def _true_annotation(task: Task, export: Export, position: int) -> Annotation | None:
    finished = [(n, a) for n, a in enumerate(task.annotations or ()) if not a.was_cancelled]
    if len(finished) > 1 and not any(annotation.error for _, annotation in finished):
        flags = [one.get("ground_truth") for one in export.plain(position)["annotations"]]
        finished.sort(key=lambda f: (bool(flags[f[0]]), seconds(f[1].created_at)))
    return finished[-1][1] if finished else None


def _predictions(task: Task, path: Path) -> list[Prediction]:
    """Gives a task's predictions. The Export button gives them as ids, and a copy in each
    annotation."""
    found = [p for p in task.predictions or () if isinstance(p, Prediction)]
    found = found or [a.copy for a in task.annotations or () if a.copy]
    if task.predictions and not found:
        raise InputError(
            f"{path} holds only the ids of task {task.id}'s predictions, as the Export button "
            "writes them. Export a snapshot with predictions, or save /api/predictions/."
        )
    if cause := next((p.error for p in found if p.error), None):
        raise InputError(f"A prediction of task {task.id} in {path} cannot be read: {cause}.")
    return found


class _Listed(Prediction, kw_only=True):
    task: int


def _from_api_list(export: Export) -> list[_Predicted]:
    try:
        listed = [msgspec.json.decode(raw, type=_Listed, strict=False) for raw in export.raw_tasks]
    except msgspec.DecodeError as error:
        raise InputError(f"A prediction in {export.name} cannot be read: {error}.") from None
    return [(LabeledImage((one.task,)), one) for one in listed]
