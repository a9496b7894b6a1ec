"""Which frames hold which classes, from Label Studio or COCO labels and predictions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from headstart.errors import InputError
from headstart.files import coco
from headstart.labelstudio.export import Export
from headstart.pruning.names import FrameFinder, Warn
from headstart.text import counted

# A class is rare on at most this share of the frames. In short footage a share means little, so
# up to RARE_FRAMES are rare too, unless they are more than a third of it.
RARE_SHARE = 0.05
RARE_FRAMES = 100

# The addresses that may be the image's, and the classes in it.
NamesAndClasses = tuple[Sequence[str], set[str]]


def frames_by_class(paths: Sequence[Path], finder: FrameFinder, warn: Warn) -> dict[str, set[int]]:
    forms = {path: coco.form_of(coco.keys_of(path)) for path in paths}
    datasets = {path: coco.read_dataset(path) for path in paths if forms[path] == "data set"}
    frames = defaultdict(set)
    for path in paths:
        unknown, matched, ambiguous = [], 0, 0
        for addresses, classes in _labeled(path, forms[path], datasets):
            found = next(filter(None, map(finder.pictured, addresses)), [])
            for name in classes:
                frames[name].update(found)
            matched += bool(found)
            ambiguous += len(found) > 1
            if not found:
                unknown.append(addresses[0] if addresses else "a task with no image")
        finder.report(unknown, matched > 0, str(path))
        if not matched and path not in datasets:
            raise InputError(f"{path} holds no labels or predictions with a class.")
        if ambiguous:
            warn(
                f"{path}: {counted(ambiguous, 'file name fits', 'file names fit')} frames in "
                "several folders, and all of those count as labeled."
            )
    if paths and not frames:
        raise InputError(f"{paths[0]} holds no labels or predictions with a class.")
    return {name: found for name, found in sorted(frames.items()) if found}


def rare_classes(frames: dict[str, set[int]], total: int, named: Iterable[str]) -> set[str]:
    for name in named:
        if name not in frames:
            known = f"It has {', '.join(list(frames)[:20])}." if frames else "Give it a file."
            raise InputError(f"--labels has no frame of the class “{name}”. {known}")
    most = max(RARE_SHARE * total, min(RARE_FRAMES, total / 3))
    return {name for name, found in frames.items() if len(found) <= most} | set(named)


def _labeled(
    path: Path, form: str | None, datasets: dict[Path, coco.Dataset]
) -> Iterable[NamesAndClasses]:
    if form is None:
        return _from_label_studio(Export(path))
    if path in datasets:
        return _from_coco(datasets[path], datasets[path].annotations, path)
    if len(datasets) != 1:
        raise InputError(
            f"{path} is a COCO result list, which has only ids. Add the one data set that names "
            "its images and categories, with another --labels."
        )
    return _from_coco(next(iter(datasets.values())), coco.read_results(path), path)


def _from_coco(
    dataset: coco.Dataset, found: list[coco.CocoAnnotation], path: Path
) -> list[NamesAndClasses]:
    classes = defaultdict(set)
    for image, name in dataset.resolve(found, path):
        classes[image.file_name].add(name)
    return [([file_name], names) for file_name, names in classes.items()]


def _from_label_studio(export: Export) -> Iterator[NamesAndClasses]:
    # The scoring structs know only the kinds of region that are scored; any kind has a class.
    for position in range(len(export.raw_tasks)):
        try:
            classes = set(_classes_of(export.plain(position)))
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"Entry {position + 1} of {export.name} is not a task.") from None
        if classes:
            data = export.data(position)
            yield [value for value in data.values() if isinstance(value, str)], classes
        if position % 1000 == 999:
            export.release()


def _classes_of(task: dict[str, Any]) -> Iterator[str]:
    annotations = task.get("annotations") or []
    # An ordinary export has predictions as ids, and a copy of one inside each annotation.
    predictions = [*(task.get("predictions") or []), *(a.get("prediction") for a in annotations)]
    parts = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    for part in parts + [prediction for prediction in predictions if isinstance(prediction, dict)]:
        for result in part.get("result") or []:
            for field, value in (result.get("value") or {}).items():
                if field == "taxonomy":
                    yield from (" / ".join(map(str, branch)) for branch in value)
                elif field.endswith("labels") or field == "choices":
                    yield from map(str, value if isinstance(value, list) else [value])
