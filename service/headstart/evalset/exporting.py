"""Writes a frozen set to a folder, and checks that a copy of it is whole."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from headstart.core.service import Service
from headstart.errors import InputError, NotFoundError
from headstart.evalset import sets
from headstart.evalset.naming import project_named
from headstart.metrics.artifact import (
    FILE_NAME,
    Artifact,
    Contents,
    SetFile,
    digest,
    read_unchecked,
)
from headstart.metrics.regions import detections_of
from headstart.metrics.scorer import scene_of
from headstart.metrics.task_files import truth_of_set

FILES, COCO_NAME = "images", "coco.json"

FileReader = Callable[[SetFile], bytes]


class Verified(msgspec.Struct):
    sha256: str
    files: int  # that were checked
    faults: list[str]


def export(artifact: Artifact, folder: Path, read: FileReader | None) -> None:
    """Writes the labels and hashes, and with `read` the files too."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if read:
        (folder / FILES).mkdir()
        for file in (file for frame in artifact.contents.frames for file in frame.files):
            (folder / FILES / file.stored_name).write_bytes(read(file))
    (folder / COCO_NAME).write_bytes(msgspec.json.encode(coco_document(artifact.contents)))
    (folder / FILE_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(artifact)))


def coco_document(contents: Contents) -> dict[str, Any]:
    """Gives the regions that have an area as COCO. A result list may use its ids."""
    truth = truth_of_set(contents)
    scene = scene_of(truth, truth, {})
    found, sizes = detections_of(truth.images, scene, {}), scene.sizes.round().astype(int).tolist()
    images = [
        {"id": id_, "file_name": f.files[0].stored_name if f.files else ""}
        | ({"width": width, "height": height} if width else {})
        for id_, f, (width, height) in zip(truth.image_ids, contents.frames, sizes, strict=True)
    ]
    segmentations = found.shapes() if found.segmented else []
    rows = zip(found.image.tolist(), found.label.tolist(), found.box.tolist(), strict=True)
    annotations = [
        {"id": n + 1, "image_id": image + 1, "category_id": label + 1, "bbox": box}
        | {"area": box[2] * box[3], "iscrowd": 0}
        | ({"segmentation": segmentations[n]} if segmentations else {})
        for n, (image, label, box) in enumerate(rows)
    ]
    return {
        "info": {"description": f"Eval set {contents.number} of project {contents.project}"},
        "images": images,
        "categories": [{"id": n, "name": name} for n, name in enumerate(truth.classes, 1)],
        "annotations": annotations,
    }


def verify_set(named: str, expected: str | None) -> Verified:
    read: FileReader | None = None
    if (project_id := project_named(named)) is not None:
        service = Service.existing()
        artifact = sets.artifact_of(service, sets.frozen_set(service, project_id))
        read = from_store(service, project_id)
    else:
        artifact = read_unchecked(Path(named))
        if Path(named).is_dir():
            read = partial(_from_folder, Path(named))
    faults = []
    if digest(artifact.contents) != artifact.sha256:
        faults.append("The labels or the list of files were changed: the set's hash is wrong.")
    if expected and expected.strip().lower() != artifact.sha256:
        faults.append(f"This is another set: its hash is {artifact.sha256}.")
    if read is None:
        return Verified(artifact.sha256, 0, faults)
    files = [file for frame in artifact.contents.frames for file in frame.files]
    faults += filter(None, (_fault(file, read) for file in files))
    return Verified(artifact.sha256, len(files), faults)


def from_store(service: Service, project_id: int) -> FileReader:
    return lambda file: sets.file_of(service, project_id, file.sha256)


def _from_folder(folder: Path, file: SetFile) -> bytes:
    return (folder / FILES / file.stored_name).read_bytes()


def _fault(file: SetFile, read: FileReader) -> str | None:
    try:
        same = hashlib.sha256(read(file)).hexdigest() == file.sha256
    except (OSError, NotFoundError):
        return f"{file.name} ({file.stored_name}) is missing."
    return None if same else f"{file.name} ({file.stored_name}) was changed."
