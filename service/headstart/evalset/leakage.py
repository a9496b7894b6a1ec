"""Looks for held-out frames and episodes in training data."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, TypeVar

import cv2
from msgspec import Struct

from headstart.errors import HeadstartError, InputError
from headstart.evalset.lookalikes import Picture, picture_of_pixels, pictures_in
from headstart.evalset.neighbours import Beside, Neighbour, beyond_chance, describe, numbered_beside
from headstart.evalset.recognizer import HeldOutPicture, Leak, Recognizer
from headstart.files.images import ImageProblem, UnreadableImage
from headstart.files.suffixes import PACKED_SUFFIXES, VIDEO_SUFFIXES, is_image, is_text, suffix_of
from headstart.files.videos import UnreadableVideo, announced_frames, is_cut_off, video_frames
from headstart.progress import Progress, silent

MOST_THREADS = 8
MOST_TEST_PICTURES = 30_000  # about 1.6 GB

T = TypeVar("T")


class DataFile(NamedTuple):
    """A file of the training data, or of a test folder."""

    name: str  # for the user
    path: str  # the part of its path that may name an episode
    source: Path | Callable[[], bytes] | None  # None if there is only an episode to check
    episode: str | None = None
    is_image: bool = False  # whatever its name says
    is_eval_task: bool = False  # a task with no file, whose data is that of an eval task

    @property
    def is_video(self) -> bool:
        return suffix_of(self.path) in VIDEO_SUFFIXES and not self.is_sidecar

    @property
    def is_sidecar(self) -> bool:
        """Tells the hidden files that tools leave beside data, such as macOS's "._a.jpg"."""
        return PurePosixPath(self.path).name.startswith(("._", ".DS_Store", ".git"))

    def read(self) -> bytes:
        assert self.source
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source()


class Unread(Struct):
    file: str
    cause: str


class Skipped(NamedTuple):
    """A file that holds no picture, such as a label file."""

    file: str


class Leakage(Struct):
    passed: bool
    checked: int
    leaks: list[Leak]
    unread: list[Unread]
    skipped: list[str]  # label and text files
    ignored: list[str] = []
    neighbours: list[Neighbour] = []  # frames beside a test frame; they do not fail the check
    warnings: list[str] = []


class HeldOutData(NamedTuple):
    """What training data is checked against, and the files of a test folder that it lacks."""

    recognizer: Recognizer
    left_out: Sequence[Unread | Skipped] = ()


def read_test_files(source: str, files: Sequence[DataFile], progress: Progress) -> HeldOutData:
    held_out: list[HeldOutPicture] = []
    left_out = []
    for outcome in _each(_held_out, files, partial(progress, "Reading the test files")):
        if isinstance(outcome, list):
            held_out += outcome
        else:
            left_out.append(outcome)
        if len(held_out) > MOST_TEST_PICTURES:
            raise InputError(
                f"{source} has over {MOST_TEST_PICTURES:,} pictures. Check it in parts."
            )
    if not held_out:
        unread = (f" {o.file}: {o.cause}." for o in left_out if isinstance(o, Unread))
        raise InputError(
            f"{source} is not an eval set, and has no picture that can be read.{next(unread, '')}"
        )
    return HeldOutData(Recognizer(held_out), left_out)


def check(against: HeldOutData, files: Sequence[DataFile], progress: Progress = silent) -> Leakage:
    recognizer = against.recognizer
    beside = numbered_beside(recognizer.picture_paths, (file.path for file in files))
    found = list(_each(partial(_check, recognizer, beside), files, partial(progress, "Checking")))
    for place, (file, outcome) in enumerate(zip(files, found, strict=True)):
        if outcome == "clean" or isinstance(outcome, Unread | Neighbour):
            name = _shown(file.name)
            found[place] = recognizer.by_episode(name, file.path, file.episode) or outcome
    found += against.left_out
    leaks = [outcome for outcome in found if isinstance(outcome, Leak)]
    unread = [outcome for outcome in found if isinstance(outcome, Unread)]
    skipped = [outcome.file for outcome in found if isinstance(outcome, Skipped)]
    neighbours = [outcome for outcome in found if isinstance(outcome, Neighbour)]
    checked = len(leaks) + len(neighbours) + found.count("clean")
    result = Leakage(bool(checked) and not leaks and not unread, checked, leaks, unread, skipped)
    if beyond_chance(len(neighbours), beside, len(recognizer.picture_paths)):
        result.neighbours, result.warnings = neighbours, [describe(neighbours)]
    return result


