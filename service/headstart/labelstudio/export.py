"""Opens a Label Studio JSON export. Tasks stay undecoded until a batch of them is needed."""

import json
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw

from headstart.errors import InputError
from headstart.labelstudio.tasks import Task, decode_task

USE_JSON = "In Label Studio, choose Export and then the format JSON."


class Export:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._data = _content(path)
        try:
            self.raw_tasks = msgspec.json.decode(self._data, type=list[Raw])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{self.name} is not a JSON export: {error}. {USE_JSON}") from None
        self._refuse_other_formats()
        self.release()

    def tasks(self, positions: Sequence[int]) -> list[Task]:
        return [self._task(position) for position in positions]

    def data(self, position: int) -> dict[str, Any]:
        """The task's `data`, such as the address of its image."""
        found = msgspec.json.decode(self.raw_tasks[position]).get("data")
        return found if isinstance(found, dict) else {}

    def release(self) -> None:
        """Gives back the memory of the parts read so far. They are read again when needed."""
        if isinstance(self._data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._data.madvise(mmap.MADV_DONTNEED)

    def _task(self, position: int) -> Task:
        try:
            return decode_task(self.raw_tasks[position])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"Entry {position + 1} of {self.name} is not a task: {error}. {USE_JSON}"
            ) from None

    def _refuse_other_formats(self) -> None:
        if not self.raw_tasks or self._task(0).annotations is not None:
            return
        if {"annotation_id", "annotator"} & msgspec.json.decode(self.raw_tasks[0]).keys():
            raise InputError(
                f"{self.name} is a JSON-MIN export, which holds no predictions. {USE_JSON}"
            )


def _content(path: Path) -> mmap.mmap | bytes:
    """The file as UTF-8 with no byte-order mark."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.peek(4))
        if encoding == "utf-8" and path.is_file() and path.stat().st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            return file.read().decode(encoding).encode()
        except UnicodeError as error:
            raise InputError(f"{path} is not a JSON export: {error}. {USE_JSON}") from None
