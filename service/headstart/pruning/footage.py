"""The frames of a folder or a video: their names, cameras, order and pixels."""

import hashlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2

from headstart.errors import InputError
from headstart.files.images import ImageProblem, read_image, shrink
from headstart.files.pixels import Pixels
from headstart.files.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_image, suffix_of

# A camera's name inside a file name. More than three digits would be a frame number.
CAMERA_IN_NAME = re.compile(r"(?<![a-z])(?:camera|cam|ch)[-_ ]?\d{1,3}(?=[-_ ])", re.IGNORECASE)

# Decodes one frame when called, so that the work can be handed to any thread.
Load = Callable[[], Pixels | ImageProblem]


class Folder:
    """Image files in a folder and its subfolders. A frame's number is its place in `names`."""

    def __init__(self, path: Path, camera_pattern: re.Pattern[str] | None = None) -> None:
        self.path = path
        self.skipped: list[str] = []
        by_camera = defaultdict(list)
        for name in self._image_names():
            by_camera[_camera_of(name, camera_pattern)].append(name)
        if not by_camera:
            raise InputError(
                f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}). "
                "For a video, name the file itself."
            )
        self.names: list[str] = []
        self.cameras: dict[str, range] = {}
        for camera in sorted(by_camera, key=_natural):
            start = len(self.names)
            self.names += sorted(by_camera[camera], key=_natural)
            self.cameras[camera] = range(start, len(self.names))

    def stamp(self, frame: int) -> int:
        return _stamp(self.path / self.names[frame])

    def loads(self, frames: Iterable[int], reduction: int = 1) -> Iterator[Load]:
        return (partial(read_image, self.path / self.names[frame], reduction) for frame in frames)

    def _image_names(self) -> Iterator[str]:
        def skip(path: str | Path) -> None:
            self.skipped.append(Path(path).relative_to(self.path).as_posix())

        for top, folders, files in os.walk(self.path, onerror=lambda error: skip(error.filename)):
            # Hidden entries hold what recorders and desktops add, such as "._frame_1.jpg".
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in folders:
                if Path(top, name).is_symlink():
                    skip(Path(top, name))
            for name in files:
                path = Path(top, name)
                if name[0] != "." and is_image(name) and path.is_file():
                    yield path.relative_to(self.path).as_posix()
                else:
                    skip(path)


class Video:
    """A video's header can be wrong about its length, so it has no frames until it is measured."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped: list[str] = []
        self.names: list[str] = []
        self.cameras: dict[str, range] = {}
        capture = self._open()
        self.announced_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        capture.release()

    def set_length(self, frames: int) -> None:
        if not frames:
            raise InputError(f"No frame of {self.path} can be decoded.")
        self.names = [f"{self.path.stem}_{frame:06d}.jpg" for frame in range(frames)]
        self.cameras = {self.path.name: range(frames)}

    def stamp(self, frame: int) -> int:
        return _stamp(self.path)

    def loads(self, frames: Iterable[int], reduction: int = 1) -> Iterator[Load]:
        """`frames` must ascend. Seeking is inexact in many formats, so this reads through."""
        capture = self._open()
        position = 0
        try:
            for frame in frames:
                for _ in itertools.repeat(None, frame - position):
                    capture.grab()
                position = frame + 1
                found, pixels = capture.read()
                if not found:
                    return
                yield partial(shrink, pixels, reduction)
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        # An absolute path, since FFmpeg takes what comes before a colon for a protocol.
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError(f"{self.path} cannot be read as a video. It may be cut off.")
        return capture


Footage = Folder | Video


def open_footage(source: Path, camera_pattern: re.Pattern[str] | None = None) -> Footage:
    if source.is_dir():
        return Folder(source, camera_pattern)
    if suffix_of(source) in VIDEO_SUFFIXES:
        return Video(source)
    raise InputError(
        f"{source} is neither a folder nor a video ({', '.join(sorted(VIDEO_SUFFIXES))})."
    )


def _camera_of(name: str, pattern: re.Pattern[str] | None) -> str:
    if pattern and (match := pattern.search(name)):
        return match.group()
    folder, _, file = name.rpartition("/")
    if match := CAMERA_IN_NAME.search(file):
        return f"{folder}/{match.group()}".lstrip("/")
    return folder or "."


def _natural(name: str) -> tuple[str, str]:
    """Sorts `frame_9` before `frame_10`."""
    return re.sub(r"\d+", lambda digits: digits.group().zfill(24), name.casefold()), name


def _stamp(path: Path) -> int:
    """Changes whenever the file does: a copy can preserve the mtime, but not the ctime."""
    status = path.stat()
    facts = (path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return int.from_bytes(hashlib.blake2b(ascii(facts).encode(), digest_size=8).digest())