def _each(
    work: Callable[[DataFile], T], files: Sequence[DataFile], progress: Callable[[int, int], None]
) -> Iterator[T | Unread | Skipped]:
    """Works through the files on every core, and says why where one cannot be read."""

    def attempt(file: DataFile) -> T | Unread | Skipped:
        file = file._replace(name=_shown(file.name))
        try:
            return work(file)
        except UnreadableImage as error:
            return _not_decoded(file, error)
        except UnreadableVideo:
            return Unread(file.name, "it is cut off, damaged or not a video")
        except OSError as error:
            return Unread(file.name, error.strerror or str(error))
        except HeadstartError as error:
            return Unread(file.name, str(error).rstrip("."))

    cv2.setNumThreads(1)  # one file a thread beats splitting each
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        for done, outcome in enumerate(pool.map(attempt, files), 1):
            yield outcome
            progress(done, len(files))
    finally:
        pool.shutdown(cancel_futures=True)


def _held_out(file: DataFile) -> list[HeldOutPicture]:
    if file.is_video:
        frames = islice(_frames(file), MOST_TEST_PICTURES + 1)
        return [
            HeldOutPicture(f"{file.name}, frame {n}", "", frame) for n, frame in enumerate(frames)
        ]
    content = _unpacked(file)
    digest = hashlib.sha256(content).hexdigest()
    return [HeldOutPicture(file.name, digest, one, path=file.path) for one in pictures_in(content)]


def _check(
    recognizer: Recognizer, beside: Beside, file: DataFile
) -> Leak | Neighbour | Literal["clean"]:
    if file.source is None:
        return Leak(file.name, "identical") if file.is_eval_task else "clean"
    if not recognizer.has_pictures or suffix_of(file.path) in recognizer.other_suffixes:
        return recognizer.by_content(file.name, file.read()) or "clean"
    if file.is_video:
        pictures = _frames(file)
    elif leak := recognizer.by_content(file.name, content := _unpacked(file)):
        return leak
    else:
        pictures = pictures_in(content)
    alike = None
    for number, picture in enumerate(pictures):
        leak, alike = recognizer.search(file.name, picture, nearest=file.path in beside)
        if leak:
            leak.frame = number if file.is_video else None
            return leak
    if alike and alike.path in beside[file.path]:
        return Neighbour(file.name, alike.name)
    return "clean"


def _unpacked(file: DataFile) -> bytes:
    if suffix_of(file.path) in PACKED_SUFFIXES and not file.is_sidecar:
        raise InputError("it may hold frames; unpack it, or use --ignore")
    return file.read()


def _frames(file: DataFile) -> Iterator[Picture]:
    with ExitStack() as stack:
        path = file.source
        if not isinstance(path, Path):  # the decoder reads only files
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "video")
            path.write_bytes(file.read())
        announced, decoded = announced_frames(path), 0
        for pixels in video_frames(path):
            decoded += 1
            yield picture_of_pixels(pixels)
        if not decoded:
            raise UnreadableVideo(path)
        if is_cut_off(decoded, announced):
            raise InputError(f"only {decoded:,} of its {announced:,} frames can be read")


def _not_decoded(file: DataFile, error: UnreadableImage) -> Unread | Skipped:
    if error.problem != ImageProblem.NOT_AN_IMAGE or file.is_image:
        return Unread(file.name, str(error))
    if is_text(file.path) or file.is_sidecar:
        return Skipped(file.name)
    if is_image(file.path):
        return Unread(file.name, str(error))
    return Unread(
        file.name, "its type is unknown, so it may hold frames; unpack it, or use --ignore"
    )


def _shown(name: str) -> str:
    """Replaces what is not Unicode, which JSON cannot hold."""
    return name.encode(errors="replace").decode()
