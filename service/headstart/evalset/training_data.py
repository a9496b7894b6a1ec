"""Lists the files of a folder, a manifest or a project, for the leakage check."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

from headstart.errors import InputError
from headstart.evalset.leakage import DataFile
from headstart.files.lists import ListEntry, read_list, read_text
from headstart.files.paths import as_on_disk, file_path
from headstart.files.suffixes import (
    IMAGE_SUFFIXES,
    PACKED_SUFFIXES,
    YAML_SUFFIXES,
    is_image,
    suffix_of,
)
from headstart.labelstudio import copying
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.media import Media
from headstart.metrics.artifact import Contents


def at_path(path: Path, episode_field: str | None, root: Path | None) -> list[DataFile]:
    if path.is_dir():
        return list(_in_folder(path))
    if suffix_of(path) in IMAGE_SUFFIXES | PACKED_SUFFIXES:
        return [DataFile(str(path), path.name, path)]
    if suffix_of(path) in YAML_SUFFIXES:
        raise InputError(f"{path} describes several splits. Name the folder or the list of each.")
    sets = path.resolve().parent.parent
    if sets.name == "ImageSets" and not any(entry.paths for entry in read_list(path).entries):
        return list(_in_voc_list(path, root or sets.parent))
    return list(_in_manifest(path, episode_field, root))


def in_project(
    api: LabelStudio, media: Media, project: int, contents: Contents | None
) -> Iterator[DataFile]:
    """Lists the files of every task, labeled or not: any of them may be labeled tomorrow."""
    fields = copying.project_setup(api, project).media_fields
    inline = [frame.data for frame in contents.frames if not frame.files] if contents else []
    episode_field = contents.episode_field if contents else None
    for task, _ in copying.entries(api, project):
        name, episode = f"project {project}, task {task.id}", task.episode(episode_field)
        files = copying.addresses(task.data, fields)
        if not files:
            yield DataFile(name, "", None, episode, is_eval_task=task.data in inline)
        for field, address in files:
            path, read = file_path(address), partial(media.fetch, address, task.id)
            yield DataFile(f"{name}: {path}", path, read, episode, fields[field] == "Image")


def _in_folder(folder: Path) -> Iterator[DataFile]:
    """Lists a folder's files. It follows links, since training folders are often made of them."""
    top, seen = folder.resolve().name, {folder.resolve()}
    refused: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=refused.append, followlinks=True):
        real = {Path(parent, name).resolve(): name for name in sorted(folders) if name != ".git"}
        folders[:] = [name for target, name in real.items() if target not in seen]
        seen |= real.keys()
        for path in (Path(parent, name) for name in sorted(files)):
            if path.is_file() or not path.exists():  # a broken link is unread; a pipe is no file
                within = f"{top}/{path.relative_to(folder).as_posix()}"
                yield DataFile(str(path), within, path)
    for error in refused:
        yield DataFile(error.filename, "", partial(_raise, error))


def _raise(error: OSError) -> bytes:
    raise error


def _in_voc_list(path: Path, top: Path) -> Iterator[DataFile]:
    """Lists the images of a VOC split, whose lines have no suffix, and may have a flag after."""
    folder = top / "JPEGImages" if (top / "JPEGImages").is_dir() else top
    files = (file for file in folder.rglob("*") if is_image(file.name))
    images = {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}
    for line in filter(None, map(str.strip, read_text(path).splitlines())):
        stem = line if line in images else line.rsplit(maxsplit=1)[0]
        file = images.get(stem, folder / line)
        yield DataFile(f"{path}: {stem}", file.name, file, None, True)


def _in_manifest(manifest: Path, field: str | None, root: Path | None) -> Iterator[DataFile]:
    listed, here = read_list(manifest), manifest.parent
    bases = [here, here / "images", here / listed.folder, Path(listed.folder), Path()]
    for entry in listed.entries:
        episode = _episode(entry, field)
        # An entry with no known path is checked as a whole, and so is unread, not passed.
        for path in map(file_path, entry.paths or [entry.line or str(entry.fields)]):
            tried = [base / path for base in bases]
            if root:
                tried = [root / path, root / path.lstrip("/"), root / PurePosixPath(path).name]
            found = next(filter(os.path.exists, chain(tried, map(as_on_disk, tried))), tried[0])
            if os.path.isdir(found):  # noqa: PTH112
                yield from _in_folder(found)
            else:
                yield DataFile(f"{manifest}: {path}", path, found, episode, True)


def _episode(entry: ListEntry, field: str | None) -> str | None:
    """Reads the episode field in any case, since people capitalise a spreadsheet's headings."""
    key = next((key for key in entry.fields if field and key.casefold() == field.casefold()), None)
    return copying.TaskData(0, entry.fields).episode(key)
