"""The frames of a folder or a video: their names, cameras, order and pixels."""

import hashlib
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from headstart.errors import InputError
from headstart.files.images import ImageProblem, read_image
from headstart.files.paths import natural_order, without_suffix
from headstart.files.pixels import Pixels, eight_bit, shrink
from headstart.files.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_image, suffix_of
from headstart.files.videos import video_frames

# A camera's name inside a file name. More than three digits would be a frame number.
CAMERA_IN_NAME = re.compile(r"(?<![a-z])(?:camera|cam|ch)[-_ ]?\d{1,3}(?=[-_ ])", re.IGNORECASE)
FINGERPRINT_BYTES = 1 << 20

# Decodes one frame when called, at its own bit depth, so that any thread can do the work.
Load = Callable[[], Pixels | ImageProblem]


class Video(NamedTuple):
    name: str
    first: int  # the number of its first frame


class Footage:
    """The images and videos in a folder and its subfolders, or one video.

    A frame's number is its place in `names`. The images come first. A video's header can be wrong
    about its length, so its frames are added once it has been read.
    """

    def __init__(self, path: Path, camera_pattern: re.Pattern[str] | None = None) -> None:
        self.path = path
        self.folder = path if path.is_dir() else path.parent
        self.skipped: list[str] = []
        self.names: list[str] = []
        self.cameras: dict[str, range] = {}
        self.full_scales: dict[str, float] = {}  # by camera, once measured; see `full_scale`
        self._videos: list[Video] = []

        files = sorted(self._file_names(), key=natural_order)
        self.video_names = [name for name in files if not is_image(name)]
        by_camera = defaultdict(list)
        for name in filter(is_image, files):
            by_camera[_camera_of(name, camera_pattern)].append(name)
        for camera in sorted(by_camera, key=natural_order):
            self._add_camera(camera, by_camera[camera])
        self.images = len(self.names)
        self._stems_in_use = {name.casefold().rpartition("_")[0] for name in self.names}

    def add_video(self, name: str, frames: int) -> None:
        """Names a video's frames after it: in full if the short name is taken."""
        stem = without_suffix(name)
        stem = name if stem.casefold() in self._stems_in_use else stem
        self._stems_in_use.add(stem.casefold())
        self._videos.append(Video(name, len(self.names)))
        self._add_camera(name, [f"{stem}_{frame:06d}.jpg" for frame in range(frames)])

    def video_of(self, frame: int) -> Video | None:
        before = bisect_right(self._videos, frame, key=lambda video: video.first)
        return self._videos[before - 1] if before else None

    def loads(self, frames: Iterable[int], reduction: int = 1) -> Iterator[Load]:
        """Yields a `Load` for each frame. Those of a video must ascend."""
        for video, own in groupby(frames, self.video_of):
            if video:
                places = [frame - video.first for frame in own]
                yield from video_loads(self.folder / video.name, reduction, places)
            else:
                paths = (self.folder / self.names[frame] for frame in own)
                yield from (partial(read_image, path, reduction) for path in paths)

    def pictures(self, frames: list[int], reduction: int = 1) -> Iterator[tuple[int, Pixels]]:
        """Yields the frames that can be read, in 8 bits by their camera's scale."""
        for frame, load in zip(frames, self.loads(frames, reduction), strict=True):
            if isinstance(pixels := load(), ImageProblem):
                continue
            scales = (s for camera, s in self.full_scales.items() if frame in self.cameras[camera])
            yield frame, eight_bit(pixels, next(scales, None))

    def fingerprint(self, frame: int) -> str:
        """Hashes the frame's file, to tell it from one of the same name in other footage."""
        video = self.video_of(frame)
        path = self.folder / (video.name if video else self.names[frame])
        with path.open("rb") as file:
            start = file.read(FINGERPRINT_BYTES)
        return hashlib.sha256(b"%d %b" % (path.stat().st_size, start)).hexdigest()[:16]

    def _add_camera(self, camera: str, names: list[str]) -> None:
        self.cameras[camera] = range(len(self.names), len(self.names) + len(names))
        self.names += names

    def _file_names(self) -> list[str]:
        if self.path.is_dir():
            if names := list(self._walk()):
                return names
            raise InputError(
                f"{self.path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}) and no videos."
            )
        if suffix_of(self.path) in VIDEO_SUFFIXES:
            return [self.path.name]
        raise InputError(
            f"{self.path} is neither a folder nor a video ({', '.join(sorted(VIDEO_SUFFIXES))})."
        )

    def _walk(self) -> Iterator[str]:
        def skip(path: str | Path) -> None:
            self.skipped.append(Path(path).relative_to(self.path).as_posix())

        suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
        for top, folders, files in os.walk(self.path, onerror=lambda error: skip(error.filename)):
            # Hidden entries hold what recorders and desktops add, such as "._frame_1.jpg".
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in folders:
                if Path(top, name).is_symlink():
                    skip(Path(top, name))
            for name in files:
                path = Path(top, name)
                if name[0] != "." and suffix_of(name) in suffixes and path.is_file():
                    yield path.relative_to(self.path).as_posix()
                else:
                    skip(path)


def video_loads(path: Path, reduction: int, wanted: list[int] | None = None) -> Iterator[Load]:
    return (partial(shrink, pixels, reduction) for pixels in video_frames(path, wanted))


def stamp_of(path: Path) -> int:
    """Returns a number that changes with the file: a copy can keep the mtime, but not the ctime."""
    status = path.stat()
    facts = (path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return int.from_bytes(hashlib.blake2b(ascii(facts).encode(), digest_size=8).digest())


def _camera_of(name: str, pattern: re.Pattern[str] | None) -> str:
    if pattern and (match := pattern.search(name)):
        return match.group()
    folder, _, file = name.rpartition("/")
    if match := CAMERA_IN_NAME.search(file):
        return f"{folder}/{match.group()}".lstrip("/")
    return folder or "."
