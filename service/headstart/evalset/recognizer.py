"""Recognizes held-out files, their pictures and their episodes."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from headstart.evalset.lookalikes import Lookalikes, Picture, picture_of_thumbnail
from headstart.files.paths import plain_path, without_suffix
from headstart.files.suffixes import suffix_of
from headstart.metrics.artifact import Contents


class HeldOutPicture(NamedTuple):
    """A file, or one picture of a file that has several."""

    name: str
    sha256: str
    picture: Picture | None
    task: int | None = None
    episode: str | None = None
    path: str = ""  # of an image, whose name may number it as a frame


class Leak(Struct):
    file: str
    how: Literal["identical", "same_picture", "episode"]
    eval_task: int | None = None
    eval_file: str | None = None
    episode: str | None = None
    frame: int | None = None  # in a video, the first that leaks


class Recognizer:
    def __init__(
        self, files: Sequence[HeldOutPicture], episodes: Iterable[str] = (), episode_field: str = ""
    ) -> None:
        self._by_hash = {file.sha256: file for file in files}
        self._pictured = [file for file in files if file.picture]
        self._lookalikes = Lookalikes([file.picture for file in files if file.picture])
        self._episodes = {name: _episode_pattern(name, episode_field) for name in sorted(episodes)}
        self.picture_paths = [file.path for file in self._pictured]
        self.has_pictures = bool(self._pictured)
        # Such as audio, of which only an identical file can be told.
        self.other_suffixes = {suffix_of(file.name) for file in files if not file.picture}

    @classmethod
    def of_set(cls, contents: Contents) -> "Recognizer":
        files = [
            HeldOutPicture(
                file.name,
                file.sha256,
                picture_of_thumbnail(file.thumbnail) if file.thumbnail else None,
                frame.task,
                frame.episode,
                file.name,
            )
            for frame in contents.frames
            for file in frame.files
        ]
        episodes = {frame.episode for frame in contents.frames if frame.episode}
        return cls(files, episodes, contents.episode_field or "")

    def by_content(self, name: str, content: bytes) -> Leak | None:
        found = self._by_hash.get(hashlib.sha256(content).hexdigest())
        return found and Leak(name, "identical", found.task, found.name, found.episode)

    def by_picture(self, name: str, picture: Picture) -> Leak | None:
        return self.search(name, picture)[0]

    def search(
        self, name: str, picture: Picture, *, nearest: bool = False
    ) -> tuple[Leak | None, HeldOutPicture | None]:
        """Finds a leak by the picture and, if asked, the most similar held-out picture."""
        places = self._lookalikes.search(picture, nearest=nearest)
        found, alike = (None if place is None else self._pictured[place] for place in places)
        return found and Leak(name, "same_picture", found.task, found.name, found.episode), alike

    def by_episode(self, name: str, path: str, stated: str | None = None) -> Leak | None:
        """Goes by the episode that is stated, else by one that the path names."""
        if stated is None:
            plain = posixpath.normpath(plain_path(path))  # `prune` calls a top folder "."
            stated = next((e for e, word in self._episodes.items() if word.search(plain)), None)
        return Leak(name, "episode", episode=stated) if stated in self._episodes else None


def _episode_pattern(episode: str, field: str) -> re.Pattern[str]:
    """Matches an episode as a whole word of a path. A bare number could be a frame's, so it must
    name a folder, or follow the field's name."""
    name = re.escape(without_suffix(plain_path(episode)))
    if len(episode) < 3 or episode.isdecimal():
        word = re.escape(re.sub(r"[-_ ]?(id|name|number)$", "", plain_path(field)) or field)
        return re.compile(rf"(^|/){name}/|(?<![^\W_]){word}[-_ =]?0*{name}(?![^\W_])")
    return re.compile(rf"(?<![^\W_]){name}(?![^\W_])")
