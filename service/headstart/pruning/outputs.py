"""Writes the kept frames out, as a folder or as an import file."""

import json
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from headstart.errors import InputError
from headstart.files.images import ImageProblem
from headstart.files.outputs import Format, is_replaceable
from headstart.files.paths import CLOUD_SCHEMES
from headstart.files.suffixes import UPLOAD_SUFFIXES, suffix_of
from headstart.progress import Progress
from headstart.pruning.footage import Footage
from headstart.pruning.plan import Plan
from headstart.text import Json

VIDEO_FRAME_QUALITY = 95
REVIEW = Format("a review page", b'(?s).{,300}<meta name="generator" content="headstart prune">')


def check_destinations(
    source: Path, folder: Path | None, tasks: Path | None, review: Path | None
) -> None:
    """Refuses to overwrite anything. Call it before the slow part, so a mistake costs no time."""
    paths = [path for path in (folder, tasks, review) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--output, --tasks and --review each need a name of their own.")
    for path in paths:
        if path.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{path} is in the source, which is never changed. Write elsewhere.")
        empty_folder = path.is_dir() and not any(path.iterdir())
        earlier_review = path == review and path.is_file() and is_replaceable(path, REVIEW)
        if os.path.lexists(path) and not (empty_folder or earlier_review):
            raise InputError(f"{path} already exists and is not overwritten. Choose a new name.")


def task_prefix(footage: Footage, folder: Path | None, url_prefix: str | None) -> str:
    """Returns what goes before a frame's name in a task.

    The default is right when Label Studio serves local files from the folder above.
    """
    if footage.video_names and not folder:
        raise InputError("Tasks point to image files, and a video has none. Add --output FOLDER.")
    name = (folder or footage.path).resolve().name
    return url_prefix or f"/data/local-files/?d={quote(os.fsencode(name))}/"


def frames_to_convert(plan: Plan) -> list[int]:
    """Lists the kept frames that a browser shows black or not at all, such as a TIFF."""
    readable = (plan.rows["problem"] == ImageProblem.NONE).tolist()
    deep, names = plan.rows["own_scale"].tolist(), plan.footage.names
    return [
        frame
        for frame in plan.training_frames
        if readable[frame] and (deep[frame] or suffix_of(names[frame]) not in UPLOAD_SUFFIXES)
    ]


def refuse_unshown(plan: Plan) -> None:
    """Refuses tasks that would point to source files which Label Studio cannot show."""
    if frames := frames_to_convert(plan):
        raise InputError(
            f"Label Studio cannot show {plan.footage.names[frames[0]]}. Add --output FOLDER, "
            "where such frames are written as 8-bit PNG."
        )


def write_folder(plan: Plan, folder: Path, progress: Progress, *, for_tasks: bool) -> None:
    """Copies the frames. Editing a link would change the source."""
    total = len(plan.training_frames)
    folder.mkdir(parents=True, exist_ok=True)
    for done, (name, content) in enumerate(contents(plan, for_tasks=for_tasks), 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(content)
        progress("Copying", done, total)


def write_tasks(plan: Plan, path: Path, prefix: str) -> int:
    tasks = [
        {"data": {"image": url}, "meta": meta} for url, meta in task_urls(plan, prefix).items()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        json.dump(tasks, file, indent=1)
    return len(tasks)


def task_meta(plan: Plan) -> dict[str, Json]:
    """Gives the `meta` of each task, by its file's name. An eval set draws whole cameras by it."""
    frames = plan.manifest.frames
    return {  # a folder's name need not be Unicode, but JSON must be
        name: {"camera": frames[frame].camera.encode(errors="replace").decode()}
        for frame, name in _task_names(plan).items()
    }


def task_urls(plan: Plan, prefix: str) -> dict[str, Json]:
    """Gives the `meta` of each task, by its image's address."""
    prefix = prefix if prefix.endswith(("/", "=")) else f"{prefix}/"
    # Label Studio takes the path of an object in cloud storage literally.
    literal = prefix.startswith(CLOUD_SCHEMES)
    return {
        prefix + (name if literal else quote(os.fsencode(name))): meta
        for name, meta in task_meta(plan).items()
    }


def contents(plan: Plan, *, for_tasks: bool) -> Iterator[tuple[str, bytes]]:
    """Yields each kept frame's name and file, in order.

    A video's frame becomes a JPEG. An image stays as it is, unless a task could not show it.
    """
    footage = plan.footage
    names = _task_names(plan) if for_tasks else {f: footage.names[f] for f in plan.training_frames}
    converted = set(frames_to_convert(plan) if for_tasks else ())
    for encode, own in groupby(names, lambda frame: frame in converted or frame >= footage.images):
        if not encode:
            yield from ((names[f], (footage.folder / names[f]).read_bytes()) for f in own)
            continue
        for frame, pixels in footage.pictures(list(own)):
            options = [] if frame in converted else [cv2.IMWRITE_JPEG_QUALITY, VIDEO_FRAME_QUALITY]
            yield names[frame], cv2.imencode(suffix_of(names[frame]), pixels, options)[1].tobytes()


def _task_names(plan: Plan) -> dict[int, str]:
    """Names the file of each task. An unreadable frame that a list kept gets no task."""
    readable = plan.selection.training & (plan.rows["problem"] == ImageProblem.NONE)
    names = {frame: plan.footage.names[frame] for frame in np.flatnonzero(readable).tolist()}
    converted = (f for f in frames_to_convert(plan) if suffix_of(names[f]) != ".png")
    return names | {frame: f"{names[frame]}.png" for frame in converted}
