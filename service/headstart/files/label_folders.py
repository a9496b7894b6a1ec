"""Finds the label files, images and class names of a YOLO or VOC data set."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from headstart.errors import InputError
from headstart.files.lists import read_list, read_text
from headstart.files.paths import natural_order, path_parts, without_suffix
from headstart.files.suffixes import YAML_SUFFIXES, is_image, suffix_of

SPLITS = ("val", "test", "train")  # the first that a data set has is the default
# Folders that say what a file is, not which image it is about.
_BY_TYPE = {"images", "labels", "annotations", "jpegimages"}
_NAME_FILES = ("classes.txt", "labels.txt", "obj.names", "classes.names", "_darknet.labels")
_NOT_LABELS = re.compile(r"(classes|labels|labelmap|readme.*|train|trainval|val|valid|test)\.txt")
_NOT_IMAGES = re.compile(r"\.|Segmentation(Class|Object)")  # hidden folders, and VOC's masks
_SPLIT_FOLDER = re.compile(r"(?:obj_)?(train|val|test)(ing|id|idation)?(\d*|_data)")

PathKey = tuple[str, ...]  # a path without its suffix and its `_BY_TYPE` folders


class LabeledFile(NamedTuple):
    name: str  # the image's path, or failing that the label file's
    labels: Path | None
    image: Path | None


class LabelFolder(NamedTuple):
    is_voc: bool
    files: list[LabeledFile]
    classes: dict[int, str]
    notices: list[str]


def find_labels(path: Path, *, is_truth: bool, split: str | None = None) -> LabelFolder:
    """Reads the layout of a data set, given its folder, a part of it, or its `data.yaml`."""
    config, folder = _config(path, is_truth), path.resolve()
    if path.is_file():
        folder = folder.parent
        folder = named if (named := folder / str(config.get("path") or "")).is_dir() else folder
    found = [
        entry for top in (_both_sides(folder) if is_truth else [folder]) for entry in _walk(top)
    ]
    images = {_key(name): (name, file) for name, file in found if is_image(name)}
    is_voc, labels = _label_files(found, images.keys())
    if not labels and (is_truth or found):
        raise InputError(f"{path} holds no YOLO (.txt) or VOC (.xml) label files.")

    notices = []
    keys = list(images if is_truth and images else labels)
    splits = _splits(folder, config, keys) if is_truth else {}
    if split and split not in splits:
        known = f"It has {' and '.join(splits)}." if splits else "Name the data set's top folder."
        raise InputError(f"{path} has no {split} split. {known}")
    if (chosen := split or next(iter(splits), None)) and len(splits[chosen]) < len(keys):
        keys = splits[chosen]
        notices += [] if split else [f"The truth is the {chosen} split. --split names another."]
    if is_truth and images and (orphans := sorted(labels.keys() - images.keys())):
        if len(orphans) == len(labels):
            raise InputError(f"No label file of {path} is named and placed as an image is.")
        first = labels[orphans[0]][0]
        notices.append(
            f"Left out for having no image: {len(orphans):,} label files, such as {first}."
        )

    files = [
        LabeledFile(
            (images.get(key) or labels[key])[0],
            labels[key][1] if key in labels else None,
            images[key][1] if key in images else None,
        )
        for key in keys
    ]
    files.sort(key=lambda file: natural_order(file.name))  # mAP ranks equal confidences by image
    return LabelFolder(is_voc, files, _classes(path, folder, config, is_truth), notices)


def _both_sides(folder: Path) -> list[Path]:
    """Adds the images that go with a folder such as `labels/val`, or the labels."""
    twins = {"labels": "images", "images": "labels", "Annotations": "JPEGImages"}
    for above in (folder, folder.parent):
        if above.name in twins:
            twin = above.with_name(twins[above.name]) / folder.relative_to(above)
            return [folder, twin]
    return [folder]


def _walk(top: Path) -> Iterator[tuple[str, Path]]:
    """Yields each file with its name below `top`, through links, of which data sets are made."""
    seen = set()
    for parent, folders, files in os.walk(top, followlinks=True):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if not _NOT_IMAGES.match(name))
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        prefix = "".join(f"{part}/" for part in here.relative_to(top).parts)
        yield from ((prefix + name, here / name) for name in sorted(files) if name[0] != ".")


def _key(name: str) -> PathKey:
    *folders, file = path_parts(name)
    return *(part for part in folders if part not in _BY_TYPE), without_suffix(file)


def _label_files(
    found: list[tuple[str, Path]], images: Collection[PathKey]
) -> tuple[bool, dict[PathKey, tuple[str, Path]]]:
    """Tells VOC from YOLO, and leaves out the lists and notes that lie beside the labels."""
    texts = [
        (name, file)
        for name, file in found
        if suffix_of(name) == ".txt"
        if not _NOT_LABELS.fullmatch(file.name.lower()) or _key(name) in images
    ]
    in_labels = [(name, file) for name, file in texts if "labels" in path_parts(name)]
    xml = [(name, file) for name, file in found if suffix_of(name) == ".xml"]
    return bool(xml and not in_labels), {_key(n): (n, f) for n, f in in_labels or xml or texts}


def _splits(folder: Path, config: dict[str, Any], keys: list[PathKey]) -> dict[str, list[PathKey]]:
    """Sorts the images into train, val and test, as far as the data set has those."""
    splits: dict[str, list[PathKey]] = {}
    for name in SPLITS:
        given = config.get(name) or f"ImageSets/Main/{name}.txt"
        entries = given if isinstance(given, list) else [given]
        own = [key for entry in entries for key in _named_by(str(entry), folder, keys)]
        splits[name] = own or [key for key in keys if _split_of(key) == name]
    return {name: own for name, own in splits.items() if own}


def _split_of(key: PathKey) -> str | None:
    return next((match[1] for match in map(_SPLIT_FOLDER.fullmatch, key[:-1]) if match), None)


def _named_by(entry: str, folder: Path, keys: list[PathKey]) -> list[PathKey]:
    """Finds the images in a folder or a list. Its path may be from another machine."""
    if suffix_of(entry) != ".txt":
        parts = _key(f"{entry}/file")[:-1]
        tails = (parts[start:] for start in range(len(parts)))
        matches = ([key for key in keys if key[: len(tail)] == tail] for tail in tails)
        return next(filter(None, matches), [])
    if not (folder / entry).is_file():
        return []
    listed = {_key(line.line) for line in read_list(folder / entry).entries}
    ends = {key[start:] for key in listed for start in range(len(key))}
    return [key for key in keys if key in ends]


def _near(folder: Path, is_truth: bool) -> list[Path]:
    """Lists where class names may be: above `labels/val` too."""
    return [folder, folder / "labels", *folder.parents[: 2 if is_truth else 1]]


def _config(path: Path, is_truth: bool) -> dict[str, Any]:
    """Reads the nearest YAML file that has class names."""
    files: Iterable[Path] = [path]
    if path.is_dir():
        # A nearer classes.txt wins over a data.yaml further up.
        places = _near(path.resolve(), is_truth)
        named = [any((place / name).is_file() for name in _NAME_FILES) for place in places]
        places = places[: named.index(True) + 1] if any(named) else places
        near = (file for place in places for file in place.glob("data*.y*ml"))
        files = [*sorted(f for f in path.iterdir() if suffix_of(f) in YAML_SUFFIXES), *near]
    for file in files:
        try:
            config = yaml.load(read_text(file), yaml.BaseLoader)  # a class may be called "no"
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{file} is not YAML: {' '.join(str(error).split())}.") from None
        if isinstance(config, dict) and "kpt_shape" in config:
            raise InputError(f"{file} is of YOLO keypoints, which are not read. Use COCO files.")
        if isinstance(config, dict) and "names" in config:
            return config
    if path.is_file():
        raise InputError(f"{path} has no `names`, so it does not describe a YOLO data set.")
    return {}


def _classes(path: Path, folder: Path, config: dict[str, Any], is_truth: bool) -> dict[int, str]:
    names = config.get("names")
    if names is None:
        files = (place / name for place in _near(folder, is_truth) for name in _NAME_FILES)
        file = next(filter(Path.is_file, files), None)
        names = [line.strip() for line in read_text(file).strip().splitlines()] if file else []
        return dict(enumerate(filter(None, names)))
    if isinstance(names, list):
        return dict(enumerate(map(str, names)))
    if not (isinstance(names, dict) and all(str(number).isdecimal() for number in names)):
        raise InputError(f"The `names` of {path} must be a list, or map numbers to names.")
    return {int(number): str(name) for number, name in names.items()}
