"""An export's examples, with their files from a folder."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from headstart.errors import InputError, NotFoundError
from headstart.files.finding import FileFinder
from headstart.files.paths import embedded_file, file_name
from headstart.files.suffixes import IMAGE_SUFFIXES, suffix_of
from headstart.labelstudio.objects import ObjectTag, object_tags
from headstart.labelstudio.reading import read_images
from headstart.report.corrections.source import Work
from headstart.report.from_file import FileReport
from headstart.text import Json

_SHOWN = {*IMAGE_SUFFIXES, ".txt", ".html"}


class FolderFiles:
    """Finds tasks' files by name, anywhere under a folder. It fetches nothing."""

    def __init__(self, folder: Path | None = None, label_config: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name the one that holds the tasks' files.")
        self._folder = folder
        self._tags = object_tags(label_config.read_bytes()) if label_config else {}

    def tags(self) -> Mapping[str, ObjectTag]:
        return self._tags

    def public_address(self, address: str) -> str | None:
        public = address.startswith(("http://", "https://")) and "/data/upload/" not in address
        return address if public and not self._fitting(address) else None

    def text(self, address: str, task: int) -> bytes:
        return self._read(address)

    def _read(self, address: str) -> bytes:
        if address.startswith("data:"):
            return embedded_file(address)
        name, fitting = file_name(address), self._fitting(address)
        if not self._folder:
            raise NotFoundError(f"To show {name}, name its folder with --media.")
        if len(fitting) != 1:
            problem = f"{len(fitting)} files are named" if fitting else "no file is named"
            raise NotFoundError(f"In the folder {self._folder.resolve().name}, {problem} {name}.")
        try:
            return fitting[0].read_bytes()
        except OSError as error:
            raise NotFoundError(f"{name} cannot be opened: {error.strerror}.") from None

    def thumbnail(self, address: str, task: int, longest_side: int) -> bytes:
        content = self._read(address)
        from headstart.files.images import UnreadableImage, thumbnail

        try:
            return thumbnail(content, longest_side)
        except UnreadableImage as error:
            raise InputError(f"{file_name(address)} cannot be shown: {error}.") from None

    def _fitting(self, address: str) -> list[Path]:
        paths, finder = self._index
        return [paths[number] for number in finder.closest(address).files]

    @cached_property
    def _index(self) -> tuple[list[Path], FileFinder]:
        found = self._folder.resolve().rglob("*") if self._folder else ()
        paths = [path for path in found if suffix_of(path) in _SHOWN]
        return paths, FileFinder(enumerate(map(str, paths)))


class ExportedTasks:
    def __init__(self, scored: FileReport, files: FolderFiles) -> None:
        self.export, self.positions, self.reading = scored.export, scored.positions, scored.reading
        self.files = files

    def work(self, rows: Sequence[int]) -> list[Work | None]:
        found: list[Work | None] = []
        for row in rows:
            position = int(self.positions[row])
            images = read_images(self.export.tasks([position]), self.reading)
            image = images[row - int(np.searchsorted(self.positions, position))]
            found.append(Work(image.annotation, image.prediction or image.opened.prediction))
        return found

    def data(self, rows: Sequence[int]) -> list[Json | None]:
        return [self.export.data(int(self.positions[row])) for row in rows]

    def whole_tasks(self, rows: Sequence[int]) -> list[Json | None]:
        return [self.export.plain(int(self.positions[row])) for row in rows]

    def held_out(self) -> set[int]:
        return set()  # only the service knows of eval sets
