"""Writes the kept frames out, as a folder or as an import file."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import cv2

from headstart.errors import InputError
from headstart.files.images import ImageProblem
from headstart.files.outputs import Format, is_replaceable
from headstart.files.paths import CLOUD_SCHEMES
from headstart.progress import Progress
from headstart.pruning.footage import Folder, Footage
from headstart.pruning.plan import Plan

VIDEO_FRAME_QUALITY = 95
REVIEW = Format("a review page", b'(?s).{,300}<meta name="generator" content="headstart prune">')


def check_destinations(
    source: Path, folder: Path | None, tasks: Path | None, review: Path | None
) -> None:
    """Called before the slow part, so that a mistake costs no time."""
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


def task_prefix(source: Path, folder: Path | None, url_prefix: str | None) -> str:
    """The default is right when Label Studio serves local files from the folder above."""
    if not (folder or source.is_dir()):
        raise InputError("Tasks point to image files, and a video has none. Add --output FOLDER.")
    name = (folder or source).resolve().name
    return url_prefix or f"/data/local-files/?d={quote(os.fsencode(name))}/"


def write_folder(plan: Plan, folder: Path, progress: Progress) -> None:
    """Copies, not links: editing a link would change the source."""
    frames = plan.training_frames
    folder.mkdir(parents=True, exist_ok=True)
    for done, (name, content) in enumerate(contents(plan.footage, frames), 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(content)
        progress("Copying", done, len(frames))


def write_tasks(plan: Plan, path: Path, url_prefix: str) -> None:
    tasks = [{"data": {"image": url}} for url in image_urls(plan, url_prefix)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        json.dump(tasks, file, indent=1)


def image_urls(plan: Plan, prefix: str) -> list[str]:
    prefix = prefix if prefix.endswith(("/", "=")) else f"{prefix}/"
    names = [plan.footage.names[frame] for frame in plan.training_frames]
    # Label Studio takes the path of an object in cloud storage literally.
    literal = prefix.startswith(CLOUD_SCHEMES)
    return [prefix + (name if literal else quote(os.fsencode(name))) for name in names]


def contents(footage: Footage, frames: Sequence[int]) -> Iterator[tuple[str, bytes]]:
    """Each frame's name and file: a folder's as they are, a video's as JPEG."""
    names = [footage.names[frame] for frame in frames]
    if isinstance(footage, Folder):
        yield from ((name, (footage.path / name).read_bytes()) for name in names)
        return
    for name, load in zip(names, footage.loads(frames), strict=True):
        pixels = load()
        assert not isinstance(pixels, ImageProblem)
        _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, VIDEO_FRAME_QUALITY])
        yield name, encoded.tobytes()
