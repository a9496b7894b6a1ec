"""Tells a file's format, and hands it to that format's reader."""

from pathlib import Path

from msgspec.structs import replace

from headstart.errors import InputError
from headstart.files import coco
from headstart.files.suffixes import YAML_SUFFIXES, suffix_of
from headstart.metrics import artifact, coco_files, task_files
from headstart.metrics.fair_labels import ScoredFile, score_apart
from headstart.metrics.labels import LabelSet, aligned, with_shared_classes
from headstart.metrics.measures import EvalOptions


def read_truth(path: Path, split: str | None = None, iscrowd: str | None = None) -> LabelSet:
    if _is_label_folder(path):
        from headstart.metrics import folder_files  # its libraries would slow every other format

        return folder_files.read_truth(path, split)
    if path.is_dir() or {"format", "contents"} <= (keys := coco.keys_of(path)):
        return task_files.truth_of_set(artifact.read_artifact(path))
    if coco.form_of(keys) == "data set":
        return coco_files.read_dataset(path, is_truth=True, iscrowd=iscrowd)
    if coco.form_of(keys) == "results":
        raise InputError(f"{path} is a list of predictions. Are the two files swapped?")
    return task_files.read_truth(path)


def read_predictions(
    path: Path,
    truth: LabelSet,
    version: str | None,
    options: EvalOptions,
    flag: str = "--model-version",
) -> LabelSet:
    """Reads predictions in the order of the truth's images. `version` picks one of several."""
    if path.is_dir():
        from headstart.metrics import folder_files

        return folder_files.read_predictions(path, truth, options.class_ids)
    form = coco.form_of(coco.keys_of(path))
    if form is None:
        return aligned(task_files.read_predictions(path, version, flag), truth.images, str(path))
    truth.require_sizes(path)
    if form == "results":
        return coco_files.read_results(path, truth, options)
    images = truth.images
    if truth.image_ids:  # an eval set's images go by other ids in COCO than in Label Studio
        images = [replace(i, ids=(id_,)) for i, id_ in zip(images, truth.image_ids, strict=True)]
    found = aligned(coco_files.read_dataset(path, is_truth=False), images, str(path))
    return with_shared_classes(found, truth, path)


def score_file(
    truth: LabelSet, path: Path, version: str | None, options: EvalOptions
) -> ScoredFile:
    predicted = read_predictions(path, truth, version, options)
    return score_apart(truth, predicted, version or predicted.version, options)


def score_baseline(
    truth: LabelSet, path: Path, version: str | None, options: EvalOptions
) -> ScoredFile:
    """Scores the predictions to compare with. A version that is asked for must be in the file."""
    predicted = read_predictions(path, truth, version, options, "--baseline-version")
    if version and predicted.version != version:
        raise InputError(f"{path} holds no predictions of the baseline version “{version}”.")
    return score_apart(truth, predicted, predicted.version, options)


def _is_label_folder(path: Path) -> bool:
    if path.is_dir():
        return not (path / artifact.FILE_NAME).exists()
    return suffix_of(path) in YAML_SUFFIXES
