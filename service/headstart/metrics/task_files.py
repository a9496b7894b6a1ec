"""Reads true labels and predictions from Label Studio's files, and finds which go together."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from headstart.errors import InputError
from headstart.files.finding import EXACT, FileFinder
from headstart.files.paths import file_name
from headstart.files.suffixes import is_image
from headstart.labelstudio.export import Export
from headstart.labelstudio.tasks import Annotation, Prediction, Task, seconds
from headstart.metrics.artifact import Contents
from headstart.metrics.frames import TruthFrame
from headstart.scoring.regions import regions_of
from headstart.scoring.results import Result
from headstart.text import counted


class ImageKeys(NamedTuple):
    """What an image goes by."""

    ids: Sequence[Hashable]
    addresses: Sequence[str]


class Predicted(NamedTuple):
    known: ImageKeys
    prediction: Prediction


def frames_of_set(contents: Contents) -> list[TruthFrame]:
    return [
        TruthFrame(
            (frame.task, frame.source_task),
            tuple(address for file in frame.files for address in file.aliases),
            frame.episode,
            regions_of(results_of(frame.result or []))[0],
        )
        for frame in contents.frames
    ]


def results_of(saved: list[dict[str, Any]]) -> tuple[Result, ...]:
    return msgspec.convert(saved, tuple[Result, ...], strict=False)


def read_frames(path: Path, notices: list[str]) -> list[TruthFrame]:
    """Of several annotations, the one marked as ground truth counts, else the newest."""
    export, frames = Export(path), []
    export.require_tasks()
    for position, task in enumerate(export.tasks(range(len(export.raw_tasks)))):
        if annotation := _true_annotation(task, export, position):
            if annotation.error:
                raise InputError(f"Task {task.id} of {path} cannot be read: {annotation.error}.")
            known, regions = (
                _known(task, export.data(position)),
                regions_of(annotation.result or ()),
            )
            ids = () if task.id is None else (task.id,)
            frames.append(TruthFrame(ids, tuple(known.addresses), None, regions[0]))
    if not frames:
        raise InputError(f"{path} holds no annotations, so it cannot be the truth.")
    if unlabeled := len(export.raw_tasks) - len(frames):
        notices.append(f"Left out of the truth: {counted(unlabeled, 'task')} with no annotation.")
    return frames


def read_predictions(path: Path, version: str | None) -> tuple[list[Predicted], str | None]:
    """Each task's newest, and their version. `version` chooses, if the file holds several."""
    export = Export(path)
    tasks = export.tasks(range(len(export.raw_tasks)))
    if tasks and {"task", "result"} <= export.plain(0).keys():
        found = _as_the_api_lists_them(export)
    else:
        export.require_tasks()
        found = [
            Predicted(known, prediction)
            for position, task in enumerate(tasks)
            for known in [_known(task, export.data(position))]
            for prediction in _predictions(task, path)
        ]
        if tasks and all(task.predictions is None for task in tasks):
            raise InputError(f"The tasks of {path} have no `predictions`.")
    versions = sorted({one.prediction.version for one in found})
    if len(versions) > 1 and version not in versions:
        raise InputError(
            f"{path} holds predictions of {len(versions):,} model versions, such as "
            f"“{versions[0]}” and “{versions[-1]}”. Choose one with --model-version."
        )
    if len(versions) > 1:
        found = [one for one in found if one.prediction.version == version]
    found.sort(key=lambda one: (seconds(one.prediction.created_at), one.prediction.id or 0))
    return found, version or next(iter(versions), None) or None


def locate(wanted: Sequence[ImageKeys], among: Sequence[ImageKeys]) -> list[int | None]:
    """Finds each image's row in `among`. Ids differ between projects, so names count first."""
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
        fits.append((rows.pop() if len(rows) == 1 else None, closeness))
    # Only the closest fit counts: another camera's frame_1.jpg must not replace the right one.
    best = dict(sorted(fits, key=lambda fit: fit[1]))
    return [row if closeness == best[row] else None for row, closeness in fits]


def _known(task: Task, data: dict[str, Any]) -> ImageKeys:
    """The data's other fields, such as a camera's name, are the same in many tasks."""
    texts = [value for value in data.values() if isinstance(value, str)]
    files = [text for text in texts if "." in file_name(text)[-6:] and not text.startswith("data:")]
    pictures = [text for text in files if is_image(file_name(text))]
    return ImageKeys(() if task.id is None else (task.id,), pictures or files)


def _true_annotation(task: Task, export: Export, position: int) -> Annotation | None:
    finished = [(n, a) for n, a in enumerate(task.annotations or ()) if not a.was_cancelled]
    if len(finished) > 1 and not any(annotation.error for _, annotation in finished):
        flags = [one.get("ground_truth") for one in export.plain(position)["annotations"]]
        finished.sort(key=lambda f: (bool(flags[f[0]]), seconds(f[1].created_at)))
    return finished[-1][1] if finished else None


def _predictions(task: Task, path: Path) -> list[Prediction]:
    """The Export button gives predictions as ids, and a copy of one inside each annotation."""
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


def _as_the_api_lists_them(export: Export) -> list[Predicted]:
    try:
        listed = [msgspec.json.decode(raw, type=_Listed, strict=False) for raw in export.raw_tasks]
    except msgspec.DecodeError as error:
        raise InputError(f"A prediction in {export.name} cannot be read: {error}.") from None
    return [Predicted(ImageKeys((one.task,), ()), one) for one in listed]
