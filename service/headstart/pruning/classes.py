"""Which frames hold which classes, from Label Studio or COCO labels and predictions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from headstart.errors import InputError
from headstart.files import coco
from headstart.labelstudio.export import Export
from headstart.pruning.names import FrameFinder, Warn
from headstart.text import counted

# A class is rare on at most this share of the frames. In short footage a share means little, so
# up to RARE_FRAMES are rare too, unless they are more than a third of it.
RARE_SHARE = 0.05
RARE_FRAMES = 100
# A detector's raw output has a long tail of guesses, and each would pass for a rare class.
DEFAULT_CONFIDENCE = 0.5


class Sighting(NamedTuple):
    name: str  # of the class
    confidence: float | None  # a label has none, and always counts


# The addresses that may be the image's, and the classes in it.
NamesAndClasses = tuple[Sequence[str], list[Sighting]]


def frames_by_class(
    paths: Sequence[Path], cutoff: float, finder: FrameFinder, warn: Warn
) -> dict[str, set[int]]:
    """Finds the frames of each class. One that is only predicted below the cut-off has none."""
    forms = {path: coco.form_of(coco.keys_of(path)) for path in paths}
    datasets = {path: coco.read_dataset(path) for path in paths if forms[path] == "data set"}
    frames: dict[str, set[int]] = {}
    for path in paths:
        unknown, matched, ambiguous = [], 0, 0
        unsure: set[int] = set()
        for addresses, sightings in _labeled(path, forms[path], datasets):
            found = next(filter(None, map(finder.pictured, addresses)), [])
            for name, confidence in sightings if found else ():
                of_class = frames.setdefault(name, set())
                too_low = confidence is not None and confidence < cutoff
                (unsure if too_low else of_class).update(found)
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
        if unsure:
            warn(
                f"{path}: predictions with a confidence below {cutoff:g} are left out, on "
                f"{counted(len(unsure), 'frame')}. Set --confidence-threshold to the one that the "
                "model is used with."
            )
    if paths and not frames:
        raise InputError(f"{paths[0]} holds no labels or predictions with a class.")
    return dict(sorted(frames.items()))


def rare_classes(frames: dict[str, set[int]], total: int, named: Iterable[str]) -> set[str]:
    for name in named:
        if name not in frames:
            known = f"It has {', '.join(list(frames)[:20])}." if frames else "Give it a file."
            raise InputError(f"--labels has no frame of the class “{name}”. {known}")
        if not frames[name]:
            raise InputError(
                f"No prediction of the class “{name}” is confident enough. Lower "
                "--confidence-threshold."
            )
    most = max(RARE_SHARE * total, min(RARE_FRAMES, total / 3))
    return {name for name, found in frames.items() if 0 < len(found) <= most} | set(named)


def _labeled(
    path: Path, form: str | None, datasets: dict[Path, coco.Dataset]
) -> Iterable[NamesAndClasses]:
    if form is None:
        return _from_label_studio(Export(path))
    if path in datasets:
        return _from_coco(datasets[path], datasets[path].annotations, path, predicted=False)
    if len(datasets) != 1:
        raise InputError(
            f"{path} is a COCO result list, which has only ids. Add the one data set that names "
            "its images and categories, with another --labels."
        )
    return _from_coco(next(iter(datasets.values())), coco.read_results(path), path, predicted=True)


def _from_coco(
    dataset: coco.Dataset, found: list[coco.CocoAnnotation], path: Path, *, predicted: bool
) -> list[NamesAndClasses]:
    classes = defaultdict(list)
    for region, (image, name) in zip(found, dataset.resolve(found, path), strict=True):
        classes[image.file_name].append(Sighting(name, region.score if predicted else None))
    return [([file_name], names) for file_name, names in classes.items()]


def _from_label_studio(export: Export) -> Iterator[NamesAndClasses]:
    # The scoring structs know only the kinds of region that are scored; any kind has a class.
    for position in range(len(export.raw_tasks)):
        try:
            classes = list(_sightings(export.plain(position)))
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"Entry {position + 1} of {export.name} is not a task.") from None
        if classes:
            data = export.data(position)
            yield [value for value in data.values() if isinstance(value, str)], classes
        if position % 1000 == 999:
            export.release()


def _sightings(task: dict[str, Any]) -> Iterator[Sighting]:
    annotations = task.get("annotations") or []
    # An ordinary export has predictions as ids, and a copy of one inside each annotation.
    predictions = [*(task.get("predictions") or []), *(a.get("prediction") for a in annotations)]
    for annotation in annotations:
        if not annotation.get("was_cancelled"):
            # An accepted region still has its prelabel's score.
            yield from (Sighting(name, None) for name, _ in _classes_and_scores(annotation))
    for prediction in predictions:
        if isinstance(prediction, dict):
            for name, score in _classes_and_scores(prediction):
                yield Sighting(name, score if isinstance(score, int | float) else None)


def _classes_and_scores(part: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for result in part.get("result") or []:
        score = result.get("score")
        for field, value in (result.get("value") or {}).items():
            if field == "taxonomy":
                yield from ((" / ".join(map(str, branch)), score) for branch in value)
            elif field.endswith("labels") or field == "choices":
                names = value if isinstance(value, list) else [value]
                yield from ((str(name), score) for name in names)
