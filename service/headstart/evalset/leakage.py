"""Looks for an eval set's frames and episodes in training data."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from msgspec import Struct

from headstart.errors import HeadstartError
from headstart.evalset.lookalikes import Lookalikes, Picture, pictures_in
from headstart.files.images import ImageProblem, UnreadableImage
from headstart.files.paths import plain_path, without_suffix
from headstart.files.suffixes import IMAGE_SUFFIXES, PACKED_SUFFIXES, suffix_of
from headstart.metrics.artifact import Contents, SetFile, SetFrame
from headstart.progress import Progress, silent

MOST_THREADS = 8

How = Literal["identical", "same_picture", "episode"]


class Candidate(NamedTuple):
    """A file of the training data."""

    name: str  # for the user
    path: str  # the part of its path that may name an episode
    read: Callable[[], bytes] | None  # None if there is only an episode to check
    episode: str | None = None
    is_image: bool = False  # whatever its name says
    is_eval_task: bool = False  # a task with no file, whose data is that of an eval task


class Leak(Struct):
    file: str
    how: How
    eval_task: int | None = None
    eval_file: str | None = None
    episode: str | None = None


class Unread(Struct):
    file: str
    cause: str


class Leakage(Struct):
    passed: bool
    checked: int
    leaks: list[Leak]
    unread: list[Unread]


class Recognizer:
    """Recognises an eval set's frames and episodes."""

    def __init__(self, contents: Contents) -> None:
        files = [(frame, file) for frame in contents.frames for file in frame.files]
        self._by_hash = {file.sha256: (frame, file) for frame, file in files}
        self._pictured = [(frame, file) for frame, file in files if file.thumbnail]
        self._lookalikes = Lookalikes([file.thumbnail or b"" for _, file in self._pictured])
        self.has_pictures = bool(self._pictured)
        self._episodes = {frame.episode for frame in contents.frames if frame.episode}
        self._in_paths = [
            (episode, _episode_pattern(episode, contents.episode_field or ""))
            for episode in sorted(self._episodes)
        ]

    def by_content(self, name: str, content: bytes) -> Leak | None:
        """Looks a file up by its hash, then by its pictures. May raise `UnreadableImage`."""
        if found := self._by_hash.get(hashlib.sha256(content).hexdigest()):
            return _leak(name, "identical", *found)
        pictures = pictures_in(content) if self.has_pictures else ()
        return next(filter(None, (self.by_picture(name, picture) for picture in pictures)), None)

    def by_picture(self, name: str, picture: Picture) -> Leak | None:
        known = self._lookalikes.find(picture)
        return None if known is None else _leak(name, "same_picture", *self._pictured[known])

    def by_episode(self, name: str, path: str, stated: str | None = None) -> Leak | None:
        """Finds an eval episode in the stated one or, with none stated, in the path."""
        if stated is None:
            plain = plain_path(path)
            stated = next((e for e, pattern in self._in_paths if pattern.search(plain)), None)
        return Leak(name, "episode", episode=stated) if stated in self._episodes else None


def check(
    contents: Contents, candidates: Sequence[Candidate], progress: Progress = silent
) -> Leakage:
    recognizer = Recognizer(contents)
    outcomes = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        for outcome in pool.map(lambda candidate: _check(recognizer, candidate), candidates):
            outcomes.append(outcome)
            progress("Checking", len(outcomes), len(candidates))
    leaks = [outcome for outcome in outcomes if isinstance(outcome, Leak)]
    unread = [outcome for outcome in outcomes if isinstance(outcome, Unread)]
    checked = len(leaks) + outcomes.count("clean")
    return Leakage(bool(checked) and not leaks and not unread, checked, leaks, unread)


def _check(recognizer: Recognizer, file: Candidate) -> Leak | Unread | Literal["clean", "stray"]:
    suffix = suffix_of(file.path)
    # JSON cannot hold a file name that is not Unicode.
    file = file._replace(name=file.name.encode(errors="replace").decode())
    in_episode = recognizer.by_episode(file.name, file.path, file.episode)
    if file.read is None:
        return Leak(file.name, "identical") if file.is_eval_task else in_episode or "clean"
    if suffix in PACKED_SUFFIXES and recognizer.has_pictures:
        return in_episode or Unread(file.name, "it may hold frames; unpack it, or use --ignore")
    try:
        return recognizer.by_content(file.name, file.read()) or in_episode or "clean"
    except UnreadableImage as error:
        sidecar = PurePosixPath(file.path).name.startswith("._")  # macOS writes one for each file
        named_image = suffix in IMAGE_SUFFIXES and not sidecar
        if error.problem == ImageProblem.NOT_AN_IMAGE and not (named_image or file.is_image):
            return "stray"
        return in_episode or Unread(file.name, str(error))
    except OSError as error:
        return in_episode or Unread(file.name, error.strerror or str(error))
    except HeadstartError as error:
        return in_episode or Unread(file.name, str(error).rstrip("."))


def _leak(name: str, how: How, frame: SetFrame, file: SetFile) -> Leak:
    return Leak(name, how, frame.task, file.name, frame.episode)


def _episode_pattern(episode: str, field: str) -> re.Pattern[str]:
    """Matches an episode as a whole word of a path. A bare number could be a frame's, so it must
    name a folder, or follow the field's name."""
    name = re.escape(without_suffix(plain_path(episode)))
    if len(episode) < 3 or episode.isdecimal():
        word = re.escape(re.sub(r"[-_ ]?(id|name|number)$", "", plain_path(field)) or field)
        return re.compile(rf"(^|/){name}/|(?<![^\W_]){word}[-_ =]?0*{name}(?![^\W_])")
    return re.compile(rf"(?<![^\W_]){name}(?![^\W_])")
