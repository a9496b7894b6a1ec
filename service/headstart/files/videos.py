"""Decodes the frames of a video file."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from headstart.errors import InputError
from headstart.files.pixels import Pixels


class UnreadableVideo(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} cannot be read as a video. It may be cut off.")


def announced_frames(path: Path) -> int:
    """Reads the length from the header, which can be wrong."""
    with _opened(path) as capture:
        return max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))


def is_cut_off(decoded: int, announced: int) -> bool:
    """Allows for a header whose length is only estimated from the duration."""
    return decoded < 0.98 * announced - 1


def video_frames(path: Path, wanted: Iterable[int] | None = None) -> Iterator[Pixels]:
    """Yields all frames as BGR, or those `wanted`, which must ascend.

    Seeking is inexact in many formats, so this reads through from the start.
    """
    position = 0
    with _opened(path) as capture:
        for frame in itertools.count() if wanted is None else wanted:
            for _ in range(frame - position):
                capture.grab()
            position = frame + 1
            found, pixels = capture.read()
            if not found:
                return
            yield pixels


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    # An absolute path, since FFmpeg takes what comes before a colon for a protocol.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise UnreadableVideo(path)
        yield capture
    finally:
        capture.release()
